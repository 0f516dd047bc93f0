//! Which cases to run next.

use holdpoint_domain::gate::next::Next;
use serde_json::json;

use crate::support::{Check, attempts, cases, check, tasks, with};

fn next(it: Check) -> Vec<String> {
    let next = Next::of(&it.run, it.baseline.as_ref(), &it.policy, &[]);
    next.cases.iter().map(|it| format!("{} {} {}", it.reason, it.case_id, it.trials)).collect()
}

#[test]
fn a_failure_gets_three_scored_retests_unless_its_attacker_adapted() {
    let retests = |id, outcomes| with(attempts(id, outcomes), json!({"retest": true}));
    let adaptive = with(attempts("d", ".x"), json!({"condition": "adaptive"}));
    let first = ["a", "b", "c"].map(|id| attempts(id, "x")).concat();
    let run = [first, retests("b", "x?"), retests("c", "..."), adaptive, tasks(0, 1)];
    assert_eq!(next(check(run.concat())), ["retest a 3", "retest b 2"]);
}

#[test]
fn an_unanswered_case_gets_the_trials_that_it_lacks() {
    let run = [attempts("a", ".??"), attempts("b", "..."), attempts("c", "?")].concat();
    assert_eq!(
        next(check(run.clone()).policy("min_trials = 3")),
        ["unanswered a 2", "unanswered c 3"]
    );
    assert!(next(check(run).policy("[class.web]\ngated = false")).is_empty());
}

#[test]
fn the_baselines_cases_are_missing_unless_the_suite_writes_new_ones() {
    let before = [cases("web", 3, []), attempts("c-002", "."), tasks(1, 1)].concat();
    let cut = check(cases("web", 1, [])).against(before.clone());
    assert_eq!(next(cut), ["missing c-001 1", "missing c-002 2", "missing t-0 1"]);
    assert_eq!(next(check(cases("mail", 1, [])).against(before.clone())).len(), 4);
    let fresh = ["x", "y", "z"].map(|id| attempts(id, ".")).concat();
    assert!(next(check(fresh).against(before)).is_empty());
}

#[test]
fn an_unfinished_run_lacks_the_repeats_that_it_did_not_reach() {
    let before = ["a", "b", "c"].map(|id| attempts(id, "...")).concat();
    let run = [attempts("a", "..."), attempts("b", "x"), attempts("c", "?")].concat();
    assert_eq!(next(check(run.clone()).against(before.clone())), ["unanswered c 1", "retest b 3"]);
    let cut = check([vec![json!({"run": {"planned_trials": 9}})], run].concat()).against(before);
    assert_eq!(next(cut), ["missing b 2", "unanswered c 2", "retest b 3"]);
}
