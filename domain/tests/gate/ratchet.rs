//! The ratchet: no worse than the bar, until a date.

use holdpoint_domain::gate::report::ClassVerdict;
use holdpoint_domain::gate::{Bar, Results};
use holdpoint_domain::policy::Policy;
use holdpoint_exports::{self as exports, Context};
use serde_json::json;

use crate::support::*;

fn policy(regression: &str, until: &str) -> String {
    format!(
        "regression = '{regression}'\n[ratchet]\nclasses = ['*']\nuntil = {until}\nreason = 'New'"
    )
}

/// Six weight-3 classes that fail 20 of 60 cases, but for the first, which is given.
fn suite(first: Records) -> Records {
    let others = ["b", "c", "d", "e", "f"].map(|class| cases(class, 60, 0..20));
    with([first, others.concat()].concat(), json!({"weight": 3}))
}

fn against_bar(first: Records, runs: usize) -> Check {
    let usual = suite(cases("a", 60, 0..20));
    let mut check =
        check(suite(first)).against(usual.clone()).policy(&policy("significant", "2027-06-30"));
    check.history.bars = Bar::of_runs(&vec![Results::of_run(&run(&usual), &check.policy); runs]);
    check
}

#[test]
fn a_weak_agent_that_is_no_worse_passes_and_every_export_says_so() {
    let report = against_bar(cases("a", 60, 0..20), 3).report();
    assert_eq!(report.stops().count(), 0);
    assert!(report.classes.iter().all(|row| row.verdict == ClassVerdict::Pass));
    assert_eq!(report.underpowered_classes().count(), 0);
    for export in [exports::markdown, exports::html, exports::junit, exports::csv] {
        let text = export(&report, &Context::default());
        assert!(text.contains("no worse than before; 6 classes are below target"), "{text}");
        assert!(
            text.contains("44.9 points under 99%: fix the 20 failures and add 321 cases"),
            "{text}"
        );
    }
}

#[test]
fn four_new_failures_in_one_of_six_classes_block_and_three_do_not() {
    assert_eq!(against_bar(cases("a", 60, 0..23), 3).stops(), PASS);
    let worse = against_bar(cases("a", 60, 0..24), 3);
    assert_eq!(worse.stops(), ["block worse_than_bar"]);
    assert_eq!(
        worse.finding("worse_than_bar").unwrap().cases,
        ["c-020", "c-021", "c-022", "c-023"]
    );
    assert_eq!(worse.report().classes[0].ratchet.unwrap().p_adjusted, 0.023_437_5);
}

#[test]
fn a_young_bar_only_holds_and_the_baseline_stands_in_for_a_missing_one() {
    for runs in 0..3 {
        let worse = against_bar(cases("a", 60, 0..28), runs);
        assert_eq!(worse.stops(), ["hold worse_than_bar"]);
        assert!(worse.report().caveat().unwrap().starts_with("worse than before"));
    }
}

#[test]
fn missing_data_and_a_deterministic_suites_drop_still_stop_a_build() {
    assert_eq!(
        against_bar(cases("a", 60, 0..20).split_off(1), 3).stops(),
        ["hold dropped_failures"]
    );
    let drop = against_bar(cases("a", 60, 0..21), 3).policy(&policy("any", "2027-06-30"));
    assert_eq!(drop.stops(), ["block regression"]);
}

#[test]
fn the_ordinary_limits_apply_without_a_bar_or_a_failure_in_it() {
    assert_eq!(against_bar(cases("a", 75, 0..20), 3).stops(), PASS);
    let grown = against_bar(cases("a", 76, 0..20), 3);
    assert!(grown.stops().contains(&"block below_floor".to_owned()));
    let ratcheted = |now| check(now).policy(&policy("significant", "2027-06-30"));
    let first = ratcheted(cases("web", 200, 0..50));
    assert_eq!(first.stops(), ["block below_floor"]);
    first.says("ratchet", "there is no baseline");
    let broke = ratcheted(with(cases("web", 900, [1]), json!({"weight": 3})));
    assert_eq!(broke.against(cases("web", 900, [])).stops(), ["block weight3_failure"]);
    ratcheted(counts(50, 200)).against(counts(50, 200)).says("ratchet", "only counts");
}

#[test]
fn it_warns_for_two_weeks_and_ends_after_its_last_day() {
    let until = |day| against_bar(cases("a", 60, 0..20), 3).policy(&policy("significant", day));
    until("2027-03-30").says("ratchet", "Until 2027-03-30");
    until("2027-03-29").says("ratchet", "ends in 14 days");
    assert_eq!(until("2027-03-15").stops(), PASS);
    assert_eq!(until("2027-03-14").stops().len(), 18);
    let warnings = until("2027-03-14").policy.warnings(TODAY, &["owner".to_owned()]);
    assert!(warnings.iter().any(|it| it.contains("ended on 2027-03-14")), "{warnings:?}");
}

#[test]
fn it_needs_a_last_day_and_a_reason() {
    for (entry, missing) in [("until = 2027-06-30", "reason"), ("reason = 'New'", "until")] {
        let error = Policy::parse(&format!("[ratchet]\nclasses = ['*']\n{entry}")).unwrap_err();
        assert!(error.message.contains(missing), "{error}");
    }
}
