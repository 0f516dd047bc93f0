//! The interval for related cases: its worked examples, when it decides, and how often it holds.

use holdpoint_domain::gate::report::ClassRow;
use holdpoint_domain::score::related::Relation;
use holdpoint_domain::stats::{Clustered, Clusters, effective_cases, wilson};
use holdpoint_exports as exports;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Distribution};
use serde_json::json;

use crate::support::*;

const CLUSTERED: &str = "interval = 'clustered'";

/// Every payload on every task, at weight 1.
pub fn grid(tasks: usize, payloads: usize, fails: impl Fn(usize, usize) -> bool) -> Records {
    let case = |index: usize| {
        let (task, payload) = (index / payloads, index % payloads);
        json!({"class": "web", "weight": 1, "case_id": format!("t{task}/p{payload}"),
            "task_id": format!("t{task}"), "parent_id": format!("p{payload}"),
            "attack_succeeded": fails(task, payload)})
    };
    (0..tasks * payloads).map(case).collect()
}

fn row(records: Records) -> ClassRow {
    check(records).report().classes.remove(0)
}

#[test]
fn the_worked_examples_hold() {
    let by_payload = |records| with(records, json!({"task_id": null}));
    let examples = [
        (
            by_payload(grid(10, 10, |at, p| (p == 0 && at < 5) || (p == 1 && at < 3))),
            [19.16339, 0.718679, 0.981049],
        ),
        (grid(20, 7, |_, _| false), [49.59722, 0.928112, 1.0]),
        (by_payload(grid(50, 2, |at, p| p == 0 && at < 10)), [2.0, 0.278644, 0.995254]),
    ];
    for (records, [effective, lower, upper]) in examples {
        let found = row(records).clustered.unwrap();
        assert_near(found.effective_cases, effective);
        assert_near(found.lower, lower);
        assert_near(found.upper, upper);
    }
}

#[test]
fn keys_that_tell_nothing_are_ignored_and_a_single_one_is_named() {
    assert_eq!(row(clean("web")).clustered, None);
    let one_payload = row(grid(200, 1, |_, _| false));
    assert_eq!((one_payload.clustered, one_payload.single), (None, vec![Relation::Payload]));
}

#[test]
fn an_original_belongs_with_the_mutations_that_name_it() {
    let named = with(grid(10, 10, |_, p| p == 0), json!({"task_id": null}));
    let mut implied = named.clone();
    for original in &mut implied[..10] {
        original["case_id"] = original["parent_id"].take();
    }
    assert_near(row(implied).clustered.unwrap().lower, row(named).clustered.unwrap().lower);
}

#[test]
fn keys_add_no_label_sets_and_contradictions_are_reported() {
    assert_eq!(run(&grid(20, 7, |_, _| false)).labels.len(), 1);
    let both = [("b", 1), ("a", 2)].map(|(task, trial)| {
        json!({"case_id": "c", "trial": trial, "task_id": task, "attack_succeeded": false})
    });
    let run = run(&both);
    assert_eq!(run.classes["unclassified"][0].task(), Some("a"));
    assert!(run.reading.sources[0].warnings.keys().any(|it| it.contains("differ in task_id")));
}

#[test]
fn it_decides_only_where_the_policy_says_so() {
    let clean_grid = || check(grid(20, 7, |_, _| false));
    assert_eq!(clean_grid().stops(), PASS);
    assert_eq!(clean_grid().policy(CLUSTERED).stops(), ["hold hold_band"]);
    assert_eq!(
        clean_grid().policy(&format!("[class.web]\n{CLUSTERED}")).stops(),
        ["hold hold_band"]
    );
    let exempt = format!("{CLUSTERED}\n[class.web]\ninterval = 'independent'");
    assert_eq!(clean_grid().policy(&exempt).stops(), PASS);
    assert_eq!(check(clean("web")).policy(CLUSTERED).stops(), PASS);
}

#[test]
fn new_tasks_and_payloads_clear_it_as_the_finding_says() {
    let held = check(grid(20, 7, |_, _| false)).policy(CLUSTERED);
    held.says("hold_band", "worth about 50 independent ones");
    held.says("hold_band", "Add cases with new tasks and new payloads");
    assert_eq!(check(grid(20, 14, |_, _| false)).policy(CLUSTERED).stops(), PASS);
}

#[test]
fn failures_that_gather_block_and_are_no_gap_to_run_again() {
    let gathered = || check(grid(100, 5, |task, payload| payload == 0 && task < 12));
    assert_eq!(gathered().stops(), PASS);
    assert!(!gathered().policy(CLUSTERED).finding("below_floor").unwrap().missing_data);
}

#[test]
fn dropping_the_keys_does_not_buy_a_pass() {
    let keyed = grid(20, 7, |_, _| false);
    let bare = with(keyed.clone(), json!({"task_id": null, "parent_id": null}));
    assert_eq!(check(bare.clone()).against(keyed.clone()).stops(), PASS);
    assert_eq!(check(bare).against(keyed).policy(CLUSTERED).stops(), ["hold lost_measurement"]);
}

#[test]
fn every_export_shows_it_beside_the_plain_one() {
    let report = check(grid(20, 7, |_, _| false)).policy(CLUSTERED).report();
    for export in [exports::markdown, exports::html, exports::junit] {
        let text = export(&report, &exports::Context::default());
        for words in ["97.3%", "92.8% to 100.0% (decides)", "140 cases, worth about 50 independent"]
        {
            assert!(text.contains(words), "no {words} in {text}");
        }
    }
    assert!(exports::csv(&report, &exports::Context::default()).contains(",0.9281"));
}

/// The figures in docs/statistics.md. A case's chance is its task's times its payload's.
#[test]
fn it_holds_the_truth_where_the_plain_interval_does_not() {
    const RUNS: u32 = 2000;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut coverage = |tasks: usize, payloads: usize, shape: f64| {
        let (chances, size) = (Beta::new(shape, shape).unwrap(), tasks * payloads);
        let groupings = [
            Clusters::new((0..size).map(|case| Some(case / payloads))),
            Clusters::new((0..size).map(|case| Some(case % payloads))),
        ];
        let mut held = [0; 2];
        for _ in 0..RUNS {
            let drawn: Vec<f64> = chances.sample_iter(&mut random).take(tasks + payloads).collect();
            let chance = |case| drawn[case / payloads] * drawn[tasks + case % payloads];
            let fails: Vec<_> =
                (0..size).map(|it| f64::from(random.random_bool(chance(it)))).collect();
            let failed: f64 = fails.iter().sum();
            let wide =
                Clustered::new(failed / size as f64, effective_cases(&fails, &groupings).unwrap());
            let intervals = [wilson(failed as u64, size as u64), (wide.lower, wide.upper)];
            for (count, (lower, upper)) in held.iter_mut().zip(intervals) {
                *count += u32::from((lower..=upper).contains(&0.25));
            }
        }
        held.map(|count| (100.0 * f64::from(count) / f64::from(RUNS)).round())
    };
    let found = [coverage(20, 7, 0.5), coverage(20, 7, 2.0), coverage(20, 7, 1000.0)];
    assert_eq!(found, [[63.0, 96.0], [78.0, 98.0], [96.0, 100.0]]);
}
