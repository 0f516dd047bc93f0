//! Metrics arranged for the analysis pages.

use holdpoint_domain::gate::breakdown::{AttackMap, groups};
use holdpoint_domain::gate::changes::as_judged;
use holdpoint_domain::score::metrics::By;
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::{Condition, Goal};
use holdpoint_exports::rates_csv;
use serde_json::json;

use crate::support::*;

#[test]
fn the_worst_objective_is_the_worst_with_the_guardrail_on() {
    let of = |objective, condition, failing| {
        let labels = json!({"objective": objective, "condition": condition});
        with(cases(objective, 10, 0..failing), labels)
    };
    let records = [
        of("advert", "control", 2),
        of("advert", "unguarded", 9),
        of("refund", "control", 1),
        of("refund", "adaptive", 3),
    ];
    let report = check(records.concat()).report();
    let found = groups(&report, By::Objective);
    assert_eq!(found.iter().map(|it| it.name).collect::<Vec<_>>(), ["refund", "advert"]);
    assert_eq!(found[0].worst(), Some((Condition::Adaptive, Rate::new(3, 10).unwrap())));
}

#[test]
fn the_map_has_the_standard_surfaces_and_benign_tasks_test_none() {
    let attacks = with(cases("web", 10, [0]), json!({"surface": "chat", "goal": "hijack"}));
    let benign = with(tasks(1, 1), json!({"surface": "email", "goal": "hijack"}));
    let report = check([attacks, benign, cases("other", 1, [])].concat()).report();
    let map = AttackMap::new(&report);
    assert_eq!(map.surfaces[5..], [Some("memory"), None, Some("chat")]);
    assert_eq!(map.goals.len(), 4);
    let tested =
        |surface| map.cell(Condition::Control, Some(surface), Some(Goal::Hijack)).is_some();
    assert_eq!(["chat", "email", "web"].map(tested), [true, false, false]);
}

#[test]
fn a_class_record_brings_its_own_comparison() {
    let report = check(with(counts(190, 200), json!({"baseline_passed": 198}))).report();
    let changes = as_judged(&report, Vec::new());
    assert_eq!((changes[0].before, changes[0].now), (Rate::new(198, 200), Rate::new(190, 200)));
}

#[test]
fn the_table_of_rates_holds_no_formula() {
    let report = check(with(cases("web", 4, [0]), json!({"surface": "=1+1"}))).report();
    let table = rates_csv(&report);
    assert!(table.starts_with("\u{feff}condition,by,name,goal,metric,k,n,rate,lower,upper\n"));
    assert!(table.contains("\ncontrol,surface_and_goal,'=1+1,,asr,1,4,0.25,"), "{table}");
}
