//! The one way from a run to a verdict.

mod growth;
mod history;
mod past;
mod reruns;

use std::sync::Arc;

use self::past::Past;
use super::facts::{ScoredRun, invalid};
use super::{Answer, Candidate, Fact, Halt, Judged, Ledger, RunId};
use crate::gate::{self, Results};
use crate::run::Run;
use crate::score::scoring::Scored;

/// At which point of a project's life a run is judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Now,
    /// Now, but as if this release and those after it had not been submitted.
    InPlaceOf(i32),
    /// As this release was: on its day, with its policy, baseline, reviews and history.
    AsFor(i32),
}

impl Ledger {
    /// Applies the reviews to a candidate's run, picks its baseline, looks up its past under the
    /// names that its classes have now, and calls the gate. A ledger judges a run once.
    pub fn judge(&self, candidate: &Candidate, when: When) -> Answer<&Arc<Judged>> {
        let id = candidate.run.ok_or_else(|| invalid("There is no run to judge."))?;
        if let Some(judged) = self.judged.get(&id) {
            return Ok(judged);
        }
        let (policy, run, baseline, history, day) = match when {
            When::AsFor(number) => {
                let release = self.release(number)?;
                let (run, history) = (self.run_of(number)?, self.stored_history(number)?.clone());
                (self.policy_of(release)?, run, release.baseline, history, release.submitted_at)
            }
            When::Now | When::InPlaceOf(_) => {
                let until = if let When::InPlaceOf(number) = when { number } else { i32::MAX };
                let run = self.run(id, &self.corrections_for(candidate, id)?)?;
                let past = Past::new(self, candidate, run, until)?;
                let baseline = past.baseline.release.map(|it| it.number);
                let history = past.history(past.score(id)?)?;
                (self.policy()?.1, run, baseline, history, self.now)
            }
        };
        let before = baseline.map(|number| self.run_of(number)).transpose()?;
        let report =
            gate::evaluate(run, policy, before.map(|it| &**it), &history, day.date_naive());
        let report = report.map_err(|why| invalid(format!("Nothing was stored, as {why}.")))?;
        let (run, policy, baseline) = (run.clone(), policy.clone(), baseline.zip(before.cloned()));
        let judged = Judged { run, policy, baseline, history, report };
        Err(Halt::Learns(Fact::Judged(id, judged.into()).into()))
    }

    /// A release's run, with the reviews that its verdict counted.
    pub(super) fn run_of(&self, number: i32) -> Answer<&Arc<Run>> {
        self.run(self.release(number)?.run, self.corrections(&[number])?[0])
    }
}

impl<'a> Past<'a> {
    fn score(&self, id: RunId) -> Answer<&'a ScoredRun> {
        let Self { ledger, run, policy, .. } = *self;
        if let Some(scored) = ledger.scored.get(&id) {
            return Ok(scored);
        }
        let before = self.baseline.release.map(|it| ledger.run_of(it.number)).transpose()?;
        let others = ledger.other_runs(self.candidate, run, self.until)?;
        let left_out = before.map(|it| gate::left_out(run, it, policy)).unwrap_or_default();
        let scored = Scored::new(run, policy);
        let (results, series) = (Results::of_scored(&scored), reruns::sum_up(&scored, &others));
        Err(Halt::Learns(Fact::Scored(id, ScoredRun { results, series, left_out }.into()).into()))
    }
}
