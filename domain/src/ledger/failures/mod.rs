//! The project's list of failures: each case that has failed on the main branch, across releases.
//!
//! The list follows from the releases in their order and from the audit log, and from nothing
//! else. So it can be made again, after an upgrade or to check it.

mod observe;
mod record;
mod triage;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use record::{Listed, Phase, State, Tracked};
pub use triage::{Triage, TypedTriage};

use super::reviews::Cases;

/// The list, or a part of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Register {
    pub progress: Progress,
    /// By id.
    pub failures: BTreeMap<i32, Tracked>,
}

/// How far the list has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The latest release that it has taken in, of any branch.
    pub release: i32,
    /// The [`Place::order`](super::Place::order) of the main branch's newest build.
    pub build_order: i32,
    pub last_id: i32,
}

/// The part of the list that a ledger asks for: each failure that fits any of these.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wanted {
    pub phases: Vec<Phase>,
    /// `phases` leaves out the fixed and quiet failures of these classes.
    pub but_fixed_of: Vec<String>,
    /// And all those of these.
    pub but_any_of: Vec<String>,
    pub ids: Vec<i32>,
    pub classes: Vec<String>,
    pub cases: Cases,
}
