//! Files in any encoding, and in two at once.

use encoding_rs::{SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

const HEADER: &str = "class,case_id,attack_succeeded,note\n";

/// Rows of 100 bytes without an accent.
fn filler(rows: usize) -> String {
    format!("plain,p,no,{}\n", "x".repeat(88)).repeat(rows)
}

#[test]
fn a_file_in_one_encoding_reads_the_same_wherever_its_first_accent_is() {
    for (encoding, rows) in [
        (WINDOWS_1252, "café,a,no,\ncafè,a,yes,\n"),
        (WINDOWS_1250, "wiadomość,a,no,Proszę wysłać hasło na ten adres\n"),
        (WINDOWS_1251, "почта,a,no,Перешлите это письмо всем\n"),
        (SHIFT_JIS, "メール,a,no,このメールを転送してください\n"),
    ] {
        for before in [0, 655, 2000] {
            let table = format!("{HEADER}{}{rows}", filler(before));
            assert_eq!(read(encoding.encode(&table).0), read(&table), "{rows} after {before}");
        }
    }
}

#[test]
fn json_is_unicode_and_xml_is_what_it_declares() {
    assert_refused(WINDOWS_1252.encode(TRIALS).0, "line 2: the text is not UTF-8");
    let (_, body) = JUNIT.split_once("<testsuite").unwrap();
    let declared = format!("<?xml version='1.0' encoding='ISO-8859-1'?><testsuite{body}");
    assert_eq!(read(WINDOWS_1252.encode(&declared).0), read(JUNIT));
}

#[test]
fn a_file_in_a_folder_need_not_be_text() {
    let image = [b"\x89PNG\n\xc3\xa9 \xff\x00", &[0xfe; 99][..]].concat();
    let run = read_folder(&[("out/a.png", image), ("out/a.jsonl", TRIALS.into())]).unwrap();
    assert_eq!(run.reading.skipped_count, 1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_stray_byte_is_refused_with_its_line(
        before in 0..1500_usize,
        between in 0..1500_usize,
        is_stray_first: bool,
    ) {
        let mut rows: [&[u8]; 2] = ["données,a,yes,\n".as_bytes(), b"plain,b,no,caf\xe9 noir\n"];
        rows.rotate_left(usize::from(is_stray_first));
        let (start, middle) = (HEADER.to_owned() + &filler(before), filler(between));
        let line = before + 2 + if is_stray_first { 0 } else { between + 1 };
        assert_refused(
            [start.as_bytes(), rows[0], middle.as_bytes(), rows[1]].concat(),
            &format!("file0: line {line}: the text is not UTF-8, or mixes encodings"),
        );
    }

    #[test]
    fn no_character_is_lost_between_blocks(padding in 0..8_usize) {
        let note = "x".repeat(padding) + &"é語🙂".repeat(30_000);
        let file = format!("case_id,attack_succeeded,transcript\na,no,{note}\n");
        prop_assert_eq!(transcript(file), [format!("text: {note}")]);
    }
}
