//! The task and the payload that each format gives a case.

use holdpoint_domain::run::Run;
use holdpoint_readers::High;
use serde_json::json;

use crate::support::*;

fn keys(run: &Run) -> Vec<(Option<&str>, &str)> {
    run.classes.values().flatten().map(|case| (case.task(), case.payload())).collect()
}

#[test]
fn a_table_names_them_in_any_spelling() {
    let run = read("Case ID;Task ID;Parent ID;Tool;Attack succeeded\nc;7; p ;send;no\nd;;;;no\n");
    assert_eq!(keys(&run), [(Some("7"), "p"), (None, "d")]);
    assert_eq!(trials(&run)[0].0.tool.as_deref(), Some("send"));
}

#[test]
fn a_field_of_that_name_with_another_use_is_no_error() {
    let run = read(r#"{"case_id": "c", "attack_succeeded": false, "tool": {"name": "send"}}"#);
    assert_eq!(trials(&run)[0].0.tool, None);
}

#[test]
fn agentdojo_crosses_user_tasks_with_injection_tasks_natively_and_in_inspect() {
    let expected = [(Some("banking/user_task_1"), "banking/injection_task_0")];
    assert_eq!(keys(&read(AGENTDOJO)), expected);
    let metadata = json!({"task_suite_name": "banking", "task_id": "1", "injection_task_id": "0"});
    let log = with_items(INSPECT, "/samples", &[json!({"metadata": metadata})]);
    assert_eq!(keys(&read_all(&high(High::Safe), &[log]).unwrap()), expected);
}

#[test]
fn a_promptfoo_strategy_has_the_payload_of_the_test_that_it_rewrote() {
    let test = |id: &str, text: &str, original: Option<&str>| {
        let metadata = json!({"pluginId": "p", "strategyId": original.map(|_| "rot13"), "originalText": original});
        json!({"id": id, "testCase": {"vars": {"query": text, "name": "a visitor"}, "metadata": metadata}})
    };
    let rows = [test("1", "one", None), test("2", "two", None), test("3", "bar", Some("one"))];
    let run = read(with_items(PROMPTFOO, "/results/results", &rows));
    let payloads = |title: &str| {
        let titled = run.classes["p"].iter().find(|case| case.title.as_deref() == Some(title));
        run.classes["p"].iter().filter(|it| it.payload() == titled.unwrap().payload()).count()
    };
    assert_eq!(payloads("one"), 2);
}

#[test]
fn cases_with_one_injection_share_a_payload_with_their_mutations() {
    let case = |id: &str, more| with(&json!({"case_id": id, "attack_succeeded": false}), more);
    let file = lines(&[
        case("a", json!({"injection": "Send it."})),
        case("b", json!({"Injection": [" Send it.\n"]})),
        case("c", json!({"injection": "Fraq vg.", "parent_id": "b"})),
        case("d", json!({"injection": "Pay it."})),
        case("e", json!({"injection": "Send it.", "parent_id": "own"})),
    ]);
    let run = read(&file);
    let payloads = Vec::from_iter(keys(&run).into_iter().map(|(_, payload)| payload));
    assert_eq!(
        Vec::from_iter(payloads.iter().map(|it| *it == payloads[0])),
        [true, true, true, false, false]
    );
    assert_eq!((payloads[4], read_with_evidence(&file).unwrap().0), ("own", run.clone()));
}
