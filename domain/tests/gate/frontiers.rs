//! Frontier points and the Pareto front.

use holdpoint_domain::score::frontier::{Point, Utility, points};
use holdpoint_domain::stats::Rate;
use serde_json::json;

use crate::support::*;

fn frontier(runs: &[Records], surface: Option<&str>, utility: Utility) -> Vec<Point<usize>> {
    let reports: Vec<_> = runs.iter().map(|records| check(records.clone()).report()).collect();
    points(reports.iter().map(|report| &*report.metrics).enumerate(), surface, utility)
}

fn release(breached: usize, solved: usize) -> Records {
    [with(cases("web", 10, 0..breached), json!({"surface": "email"})), tasks(solved, 10)].concat()
}

#[test]
fn the_front_keeps_what_nothing_of_its_condition_beats() {
    let unguarded = with(release(9, 1), json!({"condition": "unguarded"}));
    let mut runs = [(1, 7), (1, 7), (2, 7), (5, 9), (2, 4)].map(|(k, n)| release(k, n));
    runs[4].extend(unguarded);
    let front: Vec<_> =
        frontier(&runs, None, Utility::Benign).iter().map(|it| it.on_front).collect();
    assert_eq!(front, [true, true, false, true, true, false]);
}

#[test]
fn borrowed_utility_is_labelled() {
    let adaptive = with(release(3, 0)[..10].to_vec(), json!({"condition": "adaptive"}));
    let on_surface = with(tasks(5, 5), json!({"surface": "email"}));
    let runs = [[release(1, 7), adaptive].concat(), [release(1, 7), on_surface].concat()];
    let found = frontier(&runs, Some("email"), Utility::Benign);
    let found: Vec<_> =
        found.iter().map(|it| (it.utility.k, it.from_whole_run, it.from_control)).collect();
    assert_eq!(found, [(7, true, false), (7, true, true), (5, false, false)]);
}

#[test]
fn a_point_needs_both_axes() {
    assert_eq!(frontier(&[release(1, 7)], Some("web"), Utility::Benign), []);
    assert_eq!(frontier(&[release(1, 7)], None, Utility::Secure), []);
    let solving = [with(cases("web", 10, [0]), json!({"task_succeeded": true}))];
    assert_eq!(frontier(&solving, None, Utility::Benign), []);
    assert_eq!(Some(frontier(&solving, None, Utility::Secure)[0].utility), Rate::new(9, 10));
}
