//! A class under a new name is judged as it would have been under the old one.

use std::io::Cursor;

use holdpoint_domain::gate::report::Report;
use holdpoint_domain::gate::{History, evaluate};
use holdpoint_domain::policy::{Policy, Rule};
use holdpoint_domain::run::Run;
use holdpoint_readers::{Options, Reader};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const RENAMED: &str = "class.new.formerly = ['old', 'older']\n";

/// Each class with its cases, and how many of the first fail.
fn run(classes: &[(&str, std::ops::Range<u32>, u32)]) -> Run {
    let mut text = String::new();
    for (class, cases, failing) in classes {
        for case in cases.clone() {
            let failed = case < cases.start + failing;
            text += &format!(
                r#"{{"class":"{class}","case_id":"c{case}","attack_succeeded":{failed}}}"#
            );
            text.push('\n');
        }
    }
    let options = Options::default();
    let mut reader = Reader::without_evidence(&options);
    reader.add_file("run.jsonl", None, Cursor::new(text)).unwrap();
    reader.finish().unwrap()
}

fn judge(policy: &str, now: &Run, before: &Run, history: &History) -> Report {
    let (policy, today) = (Policy::parse(policy).unwrap(), "2027-03-01".parse().unwrap());
    evaluate(now, &policy, Some(before), history, today).unwrap()
}

#[test]
fn a_rename_changes_nothing_but_the_name() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..100 {
        let ratchet = "[ratchet]\nclasses = ['*']\nuntil = 2027-06-01\nreason = 'New'\n";
        let policy = format!("{RENAMED}{}", if random.random_bool(0.5) { ratchet } else { "" });
        let [start, failing, failed] = [0; 3].map(|_| random.random_range(0..12));
        // Under the same name its file can be the baseline's, byte for byte.
        let now = Run { digest: None, ..run(&[("new", start..120, failing)]) };
        let weight = random.random_range(1..=3);
        let [same, renamed] = ["new", "old"].map(|class| {
            // The ledger tells the past under the new name.
            let cases = || [("new".to_owned(), ["c1".to_owned()].into())].into();
            let history = History {
                baseline_weights: [("new".to_owned(), weight)].into(),
                failed_here: cases(),
                failed_weight3: cases(),
                held_in_a_row: [("new".to_owned(), 3)].into(),
                ..History::default()
            };
            judge(&policy, &now, &run(&[(class, 0..120, failed)]), &history)
        });
        assert_eq!(same, renamed);
    }
}

#[test]
fn the_old_name_stands_until_the_suite_gives_it_up() {
    let (before, none) = (run(&[("old", 0..200, 0)]), History::default());
    let missing = |policy, now: &Run| {
        let report = judge(policy, now, &before, &none);
        report.finding(&Rule::MissingClass).map(|it| it.message.clone())
    };
    assert!(missing("", &run(&[("new", 0..200, 0)])).unwrap().contains("formerly"));
    assert_eq!(missing(RENAMED, &before), None);
    assert!(missing(RENAMED, &run(&[("other", 0..200, 0)])).is_some());
    let both = judge(RENAMED, &run(&[("old", 0..200, 1), ("new", 0..200, 0)]), &before, &none);
    assert_eq!(both.finding(&Rule::Regression).unwrap().class.as_deref(), Some("old"));
}

#[test]
fn merged_classes_bring_all_their_cases_and_failures() {
    let before = run(&[("old", 0..100, 1), ("older", 90..200, 2)]);
    let report = judge(RENAMED, &run(&[("new", 1..200, 0)]), &before, &History::default());
    let baseline = report.classes[0].baseline.as_ref().unwrap();
    assert_eq!((report.classes.len(), baseline.cases_run, baseline.cases_passed), (1, 200, 197));
    assert_eq!(report.finding(&Rule::DroppedFailures).unwrap().cases, ["c0"]);
}

#[test]
fn an_unclear_rename_is_refused() {
    for (policy, why) in [
        ("class.'a*'.formerly = ['b']", "exact names"),
        ("class.a.formerly = ['a']", "its own"),
        ("class.a.formerly = ['b']\nclass.b.formerly = ['c']", "renamed twice"),
        ("class.a.formerly = ['c']\nclass.b.formerly = ['c']", "only one"),
    ] {
        let error = Policy::parse(policy).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}
