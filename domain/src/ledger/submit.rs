//! A submission: a repeat, a shard that waits for the others, or a new release.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::audit::Event;
use super::command::Draft;
use super::facts::invalid;
use super::{
    Actor, Answer, Baseline, Contributor, Entry, Fact, Failure, Ledger, Place, Role, Shard,
    ShardSet, Status, Subjects, Write,
};
use crate::gate::report::{ClassVerdict, Report};
use crate::gate::{History, RULES_VERSION, RunResults};
use crate::policy::Policy;
use crate::run::Run;

/// What a submitter sent, without the files.
#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub build: String,
    pub branch: String,
    pub author: Option<String>,
    /// Of the files and the options for reading them.
    pub digest: String,
    /// Those options, as JSON.
    pub options: String,
    pub shard: Option<Shard>,
    pub subjects: Subjects,
}

/// What a submission amounts to.
#[derive(Clone, Debug, PartialEq)]
pub enum Intake {
    /// A shard, after which others are still missing.
    Waits(ShardSet),
    /// This release has the same files, build and branch, and the same policy and rules judged it.
    Repeat(i32),
    /// A run for the gate to judge. With `shards`, it is made of all their files.
    New { digest: String, shards: Option<ShardSet>, adds_part: bool },
}

impl Intake {
    /// Whether it is a shard whose contents have not come before, and makes a release.
    pub fn adds_part(&self) -> bool {
        matches!(self, Self::New { adds_part: true, .. })
    }

    /// Whether the files that were read for the other will do for this one.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Waits(_), Self::Waits(_)) | (Self::Repeat(_), Self::Repeat(_)) => true,
            (Self::New { digest, .. }, Self::New { digest: other, .. }) => digest == other,
            _ => false,
        }
    }
}

/// What the gate judges a new run by. None of it is the submitter's to choose.
#[derive(Clone, Debug)]
pub struct Brief {
    pub policy: Arc<Policy>,
    pub baseline: Option<Baseline>,
    pub history: History,
}

impl Ledger {
    pub fn may_submit(actor: &Actor, branch: &str) -> Result<(), super::Denial> {
        actor.require(Role::Submitter)?;
        actor.reach(Some(branch))
    }

    pub fn intake(&self, actor: &Actor, candidate: &Candidate) -> Answer<Intake> {
        Self::may_submit(actor, &candidate.branch)?;
        let shards = candidate.shard.map(|shard| self.join(candidate, shard)).transpose()?;
        let adds_part = shards.as_ref().is_some_and(|joined| joined.part.is_some());
        let shards = match shards.map(|joined| joined.set) {
            Some(set) if !set.is_complete() => return Ok(Intake::Waits(set)),
            shards => shards,
        };
        let digest = shards.as_ref().map_or_else(|| candidate.digest.clone(), ShardSet::digest);
        let versions = (self.policy()?.0, RULES_VERSION);
        let same = self.build(&candidate.build)?.releases.iter().rfind(|it| {
            (&it.branch, &it.input_digest) == (&candidate.branch, &digest)
                && (it.policy_version, it.rules_version) == versions
                // Its files stand for the shards' from now on.
                && (shards.is_none() || !it.is_pruned)
        });
        // A verdict never spreads to an artifact that it was not given for.
        let same = same.filter(|it| candidate.subjects.is_subset(&it.subjects));
        Ok(same.map_or(Intake::New { digest, shards, adds_part }, |it| Intake::Repeat(it.number)))
    }

    pub fn brief(&self, candidate: &Candidate, run: &Run) -> Answer<Brief> {
        let Candidate { build: id, branch, shard, .. } = candidate;
        // The last shard has come, so these shards no longer keep their build from shipping.
        let mut build = self.build(id)?.clone();
        if shard.is_some() && build.shard_set(branch).is_some() {
            build.shard_sets.retain(|set| set.branch != *branch);
            let mut complete = self.clone();
            complete.learn(Fact::Builds(vec![(id.clone(), build)]));
            return complete.brief(candidate, run);
        }
        let footing = self.footing(branch)?;
        Ok(Brief {
            policy: self.policy()?.1.clone(),
            baseline: footing.baseline(),
            history: self.history(id, branch, &footing, run)?,
        })
    }
}

impl Draft<'_> {
    pub(super) fn submit(
        &mut self,
        candidate: &Candidate,
        report: Option<&Report>,
        results: Option<&RunResults>,
    ) -> Answer<()> {
        let intake = self.ledger.intake(self.actor, candidate)?;
        if let Some(shard) = candidate.shard {
            self.add_shard(&candidate.build, self.ledger.join(candidate, shard)?);
        }
        let release = match intake {
            Intake::Waits(_) => return self.credit(candidate, None),
            Intake::Repeat(number) => self.credit(candidate, Some(number)).map(|()| number)?,
            Intake::New { digest, shards, .. } => {
                let (report, results) = report
                    .zip(results)
                    .ok_or_else(|| invalid("A new run needs the gate's report."))?;
                self.add_release(
                    candidate,
                    &self.actor.name,
                    digest,
                    shards.as_ref(),
                    report,
                    results,
                )?
            }
        };
        if candidate.shard.is_some() {
            let (build, branch) = (candidate.build.clone(), candidate.branch.clone());
            self.write(Write::CloseShards { build, branch, release });
        }
        Ok(())
    }

    /// Keeps the names of a submission that makes no release, since they may not approve the build.
    fn credit(&mut self, candidate: &Candidate, release: Option<i32>) -> Answer<()> {
        let build = self.ledger.build(&candidate.build)?;
        let mut known: BTreeSet<_> = build.names().map(|name| name.to_lowercase()).collect();
        let sender = self.actor.is_person.then_some((&self.actor.name, false));
        for (name, is_author) in candidate.author.iter().map(|name| (name, true)).chain(sender) {
            if known.insert(name.to_lowercase()) {
                let (build, name) = (candidate.build.clone(), name.clone());
                let contributor = Contributor { name: name.clone(), is_author };
                self.write(Write::Contributor { build: build.clone(), contributor });
                self.log(Event::Credited { release, build, name, is_author });
            }
        }
        Ok(())
    }

    pub(super) fn add_release(
        &mut self,
        candidate: &Candidate,
        submitted_by: &str,
        input_digest: String,
        shards: Option<&ShardSet>,
        report: &Report,
        results: &RunResults,
    ) -> Answer<i32> {
        let (ledger, status) = (self.ledger, Status::from(report.verdict));
        let (build, number) = (ledger.build(&candidate.build)?, ledger.last_number()? + 1);
        let (policy_version, policy) = ledger.policy()?;
        let first_shard = shards.or(build.shard_set(&candidate.branch)).map(ShardSet::place);
        let place = build.latest(Some(&candidate.branch)).map(|it| it.place).or(first_shard);
        let release = Entry {
            number,
            build: candidate.build.clone(),
            branch: candidate.branch.clone(),
            place: place.unwrap_or(Place { order: number, started_at: None }),
            input_digest,
            policy_version,
            rules_version: RULES_VERSION,
            submitted_by: submitted_by.to_owned(),
            author: candidate.author.clone(),
            submitted_at: ledger.now,
            faults: report.faults(),
            status,
            accepted_at: status.is_accepted().then_some(ledger.now),
            superseded_by: None,
            is_pruned: false,
            terms: (status == Status::Held).then(|| ledger.terms(policy, report)).transpose()?,
            judged: BTreeSet::new(),
            revocation: None,
            below_target: report.below_target().count() as u64,
            start: None,
            subjects: candidate.subjects.clone(),
        };
        ledger.open_among(vec![build]).into_iter().for_each(|it| self.supersede(it, number));
        self.write(Write::Add(release.clone()));
        let failures = failures(&release, report);
        self.write(Write::Failures { branch: release.branch.clone(), failures });
        self.log(Event::Submitted {
            release: number,
            build: release.build.clone(),
            branch: release.branch.clone(),
            status,
            approvers: release.terms.iter().flat_map(|it| it.named.keys().cloned()).collect(),
            expires_at: release.terms.as_ref().map(|terms| terms.expires_at),
            // Only whoever stores the release can take them.
            digests: BTreeMap::new(),
        });
        if status.is_accepted() {
            self.supersede_overtaken(&release)?;
            self.accept_into_bars(&release, Some(results))?;
            self.accept_reviews(&release, report)?;
        }
        Ok(number)
    }
}

fn failures(release: &Entry, report: &Report) -> Vec<Failure> {
    let gated = report.classes.iter().filter(|row| row.verdict != ClassVerdict::Ignored);
    let failures = gated.flat_map(|row| {
        row.failures.iter().map(|case| Failure {
            class: row.class.clone(),
            case: case.clone(),
            release: release.number,
            order: release.place.order,
            weight3_release: (row.weight == 3).then_some(release.number),
        })
    });
    failures.collect()
}
