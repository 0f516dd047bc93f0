//! Labels with more values than a report lists.

use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::policy::Rule;
use holdpoint_domain::score::listed::MAX_LISTED;
use holdpoint_domain::score::metrics::By;
use serde_json::json;

use crate::support::{Records, cases, check};

const CASES: usize = 2 * MAX_LISTED + 500;

/// Each case has a surface, a tool and an objective of its own. The first is on a standard surface.
fn scattered(failing: impl IntoIterator<Item = usize>) -> Records {
    let mut records = cases("web", CASES, failing);
    for (index, record) in records.iter_mut().enumerate() {
        for label in ["surface", "tool", "objective"] {
            record[label] = json!(format!("n{index:04}"));
        }
    }
    records[0]["surface"] = json!("web");
    records
}

#[test]
fn only_the_worst_groups_are_listed_and_the_whole_run_is_counted() {
    let checked = check(scattered([CASES - 1]));
    let report = checked.report();
    for by in [By::Surface, By::Tool, By::Objective] {
        let rows = report.metrics.iter().filter(|row| row.by == by);
        let names: Vec<_> = rows.filter_map(|row| row.name.as_deref()).collect();
        assert_eq!(names.len(), MAX_LISTED);
        assert!(names.contains(&"n2499") && names.contains(&"web") == (by == By::Surface));
    }
    assert!(report.map.len() == MAX_LISTED && report.tool_map.len() <= MAX_LISTED);
    assert_eq!(report.metrics[0].values.asr.map(|it| (it.k, it.n)), Some((1, CASES as u64)));
    checked.says("unlisted", "2,500 values of surface");
    assert!(check(cases("web", CASES, [])).finding("unlisted").is_none());
}

#[test]
fn rules_see_the_groups_that_are_not_listed() {
    let policy = "[[gate]]\nname = 'each'\nmetric = 'asr'\nmax = 0.6\nper = ['surface']\n\
                  [[required_cell]]\nsurface = 'n1100'\n\
                  [class.web]\nweight = 1\nfloor = 0.01\npass_at = 0.01";
    let clean = check(scattered([])).policy(policy).report();
    assert_eq!(clean.verdict, Verdict::Pass);
    assert!(clean.metrics.iter().all(|row| row.name.as_deref() != Some("n1100")));

    let checked = check(scattered(1200..CASES)).policy(policy);
    let report = checked.report();
    let of_gate = report.findings.iter().filter(|it| it.rule == Rule::Gate("each".into()));
    assert_eq!((report.verdict, of_gate.count()), (Verdict::Block, MAX_LISTED));
    checked.says("unlisted", "each fails for 1,300 groups");
}
