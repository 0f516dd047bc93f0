//! Taking in a shard, and discarding those of a run that will never be complete.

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
}

impl Ledger {
    pub(super) fn join(&self, candidate: &Candidate, shard: Shard) -> Answer<Joined> {
        let part = Part { index: shard.index, digest: candidate.digest.clone() };
        if let Some(set) = self.build(&candidate.build)?.shard_set(&candidate.branch) {
            let difference = if set.total != shard.total {
                Some(format!("in {} shards, not {}", set.total, shard.total))
            } else if set.subjects != candidate.subjects {
                Some("with other subjects".to_owned())
            } else {
                (set.options != candidate.options).then(|| "with other options or pins".to_owned())
            };
            let is_pruned =
                set.release.map_or(Ok(false), |it| self.release(it).map(|it| it.is_pruned))?;
            match difference {
                None if !is_pruned => {
                    let part = Some(part).filter(|part| !set.parts.contains(part));
                    let mut set = set.clone();
                    set.parts.extend(part.clone());
                    return Ok(Joined { set, is_first: false, part });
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
        Ok(Joined { set, is_first: true, part: Some(part) })
    }

    /// Discarding lets an earlier release of the build ship again, whatever the shards showed.
    pub fn may_discard(actor: &Actor, branch: &str) -> Result<(), Denial> {
        actor.require(Role::Owner)?;
        actor.reach(Some(branch))
    }
}

impl Draft<'_> {
    pub(super) fn add_shard(&mut self, build: &str, joined: Joined, files: Option<RunId>) {
        let Joined { set, is_first, part: Some(part) } = joined else { return };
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
