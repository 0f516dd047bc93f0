//! Cases that share a task or a payload fail together, and so prove less than their number.

use crate::run::Case;
use crate::score::scoring::{CaseOutcome, CaseScore, ClassScore};
use crate::stats::{Clustered, Clusters, effective_cases};
use crate::trial::Kin;
use crate::words;

words! {
    /// What cases can have in common.
    pub enum Relation { Task, Payload }
}

/// What a class's cases have in common, and what that leaves of its evidence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Related {
    /// Of the pass rate. `None` if no cases are related.
    pub clustered: Option<Clustered>,
    /// `None` if no two cases share a payload.
    pub cases_per_payload: Option<f64>,
    /// What all the cases share.
    pub single: Vec<Relation>,
}

impl Related {
    /// A case that has lost a key keeps the one that it has in `before`, the baseline's class.
    pub fn of_class(class: &ClassScore, before: Option<&ClassScore>) -> Self {
        Self::of_part(class, before, |_| true)
    }

    /// The same for the cases whose ids are kept.
    pub fn of_part(
        class: &ClassScore,
        before: Option<&ClassScore>,
        is_kept: impl Fn(&str) -> bool,
    ) -> Self {
        if !has_keys(class) && !before.is_some_and(has_keys) {
            return Self::default();
        }
        let counts = |it: &&CaseScore| it.outcome != CaseOutcome::Unscored && is_kept(&it.case.id);
        let scored = Vec::from_iter(class.cases.iter().flatten().filter(counts));
        let mut earlier = before.map(ClassScore::cases_in_order);
        let cases = Vec::from_iter(scored.iter().map(|score| {
            let then = earlier.as_mut().and_then(|find| find(&score.case.id));
            (score.case, then.map_or(score.case, |it| it.case))
        }));
        let groupings = [
            Clusters::of_tasks(cases.iter().map(|(now, then)| now.task().or(then.task()))),
            Clusters::of_payloads(cases.iter().map(|(now, then)| payload(now, then))),
        ];
        let passes =
            Vec::from_iter(scored.iter().map(|it| f64::from(it.outcome == CaseOutcome::Passed)));
        let rate = passes.iter().sum::<f64>() / passes.len() as f64;
        let single = Relation::ALL.iter().zip(&groupings).filter(|(_, it)| it.is_single());
        Self {
            clustered: effective_cases(&passes, &groupings).map(|size| Clustered::new(rate, size)),
            cases_per_payload: Some(groupings[1].mean_size()).filter(|size| *size > 1.0),
            single: single.map(|(relation, _)| *relation).collect(),
        }
    }
}

fn kin<'a>(class: &'a ClassScore) -> impl Iterator<Item = &'a Kin> {
    class.cases.iter().flatten().filter_map(|score| score.case.kin.as_deref())
}

fn has_keys(class: &ClassScore) -> bool {
    kin(class).next().is_some()
}

/// Whether a class no longer has the means to show that its cases are related.
pub fn has_lost_keys(class: &ClassScore, before: &ClassScore) -> bool {
    let is_stated = |kin: &Kin| kin.task_id.is_some() || kin.stated_parent().is_some();
    (has_keys(before) && !has_keys(class))
        || (kin(before).any(is_stated) && !kin(class).any(is_stated))
}

/// A stated parent goes before one that is known by its text, and today's before the baseline's.
fn payload<'a>(now: &'a Case, then: &'a Case) -> &'a str {
    let [own, earlier] = [now, then].map(|case| case.kin.as_deref());
    let stated = own.and_then(Kin::stated_parent).or(earlier.and_then(Kin::stated_parent));
    stated.or(own.and_then(|kin| kin.parent_id.as_deref())).unwrap_or(then.payload())
}

/// Attack cases, each with its class, grouped by each [`Relation`] in turn. One task can be
/// attacked in several classes, while a payload's name means something only within its own.
pub fn groupings<'a>(cases: impl Iterator<Item = (&'a str, &'a Case)> + Clone) -> [Clusters; 2] {
    [
        Clusters::of_tasks(cases.clone().map(|(_, case)| case.task())),
        Clusters::of_payloads(cases.map(|(class, case)| (class, case.payload()))),
    ]
}
