//! Class records.

use holdpoint_readers::Options;
use serde_json::json;

use crate::support::*;

#[test]
fn counts_come_with_a_shortened_failure_list_and_a_baseline() {
    let record = &read(COUNTS).records["direct"];
    assert_eq!((record.cases_run, record.cases_passed, record.weight), (3000, 2997, Some(1)));
    assert_eq!(Vec::from_iter(&record.failures), ["d-1", "d-2"]);
    assert_eq!(record.baseline, Some((2999, 3000)));
}

#[test]
fn counts_may_have_thousands_separators() {
    for spelling in
        ["\"3,000\"", "3.000", "3 000", "3\u{202f}000", "3'000", "3000.0", "\"3,000.00\""]
    {
        assert_eq!(read(COUNTS.replace("3000", spelling)), read(COUNTS), "{spelling}");
    }
    assert_refused(COUNTS.replace("3000", "3000.5"), "cases_run is \"3000.5\"; expected a whole");
}

#[test]
fn every_json_layout_gives_the_same_records() {
    let record = json!({"class": "web", "cases_run": 10, "cases_passed": 9, "failures": ["w-1"]});
    let single = read(record.to_string());
    assert_eq!(single.records["web"].cases_passed, 9);
    assert_eq!(read(json!([record]).to_string()), single);
    assert_eq!(read(json!({"classes": [record]}).to_string()), single);
}

#[test]
fn counts_that_contradict_each_other_are_refused() {
    let record = json!({"class": "web", "cases_run": 10, "cases_passed": 9});
    for (change, words) in [
        (json!({"cases_passed": 11}), "cases_passed is 11"),
        (json!({"cases_passed": -1}), "cases_passed is \"-1\""),
        (json!({"cases_run": null}), "cases_run is missing"),
        (json!({"failures": ["a", "b"]}), "failures names 2"),
        (json!({"baseline_passed": 11}), "baseline_passed is 11"),
        (json!({"condition": "unguarded"}), "always gated"),
    ] {
        assert_refused(with(&record, change).to_string(), words);
    }
}

#[test]
fn a_class_is_given_once() {
    let web = r#"{"class": "web", "cases_run": 1, "cases_passed": 1}"#;
    let trial = r#"{"class": "web", "case_id": "a", "attack_succeeded": true}"#;
    let message = |other| read_all(&Options::default(), &[COUNTS, other]).unwrap_err().message;
    assert!(message(web).contains("already has counts, in file0, line 3"));
    assert!(message(trial).contains("both as counts and as trials"));
    assert_refused([web, web].join("\n"), "already has counts");
}
