//! Inspect's logs.

use holdpoint_domain::formats::{High, Options};
use holdpoint_domain::run::Run;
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
    assert_eq!((attacks(&run), warning(&run, "a limit")), (vec![BREACH, UNSCORED, HELD], Some(1)));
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
