//! What changed between any two runs, class by class and case by case.

use std::collections::{BTreeMap, BTreeSet};

use crate::gate::report::{Comparison, Report};
use crate::gate::{adjust, compare, like_for_like};
use crate::policy::Policy;
use crate::run::Run;
use crate::score::cases::Changed;
use crate::score::scoring::{CaseOutcome, ClassScore, Scored};
use crate::stats::Rate;
use crate::words;

words! {
    /// What became of a case. A case that passes on both sides has no change.
    pub enum Change {
        NewlyFailing,
        Fixed,
        StillFailing,
        /// Scored now; absent or unscored before.
        Added,
        /// Scored before; absent or unscored now.
        Removed,
    }
}

/// One case on one of the five lists.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseChange {
    pub id: String,
    pub change: Change,
    /// Whether it fails on the later side that scored it.
    pub failing: bool,
}

/// One class on both sides.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassChange {
    pub class: String,
    pub gated: bool,
    /// The pass rates. `None` for a side that scored no case.
    pub now: Option<Rate>,
    pub before: Option<Rate>,
    pub comparison: Comparison,
    /// By change, failing cases first, then by id. `None` if a side has only counts.
    pub cases: Option<Vec<CaseChange>>,
    /// If the sides were attacked differently: how often the attacks that both have succeeded, now
    /// and before.
    pub like_for_like: Option<(Rate, Rate)>,
}

/// Every class of either run, by name, scored and tested as the gate would under `policy`.
pub fn between(now: &Run, before: &Run, policy: &Policy) -> Vec<ClassChange> {
    let before = policy.renames_in(now).applied_to(before);
    let (now, before) = (Scored::new(now, policy), Scored::new(&before, policy));
    let names: BTreeSet<&str> = now.classes.keys().chain(before.classes.keys()).copied().collect();
    let absent = ClassScore { cases: Some(Vec::new()), ..ClassScore::default() };
    let class = |name: &str| {
        let gated = now.is_gated(name) && before.is_gated(name);
        let like_for_like = like_for_like(&now, &before, name);
        let [now, before] = [&now, &before].map(|side| side.classes.get(name).unwrap_or(&absent));
        ClassChange {
            class: name.to_owned(),
            gated,
            now: Rate::new(now.passed, now.cases_run()),
            before: Rate::new(before.passed, before.cases_run()),
            comparison: compare(now, before),
            cases: cases(now, before),
            like_for_like,
        }
    };
    let mut classes: Vec<_> = names.into_iter().map(class).collect();
    adjust(classes.iter_mut().filter(|it| it.gated).map(|it| &mut it.comparison));
    classes
}

/// The changes since a report's own baseline, with the comparisons that the gate made in place of
/// those in `found`. The gate also knows the `baseline_passed` of class records.
pub fn as_judged(report: &Report, found: Vec<ClassChange>) -> Vec<ClassChange> {
    let mut classes: BTreeMap<_, _> = found.into_iter().map(|it| (it.class.clone(), it)).collect();
    for row in &report.classes {
        let Some(comparison) = row.baseline.clone() else { continue };
        let judged = ClassChange {
            class: row.class.clone(),
            gated: row.is_gated(),
            now: Rate::new(row.cases_passed, row.cases_run),
            before: Rate::new(comparison.cases_passed, comparison.cases_run),
            comparison,
            like_for_like: classes.get(&row.class).and_then(|found| found.like_for_like),
            cases: classes.remove(&row.class).and_then(|found| found.cases),
        };
        classes.insert(row.class.clone(), judged);
    }
    classes.into_values().collect()
}

fn cases(now: &ClassScore, before: &ClassScore) -> Option<Vec<CaseChange>> {
    use CaseOutcome::{Failed, Unscored};
    let (mut earlier, mut later) = (before.cases_in_order(), now.cases_in_order());
    let gone = before.cases.as_ref()?.iter().filter(|it| later(&it.case.id).is_none());
    let gone = gone.map(|it| (&*it.case.id, it.outcome, Unscored));
    let present = now.cases.as_ref()?.iter().map(|it| {
        (&*it.case.id, earlier(&it.case.id).map_or(Unscored, |then| then.outcome), it.outcome)
    });
    let changed = |(id, was, is): (&str, _, _)| {
        let (change, latest) = match Changed::between(was, is) {
            Some(Changed::NewlyFailing) => (Change::NewlyFailing, is),
            Some(Changed::Fixed) => (Change::Fixed, is),
            Some(Changed::StillFailing) => (Change::StillFailing, is),
            Some(Changed::Added) => (Change::Added, is),
            None if was != is => (Change::Removed, was),
            None | Some(Changed::Any) => return None,
        };
        Some(CaseChange { id: id.to_owned(), change, failing: latest == Failed })
    };
    let mut cases: Vec<_> = present.chain(gone).filter_map(changed).collect();
    cases.sort_by(|a, b| (a.change, !a.failing, &a.id).cmp(&(b.change, !b.failing, &b.id)));
    Some(cases)
}
