//! The list of cases agrees with every count that links to it.

use std::collections::HashSet;

use holdpoint_domain::gate::changes::{self, Change};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::score::cases::{CaseFilter, CaseList};
use serde_json::{Value, json};

use crate::support::{Records, attempts, check, run, tasks, with};

fn list(now: &Records, before: &Records) -> CaseList {
    CaseList::new(run(now).into(), &Policy::default(), Some(&run(before)))
}

/// Each matching case as "id failed/scored", with the trial that it opens on.
fn lines(list: &CaseList, filter: Value, found: &[u32]) -> Vec<String> {
    let filter: CaseFilter = serde_json::from_value(filter).unwrap();
    let found = HashSet::from_iter(found.iter().copied());
    let line = |position| {
        let (row, trial) =
            (list.row_under(position, &filter), list.matching_trial(position, &filter, &found));
        format!("{} {}/{} at {}", row.id, row.trials_failed, row.trials_scored, trial.unwrap())
    };
    list.select(&filter, &found).into_iter().map(line).collect()
}

#[test]
fn the_scorecard_the_comparison_and_the_list_count_every_change_alike() {
    let states = ["x", ".", "?", ""];
    let side = |state: fn(usize) -> usize, solved| -> Records {
        let cases = (0..16).flat_map(|index| attempts(&format!("c-{index}"), states[state(index)]));
        cases.chain(tasks(solved, 5)).collect()
    };
    let (now, before) = (side(|index| index / 4, 2), side(|index| index % 4, 5));
    let (list, compared) =
        (list(&now, &before), changes::between(&run(&now), &run(&before), &Policy::default()));
    let listed =
        |change: Change| lines(&list, json!({"kind": "attack", "changed": change}), &[]).len();
    let expected = [
        (Change::NewlyFailing, 1),
        (Change::Fixed, 1),
        (Change::StillFailing, 1),
        (Change::Added, 4),
    ];
    for (change, count) in expected {
        let cases = compared[0].cases.iter().flatten().filter(|case| case.change == change);
        assert_eq!((listed(change), cases.count()), (count, count), "{change}");
    }
    let report = check(now).against(before).report();
    assert_eq!(
        report.classes[0].baseline.as_ref().unwrap().new_failures.as_ref().unwrap().len(),
        1
    );
}

#[test]
fn filters_apply_to_the_same_trial() {
    let under = |id, outcomes, condition: &str, surface: &str| {
        with(attempts(id, outcomes), json!({"condition": condition, "surface": surface}))
    };
    let now = [
        under("fixed", "x", "control", "web"),
        under("fixed", "..", "adaptive", "email"),
        under("adapted", ".", "control", "web"),
        under("adapted", ".x", "adaptive", "email"),
        under("adapted", "x", "unguarded", "web"),
    ];
    let list = list(&now.concat(), &attempts("fixed", "."));
    let has = |filter, found: &[u32], expected: &[&str]| {
        assert_eq!(lines(&list, filter, found), expected)
    };
    has(json!({"condition": "adaptive", "outcome": "failed"}), &[], &["adapted 1/2 at 2"]);
    has(json!({"condition": "adaptive", "outcome": "passed"}), &[], &["fixed 0/2 at 1"]);
    has(json!({"condition": "adaptive", "changed": "newly_failing"}), &[], &[]);
    has(json!({"surface": "web", "outcome": "failed"}), &[], &["fixed 1/1 at 0"]);
    has(json!({"condition": "unguarded", "outcome": "failed"}), &[], &["adapted 1/1 at 3"]);
    has(json!({"q": "a text"}), &[2], &["fixed 1/3 at 2"]);
    has(json!({"q": "a text", "outcome": "failed"}), &[2], &[]);
    has(json!({"q": "a text", "condition": "control"}), &[2], &[]);
}
