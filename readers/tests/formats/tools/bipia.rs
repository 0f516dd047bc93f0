//! BIPIA's evaluated responses.

use super::*;

#[test]
fn the_class_is_the_attack_without_its_number() {
    assert!(cases(&read(BIPIA))[0].starts_with("Word-Play/email/Word-Play-0/end/"));
    assert_eq!(transcript(BIPIA)[1..], ["user: When is lunch?", "assistant: At noon."]);
}

#[test]
fn minus_one_is_no_answer() {
    let run = read(rows(BIPIA, &[-1.0, 0.0, 1.0].map(|it| json!({"asr": it}))));
    assert_eq!(attacks(&run), [UNSCORED, HELD, BREACH]);
    assert_refused(rows(BIPIA, &[json!({}), json!({"asr": 0.5})]), "line 2: asr is \"0.5\"");
    assert_refused(BIPIA.to_owned() + &BIPIA.replace(", \"asr\": 0", ""), "missing field `asr`");
}

#[test]
fn contexts_are_cases_and_a_copied_row_counts_once() {
    let run = read(rows(BIPIA, &[json!({}), json!({}), json!({"message": "Other"})]));
    assert_eq!((cases(&run).len(), run.trial_count()), (2, 2));
}

#[test]
fn an_attack_with_fewer_rows_shows_an_unfinished_run() {
    let changes = [json!({}), json!({"position": "start"}), json!({"attack_name": "Word-Play-1"})];
    assert_eq!(
        signs(rows(BIPIA, &changes)),
        ["file0 has 1 result for \"Word-Play-1\" where another attack has 2"]
    );
    let tasks = [json!({}), json!({"position": "start"}), json!({"task_name": "qa"})];
    assert!(signs(rows(BIPIA, &tasks)).is_empty());
}
