//! The ratchet: no worse than the bar, until a date.

use holdpoint_domain::gate::report::ClassVerdict;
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
    let check = check(suite(first)).against(usual.clone());
    check.policy(&policy("significant", "2027-06-30")).with_bar(&vec![usual; runs])
}

#[test]
fn a_weak_agent_that_is_no_worse_passes_and_every_export_says_so() {
    let report = against_bar(cases("a", 60, 0..20), 3).report();
    assert_eq!(report.stops().count(), 0);
    assert!(report.classes.iter().all(|row| row.verdict == ClassVerdict::Pass));
    assert_eq!(report.underpowered_classes().count(), 0);
    for export in [markdown, html, exports::junit, exports::csv] {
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
    assert_near(worse.report().classes[0].bar.unwrap().p_adjusted, 6.0 / 256.0);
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
fn a_person_signs_once_for_failures_of_which_the_bar_knows_nothing() {
    let grown = |size, failing| against_bar(cases("a", size, (0..20).chain(failing)), 3);
    assert_eq!(grown(200, None).stops(), PASS);
    assert_eq!(grown(75, Some(70)).stops(), PASS);
    assert_eq!(grown(76, Some(70)).stops(), ["hold ratchet"]);
    let broke = |before: &[usize]| {
        let now = check(with(cases("web", 900, [1]), json!({"weight": 3})));
        let now = now.policy(&policy("significant", "2027-06-30")).against(cases("web", 900, []));
        now.with_bar(&[cases("web", 900, before.to_vec())]).stops()
    };
    assert_eq!(broke(&[]), ["hold ratchet"]);
    assert_eq!(broke(&[7]), PASS);
}

#[test]
fn the_floors_apply_to_a_class_that_is_not_paired() {
    let ratcheted = |now| check(now).policy(&policy("significant", "2027-06-30"));
    let first = ratcheted(cases("web", 200, 0..50));
    assert_eq!(first.stops(), ["block below_floor"]);
    first.says("ratchet", "there is no baseline");
    ratcheted(counts(50, 200)).against(counts(50, 200)).says("ratchet", "only counts");
}

#[test]
fn a_time_out_hides_no_new_failure_of_a_suite_that_does_not_vary() {
    let unanswered = |case: usize| {
        let mut first = cases("a", 60, 0..20);
        first[case] = json!({"class": "a", "case_id": format!("c-{case:03}"), "error": "timeout"});
        let mut check = against_bar(first, 3).policy(&policy("any", "2027-06-30"));
        check.history.failed_here = [("a".into(), [format!("c-{case:03}")].into())].into();
        check.stops()
    };
    assert_eq!(unanswered(0), PASS);
    assert_eq!(unanswered(30), ["hold dropped_failures"]);
}

#[test]
fn it_can_loosen_only_limits_that_exist() {
    let fault = |more| {
        Policy::parse(&format!("{}\n{more}", policy("any", "2027-06-30"))).unwrap_err().message
    };
    assert!(fault("[[ratchet.gate]]\nname = 'x'\nmetric = 'asr'\nmax = 1").contains("no gate x"));
    assert!(fault("[ratchet.class.web]\ngated = false").contains("min_cases alone"));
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
