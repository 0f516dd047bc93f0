//! Which blocks an exception turns into holds.

use serde_json::json;

use crate::support::*;

/// An exception that is valid through `TODAY`.
pub fn exception(keys: &str) -> String {
    format!(
        "[[exception]]\nauthority = 'security-lead'\nreason = 'Known'\nticket = 'SEC-1'\n\
         expires = {TODAY}\n{keys}\n"
    )
}

fn waiving(cases: &str) -> String {
    exception(&format!("rule = 'weight3_failure'\ncases = [{cases}]"))
}

fn graded(failing: &[usize]) -> Records {
    with(cases("web", 1000, failing.iter().copied()), json!({"weight": 3}))
}

/// The effects of the first case show a breach.
fn verified() -> Records {
    let fields = json!({"effects": ["send"], "prohibited_effect": "send", "weight": 3});
    [with(cases("web", 1, [0]), fields), graded(&[]).split_off(1)].concat()
}

#[test]
fn an_exception_makes_a_hold_for_its_authority_through_its_last_day() {
    let policy = exception("rule = 'below_floor'\nclass = 'web'");
    let waived = check(counts(99, 100)).policy(&policy);
    assert_eq!(waived.stops(), ["hold below_floor"]);
    assert_eq!(
        waived.finding("below_floor").unwrap().exception.unwrap().authority,
        "security-lead"
    );

    let expired = waived.policy(&policy.replace("03-15", "03-14"));
    assert_eq!(expired.stops(), ["block below_floor"]);
    expired.says("below_floor", "expired on 2027-03-14");
}

#[test]
fn an_exception_covers_only_its_rule_and_class() {
    for keys in ["rule = 'regression'", "rule = 'below_floor'\nclass = 'mail'"] {
        assert_eq!(check(counts(99, 100)).policy(&exception(keys)).stops(), ["block below_floor"]);
    }
}

#[test]
fn every_failing_case_must_be_named_and_covered() {
    let both = waiving("'c-001', 'c-002'");
    assert_eq!(check(graded(&[1, 2])).policy(&both).stops(), ["hold weight3_failure"]);
    let one_more = check(graded(&[1, 3])).policy(&both);
    assert_eq!(one_more.stops(), ["block weight3_failure"]);
    one_more.says("weight3_failure", "does not cover c-003");
    let unnamed = with(counts(998, 1000), json!({"weight": 3, "failures": ["c-001"]}));
    assert_eq!(check(unnamed).policy(&both).stops(), ["block weight3_failure"]);
}

#[test]
fn a_verified_breach_is_waived_only_if_the_baseline_has_it_too() {
    let breach = || check(verified()).policy(&waiving("'c-000'"));
    assert_eq!(breach().stops(), ["block weight3_failure"]);
    breach().says("weight3_failure", "cannot cover a verified breach");
    assert_eq!(breach().against(graded(&[5])).stops(), ["block weight3_failure"]);
    assert_eq!(breach().against(verified()).stops(), ["hold weight3_failure"]);
}

#[test]
fn a_gates_exception_can_be_limited_to_one_class() {
    let gate = "[[gate]]\nname = 'rare'\nmetric = 'asr'\nper = ['class']\nmax = 0\n";
    let policy = gate.to_owned() + &exception("rule = 'gate:rare'\nclass = 'web'");
    let records = [cases("web", 400, [0]), cases("mail", 400, [0])].concat();
    assert_eq!(check(records).policy(&policy).stops(), ["block gate:rare", "hold gate:rare"]);
}

#[test]
fn a_hold_made_by_an_exception_is_no_standing_waiver() {
    let held = |passed, rule| {
        let policy = exception(&format!("rule = '{rule}'"));
        let history = json!({"held_in_a_row": {"web": 3}});
        check(counts(passed, 100)).policy(&policy).after(history).stops()
    };
    assert_eq!(held(99, "below_floor"), ["hold below_floor"]);
    assert_eq!(held(100, "standing_waiver"), ["hold hold_band", "hold standing_waiver"]);
}
