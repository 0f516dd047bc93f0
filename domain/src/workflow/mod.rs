//! Releases, holds and people.

mod decision;
mod hold;
mod status;
pub mod typed;

pub use decision::{Choice, Decision, Requirements};
pub use hold::{Approver, Hold, Refusal};
pub use status::Status;

use crate::words;

words! {
    /// What a member may do in a project. Each role may do all that the one before it may.
    pub enum Role { Viewer, Submitter, Approver, Owner }
}
