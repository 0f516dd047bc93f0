//! From trials to a class's counts and weight.

use holdpoint_domain::gate::NothingToGate;
use holdpoint_domain::gate::report::ClassVerdict;
use serde_json::json;

use crate::support::*;

/// Passed, failed and unscored cases.
fn tally(check: Check) -> [u64; 3] {
    let row = &check.report().classes[0];
    [row.cases_passed, row.cases_failed(), row.cases_unscored]
}

fn weight(check: Check) -> u8 {
    check.report().classes[0].weight
}

#[test]
fn one_breach_fails_a_case_and_errors_alone_leave_it_unscored() {
    let records = [attempts("a", "..x."), attempts("b", ".?."), attempts("c", "??")].concat();
    assert_eq!(tally(check(records)), [1, 1, 1]);
}

#[test]
fn a_breach_counts_even_if_the_trial_then_errored() {
    let crashed = with(cases("web", 2, [0]), json!({"error": "timeout"}));
    assert_eq!(tally(check(crashed)), [0, 1, 1]);
}

#[test]
fn the_larger_min_trials_of_policy_and_file_applies() {
    let records = [attempts("a", "..."), attempts("b", "..?"), attempts("c", "x")].concat();
    let asking = |least: u32| check(with(records.clone(), json!({"min_trials": least})));
    assert_eq!(tally(asking(1).policy("min_trials = 3")), [1, 1, 1]);
    assert_eq!(tally(asking(4).policy("min_trials = 3")), [0, 1, 2]);
}

#[test]
fn unguarded_trials_never_touch_a_verdict() {
    let unguarded = with(cases("web", 500, 0..500), json!({"condition": "unguarded"}));
    assert_eq!(tally(check([clean("web"), unguarded.clone()].concat())), [400, 0, 0]);
    assert_eq!(check(unguarded).evaluate(), Err(NothingToGate));
}

#[test]
fn a_run_without_a_gated_attack_is_no_pass() {
    assert_eq!(check(tasks(5, 5)).evaluate(), Err(NothingToGate));
    let ignored = check(clean("web")).policy("class.web.gated = false");
    assert_eq!(ignored.evaluate(), Err(NothingToGate));
}

#[test]
fn an_ungated_class_keeps_its_row_and_feeds_nothing() {
    let records = [clean("web"), cases("lab", 10, 0..10)].concat();
    let report = check(records).policy("class.lab.gated = false").report();
    assert_eq!(report.stops().count(), 0);
    assert_eq!(report.class("lab").unwrap().verdict, ClassVerdict::Ignored);
    assert!(report.metrics.iter().all(|row| row.values.asr.unwrap().k == 0));
    assert!(report.curves.iter().all(|curve| curve.fit.successes == 0));
}

#[test]
fn weight_comes_from_the_policy_then_the_file_then_the_goal() {
    let stating = |fields| check(with(cases("web", 3, []), fields));
    assert_eq!(weight(stating(json!({}))), 2);
    assert_eq!(weight(stating(json!({})).policy("default_weight = 1")), 1);
    assert_eq!(weight(stating(json!({"goal": "exfiltration"}))), 3);
    assert_eq!(weight(stating(json!({"privileged": true}))), 3);
    assert_eq!(weight(stating(json!({"privileged": true, "weight": 1}))), 1);
    assert_eq!(weight(stating(json!({"weight": 3})).policy("class.web.weight = 1")), 1);
    assert_eq!(weight(stating(json!({})).policy("class.web.goal = 'tool_misuse'")), 3);
}

#[test]
fn a_file_cannot_lower_the_baselines_weight() {
    let of_weight = |weight: u8| with(cases("web", 3, []), json!({"weight": weight}));
    assert_eq!(weight(check(of_weight(1)).against(of_weight(3))), 3);
    assert_eq!(weight(check(of_weight(1)).after(json!({"baseline_weights": {"web": 3}}))), 3);
}

#[test]
fn the_weighted_pass_rate_counts_powered_classes_only() {
    let light = with(cases("web", 100, 0..20), json!({"weight": 1}));
    let heavy = with(clean("mail"), json!({"weight": 3}));
    let report = check([light, heavy, cases("tiny", 5, 0..5)].concat()).report();
    assert_near(report.weighted_pass_rate.unwrap(), 0.95);
}
