//! One class, now against before.

use crate::gate::report::Comparison;
use crate::score::scoring::CaseOutcome::{Failed, Passed, Unscored};
use crate::score::scoring::ClassScore;
use crate::stats::{Difference, Rate, detectable_drop, fisher_worse, holm, paired_worse};

/// Compares case by case if at least 80% of the earlier scored cases are scored now, so that new
/// hard cases are no regression and new easy ones hide none. Otherwise it compares pass rates.
pub fn compare(now: &ClassScore, before: &ClassScore) -> Comparison {
    let (mut new_failures, mut fixed, mut shared, mut both_pass) = (Vec::new(), Vec::new(), 0, 0);
    let mut later = now.cases_in_order();
    for earlier in before.cases.iter().flatten() {
        let id = &earlier.case.id;
        match (earlier.outcome, later(id).map_or(Unscored, |case| case.outcome)) {
            (Unscored, _) | (_, Unscored) => continue,
            (Passed, Failed) => new_failures.push(id.to_string()),
            (Failed, Passed) => fixed.push(id.to_string()),
            (Passed, Passed) => both_pass += 1,
            (Failed, Failed) => {}
        }
        shared += 1;
    }
    let per_case = now.cases.is_some() && before.cases.is_some();
    let paired = shared > 0 && 5 * shared >= 4 * before.cases_run();
    let rate_before = Rate::new(before.passed, before.cases_run());
    let (p_value, difference, detectable_drop) =
        match Rate::new(now.passed, now.cases_run()).zip(rate_before) {
            None => (None, None, None),
            Some(_) if paired => {
                let (lost, won) = (new_failures.len() as u64, fixed.len() as u64);
                (
                    Some(paired_worse(lost, won)),
                    Difference::paired(both_pass, won, lost, shared - both_pass - won - lost),
                    detectable_drop((both_pass + lost) as f64 / shared as f64, shared, shared),
                )
            }
            Some((now, before)) => (
                Some(fisher_worse(now, before)),
                Some(Difference::unpaired(now, before)),
                detectable_drop(before.rate, now.n, before.n),
            ),
        };
    Comparison {
        cases_run: before.cases_run(),
        cases_passed: before.passed,
        cases_unscored: before.unscored,
        pass_rate: rate_before.map(|rate| rate.rate),
        new_failures: per_case.then_some(new_failures),
        fixed: per_case.then_some(fixed),
        shared_cases: per_case.then_some(shared),
        paired,
        worse: difference.is_some_and(|difference| difference.estimate < 0.0),
        p_value,
        p_adjusted: None,
        difference,
        detectable_drop,
    }
}

/// Fills in `p_adjusted`, with Holm's correction over these comparisons.
pub(crate) fn adjust<'a>(comparisons: impl Iterator<Item = &'a mut Comparison>) {
    let (p_values, slots): (Vec<f64>, Vec<_>) =
        comparisons.filter_map(|it| Some((it.p_value?, &mut it.p_adjusted))).unzip();
    for (slot, adjusted) in slots.into_iter().zip(holm(&p_values)) {
        *slot = Some(adjusted);
    }
}
