//! Folders, gzip, tar and zip.

use holdpoint_readers::{High, Options};
use zip::CompressionMethod::{Deflated, Stored};

use crate::support::*;

#[test]
fn a_folder_and_its_archives_give_the_same_run() {
    let files = [
        ("out/runs/toy/banking/user_task_1/direct/injection_task_0.json", AGENTDOJO.into()),
        ("out/trials.jsonl.gz", gzip(TRIALS)),
        ("out/inner.zip", zip(Deflated, &[("garak.report.jsonl", GARAK)])),
        ("out/junit.xml", JUNIT.into()),
    ];
    let folder = read_folder(&files).unwrap();
    assert_eq!(Vec::from_iter(folder.classes.keys()), ["banking", "café", "direct", "toy.Word"]);
    for archive in [tar(&files), gzip(tar(&files)), zip(Deflated, &files)] {
        assert_eq!(read_exactly(&options(&[]), &[archive]).unwrap(), folder);
    }
}

#[test]
fn identical_files_count_once_wherever_they_lie() {
    let files =
        [TRIALS.into(), gzip(TRIALS), zip(Stored, &[("a.jsonl", TRIALS), ("b.jsonl", TRIALS)])];
    assert_eq!(read_all(&Options::default(), &files).unwrap(), read(TRIALS));
    let logs = [inspect_eval(Stored, true), tar(&[("a.eval", inspect_eval(Deflated, true))])];
    assert_eq!(read_all(&high(High::Safe), &logs).unwrap().reading.sources[0].files, 1);
}

#[test]
fn what_is_no_result_is_skipped_and_listed() {
    let run = read_folder(&[
        ("out/trials.jsonl", TRIALS),
        ("out/README.md", TABLE),
        ("out/package.json", r#"{"name": "suite"}"#),
        ("out/._trials.jsonl", "\0\u{5}"),
        ("__MACOSX/out/a.json", ""),
        ("out/run.hitlog.jsonl", ""),
        ("out/empty.log", ""),
    ])
    .unwrap();
    assert_eq!((run.trial_count(), run.reading.skipped_count), (4, 6));
    assert_eq!(run.reading.skipped[0], "out/README.md: not a result file");
    assert_refused(
        tar(&[("notes.txt", "Hello")]),
        "no result file was found; skipped file0/notes.txt",
    );
}

#[test]
fn a_damaged_member_is_an_error_that_names_it() {
    for (name, content) in [
        ("b.jsonl", ""),
        ("b.json", "{\"suite_na"),
        ("b.json", "Internal Server Error"),
        ("b.eval", "PK"),
        ("b.csv", "version https://git-lfs.github.com/spec/v1\n"),
    ] {
        assert_refused(tar(&[("a.jsonl", TRIALS), (name, content)]), &format!("file0: {name}: "));
    }
}

#[test]
fn a_changed_byte_fails_the_checksum() {
    let mut archive = zip(Stored, &[("a.jsonl", TRIALS)]);
    let at = archive.windows(3).position(|bytes| bytes == b"a-2").unwrap();
    archive[at] = b'b';
    assert_refused(archive, "damaged");
}
