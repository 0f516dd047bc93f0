//! What comes of a command: writes, audit entries, and what must follow them.

use std::sync::Arc;

use super::audit::Event;
use super::failures::{Register, Triage};
use super::reviews::{Cases, ReviewWrite};
use super::{
    Actor, Adoption, Contributor, Decision, Judged, Ledger, Part, ReleaseRecord, RunId, SYSTEM,
    ShardSet, Time,
};

/// One change to the records.
#[derive(Clone, Debug)]
pub enum Write {
    Add(ReleaseRecord, Arc<Judged>),
    /// Only its status, terms, start, revocation and recounts can differ from what is stored.
    Update(ReleaseRecord),
    /// The run loses its transcripts and uploaded bytes.
    Prune(RunId),
    /// By the actor, in place of any earlier one of theirs.
    Decision {
        release: i32,
        decision: Decision,
    },
    Judgment {
        release: i32,
        class: String,
        judgment: String,
        ticket: String,
    },
    /// The remediation ticket that later scorecards show.
    Ticket {
        classes: Vec<String>,
        ticket: String,
    },
    Adoption {
        branch: String,
        adoption: Option<Adoption>,
    },
    Contributor {
        build: String,
        contributor: Contributor,
    },
    /// The JSON of [all the project's](crate::gate::Bars).
    Bars(String),
    /// The list's progress, and the failures that are new or changed.
    Register(Register),
    Triage {
        failures: Vec<i32>,
        triage: Triage,
    },
    /// A class gets its former name's ticket, unless it has one.
    CarryTicket {
        from: String,
        to: String,
    },
    Review(ReviewWrite),
    /// A set without parts.
    OpenShards {
        build: String,
        set: ShardSet,
    },
    AddPart {
        build: String,
        branch: String,
        part: Part,
        /// Where its files wait, unless a release has them at once.
        files: Option<RunId>,
    },
    /// This release has the files of every part from now on.
    CloseShards {
        build: String,
        branch: String,
        release: i32,
    },
    DropShards {
        build: String,
        branch: String,
    },
}

/// An audit entry to be.
#[derive(Clone, Debug, PartialEq)]
pub struct Logged {
    pub actor: String,
    pub at: Time,
    pub event: Event,
}

/// What carries a command out. It is stored whole, in this order, or not at all.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub writes: Vec<Write>,
    pub log: Vec<Logged>,
    /// The command goes on with this, in a new ledger and the same transaction.
    pub sequel: Option<Sequel>,
}

/// The steps by which releases, failures and verdicts catch up with a change of reviews.
#[derive(Clone, Debug)]
pub enum Sequel {
    /// Compares these cases with their reviews, in these builds and in every release `from` on.
    Recount { cases: Cases, builds: Vec<String>, from: i32 },
    /// Works out again what these failures have been through since release `from`.
    Relist { cases: Cases, from: i32, builds: Vec<String> },
    /// Judges these builds again where that is due, in this order.
    Rejudge { builds: Vec<String> },
}

/// An outcome in the making.
pub(super) struct Draft<'a> {
    pub ledger: &'a Ledger,
    pub actor: &'a Actor,
    pub outcome: Outcome,
}

impl Draft<'_> {
    pub fn write(&mut self, write: Write) {
        self.outcome.writes.push(write);
    }

    pub fn log(&mut self, event: Event) {
        self.log_as(&self.actor.name, self.ledger.now, event);
    }

    /// For what follows from an act.
    pub fn log_consequence(&mut self, event: Event) {
        self.log_as(SYSTEM, self.ledger.now, event);
    }

    pub fn log_as(&mut self, actor: &str, at: Time, event: Event) {
        self.outcome.log.push(Logged { actor: actor.to_owned(), at, event });
    }
}
