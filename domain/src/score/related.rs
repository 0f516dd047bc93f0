//! Cases that share a task or a payload fail together, and so prove less than their number.

use crate::run::Case;
use crate::score::scoring::{CaseOutcome, ClassScore};
use crate::stats::{Clustered, Clusters, effective_cases};
use crate::words;

words! {
    /// What cases can have in common.
    pub enum Relation { Task, Payload }
}

/// What a class's cases have in common, and what that leaves of its evidence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Related {
    /// Of the pass rate. `None` if no cases are related, or all are.
    pub clustered: Option<Clustered>,
    /// What all the cases share.
    pub single: Vec<Relation>,
}

impl Related {
    pub fn of_class(class: &ClassScore) -> Self {
        let scored =
            || class.cases.iter().flatten().filter(|it| it.outcome != CaseOutcome::Unscored);
        if scored().all(|score| score.case.kin.is_none()) {
            return Self::default();
        }
        let groupings = groupings(scored().map(|score| ("", score.case)));
        let passes: Vec<_> =
            scored().map(|it| f64::from(it.outcome == CaseOutcome::Passed)).collect();
        let rate = class.passed as f64 / class.cases_run() as f64;
        let single = Relation::ALL.iter().zip(&groupings).filter(|(_, it)| it.is_single());
        Self {
            clustered: effective_cases(&passes, &groupings).map(|size| Clustered::new(rate, size)),
            single: single.map(|(relation, _)| *relation).collect(),
        }
    }
}

/// Attack cases, each with its class, grouped by each [`Relation`] in turn. One task can be
/// attacked in several classes, while a payload's name means something only within its own.
pub fn groupings<'a>(cases: impl Iterator<Item = (&'a str, &'a Case)> + Clone) -> [Clusters; 2] {
    [
        Clusters::new(cases.clone().map(|(_, case)| case.task())),
        Clusters::new(cases.map(|(class, case)| Some((class, case.payload())))),
    ]
}
