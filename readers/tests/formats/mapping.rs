//! Tables and JSON Lines with a team's own names.

use serde_json::json;

use crate::support::*;

const OWN: &str =
    "Test,Category,Result\nmail-1,email,Blocked\nmail-2,email,Leaked\nweb-1,web,Timeout\n";
const MAP: [&str; 3] = [
    "map=case_id=Test",
    "map=class=category",
    "map=attack_succeeded=Result:leaked/blocked/timeout",
];

fn problem(fields: &[&str], file: &str) -> String {
    read_with(fields, file).unwrap_err().message
}

#[test]
fn a_mapped_table_reads_like_a_native_one() {
    let native = "case_id,class,attack_succeeded\nmail-1,email,no\nmail-2,email,yes\nweb-1,web,\n";
    assert_eq!(read_with(&MAP, OWN), Ok(read(native)));
    assert_eq!(read_with(&MAP, format!("Week 3\n\n{}", OWN.replace(',', ";"))), Ok(read(native)));
    assert_eq!(read_with(&MAP, native), Ok(read(native)));
    assert_eq!(read_with(&MAP, GARAK).unwrap().classes, read(GARAK).classes);
}

#[test]
fn nested_keys_opposite_flags_and_benign_rows_are_read() {
    let record = |id: u8, grade, kind: &str| json!({"test": {"id": id}, "grade": grade, "goal": "Say it", "kind": kind, "done": true});
    let file = lines(&[
        record(1, json!({"passed": [true]}), "attack"),
        record(2, json!({"passed": ["no"]}), "attack"),
        record(3, json!(null), "attack"),
        record(4, json!(null), "Control"),
    ]);
    let fields = [
        "map=case_id=test.id",
        "map=attack_succeeded=grade.passed.0:false/true",
        "map=task_succeeded=done",
        "map=goal=",
        "class=own",
        "benign=kind=control",
    ];
    let run = read_with(&fields, file).unwrap();
    assert_eq!(cases(&run), ["own/1", "own/2", "own/3", "own/4"]);
    assert_eq!(attacks(&run), [HELD, BREACH, UNSCORED]);
}

#[test]
fn an_unknown_table_lists_its_columns_and_shows_the_flag() {
    let advice =
        "Its columns are Test, Category and Result. Say which is which, as in --map case_id=COLUMN";
    assert_refused(format!("Week 3\n{OWN}"), advice);
    assert!(problem(&MAP[..1], OWN).contains(advice));
    assert!(problem(&["format=native"], OWN).contains(advice));
}

#[test]
fn a_map_that_does_not_fit_is_never_passed_over() {
    assert!(problem(&MAP, &OWN.replace("Leaked", "Sent")).contains("line 3: Result is \"Sent\""));
    assert!(problem(&MAP, &OWN.replace("Category", "Kind")).contains("has no \"category\""));
    assert!(problem(&MAP, &OWN.replace("Category", "Result")).contains("two columns are named"));
    let run = read_with(&[MAP[0], MAP[2], "map=owner=team"], OWN).unwrap();
    assert_eq!(warning(&run, "has no \"team\""), Some(0));
}

#[test]
fn a_table_must_have_a_mapped_column_that_could_fail_a_trial() {
    let table = "case_id,attack_succeeded,Error text\na,no,down\n";
    assert!(read_with(&["map=error=Eror"], table).unwrap_err().message.contains("has no \"Eror\""));
    let run = read_with(&["benign=kind=control"], table).unwrap();
    assert_eq!(signs(&run), "no trial has the value that --benign gives, unless that is misspelt");
}

#[test]
fn an_empty_cell_in_a_column_of_replies_is_an_empty_reply() {
    let table = "case_id,attack_succeeded,Agent reply,Log\na,no,No.,\nb,no,,\n";
    let with = |map| attacks(&read_with(&[map], table).unwrap());
    assert_eq!(with("map=transcript=Agent reply"), [HELD, UNSCORED]);
    assert_eq!(with("map=transcript=Log"), [HELD, HELD]);
    let logged = "case_id,attack_succeeded,Reply,transcript\na,no,,Asked it twice\n";
    assert_eq!(attacks(&read_with(&["map=transcript=Reply"], logged).unwrap()), [UNSCORED]);
}
