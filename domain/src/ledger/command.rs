//! Everything that changes a ledger, and what comes of it.

use super::audit::Event;
use super::failures::{Register, Triage, TypedTriage};
use super::requests::Request;
use super::reviews::{ReviewWrite, Reviewing};
use super::{
    Act, Actor, Adoption, Answer, Bars, Candidate, Contributor, Decision, Entry, Failure, Ledger,
    Part, Role, ShardSet, Time,
};
use crate::gate::RunResults;
use crate::gate::report::Report;
use crate::policy::Policy;
use crate::run::Run;

/// The actor's name for what nobody asked for, such as an expiry.
pub const SYSTEM: &str = "the gate";

/// Text is as it was typed, and is checked when the command is applied.
#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    /// A run, or one shard of it. It needs the gate's report if its [`Intake`](super::Intake) is new.
    Submit {
        candidate: &'a Candidate,
        report: Option<&'a Report>,
        /// The run's, with the report.
        results: Option<&'a RunResults>,
    },
    DiscardShards {
        build: &'a str,
        branch: &'a str,
    },
    Act {
        release: i32,
        request: &'a Request,
    },
    /// This blocked release may ship, and this policy is in force from now on.
    Start {
        release: i32,
        reason: &'a str,
        policy: &'a Policy,
    },
    /// The list of failures takes in a stored release. Only news is announced.
    Track {
        release: i32,
        report: &'a Report,
        run: &'a Run,
        is_news: bool,
    },
    Triage {
        failures: &'a [i32],
        triage: &'a TypedTriage,
    },
    /// [`Ledger::due_for_rejudging`] says afterwards whether a `Rejudge` must be stored with it.
    Review {
        release: i32,
        step: Reviewing<'a>,
    },
    /// The gate's report on this release's files, with their reviews applied.
    Rejudge {
        release: i32,
        report: &'a Report,
        results: &'a RunResults,
    },
    /// This policy is in force from now on.
    ChangePolicy(&'a Policy),
    /// Writes down what time has done.
    Expire,
}

/// One change to the records.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Add(Entry),
    /// Only its status, terms, start and revocation can differ from what is stored.
    Update(Entry),
    /// To be merged into those of the branch, and into those of all branches together.
    Failures {
        branch: String,
        failures: Vec<Failure>,
    },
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
    /// In place of all the project's.
    Bars(Bars),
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub writes: Vec<Write>,
    pub log: Vec<Logged>,
}

/// An outcome in the making.
pub(super) struct Draft<'a> {
    pub ledger: &'a Ledger,
    pub actor: &'a Actor,
    outcome: Outcome,
}

impl Draft<'_> {
    pub fn write(&mut self, write: Write) {
        self.outcome.writes.push(write);
    }

    pub fn log(&mut self, event: Event) {
        let (actor, at) = (self.actor.name.clone(), self.ledger.now);
        self.outcome.log.push(Logged { actor, at, event });
    }

    /// For what follows from an act, or from time.
    pub fn log_consequence(&mut self, at: Time, event: Event) {
        self.outcome.log.push(Logged { actor: SYSTEM.to_owned(), at, event });
    }
}

impl Ledger {
    /// The ledger itself stays as it is: after storing the outcome, start from a new one.
    pub fn apply(&self, actor: &Actor, command: Command) -> Answer<Outcome> {
        let mut draft = Draft { ledger: self, actor, outcome: Outcome::default() };
        let open =
            |number, act| self.permits(actor, number, act).and_then(|()| self.release(number));
        match command {
            Command::Submit { candidate, report, results } => {
                draft.submit(candidate, report, results)?
            }
            Command::DiscardShards { build, branch } => draft.discard_shards(build, branch)?,
            Command::Act { release, request } => draft.grant(release, request)?,
            Command::Start { release, reason, policy } => {
                draft.start(open(release, Act::Start)?, reason, policy)?;
            }
            Command::Track { release, report, run, is_news } => {
                draft.track(release, report, run, is_news)?;
            }
            Command::Triage { failures, triage } => draft.triage(failures, triage)?,
            Command::Review { release, step } => draft.review(open(release, Act::Review)?, step)?,
            Command::Rejudge { release, report, results } => {
                draft.rejudge(open(release, Act::Rejudge)?, report, results)?;
            }
            Command::ChangePolicy(policy) => {
                actor.require(Role::Owner)?;
                actor.reach(None)?;
                draft.end_with_exceptions(policy)?;
            }
            Command::Expire => draft.expire_due()?,
        }
        Ok(draft.outcome)
    }
}
