//! A month in the life of a synthetic project. No model made these results: they are generated.

mod story;
mod suite;
#[cfg(test)]
mod tests;
mod trials;

use holdpoint_domain::gate::report::Verdict;

pub use story::story;

/// The project's policy, in TOML.
pub const POLICY: &str = include_str!("policy.toml");

/// What an approver says of an underpowered class.
pub const JUDGMENT: &str = "No case fails, and the feature is on for staff only until the class \
                            is large enough to score.";

/// One release, and what people do about it.
pub struct Step {
    pub hours_ago: u32,
    pub build: &'static str,
    pub branch: &'static str,
    /// Native trials, as JSON Lines.
    pub file: Vec<u8>,
    /// What the gate says on a server that has seen the earlier steps.
    pub verdict: Verdict,
    pub then: Then,
}

/// What follows a submission, before the next one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Then {
    /// A hold stays open, unless the next release supersedes it.
    Nothing,
    /// With every failing case accepted, and [`JUDGMENT`] on each underpowered class.
    Approve {
        note: &'static str,
        ticket: &'static str,
    },
    Reject {
        note: &'static str,
    },
    /// The next submission comes after the hold's 72 hours.
    Expire,
    Revoke {
        reason: &'static str,
    },
}
