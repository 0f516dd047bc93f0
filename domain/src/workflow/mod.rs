//! Releases, holds and people.

mod status;

pub use status::Status;
