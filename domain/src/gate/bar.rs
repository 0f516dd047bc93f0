//! The bar of a class: the first results of each case, which later builds must not fall behind.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::policy::Policy;
use crate::run::Run;
use crate::score::scoring::{CaseOutcome, ClassScore, Scored};
use crate::stats::{Failures, Tails, exchange_test};

/// The results that a case's bar holds when it is full.
pub const BAR_RUNS: u8 = 3;

/// The cases of one class in one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub failed: BTreeSet<String>,
    pub passed: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unscored: BTreeSet<String>,
}

/// By class. Classes of which only counts are known are left out, as are those that are not gated.
pub type RunResults = BTreeMap<String, Results>;

impl Results {
    pub fn of_run(run: &Run, policy: &Policy) -> RunResults {
        let scored = Scored::new(run, policy);
        let classes = scored.classes.iter().filter(|(name, _)| scored.is_gated(name));
        let results = classes.map(|(name, class)| ((*name).to_owned(), Self::of(class)));
        results.filter(|(_, results)| !results.is_empty()).collect()
    }

    pub(super) fn of(class: &ClassScore) -> Self {
        let with = |outcome| {
            let cases = class.cases.iter().flatten().filter(|it| it.outcome == outcome);
            cases.map(|it| it.case.id.to_string()).collect()
        };
        Self {
            failed: with(CaseOutcome::Failed),
            passed: with(CaseOutcome::Passed),
            unscored: with(CaseOutcome::Unscored),
        }
    }

    /// Each scored case, with whether it failed.
    pub fn iter(&self) -> impl Iterator<Item = (&String, bool)> {
        let failed = self.failed.iter().map(|id| (id, true));
        failed.chain(self.passed.iter().map(|id| (id, false)))
    }

    /// Scored or not.
    pub fn has(&self, id: &str) -> bool {
        [&self.failed, &self.passed, &self.unscored].iter().any(|cases| cases.contains(id))
    }

    /// Its scored cases.
    pub fn len(&self) -> usize {
        self.failed.len() + self.passed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A case that both have fails if either says so.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.failed.extend(other.failed);
        self.passed.extend(other.passed);
        self.unscored.extend(other.unscored);
        self.passed.retain(|id| !self.failed.contains(id));
    }

    pub fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.failed.retain(|id| keeps(id));
        self.passed.retain(|id| keeps(id));
    }
}

/// By case: how often it failed, and in how many results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bar(BTreeMap<String, Failures>);

/// New results against a bar, over the cases that both have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AgainstBar {
    /// The most results that the bar has of any of those cases.
    pub runs: u8,
    /// The bar has a result for at least 80% of the new cases.
    pub is_covered: bool,
    /// The mean of the cases' pass rates in the bar.
    pub pass_rate: f64,
    pub tails: Tails,
}

impl Bar {
    /// Takes the first three results of each case.
    pub fn new<'a>(runs: impl IntoIterator<Item = &'a Results>) -> Self {
        let mut cases = BTreeMap::new();
        for (id, has_failed) in runs.into_iter().flat_map(Results::iter) {
            let (failed, results) = cases.entry(id.clone()).or_insert((0, 0));
            if *results < BAR_RUNS {
                (*failed, *results) = (*failed + u8::from(has_failed), *results + 1);
            }
        }
        Self(cases)
    }

    /// The bar of each class that any of these runs has.
    pub fn of_runs(runs: &[RunResults]) -> BTreeMap<String, Self> {
        let classes: BTreeSet<_> = runs.iter().flat_map(BTreeMap::keys).collect();
        let bar = |class| Self::new(runs.iter().filter_map(|run| run.get::<String>(class)));
        classes.into_iter().map(|class| (class.clone(), bar(class))).collect()
    }

    /// Adds the cases of another bar that this one lacks.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        other.0.append(&mut self.0);
        *self = other;
    }

    pub fn case(&self, id: &str) -> Option<Failures> {
        self.0.get(id).copied()
    }

    /// `new` holds one run's results, or several together.
    pub fn test(&self, new: &Self) -> AgainstBar {
        let shared = new.0.iter().filter_map(|(id, now)| Some((self.case(id)?, *now)));
        let shared: Vec<_> = shared.collect();
        let rates = shared.iter().map(|&((failed, of), _)| f64::from(of - failed) / f64::from(of));
        AgainstBar {
            runs: shared.iter().map(|((_, results), _)| *results).max().unwrap_or(0),
            is_covered: !shared.is_empty() && 5 * shared.len() >= 4 * new.0.len(),
            pass_rate: rates.sum::<f64>() / shared.len().max(1) as f64,
            tails: exchange_test(shared),
        }
    }
}
