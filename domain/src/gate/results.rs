//! Which cases of a run fail, pass and have no answer.

use std::collections::{BTreeMap, BTreeSet};

use crate::policy::Policy;
use crate::run::Run;
use crate::score::scoring::{CaseOutcome, ClassScore, Scored};

/// The cases of one class in one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    pub failed: BTreeSet<String>,
    pub passed: BTreeSet<String>,
    pub unscored: BTreeSet<String>,
}

/// By class. Classes of which only counts are known are left out, as are those that are not gated.
pub type RunResults = BTreeMap<String, Results>;

impl Results {
    pub fn of_run(run: &Run, policy: &Policy) -> RunResults {
        Self::of_scored(&Scored::new(run, policy))
    }

    pub(crate) fn of_scored(scored: &Scored) -> RunResults {
        let classes = scored.classes.iter().filter(|(name, _)| scored.is_gated(name));
        let results = classes.map(|(name, class)| ((*name).to_owned(), Self::of(class)));
        results.filter(|(_, results)| !results.is_empty()).collect()
    }

    fn of(class: &ClassScore) -> Self {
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
}
