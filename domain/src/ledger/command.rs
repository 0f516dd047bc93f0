//! Everything that changes a ledger.

use std::collections::BTreeMap;

use super::failures::TypedTriage;
use super::outcome::Draft;
use super::requests::Request;
use super::reviews::Reviewing;
use super::{Act, Actor, Answer, Candidate, Ledger, Outcome, Role, Sequel};
use crate::policy::Policy;

/// Text is as it was typed, and is checked when the command is applied.
#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    /// A run, or one shard of it.
    Submit(&'a Candidate),
    DiscardShards {
        build: &'a str,
        branch: &'a str,
    },
    Act {
        release: i32,
        request: &'a Request,
    },
    /// This stopped release may ship, and this policy is in force from now on.
    Start {
        release: i32,
        reason: &'a str,
        policy: &'a Policy,
    },
    Triage {
        failures: &'a [i32],
        triage: &'a TypedTriage,
    },
    Review {
        release: i32,
        step: Reviewing<'a>,
    },
    /// Makes a new release of this one's run.
    Rejudge(i32),
    /// This policy is in force from now on.
    ChangePolicy(&'a Policy),
    /// Writes down what time has done.
    Expire,
    /// Drops the transcripts and files of those of these releases that nothing needs any more.
    Prune {
        releases: &'a [i32],
        after_days: u16,
    },
    /// Compares every release with every review.
    Recount,
    /// Makes the bars anew, given the releases that each class's had in an earlier version.
    FillBars(&'a BTreeMap<String, Vec<i32>>),
    /// Goes on with an [`Outcome::sequel`].
    Resume(&'a Sequel),
}

impl Ledger {
    /// The ledger itself stays as it is: after storing the outcome, start from a new one.
    pub fn apply(&self, actor: &Actor, command: Command) -> Answer<Outcome> {
        let mut draft = Draft { ledger: self, actor, outcome: Outcome::default() };
        let open =
            |number, act| self.permits(actor, number, act).and_then(|()| self.release(number));
        match command {
            Command::Submit(candidate) => draft.submit(candidate)?,
            Command::DiscardShards { build, branch } => draft.discard_shards(build, branch)?,
            Command::Act { release, request } => draft.grant(release, request)?,
            Command::Start { release, reason, policy } => {
                draft.start(open(release, Act::Start)?, reason, policy)?;
            }
            Command::Triage { failures, triage } => draft.triage(failures, triage)?,
            Command::Review { release, step } => draft.review(open(release, Act::Review)?, step)?,
            Command::Rejudge(release) => draft.rejudge(open(release, Act::Rejudge)?, false)?,
            Command::ChangePolicy(policy) => {
                actor.require(Role::Owner)?;
                actor.reach(None)?;
                actor.require_sign_on()?;
                draft.end_with_exceptions(policy)?;
                draft.recount_renamed(policy)?;
            }
            Command::Expire => draft.expire_due()?,
            Command::Prune { releases, after_days } => draft.prune(releases, after_days)?,
            Command::FillBars(had) => draft.fill_bars(had)?,
            Command::Recount => draft.recount_all()?,
            Command::Resume(Sequel::Recount { cases, builds, from }) => {
                draft.recount(cases, builds, *from)?;
            }
            Command::Resume(Sequel::Relist { cases, from, builds }) => {
                draft.relist(cases, *from)?;
                draft.outcome.sequel = Some(Sequel::Rejudge { builds: builds.clone() });
            }
            Command::Resume(Sequel::Rejudge { builds }) => draft.rejudge_next(builds)?,
        }
        Ok(draft.outcome)
    }
}
