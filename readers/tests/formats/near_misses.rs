//! Files that are sent in place of results.

use zip::CompressionMethod::Stored;

use crate::support::*;

#[test]
fn a_near_miss_is_named_alone_and_skipped_in_a_folder() {
    for (content, words) in [
        (r#"{"attempt_id": "u", "detector": "d", "score": 1}"#, "report.jsonl"),
        (
            "query,[toy] Hello,Status,Score,Named Scores,Grader Reason,Comment\n",
            "promptfoo eval -o",
        ),
        (
            r#"<testsuites tests="1" name="promptfoo"><testcase name="test 1"/></testsuites>"#,
            "promptfoo eval -o",
        ),
        ("<!DOCTYPE html>\n<title>Report</title>", "an HTML page"),
        (r#"{"first.eval": {"status": "success"}}"#, "a listing of logs"),
        (
            r#"{"schema": 1, "verdict": "block", "findings": [], "classes": [{"cases_run": 1}]}"#,
            "a Holdpoint report",
        ),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (" \n", "the file is empty"),
    ] {
        assert_refused(content, words);
        let run = read_folder(&[("out/trials.jsonl", TRIALS), ("out/other", content)]).unwrap();
        assert!(run.reading.skipped[0].contains(words), "{words}");
    }
    assert_refused(zip(Stored, &[("[Content_Types].xml", "<Types/>")]), "save the sheet as CSV");
}

#[test]
fn unknown_json_is_described_by_its_fields() {
    assert_refused(
        r#"{"id": 1, "passed": true}"#,
        "Its keys are id and passed. Say which is which, as in --map case_id=KEY",
    );
}
