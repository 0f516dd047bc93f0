//! Topping up a build's run with retests, or with trials that it lacked.

use super::facts::{conflict, invalid};
use super::{Answer, Candidate, Ledger, ReleaseRecord, sha256};
use crate::wording::excerpt;

/// The digest of a run with more files.
pub(super) fn extended(run: &str, more: &str) -> String {
    sha256(format!("{run}\n+ {more}\n"))
}

impl Ledger {
    /// The release that an addition builds on, and whether its run lacks those files.
    pub(super) fn added_to(&self, it: &Candidate) -> Answer<(&ReleaseRecord, bool)> {
        if it.shard.is_some() {
            return Err(invalid("An addition is not a shard. Send it as one or the other."));
        }
        let build = self.build(&it.build)?;
        let (id, branch) = (excerpt(&it.build, 100), excerpt(&it.branch, 100));
        if let Some(awaited) = build.shard_set(&it.branch).and_then(|set| set.awaited(&it.build)) {
            let missing = awaited.describe();
            return Err(conflict(format!("Build {id} has no run to add to yet: {missing}.")));
        }
        let Some(latest) = build.latest(&it.branch) else {
            return Err(conflict(format!(
                "Build {id} has no run on {branch} to add to. Submit the run first, or name its \
                 branch."
            )));
        };
        if latest.is_pruned {
            return Err(conflict(format!(
                "The files of release {} were pruned, so nothing can be added to them. Submit the \
                 whole run again.",
                latest.number
            )));
        } else if !it.subjects.is_subset(&latest.subjects) {
            return Err(conflict(format!(
                "Release {} is for other subjects. An addition keeps those of its run.",
                latest.number
            )));
        }
        let runs = build.runs_within(&latest.input_digest, latest.extends);
        let was_added = runs.windows(2).any(|pair| pair[0] == extended(pair[1], &it.digest));
        Ok((latest, !was_added && !runs.contains(&&*it.digest)))
    }
}
