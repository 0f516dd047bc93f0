//! Input past a stated limit.

use holdpoint_readers::{MAX_ARCHIVE_DEPTH, MAX_CLASSES, MAX_NESTING, MAX_RECORD_BYTES};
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
