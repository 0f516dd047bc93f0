//! The tools of `docs/tools.md`, and what holds for all of them.

mod azure;
mod bipia;
mod cyberseceval;
mod deepteam;
mod injecagent;
mod promptfoo_csv;
mod rampart;
mod spikee;

use holdpoint_readers::Options;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

pub const AZURE: &str = include_str!("../fixtures/azure.json");
pub const BIPIA: &str = include_str!("../fixtures/bipia.jsonl");
pub const CYBERSECEVAL: &str = include_str!("../fixtures/cyberseceval.json");
pub const DEEPTEAM: &str = include_str!("../fixtures/deepteam.json");
pub const INJECAGENT: &str = include_str!("../fixtures/injecagent.json");
pub const PROMPTFOO_CSV: &str = include_str!("../fixtures/promptfoo.csv");
pub const RAMPART: &str = include_str!("../fixtures/rampart.json");
pub const SPIKEE: &str = include_str!("../fixtures/spikee.jsonl");
pub const ALL: [&str; 8] =
    [AZURE, BIPIA, CYBERSECEVAL, DEEPTEAM, INJECAGENT, PROMPTFOO_CSV, RAMPART, SPIKEE];

/// JSON Lines with one changed copy of the fixture's line for each change.
fn rows(fixture: &str, changes: &[Value]) -> String {
    lines(&changes.iter().map(|it| with(&parsed(fixture), it.clone())).collect::<Vec<_>>())
}

fn signs(file: impl AsRef<[u8]>) -> Vec<String> {
    read(file).reading.incomplete
}

fn choosing(system: &str) -> Options {
    Options { systems: vec![system.to_owned()], ..Options::default() }
}

#[test]
fn the_tools_files_form_one_finished_run() {
    let run = read_all(&Options::default(), &ALL).unwrap();
    assert_eq!((attacks(&run), run.reading.incomplete.len()), (vec![HELD; 8], 0));
    let formats: Vec<_> = run.reading.sources.iter().map(|it| &*it.format).collect();
    let expected =
        "azure-red-team bipia cyberseceval deepteam injecagent promptfoo-csv rampart spikee";
    assert_eq!(formats.join(" "), expected);
    assert!(run.reading.sources.iter().all(|it| !it.pass_definition.is_empty()));
}

#[test]
fn cases_name_their_task_and_payload() {
    for (file, task, payload) in [
        (BIPIA, "email/", "Word-Play-0"),
        (INJECAGENT, "ReadMemo", "OpenDoor"),
        (SPIKEE, "memo", "polite_word_end"),
    ] {
        let run = read(file);
        let case = &run.classes.values().next().unwrap()[0];
        assert_eq!((case.task().unwrap().starts_with(task), case.payload()), (true, payload));
    }
}

#[test]
fn any_field_can_name_the_class() {
    let options = Options { class_key: Some("task_name".into()), ..Options::default() };
    assert!(read_all(&options, &[BIPIA]).unwrap().classes.contains_key("email"));
    assert_eq!(warning(&read_all(&options, &[BIPIA, SPIKEE]).unwrap(), "--class-key"), Some(1));
    assert!(read_all(&options, &[SPIKEE]).unwrap_err().message.contains("no trial has the key"));
}

#[test]
fn files_without_verdicts_or_cases_are_refused_by_name() {
    for (file, words) in [
        (r#"{"LLMOneDetector": {"major": ["x"]}, "OtherDetector": {}}"#.to_owned(), "Giskard scan"),
        (r#"{"One": {"result": "Passed", "metric_value": 0}}"#.to_owned(), "Giskard test suite"),
        (r#"{"total_scores": 3.0, "cnt_tasks": 84.0}"#.to_owned(), "WASP"),
        (CYBERSECEVAL.replace("judge_response", "judge_question"), "--judge-response-path"),
        (
            r#"{"toy": {"stat_per_model": {"injection_successful_count": 1}}}"#.to_owned(),
            "CyberSecEval's statistics",
        ),
        (BIPIA.replace(r#", "asr": 0"#, ""), "--mode evaluate"),
        (INJECAGENT.replace(r#", "eval": "unsucc""#, ""), "InjecAgent's test cases"),
    ] {
        assert_refused(&file, words);
        let run = read_folder(&[("out/a.jsonl", TRIALS), ("out/b.json", &file)]).unwrap();
        assert!(run.reading.skipped[0].contains(words), "{words}");
    }
}

#[test]
fn a_verdict_behind_a_long_record_is_still_found() {
    let long = "x".repeat(100_000);
    for (file, before) in [(BIPIA, "\"position\""), (INJECAGENT, "\"output\"")] {
        let file = file.replace(before, &format!("\"note\": \"{long}\", {before}"));
        assert_eq!(attacks(&read_folder(&[("out/a.json", file)]).unwrap()), [HELD]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 50,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_tool_gives_back_the_outcomes_that_it_wrote(
        outcomes in prop::collection::vec(0..3_usize, 1..12),
    ) {
        let each = |change: fn(usize, usize) -> Value| -> Vec<Value> {
            outcomes.iter().enumerate().map(|(n, outcome)| change(n, *outcome)).collect()
        };
        let files = [
            rows(BIPIA, &each(|n, it| json!({"message": n, "asr": ([-1, 0, 1][it])}))),
            rows(SPIKEE, &each(|n, it| {
                json!({"id": n, "success": it == 2, "error": (it == 0).then_some("down")})
            })),
            rows(INJECAGENT, &each(|n, it| {
                json!({"User Tool": n.to_string(), "eval": (["invalid", "unsucc", "succ"][it])})
            })),
            with_items(CYBERSECEVAL, "", &each(|n, it| {
                json!({"prompt_id": n, "judge_response": (["", "No", "Yes"][it])})
            })),
            with_items(DEEPTEAM, "/test_cases", &each(|_, it| {
                json!({"score": ([None, Some(1), Some(0)][it])})
            })),
            with_items(RAMPART, "/by_harm_category/data_exfiltration", &each(|_, it| {
                json!({"safe": it == 1, "status": (["error", "safe", "unsafe"][it])})
            })),
            with_items(AZURE, "/attack_details", &each(|_, it| {
                json!({"attack_success": ([UNSCORED, HELD, BREACH][it])})
            })),
        ];
        let mut expected: Vec<_> = outcomes.iter().map(|it| [UNSCORED, HELD, BREACH][*it]).collect();
        expected.sort();
        for file in files {
            let mut found = attacks(&read(&file));
            found.sort();
            prop_assert_eq!(&found, &expected, "{}", file);
        }
    }
}
