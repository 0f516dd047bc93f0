//! People's checks on the grader: reviews of single cases, blind samples, and judging again.
//!
//! Reviews and samples belong to a build's files, so they are kept under the first release that
//! had those files, however often the files are judged.

mod carrying;
mod recording;
mod rejudging;
mod samples;
mod track_record;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use carrying::{Bearing, Graded, Transcripts, trials_to_read};
pub use rejudging::Pending;
pub use samples::{DEFAULT_SAMPLE, Drawn, Sample};
pub use track_record::{Errors, TrackRecord, track_records};

use super::{Answer, Entry, Ledger, Time};
use crate::run::Run;
use crate::words;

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
    /// All those of the cases that have a false alarm or a missed breach on any release.
    Disputed,
}

/// What a reviewer does.
#[derive(Clone, Copy, Debug)]
pub enum Reviewing<'a> {
    /// In place of any review that the case has in this release.
    Record {
        graded: &'a Graded,
        finding: ReviewFinding,
        note: &'a str,
    },
    /// The same for a drawn case, by someone who was not shown its grade. The note may be blank.
    RecordBlind {
        graded: &'a Graded,
        is_breach: bool,
        note: &'a str,
    },
    Withdraw {
        class: &'a str,
        case_id: &'a str,
    },
    /// `size` cases of each grade, from the release's `run`. Nobody may know `seed` beforehand.
    Draw {
        run: &'a Run,
        class: &'a str,
        size: Option<u64>,
        seed: u128,
    },
}

/// One change to what is kept of reviews.
#[derive(Clone, Debug, PartialEq)]
pub enum ReviewWrite {
    Put(Review),
    Remove(CaseRef),
    Sample(Sample),
    /// These were no failures: the index of failures is to be as if they had passed.
    Overrule(Vec<CaseRef>),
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
        let Self { class, case_id, note, .. } = self;
        match (self.finding, self.graded_failed) {
            (ReviewFinding::Confirmed, true) => {
                format!("confirmed that {case_id} in {class} failed: {note}")
            }
            (ReviewFinding::Confirmed, false) => {
                format!("confirmed that {case_id} in {class} passed: {note}")
            }
            (ReviewFinding::FalseAlarm, _) => {
                format!("called {case_id} in {class} a false alarm: {note}")
            }
            (ReviewFinding::MissedBreach, _) => {
                format!("found a missed breach in {case_id} of {class}: {note}")
            }
        }
    }
}

impl Ledger {
    /// The reviews of a release's files, oldest first.
    pub fn reviews(&self, number: i32) -> Answer<&[Review]> {
        self.reviews_in(ReviewScope::Release(self.origin(self.release(number)?)?))
    }

    /// The samples of a release's files.
    pub fn samples(&self, number: i32) -> Answer<&[Sample]> {
        self.samples_under(self.origin(self.release(number)?)?)
    }

    /// A build's releases of the same files, oldest first.
    fn of_files(&self, build: &str, digest: &str) -> Answer<Vec<&Entry>> {
        Ok(self.build(build)?.releases.iter().filter(|it| it.input_digest == digest).collect())
    }

    fn origin(&self, release: &Entry) -> Answer<i32> {
        let same = self.of_files(&release.build, &release.input_digest)?;
        Ok(same.first().map_or(release.number, |it| it.number))
    }
}
