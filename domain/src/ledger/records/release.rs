//! A submission, and the release that is made of it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, RunId, Shard, Time};
use crate::gate::Status;
use crate::ledger::Subjects;
use crate::policy::Rule;
use crate::words;

/// What a submitter sent.
#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub build: String,
    pub branch: String,
    pub author: Option<String>,
    /// Everyone else who had a hand in the change.
    pub co_authors: Vec<String>,
    pub pull_request: Option<i32>,
    /// Of the files and the options for reading them.
    pub digest: String,
    /// Those options, as JSON.
    pub options: String,
    pub shard: Option<Shard>,
    /// The files are to join those of the build's latest run on the branch.
    pub is_addition: bool,
    pub subjects: Subjects,
    /// Where the files are stored. A repeat needs none.
    pub run: Option<RunId>,
    /// The release whose trials the run has too. The ledger fills it in.
    pub extends: Option<i32>,
}

/// A release, without its results.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ReleaseRecord {
    pub number: i32,
    pub build: String,
    pub branch: String,
    pub pull_request: Option<i32>,
    pub place: Place,
    pub run: RunId,
    /// The release whose trials its run has too, as after an addition or a shard that is sent again.
    pub extends: Option<i32>,
    /// Of the files and the options for reading them.
    pub input_digest: String,
    pub policy_version: i32,
    /// Of the readers that made its run, and so of the oldest rules that had a part in it.
    pub rules_version: i32,
    pub baseline: Option<i32>,
    pub submitted_by: String,
    pub author: Option<String>,
    pub submitted_at: Time,
    /// The rules that stopped it for more than missing data.
    pub faults: Vec<Rule>,
    /// As last written. A hold may have run out since.
    pub status: Status,
    pub accepted_at: Option<Time>,
    pub superseded_by: Option<i32>,
    pub is_pruned: bool,
    pub terms: Option<Terms>,
    /// The classes that have a judgment apart from any decision.
    pub judged: BTreeSet<String>,
    pub revocation: Option<Revocation>,
    /// Its ratcheted classes that would not pass on their own.
    pub below_target: u64,
    pub start: Option<Start>,
    pub subjects: Subjects,
    /// Nobody asked for it: the ledger judged its run again because a review had changed.
    pub is_automatic: bool,
    /// Where the reviews that stand now differ from its verdict.
    pub recounts: Vec<Recount>,
}

/// A case, or a class's sample, that reviews now count otherwise than a release did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recount {
    pub class: String,
    /// Null for the class's sample.
    pub case_id: Option<String>,
    pub kind: RecountKind,
    /// The release on which the review was recorded, if one still stands.
    pub reviewed_on: Option<i32>,
    /// Since when this is known.
    pub at: Time,
}

words! {
    /// How reviews differ from a verdict.
    pub enum RecountKind {
        /// The verdict misses a breach, or rests on a false alarm that no longer stands.
        Worse,
        /// Judging again could help: there is a new false alarm, or the sample is complete.
        Better,
        /// The verdict counts a failure that is an approved false alarm.
        Overruled,
        /// The verdict counts a missed breach that has been taken back.
        TakenBack,
    }
}

impl RecountKind {
    /// Whether the failure no longer counts anywhere.
    pub fn clears(self) -> bool {
        matches!(self, Self::Overruled | Self::TakenBack)
    }
}

/// The owner on whose name a blocked build ships, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Start {
    pub by: String,
    pub reason: String,
}

/// What a hold asks for.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Terms {
    /// Each name, with whether it is that of an exception's authority.
    pub named: BTreeMap<String, bool>,
    pub quorum: u32,
    pub allow_self_approval: bool,
    pub expires_at: Time,
    pub is_renewed: bool,
    pub decided: BTreeSet<String>,
}

/// Who withdrew a build, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revocation {
    pub by: String,
    pub at: Time,
    pub reason: String,
    /// The project's latest release at that moment. Only a later one can ship the build.
    pub last_release: i32,
}

impl ReleaseRecord {
    /// Its run, as if it were sent again.
    pub fn candidate(&self) -> Candidate {
        Candidate {
            build: self.build.clone(),
            branch: self.branch.clone(),
            author: self.author.clone(),
            pull_request: self.pull_request,
            digest: self.input_digest.clone(),
            subjects: self.subjects.clone(),
            run: Some(self.run),
            extends: self.extends,
            ..Candidate::default()
        }
    }

    pub fn has(&self, kind: RecountKind) -> bool {
        self.recounts.iter().any(|it| it.kind == kind)
    }

    pub fn recount(&self, class: &str, case_id: Option<&str>) -> Option<&Recount> {
        self.recounts.iter().find(|it| it.class == class && it.case_id.as_deref() == case_id)
    }

    /// A person stopped it, which no later judgment undoes.
    pub fn is_refused(&self) -> bool {
        matches!(self.status, Status::Rejected | Status::Revoked)
    }

    /// A hold is expired from its last instant on, whether or not that has been written.
    pub fn status_at(&self, now: Time) -> Status {
        let is_due = self.terms.as_ref().is_some_and(|terms| terms.expires_at <= now);
        if self.status == Status::Held && is_due { Status::Expired } else { self.status }
    }

    pub(in crate::ledger) fn with_status(&self, status: Status, now: Time) -> Self {
        Self { status, accepted_at: status.is_accepted().then_some(now), ..self.clone() }
    }

    /// Whether accepting it leaves nothing to decide about another release: that one came first,
    /// and is of an older build of the same branch.
    pub(in crate::ledger) fn overtakes(&self, other: &Self) -> bool {
        self.branch == other.branch && self.number > other.number && self.place > other.place
    }
}
