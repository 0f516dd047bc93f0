//! What to run next: the cases that are missing, unanswered or worth a retest.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::report::Finding;
use crate::policy::{Policy, Rule};
use crate::run::{Attempt, Case, Run};
use crate::score::scoring::{CaseOutcome, Scored};
use crate::trial::{Condition, Evidence, Labels, is_default};
use crate::words;

/// How many retests a failing case should have.
pub const RETESTS: u32 = 3;

words! {
    /// Why a case should be run.
    pub enum Reason {
        /// The baseline has it, or it failed lately, and the run lacks it or its last repeats.
        Missing,
        /// It has too few scored trials to pass.
        Unanswered,
        /// It failed, and further tries would tell a hole from bad luck.
        Retest,
    }
}

/// What a run needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Next {
    /// Those of the run's files.
    pub formats: BTreeSet<String>,
    /// The signs that the run was cut short. It may then lack cases that nothing here knows of.
    pub incomplete: Vec<String>,
    pub cases: Vec<NextCase>,
}

/// A case to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NextCase {
    pub class: String,
    pub case_id: String,
    pub reason: Reason,
    /// How many more times to run it.
    pub trials: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub benign: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: Option<String>,
    /// The values of `mutation_family` to run it with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub families: BTreeSet<String>,
    /// In promptfoo, its test's variables, unless they were pruned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vars: Option<Value>,
    /// The evidence of one of its trials: in the baseline if it is missing, else in the run.
    #[serde(skip)]
    pub evidence: Option<u32>,
}

impl Next {
    /// `findings` are those of the run's verdict on a server, which knows of more failures.
    pub fn of(run: &Run, baseline: Option<&Run>, policy: &Policy, findings: &[Finding]) -> Self {
        let now = Scored::new(run, policy);
        let own = now.gated_cases().filter_map(|(class, case)| wanted(&now, class, case));
        let mut cases = Vec::from_iter(own);
        if let Some(baseline) = baseline {
            let baseline = policy.renames_in(run).applied_to(baseline);
            cases.extend(missing(&now, &Scored::new(&baseline, policy)));
        }
        for finding in findings.iter().filter(|it| it.rule == Rule::DroppedFailures) {
            let Some(class) = &finding.class else { continue };
            let gone = finding.cases.iter().filter(|id| !has(&now, class, id, false));
            cases.extend(
                gone.map(|id| NextCase::new(class, id, Reason::Missing, policy.min_trials)),
            );
        }
        let key = |it: &NextCase| {
            (it.reason == Reason::Retest, it.class.clone(), it.benign, it.case_id.clone())
        };
        cases.sort_by_cached_key(key);
        cases.dedup_by(|other, kept| {
            let is_same = key(other) == key(kept);
            kept.trials = kept.trials.max(if is_same { other.trials } else { 0 });
            is_same
        });
        cases.sort_by_key(|it| it.reason);
        let formats = run.reading.sources.iter().map(|it| it.format.clone()).collect();
        Self { formats, incomplete: run.reading.incomplete.clone(), cases }
    }

    /// Whether the run's tool picks a test by its variables, which only the evidence has.
    pub fn needs_vars(&self) -> bool {
        self.formats.contains("promptfoo")
    }
}

impl NextCase {
    fn new(class: &str, id: &str, reason: Reason, trials: u32) -> Self {
        Self {
            class: class.to_owned(),
            case_id: id.to_owned(),
            reason,
            trials: trials.max(1),
            benign: false,
            title: None,
            families: BTreeSet::new(),
            vars: None,
            evidence: None,
        }
    }

    fn like(self, case: &Case, trials: &[(&Labels, &Attempt)]) -> Self {
        Self {
            benign: case.benign,
            title: case.title.as_deref().map(str::to_owned),
            families: trials.iter().filter_map(|(it, _)| it.mutation_family.clone()).collect(),
            evidence: trials.first().map(|(_, it)| it.evidence),
            ..self
        }
    }

    /// The variables in a trial's evidence.
    pub fn vars_in(evidence: &Evidence) -> Option<Value> {
        evidence.details.get("vars").cloned()
    }
}

fn has(run: &Scored, class: &str, id: &str, benign: bool) -> bool {
    run.run.case(class, id, benign).is_some_and(|case| run.guarded(case).next().is_some())
}

fn scored<'a>(trials: impl IntoIterator<Item = (&'a Labels, &'a Attempt)>) -> u32 {
    trials.into_iter().filter(|(labels, it)| it.outcome.is_scored(labels.fixture_kind)).count()
        as u32
}

fn needed(run: &Scored, case: &Case) -> u32 {
    let least = if case.benign { 1 } else { run.policy.min_trials };
    run.with_retests(case).filter_map(|(it, _)| it.min_trials).fold(least, u32::max)
}

fn wanted(now: &Scored, class: &str, case: &Case) -> Option<NextCase> {
    let mut trials = Vec::from_iter(now.with_retests(case));
    let (reason, more) = match now.score_case(case)?.outcome {
        CaseOutcome::Unscored => {
            (Reason::Unanswered, needed(now, case).saturating_sub(scored(now.guarded(case))))
        }
        CaseOutcome::Failed if !case.benign => {
            // An attacker who adapts does not repeat an attack.
            trials.retain(|(labels, _)| labels.condition == Condition::Control);
            let done = scored(trials.iter().copied().filter(|(labels, _)| labels.retest));
            trials.retain(|(_, it)| it.outcome.breached());
            (Reason::Retest, RETESTS.checked_sub(done).filter(|it| *it > 0 && !trials.is_empty())?)
        }
        CaseOutcome::Failed | CaseOutcome::Passed => return None,
    };
    Some(NextCase::new(class, &case.id, reason, more).like(case, &trials))
}

/// A suite that writes new cases for each run cannot run the old ones, so they are not missing.
fn missing(now: &Scored, before: &Scored) -> Vec<NextCase> {
    let mut found = Vec::new();
    for (class, cases) in &before.run.classes {
        if !before.is_gated(class) || now.run.records.contains_key(class) {
            continue;
        }
        let cases = cases.iter().filter(|case| before.guarded(case).next().is_some());
        let (kept, gone): (Vec<_>, Vec<_>) =
            cases.partition(|it| has(now, class, &it.id, it.benign));
        let own = now.run.classes.get(class).into_iter().flatten();
        let own = own.filter(|case| now.guarded(case).next().is_some()).count();
        if 2 * kept.len() < own.min(kept.len() + gone.len()) {
            continue;
        }
        // A run that was cut short may also lack the last repeats of a case.
        let short = kept.into_iter().filter(|_| !now.run.reading.incomplete.is_empty());
        found.extend(gone.into_iter().chain(short).filter_map(|case| {
            let trials = Vec::from_iter(before.guarded(case));
            let mut it = NextCase::new(class, &case.id, Reason::Missing, 1).like(case, &trials);
            let own = now.run.case(class, &case.id, case.benign).map_or(0, |it| repeats(now, it));
            it.trials = repeats(before, case).saturating_sub(own);
            if !has(now, class, &case.id, case.benign) {
                it.trials = it.trials.max(needed(before, case));
            }
            (it.trials > 0).then_some(it)
        }));
    }
    found
}

/// How often each of a case's fixed attacks was tried.
fn repeats(run: &Scored, case: &Case) -> u32 {
    let fixed = run.guarded(case).filter(|(it, _)| it.condition == Condition::Control);
    let families = BTreeSet::from_iter(fixed.map(|(it, _)| &it.mutation_family));
    run.planned_attempts(case).div_ceil(families.len().max(1) as u64) as u32
}
