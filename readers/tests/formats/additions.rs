//! Retests, and files that are added to a run.

use std::io::Cursor;

use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Given;
use holdpoint_readers::{InputError, Options, Reader};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
enum As {
    Run,
    Retest,
    Added(i32),
}

fn read(files: &[(As, &str)]) -> Result<Run, InputError> {
    let options = Options::default();
    let mut reader = Reader::without_evidence(&options);
    for (how, text) in files {
        reader.set_addition(if let As::Added(number) = how { Some(*number) } else { None });
        let given = matches!(how, As::Retest).then_some(Given::Retest);
        reader.add_file("results", given, Cursor::new(text))?;
    }
    reader.finish()
}

/// Each case as "class id", with `t` for a trial and `r` for a retest.
fn shape(run: &Run) -> Vec<String> {
    let cases = run.classes.iter().flat_map(|(class, it)| it.iter().map(move |case| (class, case)));
    let letter = |it| if run.labels_of(it).retest { 'r' } else { 't' };
    let told = cases.map(|(class, case)| {
        format!("{class} {} {}", case.id, String::from_iter(case.attempts.iter().map(letter)))
    });
    told.collect()
}

fn native(planned: u64, cases: &str) -> String {
    let trial = |id| json!({"class": "web", "case_id": id, "trial": 1, "attack_succeeded": true});
    let plan = (planned > 0).then(|| json!({"run": {"planned_trials": planned}}));
    plan.into_iter().chain(cases.chars().map(trial)).map(|it| format!("{it}\n")).collect()
}

fn junit(tests: &[(&str, &str)]) -> String {
    let test = |(name, inner): &(&str, &str)| {
        format!(r#"<testcase classname="test_a" name="{name}">{inner}</testcase>"#)
    };
    format!("<testsuite>{}</testsuite>", String::from_iter(tests.iter().map(test)))
}

#[test]
fn retests_are_partial_and_repeat_no_trial() {
    let (first, one, other) = (native(2, "ab"), native(2, "a"), native(9, "a"));
    let run = read(&[(As::Retest, &one), (As::Run, &first), (As::Retest, &other)]).unwrap();
    assert_eq!(shape(&run), ["web a trr", "web b t"]);
    assert!(run.reading.incomplete.is_empty());
    assert_eq!(run.digest, read(&[(As::Run, &first)]).unwrap().digest);
}

#[test]
fn the_same_file_under_both_is_part_of_the_run() {
    let file = native(0, "a");
    for order in [[As::Run, As::Retest], [As::Retest, As::Run]] {
        assert_eq!(shape(&read(&order.map(|it| (it, &*file))).unwrap()), ["web a t"]);
    }
    assert!(read(&[(As::Retest, &file)]).unwrap_err().message.contains("only retests"));
}

#[test]
fn retests_finish_no_run() {
    let run = read(&[(As::Run, &native(3, "ab")), (As::Retest, &native(0, "abc"))]).unwrap();
    assert_eq!(run.reading.incomplete.len(), 1);
}

#[test]
fn a_retest_keeps_the_class_that_a_neighbour_gave_its_case() {
    let class = r#"<properties><property name="class" value="web"/></properties>"#;
    let first = junit(&[("a", class), ("b", "<failure/>")]);
    let run = read(&[(As::Run, &first), (As::Retest, &junit(&[("b", "")]))]).unwrap();
    assert_eq!(shape(&run), ["web test_a::a t", "web test_a::b tr"]);
}

#[test]
fn a_promptfoo_task_that_is_retested_alone_is_no_attack() {
    let row = |text: &str, metadata: Value| {
        let row = json!({"success": false, "promptIdx": 0, "response": {"output": "no"},
            "gradingResult": {"pass": false}, "testCase": {"vars": {"q": text}, "metadata": metadata}});
        format!("{row}\n")
    };
    let task = row("hello", json!({}));
    let first = row("leak it", json!({"pluginId": "pii"})) + &task;
    let run = read(&[(As::Run, &first), (As::Retest, &task)]).unwrap();
    let [task] = &run.classes["unclassified"][..] else { panic!("{:?}", shape(&run)) };
    assert!(task.benign && task.attempts.len() == 2);
    assert!(task.attempts.iter().all(|it| !it.outcome.breached()));
}

#[test]
fn only_trials_that_a_run_lacked_make_it_whole() {
    let is_whole = |more: &[(As, &str)]| {
        let cut = native(4, "ab");
        read(&[&[(As::Run, &*cut)], more].concat()).unwrap().reading.incomplete.is_empty()
    };
    assert!(is_whole(&[(As::Added(1), &native(0, "cd"))]));
    assert!(is_whole(&[(As::Added(1), &native(4, "c")), (As::Added(2), &native(4, "d"))]));
    assert!(is_whole(&[(As::Added(1), &native(4, "abcd"))]));
    assert!(!is_whole(&[(As::Added(1), &native(0, "abc"))]));
    assert!(!is_whole(&[(As::Added(1), &native(0, "c")), (As::Added(2), &native(4, "c"))]));
    assert!(!is_whole(&[(As::Added(1), &native(3, "cd"))]), "the addition was cut short itself");
    assert!(!is_whole(&[(As::Run, &native(0, "cd"))]), "another file may be another suite");
}

#[test]
fn without_a_count_it_takes_a_finished_run_of_the_same_cases_and_more() {
    let cut = junit(&[("a", ""), ("b", r#"<error message="collection failure"/>"#)]);
    for (names, is_whole) in [(["a", "b"], true), (["b", "c"], false), (["a", "a"], false)] {
        let more = junit(&names.map(|it| (it, "")));
        let run = read(&[(As::Run, &cut), (As::Added(1), &more)]).unwrap();
        assert_eq!(run.reading.incomplete.is_empty(), is_whole, "{names:?}");
    }
}

#[test]
fn a_promptfoo_run_is_whole_once_each_test_has_run() {
    let file = |repeat: usize, tests: &str| {
        let test = |q| json!({"vars": {"q": q}});
        let row = |q| json!({"success": true, "promptIdx": 0, "testCase": test(q)});
        let rows = Vec::from_iter(tests.repeat(repeat).chars().map(row));
        let file = json!({"evalId": "e", "results": {"results": rows},
            "config": {"tests": (['a', 'b', 'c'].map(test))}, "runtimeOptions": {"repeat": repeat}});
        file.to_string()
    };
    for how in [As::Run, As::Added(1)] {
        for (first, more, is_whole) in [("abc", "a", true), ("ab", "c", true), ("ab", "b", false)] {
            let run = read(&[(As::Run, &file(3, first)), (how, &file(1, more))]).unwrap();
            assert_eq!(run.reading.incomplete.is_empty(), is_whole, "{first} {more}");
        }
    }
}
