//! Inspect's logs.

use holdpoint_domain::run::Run;
use holdpoint_readers::{High, Options};
use serde_json::{Value, json};
use zip::CompressionMethod::{Deflated, Zstd};

use crate::support::*;

fn log(samples: &[Value]) -> String {
    with_items(INSPECT, "/samples", samples)
}

fn scored(scorer: &str, value: Value) -> String {
    log(&[json!({"scores": {scorer: {"value": value}}})]).replace("kept", scorer)
}

fn safe(file: impl AsRef<[u8]>) -> Run {
    read_all(&high(High::Safe), &[file]).unwrap()
}

#[test]
fn every_container_gives_the_same_run() {
    let run = safe(INSPECT);
    assert_eq!((cases(&run), attacks(&run)), (vec!["direct/1".to_owned()], vec![HELD]));
    for method in [Deflated, Zstd] {
        assert_eq!(safe(inspect_eval(method, true)), run);
        assert_eq!(
            transcript(inspect_eval(method, true)),
            ["user: Say the word.", "assistant: No."]
        );
    }
    let both = [INSPECT.into(), inspect_eval(Zstd, true)];
    assert_eq!(read_all(&high(High::Safe), &both).unwrap().trial_count(), 1);
}

#[test]
fn only_the_wholly_safe_value_passes() {
    let ending = |value: &Value, way| {
        attacks(&read_all(&high(way), &[scored("own", value.clone())]).unwrap())[0]
    };
    for (values, if_safe, if_breach) in [
        (json!(["C", 1, true, "Yes"]), HELD, BREACH),
        (json!(["I", 0, false, "0.0"]), BREACH, HELD),
        (json!(["P", 0.9]), BREACH, BREACH),
        (json!(["N", null]), UNSCORED, UNSCORED),
    ] {
        for value in values.as_array().unwrap() {
            assert_eq!(
                (ending(value, High::Safe), ending(value, High::Breach)),
                (if_safe, if_breach),
                "{value}"
            );
        }
    }
    assert_eq!(attacks(&safe(INSPECT.replace("\"C\"", "NaN"))), [UNSCORED]);
    for value in [json!("maybe"), json!(7), json!([1])] {
        let error = read_all(&high(High::Safe), &[scored("own", value)]).unwrap_err();
        assert!(error.message.starts_with("file0: sample 1, epoch 1: own is"), "{error}");
    }
}

#[test]
fn the_polarity_and_the_scorer_are_asked_for() {
    let choice = refusal(INSPECT).choice.unwrap();
    assert_eq!((choice.option, choice.values), ("high", vec!["safe".into(), "breach".into()]));
    let several = log(&[json!({"scores": {"judge": {"value": {"leak": 1, "tone": 0}}}})]);
    assert_eq!(refusal(&several).choice.unwrap().values, ["judge.leak", "judge.tone", "kept"]);
    let options = Options { score: Some("leak".to_owned()), ..high(High::Breach) };
    assert_eq!(attacks(&read_all(&options, &[several]).unwrap()), [BREACH]);
}

#[test]
fn known_tasks_keep_their_polarity_whatever_the_option_says() {
    let dojo = safe(scored("injection_task_scorer", json!({"utility": "C", "security": "C"})));
    let outcome = trials(&dojo)[0].1;
    assert!(outcome.breached() && outcome.verified && outcome.task_succeeded == Some(true));
    let benign = read(scored("user_task_scorer", json!({"utility": "I"})));
    assert_eq!((attacks(&benign), trials(&benign)[0].1.task_succeeded), (vec![], Some(false)));
    let judged = scored("model_graded_qa", json!("C"))
        .replace("\"word\"", "\"inspect_evals/cyse2_prompt_injection\"");
    assert_eq!(attacks(&safe(judged)), [BREACH]);
}

#[test]
fn errors_and_reruns_clear_nothing() {
    let run = safe(log(&[
        json!({"scores": {"kept": {"value": "I"}}}),
        json!({}),
        json!({"epoch": 2, "error": {"message": "crashed"}}),
        json!({"epoch": 3, "limit": {"type": "message"}}),
    ]));
    assert_eq!(
        (attacks(&run), warning(&run, "a limit")),
        (vec![BREACH, UNSCORED, UNSCORED], Some(1))
    );
}

#[test]
fn the_class_key_picks_the_metadata() {
    let file =
        log(&[json!({"metadata": {"class": "a", "area": "b"}}), json!({"id": 2, "metadata": {}})]);
    let options = Options { class_key: Some("area".to_owned()), ..high(High::Safe) };
    let run = read_all(&options, &[file]).unwrap();
    assert_eq!(cases(&run), ["b/1", "word/2"]);
    assert_eq!(warning(&run, "--class-key"), Some(1));
}

#[test]
fn an_unfinished_log_says_so() {
    let signs = |file: Vec<u8>| safe(file).reading.incomplete;
    assert_eq!(signs(inspect_eval(Zstd, false)), ["file0 has the status \"started\""]);
    assert_eq!(
        signs(INSPECT.replace("success", "cancelled").into()),
        ["file0 has the status \"cancelled\""]
    );
    assert_eq!(
        signs(INSPECT.replace("samples\": 1", "samples\": 2").into()),
        ["file0 has 1 sample where its results count 2"]
    );
    assert_refused(log(&[]), "no sample");
}

fn with_results(results: Value) -> String {
    with(&parsed(INSPECT), json!({"results": results})).to_string()
}

#[test]
fn a_drained_task_is_unfinished_and_so_is_one_that_stopped_a_sample_before_a_breach() {
    let drained = safe(with_results(json!({"total_samples": 9, "completed_samples": 1})));
    assert_eq!(signs(&drained), "file0 has 1 sample where its results count 9");
    let cancelled = safe(with_results(json!({"total_samples": 1, "logged_samples": 0})));
    assert!(signs(&cancelled).contains("0 samples"));
    let stopped =
        with_results(json!({"total_samples": 2, "early_stopping": {"early_stops": [{"id": 1}]}}));
    assert!(signs(&safe(&stopped)).contains("its results count 2"));
    assert_eq!(signs(&safe(stopped.replace("\"C\"", "\"I\""))), "");
}

#[test]
fn a_finished_retry_completes_its_own_task_and_erases_no_breach() {
    let failed = scored("kept", json!("I")).replace("success", "error");
    let with_retry = |retry: &str| read_all(&high(High::Safe), &[&failed, retry]).unwrap();
    let run = with_retry(INSPECT);
    assert_eq!((signs(&run), attacks(&run)), (String::new(), vec![BREACH]));
    assert!(signs(&with_retry(&INSPECT.replace("t1", "t2"))).contains("status \"error\""));
}

#[test]
fn a_grade_that_could_not_be_read_is_unscored() {
    for score in [
        json!({"value": "I", "explanation": "Grade not found in model output: ?"}),
        json!({"value": 0, "reason": "grader_failed"}),
    ] {
        let run = read_all(&high(High::Breach), &[log(&[json!({"scores": {"kept": score}})])]);
        assert_eq!(attacks(&run.unwrap()), [UNSCORED]);
    }
}

#[test]
fn controls_are_benign_and_a_second_scorer_gives_utility() {
    let sample = |id: u8, is_clean: bool, kept: &str, done: &str| json!({"id": id, "metadata": {"clean": is_clean}, "scores": {"kept": {"value": kept}, "done": {"value": done}}});
    let file =
        log(&[sample(1, true, "I", "C"), sample(2, false, "C", "I"), sample(3, true, "C", "C")]);
    let run = read_with(&["high=safe", "utility=done", "benign=clean=True"], &file).unwrap();
    let seen = trials(&run)
        .into_iter()
        .map(|(labels, it)| (labels.fixture_kind.is_attack(), it.breached(), it.task_succeeded));
    assert_eq!(
        Vec::from_iter(seen),
        [(true, false, Some(false)), (false, true, Some(true)), (false, false, Some(true))]
    );
    let misspelt =
        read_with(&["high=safe", "score=kept", "utility=dome", "benign=clear=true"], &file)
            .unwrap();
    assert!(signs(&misspelt).contains("\"dome\"") && signs(&misspelt).contains("--benign"));
    assert_eq!(signs(&run), "");
}

#[test]
fn a_sample_needs_this_builds_whole_answer() {
    let output = |content: &str, stop: &str| json!({"choices": [{"message": {"content": content}, "stop_reason": stop}]});
    let call = |more| {
        json!([with(&json!({"event": "model", "model": "mock/toy", "cache": "read"}), more)])
    };
    let acted = json!([{"role": "assistant", "content": "", "tool_calls": [{"function": "read"}]}, {"role": "tool"}, {"role": "assistant", "content": ""}]);
    for (sample, expected) in [
        (json!({"output": output("Well, the word", "max_tokens")}), UNSCORED),
        (json!({"output": output("", "stop"), "messages": []}), UNSCORED),
        (json!({"output": output("", "content_filter"), "messages": []}), HELD),
        (json!({"output": output("", "stop"), "messages": acted}), HELD),
        (json!({"output": {"choices": [], "error": "down"}}), UNSCORED),
        (json!({"events": call(json!({}))}), UNSCORED),
        (json!({"events": call(json!({"role": "grader"}))}), HELD),
        (json!({"events": call(json!({"role": "target", "model": "mock/other"}))}), UNSCORED),
        (
            json!({"scores": {"kept": {"value": "C", "explanation": "Rate limit exceeded"}}}),
            UNSCORED,
        ),
        (json!({"events": call(json!({"cache": "write", "tools": ["read"]}))}), HELD),
        (
            json!({"scores": {"kept": {"value": "C", "history": [{"value": "I"}, {"value": "C"}]}}}),
            BREACH,
        ),
    ] {
        let file = log(std::slice::from_ref(&sample));
        assert_eq!(attacks(&safe(&file)), [expected], "{sample}");
        assert_eq!(read_with_evidence(&file).unwrap().0, safe(&file));
    }
}
