//! A build's other runs on a branch: which are tested with a new one, and which stops that settles.

use std::collections::BTreeSet;

use super::Past;
use crate::gate::{self, BuildSeries, RunSeries, Status};
use crate::ledger::{Answer, Build, Candidate, Fact, Halt, Ledger, ReleaseRecord};
use crate::policy::Rule;
use crate::run::Run;
use crate::score::scoring::Scored;

/// With the new one, three runs are tested together.
const OTHER_RUNS: usize = 2;

/// An earlier run, of which the new one is no extension.
pub(super) struct Other<'a> {
    release: &'a ReleaseRecord,
    run: &'a Run,
    /// An accepted run is in the past like any other. To add its trials would hide a model that
    /// has changed since, so it only shows what varies.
    counts: bool,
}

impl Ledger {
    /// Newest first. What was sent to another branch, or made with another model, has no say.
    pub(super) fn other_runs(
        &self,
        it: &Candidate,
        run: &Run,
        until: i32,
    ) -> Answer<Vec<Other<'_>>> {
        let build = self.build(&it.build)?;
        let (mut known, mut others) = (build.runs_within(&it.digest, it.extends), Vec::new());
        let mut counts = true;
        for release in build.standing_releases().rev() {
            let is_other = !known.contains(&&*release.input_digest);
            if release.branch != it.branch || release.number >= until || !is_other {
                continue;
            } else if others.len() == OTHER_RUNS {
                break;
            }
            known.extend(build.runs_within(&release.input_digest, release.extends));
            counts &= !release.status.is_accepted();
            others.push(Other { release, run: self.run_of(release.number)?, counts });
        }
        others.retain(|other| gate::changed_pins(run, other.run).keys().all(|pin| pin == "seed"));
        // An outage would look like noise, and dilute the breaches.
        let policy = self.policy()?.1;
        others.retain(|other| !gate::has_one_reply(other.run, policy));
        Ok(others)
    }

    /// A release's series, with those of its build's earlier runs, as its verdict counted them.
    pub(in crate::ledger) fn series_of(&self, release: &ReleaseRecord) -> Answer<&BuildSeries> {
        let scored = self.scored.get(&release.run).map(|it| &it.series);
        if let Some(series) = scored.or(self.series.get(&release.run).map(|it| &**it)) {
            return Ok(series);
        }
        let run = self.run_of(release.number)?;
        let others = self.other_runs(&release.candidate(), run, release.number)?;
        let series = sum_up(&Scored::new(run, self.policy()?.1), &others);
        Err(Halt::Learns(Fact::Series(release.run, series.into()).into()))
    }
}

pub(super) fn sum_up(scored: &Scored, others: &[Other]) -> BuildSeries {
    let renames = scored.policy.renames_in(scored.run);
    let series = |it: &Other| RunSeries::of(&renames.applied_to(it.run), scored.policy);
    BuildSeries::new(RunSeries::of_scored(scored), others.iter().map(|it| (series(it), it.counts)))
}

impl Past<'_> {
    /// A `rerun` hold beside the drop is about an earlier release, which answers for itself.
    fn dropped_only(&self, release: &ReleaseRecord) -> bool {
        release.faults.iter().any(|rule| self.policy.is_drop(rule))
            && release.faults.iter().all(|rule| self.policy.is_drop(rule) || *rule == Rule::Rerun)
            && !release.status.is_accepted()
            && !release.is_refused()
    }

    /// Whether a drop alone stopped a release, and a later run on its branch has passed with it.
    pub(super) fn is_settled(&self, build: &Build, release: &ReleaseRecord) -> bool {
        let has_passed = |it: &ReleaseRecord| {
            it.branch == release.branch
                && (release.number..self.until).contains(&it.number)
                && it.status == Status::Passed
        };
        self.dropped_only(release) && build.standing_releases().any(has_passed)
    }

    /// The drops that alone stopped a release, if the candidate is tested with its trials
    /// under the same policy, and is at most the third try.
    pub(super) fn tested_again(&self, release: &ReleaseRecord) -> Answer<Vec<Option<String>>> {
        let (ledger, build, it) = (self.ledger, self.build, self.candidate);
        let is_like = release.branch == it.branch && release.policy_version == ledger.policy()?.0;
        if !is_like || !self.dropped_only(release) {
            return Ok(Vec::new());
        }
        let tries = build.standing_releases().filter(|other| {
            other.branch == it.branch
                && other.number < self.until
                && other.input_digest != it.digest
                && self.dropped_only(other)
                && !self.is_settled(build, other)
        });
        let tries = BTreeSet::from_iter(tries.map(|it| &it.input_digest));
        let mut tested = build.runs_within(&it.digest, it.extends).split_off(1);
        for Other { release, counts, .. } in ledger.other_runs(it, self.run, self.until)? {
            tested.extend(
                build.runs_within(&release.input_digest, release.extends).iter().filter(|_| counts),
            );
        }
        if tries.len() > OTHER_RUNS || !tested.contains(&&*release.input_digest) {
            return Ok(Vec::new());
        }
        let drops =
            ledger.report(release.number)?.stops().filter(|it| self.policy.is_drop(&it.rule));
        Ok(drops.map(|it| Some(self.renames.name(it.class.as_ref()?).to_owned())).collect())
    }
}
