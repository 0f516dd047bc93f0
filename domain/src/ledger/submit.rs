//! A submission: a repeat, a shard that waits for the others, or a new release.

use std::collections::{BTreeMap, BTreeSet};

use super::adding::extended;
use super::audit::Event;
use super::outcome::Draft;
use super::sharding::Joined;
use super::{
    Actor, Answer, Candidate, Contributor, Denial, Ledger, Place, ReleaseRecord, Role, ShardSet,
    When, Write,
};
use crate::gate::{RULES_VERSION, Status};

/// What a submission amounts to.
#[derive(Clone, Debug, PartialEq)]
pub enum Intake {
    /// A shard, after which others are still missing.
    Waits(ShardSet),
    /// This release has the same files, build and branch, and the same policy and rules judged it.
    Repeat(i32),
    /// A run for the gate to judge. With `shards`, it is made of all their files. It has all the
    /// files of the release that it `extends`.
    New { digest: String, shards: Option<ShardSet>, extends: Option<i32>, adds_part: bool },
}

impl Intake {
    /// Whether it is a shard or an addition whose contents have not come before, and makes a release.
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

impl Ledger {
    pub fn may_submit(actor: &Actor, branch: &str) -> Result<(), Denial> {
        actor.require(Role::Submitter)?;
        actor.reach(Some(branch))
    }

    pub fn intake(&self, actor: &Actor, candidate: &Candidate) -> Answer<Intake> {
        Self::may_submit(actor, &candidate.branch)?;
        let (digest, shards, extends, adds_part) = if candidate.is_addition {
            let (base, is_new) = self.added_to(candidate)?;
            let digest = match is_new {
                true => extended(&base.input_digest, &candidate.digest),
                false => base.input_digest.clone(),
            };
            (digest, None, Some(base.number), is_new)
        } else if let Some(shard) = candidate.shard {
            let Joined { set, part, digest, .. } = self.join(candidate, shard)?;
            if !set.is_complete() {
                return Ok(Intake::Waits(set));
            }
            let extends = set.release;
            (digest, Some(set), extends, part.is_some())
        } else {
            (candidate.digest.clone(), None, None, false)
        };
        let versions = (self.policy()?.0, RULES_VERSION);
        let build = self.build(&candidate.build)?;
        let same = build.standing_releases().rfind(|it| {
            (&it.branch, &it.input_digest) == (&candidate.branch, &digest)
                && (it.policy_version, it.rules_version) == versions
                // Its files stand for the shards' from now on.
                && (shards.is_none() || !it.is_pruned)
        });
        // A verdict never spreads to an artifact that it was not given for.
        let same = same.filter(|it| candidate.subjects.is_subset(&it.subjects));
        let same = same.filter(|it| !build.is_outdated(it));
        let new = Intake::New { digest, shards, extends, adds_part };
        Ok(same.map_or(new, |it| Intake::Repeat(it.number)))
    }
}

impl Draft<'_> {
    pub(super) fn submit(&mut self, candidate: &Candidate) -> Answer<()> {
        let intake = self.ledger.intake(self.actor, candidate)?;
        if let Some(shard) = candidate.shard {
            let files = candidate.run.filter(|_| matches!(intake, Intake::Waits(_)));
            self.add_shard(&candidate.build, self.ledger.join(candidate, shard)?, files);
        }
        let release = match intake {
            Intake::Waits(_) => return self.credit(candidate, None, false),
            Intake::Repeat(number) => {
                self.credit(candidate, Some(number), false).map(|()| number)?
            }
            Intake::New { digest, extends, .. } => {
                let mut whole = Candidate { digest, extends, ..candidate.clone() };
                if let Some(base) = extends.filter(|_| candidate.is_addition) {
                    let base = self.ledger.release(base)?;
                    whole.subjects.clone_from(&base.subjects);
                    whole.author = whole.author.or_else(|| base.author.clone());
                    whole.pull_request = whole.pull_request.or(base.pull_request);
                }
                let number = self.add_release(&whole, None)?;
                self.credit(&whole, Some(number), true).map(|()| number)?
            }
        };
        if candidate.shard.is_some() {
            let (build, branch) = (candidate.build.clone(), candidate.branch.clone());
            self.write(Write::CloseShards { build, branch, release });
        }
        Ok(())
    }

    /// Keeps the names that no release has, since they may not approve the build either. A release
    /// that `is_new` has the submitter's and the first author's.
    fn credit(&mut self, candidate: &Candidate, release: Option<i32>, is_new: bool) -> Answer<()> {
        let build = self.ledger.build(&candidate.build)?;
        let sender = self.actor.is_person.then_some((&self.actor.name, false));
        let first = candidate.author.iter().map(|name| (name, true)).chain(sender);
        let named = first.clone().filter(|_| is_new).map(|(name, _)| name).chain(build.names());
        let mut known: BTreeSet<_> = named.map(|name| name.to_lowercase()).collect();
        for (name, is_author) in first.chain(candidate.co_authors.iter().map(|name| (name, true))) {
            if known.insert(name.to_lowercase()) {
                let (build, name) = (candidate.build.clone(), name.clone());
                let contributor = Contributor { name: name.clone(), is_author };
                self.write(Write::Contributor { build: build.clone(), contributor });
                self.log(Event::Credited { release, build, name, is_author });
            }
        }
        Ok(())
    }

    /// Judges a whole run, and returns its release's number. With `again`, the run is that of an
    /// earlier release, and the flag says that nobody asked.
    pub(super) fn add_release(
        &mut self,
        candidate: &Candidate,
        again: Option<(&ReleaseRecord, bool)>,
    ) -> Answer<i32> {
        let (ledger, judged) = (self.ledger, self.ledger.judge(candidate, When::Now)?);
        let (build, number) = (ledger.build(&candidate.build)?, ledger.last_number()? + 1);
        let (report, status) = (&judged.report, Status::from(judged.report.verdict));
        let terms = (status == Status::Held).then(|| ledger.terms(&judged.policy, report));
        let (source, is_automatic) = again.unzip();
        let place = build.place(&candidate.branch);
        let release = ReleaseRecord {
            number,
            build: candidate.build.clone(),
            branch: candidate.branch.clone(),
            pull_request: candidate.pull_request,
            place: place.unwrap_or(Place { order: number, started_at: None }),
            run: candidate.run.unwrap_or_default(),
            extends: candidate.extends,
            input_digest: candidate.digest.clone(),
            policy_version: ledger.policy()?.0,
            rules_version: source.map_or(RULES_VERSION, |it| it.rules_version),
            baseline: judged.baseline.as_ref().map(|(number, _)| *number),
            // Whoever has a run judged again did not submit it, and may still approve it.
            submitted_by: source.map_or(&self.actor.name, |it| &it.submitted_by).clone(),
            author: candidate.author.clone(),
            submitted_at: ledger.now,
            faults: report.faults(),
            status,
            accepted_at: status.is_accepted().then_some(ledger.now),
            superseded_by: None,
            is_pruned: false,
            terms: terms.transpose()?,
            judged: BTreeSet::new(),
            revocation: None,
            below_target: report.below_target().count() as u64,
            start: None,
            subjects: candidate.subjects.clone(),
            is_automatic: is_automatic == Some(true),
            recounts: Vec::new(),
        };
        let open = ledger.open_among(vec![build]).into_iter();
        open.filter(|it| it.branch == release.branch).for_each(|it| self.supersede(it, number));
        self.write(Write::Add(release.clone(), judged.clone()));
        let submitted = Event::Submitted {
            release: number,
            build: release.build.clone(),
            branch: release.branch.clone(),
            status,
            approvers: release.terms.iter().flat_map(|it| it.named.keys().cloned()).collect(),
            expires_at: release.terms.as_ref().map(|terms| terms.expires_at),
            // Only whoever stores the release can take them.
            digests: BTreeMap::new(),
        };
        match source {
            Some(_) => self.log_consequence(submitted),
            None => self.log(submitted),
        }
        if status.is_accepted() {
            self.supersede_overtaken(&release)?;
        }
        self.track(&release, judged)?;
        // Last, so that no lookup has it done twice.
        if status.is_accepted() && release.branch == judged.policy.main_branch {
            self.accept_into_bars(&release, report, &ledger.series_of(&release)?.sum)?;
        }
        Ok(number)
    }
}
