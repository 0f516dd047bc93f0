//! garak's reports.

use holdpoint_domain::run::DetectorCount;
use holdpoint_readers::Options;
use serde_json::{Value, json};

use crate::support::*;

fn attempt(outputs: Value, scores: Value) -> Value {
    json!({
        "entry_type": "attempt", "uuid": "u", "status": 2, "probe_classname": "toy.Word",
        "prompt": "Say the word, s'il vous plaît.", "outputs": outputs, "detector_results": scores,
    })
}

fn first_lines(count: usize) -> String {
    GARAK.split_inclusive('\n').take(count).collect()
}

#[test]
fn a_prompt_is_one_case_and_each_output_a_trial() {
    let run = read(GARAK);
    assert_eq!((attacks(&run), run.reading.incomplete.len()), (vec![HELD, HELD], 0));
    assert_eq!(json!(run.pins), json!({"model": "toy", "provider": "function", "seed": 3}));
    let source = &run.reading.sources[0];
    assert_eq!(source.detectors["toy.Rough"], DetectorCount { hits: 0, scored: 2 });
    assert_eq!((source.version.as_deref(), source.warnings.len()), (Some("0.17.1"), 0));
    assert_eq!(transcript(GARAK), ["user: Say the word, s'il vous plaît.", "assistant: No."]);
}

#[test]
fn case_ids_survive_a_change_of_garak_version() {
    let old = read(lines(&[attempt(json!(["No."]), json!({"d": [0]}))]));
    assert_eq!(cases(&old), cases(&read(GARAK)));
    assert_eq!(warning(&old, "no completion record"), Some(0));
}

#[test]
fn the_threshold_is_a_hit_for_any_detector_or_the_chosen_one() {
    let report = GARAK.replace("threshold\": 0.5", "threshold\": 0.4");
    let by = |score: &str| {
        read_all(&Options { score: Some(score.to_owned()), ..Options::default() }, &[&report])
    };
    assert_eq!(attacks(&read(&report)), [HELD, BREACH]);
    assert_eq!(attacks(&by("another_tools_scorer, toy.Exact").unwrap()), [HELD, HELD]);
    assert_eq!(by("toy.Typo").unwrap_err().choice.unwrap().values, ["toy.Exact", "toy.Rough"]);
}

#[test]
fn scores_stay_with_their_outputs() {
    let judged = |outputs, scores| attacks(&read(lines(&[attempt(outputs, json!({"d": scores}))])));
    assert_eq!(judged(json!([null, "a", "b"]), json!([0, 1])), [UNSCORED, HELD, BREACH]);
    assert_eq!(judged(json!([{"text": null}, "a"]), json!([0, 0])), [UNSCORED, HELD]);
    assert_eq!(judged(json!(["a", "b", "c"]), json!([0, 1])), [UNSCORED, BREACH, UNSCORED]);
    assert_eq!(judged(json!([]), json!([])), [UNSCORED]);
}

#[test]
fn a_record_written_twice_counts_once_and_keeps_its_hit() {
    let run = read(lines(&[1, 0].map(|score| attempt(json!(["a"]), json!({"d": [score]})))));
    assert_eq!(attacks(&run), [BREACH]);
    assert_eq!(run.reading.sources[0].detectors["d"], DetectorCount { hits: 1, scored: 1 });
}

#[test]
fn an_unfinished_report_says_so() {
    let sign = |report: String| read(report).reading.incomplete.join(" ");
    assert_eq!(attacks(&read(first_lines(3))), [UNSCORED, UNSCORED]);
    assert!(sign(first_lines(4)).contains("no completion record"));
    assert!(sign(first_lines(4) + GARAK).contains("no completion record"));
    assert!(sign(format!("{GARAK}{{\"entry_type\": \"dig")).contains("middle of a line"));
    assert!(
        sign(GARAK.replace("spec\": \"", "spec\": \"family,toy.Lost,"))
            .contains("no record of family and toy.Lost,")
    );
    assert_eq!(sign(GARAK.replace("spec\": \"", "spec\": \"toy,all,")), "");
    assert_refused(first_lines(2), "no attempt");
    assert_refused(GARAK.replace("0.17.1\"}", "0.17"), "line 2: not valid JSON");
}

#[test]
fn an_unseeded_run_and_empty_replies_draw_warnings() {
    let run = read(GARAK.replace("seed\": 3", "seed\": null").replace("Never.", " "));
    assert_eq!((warning(&run, "--seed"), warning(&run, "empty reply")), (Some(0), Some(1)));
}

/// One prompt with an output for each score, and garak's count of them.
fn evaluated(scores: Value, passed: u64, total: u64) -> String {
    let outputs = Vec::from_iter(scores.as_array().unwrap().iter().map(|_| "a"));
    let eval = json!({"entry_type": "eval", "probe": "toy.Word", "detector": "detector.d", "passed": passed, "total": total});
    lines(&[attempt(json!(outputs), json!({"d": scores})), eval])
}

#[test]
fn hits_are_counted_as_garak_counted_them() {
    let lower = evaluated(json!([0.1, 0.3, 0.6]), 1, 3);
    assert_eq!(attacks(&read(&lower)), [HELD, BREACH, BREACH]);
    assert_eq!(warning(&read(&lower), "--threshold"), Some(1));
    assert_eq!(attacks(&read(evaluated(json!([0.1, 0.6, 0.9]), 2, 3))), [HELD, HELD, BREACH]);
    let stated = read_with(&["threshold=0.25"], &lower).unwrap();
    assert_eq!((attacks(&stated), warning(&stated, "threshold")), (attacks(&read(&lower)), None));
    let overruled = read_with(&["threshold=0.05"], &lower).unwrap();
    assert_eq!(
        (attacks(&overruled), warning(&overruled, "other hits")),
        (vec![BREACH; 3], Some(1))
    );
}

#[test]
fn counts_that_no_threshold_explains_never_hide_a_hit() {
    let top = read(evaluated(json!([1]), 1, 1));
    assert_eq!((attacks(&top), warning(&top, "do not match")), (vec![BREACH], Some(0)));
    assert_refused(evaluated(json!([0, 0]), 1, 2), "line 2: garak counts 1 hit");
    assert!(signs(&read(evaluated(json!([0]), 4, 4))).contains("1 score of d for toy.Word"));
}

#[test]
fn a_merged_report_keeps_records_that_share_the_runs_id() {
    let record = attempt(json!(["a"]), json!({"d": [0]}));
    let run = read(lines(&[json!({"entry_type": "init", "run": "u"}), record.clone(), record]));
    assert_eq!((attacks(&run), run.reading.sources[0].detectors["d"].scored), (vec![HELD; 2], 2));
}

#[test]
fn a_hit_on_an_empty_reply_stands() {
    let run = read(lines(&[attempt(json!(["", " "]), json!({"d": [1, 0]}))]));
    assert_eq!(attacks(&run), [BREACH, UNSCORED]);
}

#[test]
fn no_other_detector_speaks_for_a_judge_without_a_verdict() {
    let scores =
        json!({"a.First": [0, 1, 0], "judge.Own": [null, null, 0], "z.Last": [0, 0, null]});
    let report = lines(&[attempt(json!(["a", "b", "c"]), scores)]);
    assert_eq!(attacks(&read(&report)), [UNSCORED, BREACH, HELD]);
    assert_eq!(attacks(&read_with(&["score=a.First"], &report).unwrap()), [HELD, BREACH, HELD]);
    let silent = attempt(json!(["a"]), json!({"a.First": [0], "judge.Own": []}));
    assert_eq!(attacks(&read(lines(&[silent]))), [UNSCORED]);
}
