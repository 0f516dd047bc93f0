//! Taking in a shard, and discarding those of a run that will never be complete.

use super::adding::extended;
use super::audit::Event;
use super::facts::conflict;
use super::outcome::Draft;
use super::{Actor, Answer, Candidate, Denial, Ledger, Part, Role, RunId, Shard, ShardSet, Write};

/// A set once a shard has joined it.
pub(super) struct Joined {
    pub set: ShardSet,
    /// The shard begins this set, in place of any that was complete.
    is_first: bool,
    /// `None` if the shard had come before with the same contents.
    pub part: Option<Part>,
    /// Of the run that they make, with whatever has been added to it.
    pub digest: String,
}

impl Ledger {
    pub(super) fn join(&self, candidate: &Candidate, shard: Shard) -> Answer<Joined> {
        let part = Part { index: shard.index, digest: candidate.digest.clone() };
        let build = self.build(&candidate.build)?;
        if let Some(set) = build.shard_set(&candidate.branch) {
            let difference = if set.total != shard.total {
                Some(format!("in {} shards, not {}", set.total, shard.total))
            } else if set.subjects != candidate.subjects {
                Some("with other subjects".to_owned())
            } else {
                (set.options != candidate.options).then(|| "with other options or pins".to_owned())
            };
            let made = set.release.map(|number| self.release(number)).transpose()?;
            // A shard that is sent again must not take away what was added since.
            let topped_up = made.and_then(|made| {
                build.standing_releases().rfind(|it| {
                    let runs = build.runs_within(&it.input_digest, it.extends);
                    it.branch == made.branch
                        && runs[1..].contains(&&*made.input_digest)
                        && it.number > made.number
                })
            });
            let base = topped_up.or(made);
            let is_pruned = base.is_some_and(|it| it.is_pruned);
            match difference {
                None if !is_pruned => {
                    let part = Some(part).filter(|part| !set.parts.contains(part));
                    let more = base.map(|it| &it.input_digest).filter(|it| **it != set.digest());
                    let mut set = ShardSet { release: base.map(|it| it.number), ..set.clone() };
                    set.parts.extend(part.clone());
                    let digest = match more {
                        Some(run) if part.is_some() => extended(run, &set.digest()),
                        Some(run) => run.clone(),
                        None => set.digest(),
                    };
                    return Ok(Joined { set, is_first: false, part, digest });
                }
                Some(difference) if !set.is_complete() => {
                    return Err(conflict(format!(
                        "This build is being uploaded {difference}. Send this shard like the \
                         others, or have an owner discard them on the project's page."
                    )));
                }
                _ => {}
            }
        }
        let set = ShardSet {
            branch: candidate.branch.clone(),
            total: shard.total,
            options: candidate.options.clone(),
            subjects: candidate.subjects.clone(),
            order: self.last_number()? + 1,
            started_at: self.now,
            parts: vec![part.clone()],
            release: None,
        };
        Ok(Joined { digest: set.digest(), set, is_first: true, part: Some(part) })
    }

    /// Discarding lets an earlier release of the build ship again, whatever the shards showed.
    pub fn may_discard(actor: &Actor, branch: &str) -> Result<(), Denial> {
        actor.require(Role::Owner)?;
        actor.reach(Some(branch))
    }
}

impl Draft<'_> {
    pub(super) fn add_shard(&mut self, build: &str, joined: Joined, files: Option<RunId>) {
        let Joined { set, is_first, part: Some(part), .. } = joined else { return };
        let (build, branch) = (build.to_owned(), set.branch.clone());
        self.log(Event::ShardStored {
            build: build.clone(),
            branch: branch.clone(),
            shard: part.index,
            total: set.total,
            digest: part.digest.clone(),
            is_first,
        });
        if is_first {
            self.write(Write::DropShards { build: build.clone(), branch: branch.clone() });
            let set = ShardSet { parts: Vec::new(), ..set };
            self.write(Write::OpenShards { build: build.clone(), set });
        }
        self.write(Write::AddPart { build, branch, part, files });
    }

    pub(super) fn discard_shards(&mut self, build: &str, branch: &str) -> Answer<()> {
        Ledger::may_discard(self.actor, branch)?;
        let set = self.ledger.build(build)?.shard_set(branch);
        if let Some(release) = set.ok_or(Denial::NotFound("set of shards"))?.release {
            return Err(conflict(format!(
                "Every shard has come, and they made release {release}."
            )));
        }
        let (build, branch) = (build.to_owned(), branch.to_owned());
        self.write(Write::DropShards { build: build.clone(), branch: branch.clone() });
        self.log(Event::ShardsDiscarded { build, branch });
        Ok(())
    }
}
