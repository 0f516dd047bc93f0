//! Telling people and other systems about releases: who is told what, and what a reply means.
//!
//! Messages leave the dashboard's sign-in behind, and other agents may read them. So of all that
//! a result file holds, they quote only counts and plain class names, and they quote no notes.

pub mod badge;
pub mod forge;
mod message;
mod notice;
mod outcome;
mod target;

pub use message::{Message, Subject};
pub use notice::{Notice, Occasion, Person, Purpose, reminder_time};
pub use outcome::{DeliveryState, MAX_ATTEMPTS, Outcome, Reply};
pub use target::{Endpoint, TypedTarget, is_public};
