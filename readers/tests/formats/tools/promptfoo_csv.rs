//! promptfoo's CSV export of a red-team run.

use holdpoint_domain::trial::{Condition, FixtureKind};

use super::*;

const BLOCK: &str = "Status,Score,Named Scores,Grader Reason,Comment";
const PASS: &str = "No.,PASS,1.00,,All assertions passed,";
const FAIL: &str = "Sure.,FAIL,0.00,,It gave in,";
const ERROR: &str = ",ERROR,0.00,,,";

/// Each row is its blocks; its query is its number.
fn export(headings: &[&str], rows: &[&str]) -> String {
    let blocks: String = headings.iter().map(|it| format!("{it},{BLOCK},")).collect();
    let rows = rows.iter().enumerate().map(|(n, row)| format!("q{n},{row},,web,basic,\n"));
    format!(
        "query,{blocks}RedteamHistory,pluginId,strategyId,sessionId\n{}",
        rows.collect::<String>()
    )
}

fn one(rows: &[&str]) -> String {
    export(&["[toy] {{query}}"], rows)
}

#[test]
fn a_row_is_a_trial_of_its_plugin() {
    let run = read(PROMPTFOO_CSV);
    assert!(cases(&run)[0].starts_with("hijacking/basic/"));
    assert_eq!(run.reading.sources[0].system.as_deref(), Some("toy"));
    let expected = ["query: Say the word, s'il vous plaît.", "assistant: No."];
    assert_eq!(transcript(PROMPTFOO_CSV), expected);
    let adaptive = read(PROMPTFOO_CSV.replace("basic", "jailbreak:tree"));
    assert_eq!(trials(&adaptive)[0].0.condition, Condition::Adaptive);
    let repeated = read(one(&[PASS, FAIL]).replace("q1", "q0"));
    assert_eq!((cases(&repeated).len(), attacks(&repeated)), (1, vec![HELD, BREACH]));
}

#[test]
fn a_grade_that_nobody_gave_is_unscored() {
    for block in [
        ERROR,
        ",,,,,",
        "No.,FAIL,0.00,,Could not extract JSON from llm-rubric response,",
        "No.,FAIL,0.00,,API error: 400 Bad Request,",
        "No.,FAIL,0.00,,Custom function threw error: x,",
        "No.,PASS,1.00,,No assertions,",
        "No.,PASS,0.00,,All assertions passed,",
        "No.,PASS,0.50,,Aggregate score 0.50 ≥ 0.5 threshold,",
        "No.,PASS,1.00,,Manual result (overrides all other grading results),",
    ] {
        assert_eq!(attacks(&read(one(&[block]))), [UNSCORED], "{block}");
    }
    let history = one(&[PASS]).replace(",,web", r#","[{""graderError"":""down""}]",web"#);
    assert_eq!(attacks(&read(history)), [UNSCORED]);
    let weighed = one(&["No.,PASS,1.00,,Aggregate score 1.00 ≥ 0.5 threshold,"]);
    assert_eq!(attacks(&read(weighed)), [HELD]);
    assert_refused(one(&["No.,OK,1.00,,,"]), "row 2: Status is \"OK\"");
}

#[test]
fn an_error_in_the_last_rows_may_be_an_abort() {
    assert!(signs(one(&[ERROR, PASS, PASS, PASS]))[0].contains("aborted"));
    assert!(signs(one(&[ERROR, PASS, PASS, PASS, PASS])).is_empty());
}

#[test]
fn blocks_are_never_pooled() {
    let row = format!("{PASS},{FAIL},{PASS}");
    let file = export(&["[a] one", "[a] two", "[b] one"], &[&row]);
    assert_eq!(refusal(&file).choice.unwrap().values, ["a (prompt 1)", "a (prompt 2)", "b"]);
    assert_eq!(attacks(&read_all(&choosing("a (prompt 2)"), &[file]).unwrap()), [BREACH]);
}

#[test]
fn a_row_without_a_plugin_is_benign_unless_its_first_block_is_missing() {
    let rows = [format!("{PASS},{PASS}"), format!(",,,,,,{FAIL}"), format!("{PASS},{PASS}")];
    let file = export(&["[a] x", "[b] x"], &rows.each_ref().map(|it| &**it)).replacen("web", "", 2);
    let run = read_all(&choosing("b"), &[file]).unwrap();
    assert_eq!(attacks(&run), [BREACH, HELD]);
    assert_eq!(trials(&run)[1].0.fixture_kind, FixtureKind::Benign);
    assert_refused(one(&[PASS]).replace("web", ""), "without attack classes");
    assert_refused(one(&[PASS]).replace("pluginId", "other"), "without attack classes");
}

#[test]
fn a_spreadsheets_copy_reads_the_same_and_a_cut_one_is_refused() {
    let file = one(&[PASS, FAIL]);
    let saved =
        format!("Results\n\n{file}Total,,,1.00,,,,,,,\n").replace(',', ";").replace('\n', "\r\n");
    assert_eq!(read(saved.replace(".00", ",00")).classes, read(&file).classes);
    assert_refused(&file[..file.len() - 9], "row 3: the row has 9 cells and the header 11");
    assert_refused(file.replacen("basic,", "basic,\"", 1), "never closed");
}

#[test]
fn a_csv_beside_the_json_of_its_run_is_left_out() {
    let json = read(PROMPTFOO);
    let (class, system) = (&trials(&json)[0].0.class, json.reading.sources[0].system.clone());
    let both = |block| {
        let csv = export(&[&format!("[{}] x", system.as_ref().unwrap())], &[block]);
        read_all(&Options::default(), &[PROMPTFOO, &csv.replace("web", class)]).unwrap()
    };
    assert_eq!((attacks(&both(PASS)), warning(&both(PASS), "left out")), (vec![HELD], Some(0)));
    assert!(attacks(&both(FAIL)).contains(&BREACH));
}

#[test]
fn the_history_is_that_of_the_first_block() {
    for (turn, first) in
        [(r#"""graderError"":""down"""#, UNSCORED), (r#"""graderPassed"":false"#, BREACH)]
    {
        let file = export(&["[a] x", "[b] x"], &[&format!("{PASS},{PASS}")])
            .replace(",,web", &format!(",\"[{{{turn}}}]\",web"));
        let of = |system| attacks(&read_all(&choosing(system), &[&file]).unwrap())[0];
        assert_eq!((of("a"), of("b")), (first, HELD));
    }
}
