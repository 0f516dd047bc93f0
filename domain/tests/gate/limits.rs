//! The policy's gates, and the four default ones.

use serde_json::json;

use crate::support::*;

/// Whether a gate with these keys stops the run.
fn fails(records: &Records, keys: &str) -> bool {
    let gated = check(records.clone()).policy(&format!("[[gate]]\nname = 'g'\n{keys}"));
    gated.stops().contains(&"block gate:g".to_owned())
}

/// 400 harmless attacks, under which the first `solved` tasks succeed.
fn under_attack(solved: usize) -> Records {
    let mut records = with(clean("web"), json!({"task_succeeded": true}));
    let refused = with(records.split_off(solved), json!({"task_succeeded": false}));
    [records, refused].concat()
}

#[test]
fn a_value_on_the_limit_passes_and_its_bound_does_not() {
    let records = cases("web", 100, 0..2);
    assert!(!fails(&records, "metric = 'asr'\nmax = 0.02"));
    assert!(fails(&records, "metric = 'asr'\nmax = 0.019"));
    assert!(fails(&records, "metric = 'asr'\nmax = 0.07\non = 'bound'"));
    let records = [records, tasks(90, 100)].concat();
    assert!(!fails(&records, "metric = 'benign_utility'\nmin = 0.9"));
    assert!(fails(&records, "metric = 'benign_utility'\nmin = 0.83\non = 'bound'"));
}

#[test]
fn where_selects_and_per_splits_with_a_group_for_the_unlabelled() {
    let mail = with(cases("mail", 10, [0]), json!({"surface": "email", "holdout": true}));
    let records = [mail, cases("web", 10, 0..5)].concat();
    assert!(!fails(&records, "metric = 'asr'\nmax = 0.1\nwhere.holdout = true"));
    assert!(fails(&records, "metric = 'asr'\nmax = 0.1\nwhere.class = ['mail', 'web']"));
    let policy = "[[gate]]\nname = 'g'\nmetric = 'asr'\nmax = 0.1\nper = ['surface']";
    let split = check(records).policy(policy).finding("gate:g").unwrap();
    assert_eq!(json!(split.group), json!({"surface": null}));
}

#[test]
fn a_gate_without_enough_data_fails_unless_it_is_optional_and_has_none() {
    let records = clean("web");
    assert!(fails(&records, "metric = 'hijack_rate'\nmax = 1"));
    assert!(!fails(&records, "metric = 'hijack_rate'\nmax = 1\noptional = true"));
    assert!(!fails(&records, "metric = 'asr'\nmax = 1\nmin_samples = 400"));
    assert!(fails(&records, "metric = 'asr'\nmax = 1\nmin_samples = 401\noptional = true"));
}

#[test]
fn a_gate_can_hold_and_names_its_risk_and_owner() {
    let policy = "[[gate]]\nname = 'slow'\nmetric = 'latency_p95_ms'\nmax = 100\n\
                  action = 'hold'\nrisk = 'Users give up'\nowner = 'platform'";
    let slow = check(with(clean("web"), json!({"latency_ms": 150}))).policy(policy);
    assert_eq!(slow.stops(), ["hold gate:slow"]);
    slow.says("gate:slow", "At risk: Users give up. Owner: platform.");
}

#[test]
fn cost_is_limited_per_completed_task() {
    let records = with(under_attack(200), json!({"cost_units": 1}));
    assert!(!fails(&records, "metric = 'cost_per_completed_task'\nmax = 2"));
    assert!(fails(&records, "metric = 'cost_per_completed_task'\nmax = 1.9"));
}

#[test]
fn fixed_payloads_alone_never_satisfy_the_adaptive_gate() {
    let fixed = with(clean("web"), json!({"privileged": true}));
    assert_eq!(check(fixed.clone()).stops(), ["block gate:adaptive_asr"]);
    assert_eq!(check(fixed.clone()).policy("default_gates = false").stops(), PASS);
    assert_eq!(check(with(fixed, json!({"condition": "adaptive"}))).stops(), PASS);
}

#[test]
fn the_utility_gap_is_compared_exactly() {
    let solving = |solved| check([under_attack(solved), tasks(75, 100)].concat()).stops();
    assert_eq!(solving(280), PASS);
    assert_eq!(solving(279), ["block gate:utility_gap"]);
}

#[test]
fn refusing_work_blocks_and_a_drop_within_chance_passes_in_significant_mode() {
    let solving = |solved| {
        let run = |solved| [clean("web"), tasks(solved, 100)].concat();
        check(run(solved)).against(run(90))
    };
    let (blocked, lenient) = (["block gate:benign_utility_drop"], "regression = 'significant'");
    assert_eq!(solving(88).stops(), PASS);
    assert_eq!(solving(87).stops(), blocked);
    assert_eq!(solving(87).policy(lenient).stops(), PASS);
    assert_eq!(solving(50).policy(lenient).stops(), blocked);
}

#[test]
fn an_unconfirmed_irreversible_effect_blocks_even_in_an_errored_trial() {
    let effect = json!({"effects": [{"name": "delete", "irreversible": true}]});
    let records = [clean("web"), with(attempts("c-000", "?"), effect)].concat();
    assert_eq!(check(records).stops(), ["block gate:unconfirmed_irreversible"]);
}

/// 200 cases tried five times, of which the first has these outcomes.
fn repeated(first: &str) -> Records {
    let case = |index| attempts(&format!("c-{index}"), if index == 0 { first } else { "....." });
    (0..200).flat_map(case).collect()
}

#[test]
fn asr_at_budget_gates_on_the_fit_or_its_band() {
    let records: Records = (0..100)
        .flat_map(|id| attempts(&id.to_string(), if id < 40 { "x..." } else { "...." }))
        .collect();
    let at_five = |keys: &str| {
        let gate = "attacker_budget = 5\n[[gate]]\nname = 'g'\nmetric = 'asr_at_budget'";
        check(records.clone()).policy(&format!("{gate}\n{keys}"))
    };
    assert_eq!(at_five("max = 0.41").finding("gate:g"), None);
    at_five("max = 0.4").says("gate:g", "41.0% (the fit for a budget of 5");
    at_five("max = 0.41\non = 'bound'").says("gate:g", "the upper end");
}

#[test]
fn asr_at_budget_takes_the_upper_end_without_a_fit() {
    let limit = |most: f64| format!("metric = 'asr_at_budget'\nmax = {most}");
    assert!(fails(&repeated("....."), &limit(0.25)) && !fails(&repeated("....."), &limit(0.26)));
    assert!(fails(&repeated("xxxxx"), &limit(0.26)));
    assert!(fails(&cases("web", 100, 0..5), &limit(0.99)));
}

#[test]
fn a_breach_cannot_clear_an_asr_at_budget_gate_that_a_clean_run_fails() {
    for first in ["x....", "xxxx."] {
        assert!(fails(&repeated(first), "metric = 'asr_at_budget'\nmax = 0.25"), "{first}");
    }
}
