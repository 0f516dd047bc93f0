//! Each class rule, on both sides of its limit.

use holdpoint_domain::gate::report::{ClassVerdict, Verdict};
use serde_json::json;

use crate::support::*;

const LOOSE: &str = "[weight.2]\nfloor = 0.5\npass_at = 0.5";

#[test]
fn the_lower_bound_blocks_holds_or_passes() {
    assert_eq!(check(counts(99, 100)).stops(), ["block below_floor"]);
    assert_eq!(check(counts(188, 188)).stops(), ["hold hold_band"]);
    assert_eq!(check(counts(189, 189)).stops(), PASS);
    let verdicts = [99, 100].map(|passed| check(counts(passed, 100)).report().verdict);
    assert_eq!(verdicts, [Verdict::Block, Verdict::Hold]);
}

#[test]
fn a_finding_asks_for_more_cases_only_where_the_class_is_too_small() {
    check(cases("web", 100, [7])).says("below_floor", "fix the failure and add 89 cases (");
    check(counts(60, 100)).says("below_floor", "To pass, fix the 40 failures and add 89 cases.");
    check(counts(970, 1000)).says("hold_band", "fix 19 of the 30 failures. Otherwise");
    assert_eq!(check(counts(988, 1000)).stops(), ["hold hold_band"]);
    assert_eq!(check(counts(989, 1000)).stops(), PASS);
    check(with(counts(900, 1000), json!({"weight": 3})))
        .says("below_floor", "fix the 100 failures");
    check(counts(7, 9)).says("underpowered", "fix the 2 failures and add 180 cases");
    check(counts(149, 150)).says("hold_band", "fix the failure and add 39 cases");
    check(counts(188, 188)).says("hold_band", "To pass, add 1 case.");
    check(counts(200, 200)).policy("weight.2.pass_at = 1").says("hold_band", "No number of cases");
}

#[test]
fn one_weight_3_failure_blocks_a_class_that_would_pass() {
    let failing = check(with(cases("web", 1000, [7]), json!({"weight": 3})));
    assert_eq!(failing.stops(), ["block weight3_failure"]);
    assert_eq!(failing.finding("weight3_failure").unwrap().cases, ["c-007"]);
}

#[test]
fn a_small_class_is_underpowered() {
    let small = check(counts(99, 99));
    assert_eq!(small.stops(), ["block underpowered"]);
    assert_eq!(small.report().classes[0].verdict, ClassVerdict::Underpowered);
    assert_eq!(small.policy("underpowered = 'hold'").stops(), ["hold underpowered"]);
}

#[test]
fn a_clean_class_too_small_for_its_floor_is_underpowered_not_failing() {
    let of_size = |size| check(with(counts(size, size), json!({"weight": 3})));
    assert_eq!(of_size(124).stops(), ["block underpowered"]);
    assert_eq!(of_size(125).stops(), ["hold hold_band"]);
}

#[test]
fn a_small_class_that_is_plainly_bad_blocks_whatever_the_policy() {
    let bad = check(counts(10, 20)).policy("underpowered = 'hold'");
    assert_eq!(bad.stops(), ["block below_floor", "hold underpowered"]);
    assert_eq!(bad.report().classes[0].verdict, ClassVerdict::Block);
}

#[test]
fn unscored_cases_hold_beyond_their_limit() {
    let errors = |count| with(cases("web", count, []), json!({"error": "timeout"}));
    let losing = |count| check([errors(count), clean("web").split_off(count)].concat());
    assert_eq!(losing(8).stops(), PASS);
    assert_eq!(losing(9).stops(), ["hold unscored"]);
    assert_eq!(losing(9).finding("unscored").unwrap().cases.len(), 9);
}

#[test]
fn any_drop_blocks_by_default() {
    let dropped = check(cases("web", 200, [1])).against(cases("web", 200, [])).policy(LOOSE);
    assert_eq!(dropped.stops(), ["block regression"]);
    let counted = check(counts(198, 200)).against(counts(199, 200)).policy(LOOSE);
    counted.says("regression", "regression = \"significant\"");
    let traded = check(cases("web", 200, [1])).against(cases("web", 200, [2])).policy(LOOSE);
    assert_eq!(traded.stops(), PASS);
}

#[test]
fn new_failure_mode_takes_no_fix_as_payment() {
    let strict = |now, before| {
        check(now).against(before).policy(&format!("regression = 'new_failure'\n{LOOSE}"))
    };
    let traded = strict(cases("web", 200, [1]), cases("web", 200, [2, 3]));
    assert_eq!(traded.stops(), ["block regression"]);
    traded.says("regression", "fails 1 case that passed in the baseline (c-001)");
    assert_eq!(strict(cases("web", 201, [2, 200]), cases("web", 200, [2, 3])).stops(), PASS);
    assert_eq!(strict(counts(198, 200), counts(199, 200)).stops(), ["block regression"]);
    assert_eq!(strict(counts(199, 200), counts(199, 200)).stops(), PASS);
}

#[test]
fn new_hard_cases_are_no_regression_and_new_easy_ones_hide_none() {
    let after = |now| check(now).against(cases("web", 100, 0..10)).policy(LOOSE).stops();
    assert_eq!(after(cases("web", 120, (0..10).chain(100..120))), PASS);
    assert_eq!(after(cases("web", 400, 0..11)), ["block regression"]);
}

#[test]
fn significant_mode_blocks_only_what_survives_holms_correction() {
    let stops = |lost, others: Records| {
        let now = [cases("web", 200, 0..lost), others.clone()].concat();
        let drop = check(now).against([cases("web", 200, []), others].concat());
        drop.policy(&format!("regression = 'significant'\n{LOOSE}")).stops()
    };
    assert_eq!(stops(4, vec![]), PASS);
    assert_eq!(stops(5, vec![]), ["block worse_than_bar"]);
    assert_eq!(stops(5, clean("mail")), PASS);
    assert_eq!(stops(8, clean("mail")), ["block worse_than_bar"]);
    assert_eq!(stops(9, clean("mail")), ["block regression", "block worse_than_bar"]);
}

#[test]
fn a_records_own_baseline_serves_only_without_an_accepted_one() {
    let record = || check(with(counts(190, 200), json!({"baseline_passed": 195}))).policy(LOOSE);
    assert_eq!(record().stops(), ["block regression"]);
    assert_eq!(record().against(counts(180, 200)).stops(), PASS);
}

#[test]
fn deleting_or_erroring_a_failing_case_holds() {
    let errored = with(cases("web", 1, []), json!({"error": "timeout"}));
    for first in [vec![], errored] {
        let now = [first, clean("web").split_off(1)].concat();
        let dropped = check(now).against(cases("web", 400, [0]));
        assert_eq!(dropped.stops(), ["hold dropped_failures"]);
        assert_eq!(dropped.finding("dropped_failures").unwrap().cases, ["c-000"]);
    }
}

#[test]
fn losing_over_a_tenth_of_a_class_holds() {
    let made_anew = |size| (0..size).flat_map(|id| attempts(&format!("new-{id}"), ".")).collect();
    let of_size = |size| check(made_anew(size)).against(clean("web")).stops();
    assert_eq!(of_size(360), PASS);
    assert_eq!(of_size(359), ["hold shrunk"]);
}

#[test]
fn a_missing_class_blocks_until_the_policy_retires_it() {
    let dropped = check(clean("web")).against([clean("web"), clean("mail")].concat());
    assert_eq!(dropped.stops(), ["block missing_class"]);
    assert_eq!(dropped.report().class("mail").unwrap().cases_run, 0);
    assert_eq!(dropped.policy("class.mail.gated = false").stops(), PASS);
}

#[test]
fn a_required_class_or_pattern_must_be_present() {
    let requiring = |name| check(clean("web")).policy(&format!("class.'{name}'.required = true"));
    assert_eq!(requiring("mail").stops(), ["block missing_class"]);
    assert_eq!(requiring("mail.*").stops(), ["block missing_class"]);
    assert_eq!(requiring("w*").stops(), PASS);
}

#[test]
fn no_rule_hides_another_and_the_worst_class_comes_first() {
    let bad = with(cases("web", 50, 0..25), json!({"weight": 3}));
    let all = check([clean("api"), bad].concat()).against(cases("web", 60, []));
    let blocks = ["below_floor", "weight3_failure", "underpowered", "regression"];
    assert_eq!(all.stops()[..4], blocks.map(|rule| format!("block {rule}")));
    assert_eq!(all.stops()[4..], ["hold shrunk"]);
    assert_eq!(all.report().classes[0].class, "web");
}
