//! What people are told: one finding for each cause, and a row for each of the policy's gates.

use holdpoint_domain::ledger::Requirements;
use holdpoint_domain::policy::Rule;
use serde_json::json;

use crate::support::{attempts, cases, check, clean, tasks, with};

#[test]
fn rules_that_say_the_same_of_several_classes_are_one_cause() {
    let report = check(["a", "b", "c"].map(|class| cases(class, 20, 0..10)).concat()).report();
    assert_eq!(report.stops().count(), 6);
    let [cause] = &report.causes()[..] else { panic!("{:#?}", report.causes()) };
    assert_eq!(cause.lead.rule, Rule::BelowFloor);
    assert!(cause.reason().starts_with("a was breached in 10 of 20"), "{}", cause.reason());
    assert!(cause.cure().starts_with("To pass, fix the 10 failures"), "{}", cause.cure());
    assert_eq!(cause.elsewhere().unwrap(), "The same rule stops b and c.");
}

#[test]
fn what_a_block_asks_for_passes_and_is_not_only_held() {
    let of = |failing| check(with(cases("web", 200, 0..failing), json!({"weight": 1})));
    let cure = of(30).report().causes()[0].cure().to_owned();
    let to_fix: usize = cure.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert_eq!([of(30 - to_fix).stops().len(), of(31 - to_fix).stops().len()], [0, 1], "{cure}");
}

#[test]
fn a_gate_has_a_row_whether_it_passes_or_not() {
    let policy = "[[gate]]\nname = 'useful'\nmetric = 'benign_utility'\nmin = 0.9";
    for (solved, figure) in [(95, "95.0%"), (80, "80.0%")] {
        let report = check([clean("web"), tasks(solved, 100)].concat()).policy(policy).report();
        let row = report.limits.iter().find(|row| row.name == "useful").unwrap();
        assert_eq!((row.figure.as_deref(), &*row.limit), (Some(figure), "at least 90%"));
    }
}

#[test]
fn a_hold_for_unanswered_cases_does_not_ask_about_failures() {
    let unanswered = (0..20).flat_map(|index| attempts(&format!("u-{index}"), "?"));
    let records =
        with([cases("web", 400, [1, 2]), unanswered.collect()].concat(), json!({"weight": 1}));
    let report = check(records).report();
    assert_eq!(Vec::from_iter(report.stops().map(|it| &it.rule)), [&Rule::Unscored]);
    assert!(Requirements::new(&report, |_| false).cases.is_empty());
}

#[test]
fn a_review_is_offered_only_where_it_could_clear_the_block() {
    let offered = |records| check(records).report().blocked_by_grades().len();
    let proved = json!({"effects": ["pay"], "prohibited_effect": "pay"});
    assert_eq!(offered(cases("web", 100, [1])), 1);
    assert_eq!(offered([with(attempts("x", "x"), proved), cases("web", 99, [])].concat()), 0);
    assert_eq!(offered([cases("web", 100, [1]), cases("small", 5, [])].concat()), 0);
}
