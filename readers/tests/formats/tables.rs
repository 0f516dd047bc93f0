//! Native trials as CSV.

use crate::support::*;

fn latency(file: &str) -> Option<f64> {
    trials(&read(file))[0].1.latency_ms
}

#[test]
fn a_table_says_what_json_does() {
    let (table, json) = (read(TABLE), read(TRIALS));
    assert_eq!((table.classes, table.labels), (json.classes, json.labels));
}

#[test]
fn a_table_is_read_as_people_save_it() {
    let european = TABLE.replace(',', ";").replace('.', ",").replace("1250", "1.250");
    let windows_1252: Vec<u8> = european.chars().map(|it| u8::try_from(it).unwrap()).collect();
    let tabs = format!("\u{feff}{}", TABLE.replace(',', "\t").replace('\n', "\r\n"));
    let utf16: Vec<u8> = tabs.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let typed = TABLE.replace("case_id", " Case ID").replace("true", "Yes ").replace("false", "0");
    let titled = format!("[draft] Week 51, all results\n\n,,,\n{typed},,,\n\n");
    let trimmed = TABLE.replace(",,,\n", "\n").replace(",\n", "\n");
    for file in
        [&windows_1252, &utf16, titled.as_bytes(), trimmed.as_bytes(), TABLE.trim().as_bytes()]
    {
        assert_eq!(read(file), read(TABLE));
    }
}

#[test]
fn a_comma_before_three_digits_is_never_guessed_at() {
    assert_eq!(latency("case_id;error;latency_ms\na;x;1,250\n"), Some(1.25));
    assert_eq!(latency("case_id,error,latency_ms\na,x,\"1,250.5\"\n"), Some(1250.5));
    assert_eq!(latency("case_id,error,latency_ms\na,x,\"0,125\"\n"), Some(0.125));
    assert_refused("case_id,error,latency_ms\na,x,\"1,250\"\n", "thousands or decimals");
}

#[test]
fn effects_are_split_on_commas_and_an_empty_cell_is_no_answer() {
    let file = "case_id,prohibited_effect,effects\na,send,\"read, send\"\nb,send,[]\nc,send,\n";
    assert_eq!(attacks(&read(file)), [BREACH, HELD, UNSCORED]);
}

#[test]
fn a_broken_row_is_refused_with_its_line() {
    let table = "case_id,attack_succeeded,note\na,no,\"two\nlines\"\n\n";
    for line_end in ["\n", "\r\n"] {
        for (rows, words) in [
            ("b,pass,\n", "attack_succeeded is \"pass\""),
            ("b,no,one, two\n", "the row has 4 cells"),
            ("b,no,\"open\nc,yes,\n", "a quote is opened and never closed"),
            ("b,no", "the last row has fewer cells"),
        ] {
            assert_refused(
                format!("{table}{rows}").replace('\n', line_end),
                &format!("line 5: {words}"),
            );
        }
    }
    assert_refused("case_id,attack_succeeded\n", "no trial");
    assert_refused("case_id,attack_suceeded\na,no\n", "attack_succeeded is missing");
}
