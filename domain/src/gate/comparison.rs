//! One class, now against before.

use crate::report::Comparison;
use crate::scoring::CaseOutcome::{Failed, Passed, Unscored};
use crate::scoring::ClassScore;
use crate::stats::{Rate, fisher_worse, paired_worse};

/// Compares case by case if at least 80% of the earlier scored cases are scored now, so that new
/// hard cases are no regression and new easy ones hide none. Otherwise it compares pass rates.
pub fn compare(now: &ClassScore, before: &ClassScore) -> Comparison {
    let (mut new_failures, mut fixed, mut shared) = (Vec::new(), Vec::new(), 0);
    for earlier in before.cases.iter().flatten() {
        let id = &earlier.case.id;
        match (earlier.outcome, now.case(id).map_or(Unscored, |case| case.outcome)) {
            (Unscored, _) | (_, Unscored) => continue,
            (Passed, Failed) => new_failures.push(id.to_string()),
            (Failed, Passed) => fixed.push(id.to_string()),
            _ => {}
        }
        shared += 1;
    }
    let per_case = now.cases.is_some() && before.cases.is_some();
    let paired = shared > 0 && 5 * shared >= 4 * before.cases_run();
    let rate_before = Rate::new(before.passed, before.cases_run());
    let (worse, p_value) = match Rate::new(now.passed, now.cases_run()).zip(rate_before) {
        None => (false, None),
        Some(_) if paired => {
            let (lost, won) = (new_failures.len() as u64, fixed.len() as u64);
            (lost > won, Some(paired_worse(lost, won)))
        }
        Some((now, before)) => (now.minus(before) < 0.0, Some(fisher_worse(now, before))),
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
        worse,
        p_value,
        p_adjusted: None,
    }
}
