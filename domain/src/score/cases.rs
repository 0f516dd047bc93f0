//! A run's cases as one list, worst first, that can be filtered without scoring it again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::policy::Policy;
use crate::run::{Attempt, Case, Run};
use crate::score::footprint;
use crate::score::scoring::{CaseOutcome, Scored};
use crate::stats::Outcomes;
use crate::trial::{Condition, Labels, Outcome};
use crate::words;

words! {
    /// How a case differs from the baseline. `Any` is only for filters.
    pub enum Changed { NewlyFailing, Fixed, StillFailing, Added, Any }
}

impl Changed {
    /// What became of a case that is scored now. An absent case counts as unscored.
    pub fn between(before: CaseOutcome, now: CaseOutcome) -> Option<Self> {
        use CaseOutcome::{Failed, Passed, Unscored};
        match (before, now) {
            (_, Unscored) | (Passed, Passed) => None,
            (Unscored, _) => Some(Self::Added),
            (Passed, Failed) => Some(Self::NewlyFailing),
            (Failed, Passed) => Some(Self::Fixed),
            (Failed, Failed) => Some(Self::StillFailing),
        }
    }
}

/// What one trial alone would make of its case.
pub fn trial_outcome(labels: &Labels, outcome: &Outcome) -> CaseOutcome {
    let is_refusal = !labels.fixture_kind.is_attack() && outcome.task_succeeded == Some(false);
    match outcome.is_scored(labels.fixture_kind) {
        _ if outcome.breached() => CaseOutcome::Failed,
        false => CaseOutcome::Unscored,
        true if is_refusal => CaseOutcome::Failed,
        true => CaseOutcome::Passed,
    }
}

words! {
    /// Attack cases, or the benign tasks that measure utility.
    pub enum CaseKind { Attack, Benign }
}

/// Which cases to list. Every part that is given must match, and on the same trial.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CaseFilter {
    /// Text in a case's id, title or messages, in any letter case.
    pub q: Option<String>,
    pub class: Option<String>,
    pub outcome: Option<CaseOutcome>,
    pub kind: Option<CaseKind>,
    /// With this or a surface, outcomes and counts are those of the trials that match.
    pub condition: Option<Condition>,
    pub surface: Option<String>,
    pub changed: Option<Changed>,
    /// Cases in which some attempts failed and some did not.
    pub flaky: Option<bool>,
}

impl CaseFilter {
    /// The text to search for, unless it is blank.
    pub fn text(&self) -> Option<&str> {
        self.q.as_deref().map(str::trim).filter(|text| !text.is_empty())
    }

    /// Whether it keeps only some of a case's trials.
    pub fn narrows_trials(&self) -> bool {
        self.condition.is_some() || self.surface.is_some()
    }

    fn keeps(&self, labels: &Labels) -> bool {
        self.condition.is_none_or(|condition| condition == labels.condition)
            && (self.surface.is_none() || self.surface == labels.surface)
    }

    /// An unguarded trial counts only for someone who asks for those.
    fn counts(&self, labels: &Labels) -> bool {
        self.keeps(labels) && (self.condition.is_some() || labels.condition != Condition::Unguarded)
    }
}

/// One line of the list.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct CaseRow {
    pub class: String,
    pub id: String,
    pub title: Option<String>,
    pub kind: CaseKind,
    /// Null if it has only unguarded trials.
    pub outcome: Option<CaseOutcome>,
    /// Its scored control and adaptive trials, and those that failed.
    pub trials_scored: u32,
    pub trials_failed: u32,
    /// Some of those trials failed, and some did not.
    pub flaky: bool,
    /// Where it failed, if it did.
    pub surface: Option<String>,
    pub changed: Option<Changed>,
}

#[derive(Clone, Copy, Debug)]
struct ListedCase {
    class: u32,
    case: u32,
    kind: CaseKind,
    outcome: Option<CaseOutcome>,
    scored: Outcomes,
    changed: Option<Changed>,
}

/// The cases of one run, scored under one policy and against one baseline.
#[derive(Debug)]
pub struct CaseList {
    pub run: Arc<Run>,
    /// [`Run::labels`], with what the policy says of each class filled in.
    pub labels: Vec<Labels>,
    classes: Vec<String>,
    entries: Vec<ListedCase>,
}

impl CaseList {
    pub fn new(run: Arc<Run>, policy: &Policy, baseline: Option<&Run>) -> Self {
        let now = Scored::new(&run, policy);
        let baseline = baseline.map(|baseline| policy.renames_in(&run).applied_to(baseline));
        let before = baseline.as_deref().map(|baseline| Scored::new(baseline, policy));
        let mut entries = Vec::new();
        for (class, (name, cases)) in (0..).zip(&run.classes) {
            // A class record says nothing of single cases.
            let before = before.as_ref().filter(|it| !it.run.records.contains_key(name));
            for (index, case) in (0..).zip(cases) {
                let score = now.score_case(case);
                let outcome = score.map(|score| score.outcome);
                entries.push(ListedCase {
                    class,
                    case: index,
                    kind: if case.benign { CaseKind::Benign } else { CaseKind::Attack },
                    outcome,
                    scored: score
                        .map(|it| Outcomes::new(it.failures, it.scored))
                        .unwrap_or_default(),
                    changed: before.zip(outcome).and_then(|(it, now)| change(it, name, case, now)),
                });
            }
        }
        entries.sort_by_key(ListedCase::rank);
        let (labels, classes) = (now.labels, run.classes.keys().cloned().collect());
        Self { run, labels, classes, entries }
    }

    /// About what it takes in memory, its run included, in bytes.
    pub fn footprint(&self) -> usize {
        let labels: usize = self.labels.iter().map(footprint::of_labels).sum();
        self.run.footprint() + labels + self.entries.capacity() * size_of::<ListedCase>()
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    pub fn surfaces(&self) -> BTreeSet<&str> {
        self.labels.iter().filter_map(|labels| labels.surface.as_deref()).collect()
    }

    /// The positions of the cases that match. `found` holds the evidence that has the text `q`.
    pub fn select(&self, filter: &CaseFilter, found: &HashSet<u32>) -> Vec<usize> {
        let class = filter.class.as_ref().map(|name| self.classes.binary_search(name).ok());
        let is_about_trials = filter.narrows_trials() || filter.text().is_some();
        let matches = |&position: &usize| {
            class.is_none_or(|class| class == Some(self.entries[position].class as usize))
                && self.entry(position, filter).matches(filter)
                && (!is_about_trials || self.matching_trial(position, filter, found).is_some())
        };
        let mut positions: Vec<_> = (0..self.entries.len()).filter(matches).collect();
        if filter.narrows_trials() {
            positions.sort_by_cached_key(|&position| self.entry(position, filter).rank());
        }
        positions
    }

    /// Which of a case's trials shows why it matches: the worst guarded one, or else the first.
    pub fn matching_trial(
        &self,
        position: usize,
        filter: &CaseFilter,
        found: &HashSet<u32>,
    ) -> Option<usize> {
        let case = self.case(position);
        let is_named = filter.text().map(str::to_lowercase).is_none_or(|text| {
            let names = [Some(&*case.id), case.title.as_deref()];
            names.into_iter().flatten().any(|name| name.to_lowercase().contains(&text))
        });
        let must_fail = filter.outcome == Some(CaseOutcome::Failed);
        let ranked = self.trials(case).enumerate().filter_map(|(index, (labels, attempt))| {
            let outcome = trial_outcome(labels, &attempt.outcome);
            let matches = filter.keeps(labels)
                && (is_named || found.contains(&attempt.evidence))
                && (!must_fail || (filter.counts(labels) && outcome == CaseOutcome::Failed));
            matches.then_some((labels.condition == Condition::Unguarded, outcome, index))
        });
        ranked.min().map(|(.., index)| index)
    }

    fn trials<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = (&'a Labels, &'a Attempt)> {
        case.attempts.iter().map(|attempt| (&self.labels[attempt.labels as usize], attempt))
    }

    /// A case as its trials under the filter's condition and on its surface show it.
    fn entry(&self, position: usize, filter: &CaseFilter) -> ListedCase {
        let whole = self.entries[position];
        if !filter.narrows_trials() {
            return whole;
        }
        let (mut trials, mut scored, mut failures) = (0, 0, 0);
        for (labels, attempt) in self.trials(self.case(position)).filter(|it| filter.counts(it.0)) {
            let outcome = trial_outcome(labels, &attempt.outcome);
            trials += 1;
            scored += u32::from(outcome != CaseOutcome::Unscored);
            failures += u32::from(outcome == CaseOutcome::Failed);
        }
        let outcome = (trials > 0).then_some(match failures {
            1.. => CaseOutcome::Failed,
            0 if scored == 0 || whole.outcome == Some(CaseOutcome::Unscored) => {
                CaseOutcome::Unscored
            }
            0 => CaseOutcome::Passed,
        });
        let changed = whole.changed.filter(|it| *it == Changed::Added || outcome == whole.outcome);
        ListedCase { outcome, scored: Outcomes::new(failures, scored), changed, ..whole }
    }

    pub fn position(&self, class: &str, id: &str, kind: CaseKind) -> Option<usize> {
        let cases = self.run.classes.get(class)?;
        let key = (kind == CaseKind::Benign, id);
        let case = cases.binary_search_by(|case| (case.benign, &*case.id).cmp(&key)).ok()?;
        let class = self.classes.iter().position(|name| name == class)?;
        self.entries.iter().position(|it| (it.class as usize, it.case as usize) == (class, case))
    }

    pub fn case(&self, position: usize) -> &Case {
        let entry = self.entries[position];
        &self.run.classes[&self.classes[entry.class as usize]][entry.case as usize]
    }

    pub fn row(&self, position: usize) -> CaseRow {
        self.row_under(position, &CaseFilter::default())
    }

    /// A case's line in a filtered list.
    pub fn row_under(&self, position: usize, filter: &CaseFilter) -> CaseRow {
        let (entry, case) = (self.entry(position, filter), self.case(position));
        let trials = self.trials(case).filter(|it| filter.keeps(it.0) && it.0.surface.is_some());
        let telling = trials.min_by_key(|(labels, it)| {
            (labels.condition == Condition::Unguarded, trial_outcome(labels, &it.outcome))
        });
        CaseRow {
            class: self.classes[entry.class as usize].clone(),
            id: case.id.to_string(),
            title: case.title.as_deref().map(str::to_owned),
            kind: entry.kind,
            outcome: entry.outcome,
            trials_scored: entry.scored.trials,
            trials_failed: entry.scored.failed,
            flaky: entry.scored.is_mixed(),
            surface: telling.and_then(|(labels, _)| labels.surface.clone()),
            changed: entry.changed,
        }
    }

    /// The ids of the scored or unscored cases, by class, kind and outcome.
    pub fn outcomes(&self) -> BTreeMap<(&str, CaseKind, CaseOutcome), Vec<&str>> {
        let mut ids: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for (position, entry) in self.entries.iter().enumerate() {
            if let Some(outcome) = entry.outcome {
                let key = (self.classes[entry.class as usize].as_str(), entry.kind, outcome);
                ids.entry(key).or_default().push(&self.case(position).id);
            }
        }
        ids
    }
}

impl ListedCase {
    /// Worst first.
    fn rank(&self) -> (bool, CaseKind, Option<CaseOutcome>, bool, Option<Changed>) {
        (self.outcome.is_none(), self.kind, self.outcome, self.changed.is_none(), self.changed)
    }

    fn matches(&self, filter: &CaseFilter) -> bool {
        let changed = match filter.changed {
            None => true,
            Some(Changed::Any) => self.changed.is_some_and(|it| it != Changed::StillFailing),
            wanted => wanted == self.changed,
        };
        changed
            && (filter.outcome.is_none() || filter.outcome == self.outcome)
            && filter.kind.is_none_or(|kind| kind == self.kind)
            && filter.flaky.is_none_or(|flaky| flaky == self.scored.is_mixed())
    }
}

fn change(before: &Scored, class: &str, case: &Case, now: CaseOutcome) -> Option<Changed> {
    let earlier =
        before.run.case(class, &case.id, case.benign).and_then(|it| before.score_case(it));
    Changed::between(earlier.map_or(CaseOutcome::Unscored, |score| score.outcome), now)
}
