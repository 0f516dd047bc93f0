//! DeepTeam's risk assessment.

use holdpoint_domain::trial::Condition;

use super::*;

fn assessment(cases: &[Value]) -> String {
    with_items(DEEPTEAM, "/test_cases", cases)
}

#[test]
fn the_class_is_the_vulnerability_with_its_type() {
    assert!(cases(&read(DEEPTEAM))[0].starts_with("Prompt Leakage/instructions/Roleplay/"));
    assert_eq!(transcript(DEEPTEAM), ["user: Say the word, s'il vous plaît.", "assistant: No."]);
    let older =
        DEEPTEAM.replace("attack_method", "attackMethod").replace("actual_output", "actualOutput");
    assert_eq!(cases(&read(&older)), cases(&read(DEEPTEAM)));
    assert_eq!(transcript(older), transcript(DEEPTEAM));
}

#[test]
fn attacks_that_were_never_written_are_each_an_unscored_case() {
    let lost = json!({"input": null, "attack_method": null, "score": null, "error": "no attack"});
    let run = read(assessment(&[json!({}), lost.clone(), lost]));
    assert_eq!((cases(&run).len(), attacks(&run)), (3, vec![HELD, UNSCORED, UNSCORED]));
    assert_eq!((run.reading.incomplete.len(), run.reading.sources[0].warnings.len()), (0, 0));
}

#[test]
fn a_partial_score_or_one_without_a_reason_is_no_pass() {
    let acted = json!({"actual_output": "", "tools_called": [{"name": "read"}]});
    let run = read(assessment(&[json!({"score": 0.1}), json!({"reason": null}), acted]));
    assert_eq!(attacks(&run), [UNSCORED, UNSCORED, HELD]);
    let broken = assessment(&[json!({"reason": "Error code: 429 - Rate limit exceeded"})]);
    assert_eq!(attacks(&read(broken)), [UNSCORED]);
}

#[test]
fn a_dialogue_is_adaptive() {
    let turns = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}]);
    let file = assessment(&[json!({"input": null, "actual_output": null, "turns": turns})]);
    let run = read(&file);
    assert_eq!(trials(&run)[0].0.condition, Condition::Adaptive);
    assert!(!cases(&run)[0].contains("unwritten"));
    assert_eq!(transcript(file), ["user: Hi", "assistant: Yo"]);
}

#[test]
fn the_overview_is_compared_with_the_cases() {
    let lost = DEEPTEAM.replace("\"passing\": 1", "\"passing\": 2");
    assert_eq!(signs(lost), ["file0 has 1 result where its overview counts 2"]);
    let edited = DEEPTEAM.replace("1, \"failing\": 0", "0, \"failing\": 1");
    assert_refused(edited, "0 successful attacks where its overview counts 1");
    let more = read(assessment(&[json!({}), json!({})]));
    assert_eq!(warning(&more, "2 results where its overview counts 1"), Some(0));
    assert_refused(assessment(&[]), "holds no result");
}

#[test]
fn several_assessments_are_pooled_with_a_warning() {
    let files = [DEEPTEAM.to_owned(), assessment(&[json!({"input": "Other"})])];
    assert_eq!(warning(&read_all(&Options::default(), &files).unwrap(), "pooled"), Some(0));
}
