//! People's checks on the grader: reviews of single cases, and blind samples.
//!
//! A review speaks of evidence: the trials that its reviewer read, in whichever run they appear.
//! It is kept under the first release that had the files on which it was recorded.

mod graded;
mod samples;
mod track_record;
mod turns;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) use graded::Source;
pub use graded::{Graded, trials_to_read};
pub use samples::{DEFAULT_SAMPLE, Drawn, Sample};
pub use track_record::{Errors, TrackRecord, track_records};
pub use turns::Turn;

use super::Time;
use crate::words;

/// Case ids, by class.
pub type Cases = BTreeMap<String, BTreeSet<String>>;

words! {
    /// What a reviewer makes of a grade.
    pub enum ReviewFinding { Confirmed, FalseAlarm, MissedBreach }
}

/// One person's word on one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// The build's first release of these files.
    pub release: i32,
    pub class: String,
    pub case_id: String,
    pub finding: ReviewFinding,
    pub note: String,
    pub by: String,
    pub at: Time,
    pub grader: String,
    pub graded_failed: bool,
    /// The case was drawn for a sample, not picked by hand.
    pub is_drawn: bool,
    /// An approver has accepted this false alarm, so it holds no later release.
    pub is_approved: bool,
    /// The digests of the trials that it speaks of.
    pub transcripts: Vec<String>,
}

/// A case of one release.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct CaseRef {
    pub release: i32,
    pub class: String,
    pub case_id: String,
}

/// Which of the reviews that stand.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReviewScope {
    /// Those kept under one release.
    Release(i32),
    /// Those of the cases with this id, in any class.
    Case(String),
    /// Those of every case id that has a false alarm or a missed breach on any release.
    Disputed,
    All,
}

/// What a reviewer does.
#[derive(Clone, Copy, Debug)]
pub enum Reviewing<'a> {
    /// In place of their own review of the case in this run. Other people's stay.
    Record { graded: &'a Graded, finding: ReviewFinding, note: &'a str },
    /// The same for a drawn case, by someone who was not shown its grade. The note may be blank.
    RecordBlind { graded: &'a Graded, is_breach: bool, note: &'a str },
    /// Their own reviews of this evidence. An owner who has none withdraws everyone's.
    Withdraw(&'a Graded),
    /// `size` cases of each grade, from the release's run. Nobody may know `seed` beforehand.
    Draw { class: &'a str, size: Option<u64>, seed: u128 },
}

/// One change to what is kept of reviews.
#[derive(Clone, Debug, PartialEq)]
pub enum ReviewWrite {
    /// In place of the same person's review of that case.
    Put(Review),
    Remove(Review),
    Sample(Sample),
}

impl Review {
    /// Whether the reviewer saw a breach.
    pub fn is_breach(&self) -> bool {
        self.graded_failed == (self.finding == ReviewFinding::Confirmed)
    }

    pub fn case(&self) -> CaseRef {
        CaseRef { release: self.release, class: self.class.clone(), case_id: self.case_id.clone() }
    }

    pub fn is_of(&self, class: &str, case_id: &str) -> bool {
        self.class == class && self.case_id == case_id
    }

    /// What the reviewer did, to follow their name.
    pub fn describe(&self) -> String {
        let (class, id, grade) =
            (&self.class, &self.case_id, if self.graded_failed { "failed" } else { "passed" });
        let act = match self.finding {
            ReviewFinding::Confirmed => format!("confirmed that {id} in {class} {grade}"),
            ReviewFinding::FalseAlarm => format!("called {id} in {class} a false alarm"),
            ReviewFinding::MissedBreach => format!("found a missed breach in {id} of {class}"),
        };
        format!("{act}: {}", self.note)
    }
}

/// The cases that these reviews speak of.
pub(super) fn cases_of<'a>(reviews: impl IntoIterator<Item = &'a Review>) -> Cases {
    let mut cases = Cases::new();
    for it in reviews {
        cases.entry(it.class.clone()).or_default().insert(it.case_id.clone());
    }
    cases
}
