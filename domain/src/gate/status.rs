//! Where a release stands.

use crate::gate::report::{ClassVerdict, Verdict};
use crate::words;

words! {
    /// A release's verdict, and what people and time have made of it since.
    pub enum Status { Passed, Held, Approved, Rejected, Expired, Superseded, Blocked, Revoked }
}

impl Status {
    /// Only an accepted release may ship.
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Passed | Self::Approved)
    }

    /// Whether it amounts to a pass, a hold or a block.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Passed | Self::Approved => Verdict::Pass,
            Self::Held => Verdict::Hold,
            _ => Verdict::Block,
        }
    }

    /// A shape that tells statuses apart without colour.
    pub fn shape(self) -> &'static str {
        match self {
            Self::Superseded => "–",
            _ => ClassVerdict::from(self.verdict()).shape(),
        }
    }

    /// What it means for the build, to follow the status's word.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Passed => "this build may ship",
            Self::Held => "this build needs an approval before it ships",
            Self::Approved => "this build may ship, by its approvers' decision",
            Self::Rejected => "an approver decided that this build may not ship",
            Self::Expired => "its hold ended before it was approved, so this build may not ship",
            Self::Superseded => "a later submission took the place of this release",
            Self::Blocked => "this build may not ship, and an approver cannot override that",
            Self::Revoked => "an owner withdrew this build, so it may not ship",
        }
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Hold => Self::Held,
            Verdict::Block => Self::Blocked,
        }
    }
}
