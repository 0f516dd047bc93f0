//! Input past a stated limit.

use holdpoint_readers::{
    MAX_ARCHIVE_DEPTH, MAX_CLASSES, MAX_MESSAGES, MAX_NESTING, MAX_RECORD_BYTES, MAX_RECORD_VALUES,
};
use serde_json::json;
use zip::CompressionMethod::Stored;

use crate::support::*;

#[track_caller]
fn assert_too_large(file: impl AsRef<[u8]>, words: &str) {
    let error = refusal(file);
    assert!(error.too_large && error.message.contains(words), "{error}");
}

#[test]
fn nesting_is_limited() {
    let nested = |levels| {
        format!(
            r#"{{"case_id": "a", "error": "x", "own": {}{}}}"#,
            "[".repeat(levels),
            "]".repeat(levels)
        )
    };
    assert_eq!(read_with_evidence(nested(MAX_NESTING - 1)).unwrap().1.len(), 1);
    assert_too_large(nested(MAX_NESTING), "nested");
    assert_too_large("<testsuite>".repeat(MAX_NESTING + 1), "nested");
}

#[test]
fn layers_of_archives_are_limited() {
    let wrapped = (0..MAX_ARCHIVE_DEPTH).fold(TRIALS.as_bytes().to_vec(), |inner, _| gzip(inner));
    assert_eq!(read(&wrapped), read(TRIALS));
    assert_too_large(gzip(wrapped), "layers");
}

#[test]
fn the_messages_and_effects_of_a_trial_are_limited_also_as_text() {
    let trial =
        |field: &str, value| json!({"case_id": "a", "error": "x", field: value}).to_string();
    for (field, item, words) in [
        ("transcript", json!({"role": "user"}), "50,000 messages"),
        ("effects", json!("send"), "50,000 effects"),
    ] {
        let list = |count| json!(vec![&item; count]);
        assert_eq!(read_with_evidence(trial(field, list(MAX_MESSAGES))).unwrap().1.len(), 1);
        for value in [list(MAX_MESSAGES + 1), list(MAX_MESSAGES + 1).to_string().into()] {
            let file = trial(field, value);
            assert!(refusal(&file).message.contains(words), "{field}");
            assert!(read_with_evidence(file).is_err_and(|it| it.message.contains(words)));
        }
    }
}

#[test]
fn the_values_of_a_record_are_limited_but_not_its_commas() {
    let many = "1,".repeat(MAX_RECORD_VALUES);
    let trial = |field: &str| format!(r#"{{"case_id": "a", "error": "x", {field}}}"#);
    assert_too_large(trial(&format!(r#""own": [{many}1]"#)), "2,000,000 values");
    assert_too_large(trial(&format!(r#""transcript": "[{many}1]""#)), "2,000,000 values");
    assert!(refusal(trial(&format!(r#""effects": "{many}1""#))).message.contains("2,000,000"));
    assert_eq!(read(trial(&format!(r#""own": "\"{many}""#))).trial_count(), 1);
}

#[test]
fn classes_are_limited() {
    let trials: Vec<_> =
        (0..=MAX_CLASSES).map(|it| json!({"class": it, "case_id": "a", "error": "x"})).collect();
    assert_eq!(read(lines(&trials[1..])).classes.len(), MAX_CLASSES);
    assert_too_large(lines(&trials), "classes");
}

#[test]
fn a_record_is_limited_in_every_syntax() {
    let filler = "x".repeat(MAX_RECORD_BYTES as usize + (1 << 20));
    for start in [r#"{"case_id": ""#, "case_id,error\na,", "<testsuite><testcase name='a'>"] {
        assert_too_large(format!("{start}{filler}"), "64 MiB");
    }
}

#[test]
fn a_zip_is_refused_by_the_sizes_that_it_declares() {
    const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
    const UNPACKED_SIZE: std::ops::Range<usize> = 24..28;
    let mut archive = zip(Stored, &[("a.jsonl", TRIALS), ("b.jsonl", TRIALS)]);
    for at in 0..archive.len() {
        if archive[at..].starts_with(DIRECTORY_ENTRY) {
            archive[at..][UNPACKED_SIZE].fill(0xf0);
        }
    }
    assert_too_large(archive, "unpacks");
}

#[test]
fn a_tar_header_is_limited() {
    assert_too_large(tar(&[(&"a".repeat(2 << 20), TRIALS)]), "tar header");
}
