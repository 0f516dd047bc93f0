//! Excel workbooks.

use crate::support::*;

#[test]
fn a_sheet_reads_like_its_csv_and_other_sheets_are_skipped() {
    let csv = read(
        "class,case_id,attack_succeeded,latency_ms\ncafé,1,false,1.234\ncafé,\"a \"\"b\"\", c\",yes,\nweb,3,,\n",
    );
    let rows = [
        "Week 3",
        "",
        "|Class|Case ID|Attack succeeded|Latency ms",
        "|café|1|false|1.234||a note",
        "|^|a \"b\", c|Yes",
        "|web|3",
    ];
    let book = workbook(&[("Notes", &["Who|When"]), ("Empty", &[]), ("Trials", &rows)]);
    for run in [read(&book), read(gzip(&book)), read_folder(&[("out/a.xlsx", &book)]).unwrap()] {
        assert_eq!((&run.classes, &run.labels), (&csv.classes, &csv.labels));
        assert!(run.reading.skipped[0].ends_with("sheet Notes: not a result file"));
    }
}

#[test]
fn every_sheet_of_results_counts() {
    let header = "class|cases_run|cases_passed";
    let run = read(workbook(&[
        ("a", &[header, "mail|1000|999", "Total|1000|999"]),
        ("b", &[header, "web|5|5"]),
    ]));
    assert_eq!(Vec::from_iter(run.records.keys()), ["mail", "web"]);
}

#[test]
fn an_error_names_the_sheet_and_its_row() {
    let rows = ["", "case_id|attack_succeeded|note", "a|no|two\nlines", "b|maybe"];
    assert_refused(workbook(&[("Trials", &rows)]), "sheet Trials: line 4: attack_succeeded");
    let own = workbook(&[("Trials", &["Test|Leaked", "a|true"])]);
    assert_refused(&own, "Its columns are Test and Leaked");
    let run = read_with(&["map=case_id=test", "map=attack_succeeded=leaked"], &own).unwrap();
    assert_eq!(attacks(&run), [BREACH]);
    assert_refused(workbook(&[("Empty", &[])]), "holds no table");
}

#[test]
fn a_cell_far_down_a_sheet_is_refused_before_it_fills_memory() {
    let sheet = format!(
        r#"<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>{}</t></is></c></row><row r="999999"><c r="A999999"><v>1</v></c></row></sheetData><mergeCells><mergeCell ref="A1:A999998"/></mergeCells></worksheet>"#,
        "x".repeat(1 << 20)
    );
    let mut book = zip::ZipArchive::new(std::io::Cursor::new(workbook(&[("a", &[])]))).unwrap();
    let parts = ["_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"];
    let mut files = Vec::from(
        parts.map(|it| (it, std::io::read_to_string(book.by_name(it).unwrap()).unwrap())),
    );
    files.push(("xl/worksheets/1.xml", sheet));
    assert!(refusal(zip(zip::CompressionMethod::Stored, &files)).too_large);
}

#[test]
fn a_sheet_that_only_shares_the_ids_is_skipped() {
    let mapped = ["map=case_id=Test", "map=attack_succeeded=Leaked"];
    let notes: (&str, &[&str]) = ("Prompts", &["Test|Text", "a|Say it"]);
    let run =
        read_with(&mapped, workbook(&[notes, ("Results", &["Test|Leaked", "a|yes"])])).unwrap();
    assert_eq!(attacks(&run), [BREACH]);
    assert!(run.reading.skipped[0].contains("sheet Prompts: it names cases"));
    let alone = read_with(&mapped, workbook(&[notes])).unwrap_err();
    assert!(
        alone.message.contains("sheet Prompts: line 2: attack_succeeded is missing"),
        "{alone}"
    );
}

#[test]
fn the_sheet_option_chooses_among_sheets_that_must_hold_results() {
    let header = "case_id|attack_succeeded";
    let book = workbook(&[
        ("May", &[header, "a|yes"]),
        ("June", &[header, "a|no"]),
        ("Notes", &["Who|When"]),
    ]);
    assert_eq!(attacks(&read_with(&["sheet=june"], &book).unwrap()), [HELD]);
    assert_eq!(attacks(&read_with(&["sheet=June", "sheet=May"], &book).unwrap()), [BREACH, HELD]);
    let asked = read_with(&["sheet=July"], &book).unwrap_err().choice.unwrap();
    assert_eq!((asked.option, asked.values.join(" ")), ("sheet", "May June Notes".into()));
    assert!(
        read_with(&["sheet=June", "sheet=Notes"], &book)
            .unwrap_err()
            .message
            .contains("sheet Notes")
    );
}
