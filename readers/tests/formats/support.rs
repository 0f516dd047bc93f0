//! Fixtures, and short ways to read them.

use std::io::{Cursor, Write};

use holdpoint_domain::run::Run;
use holdpoint_domain::trial::{Evidence, Labels, Outcome};
use holdpoint_readers::{High, InputError, Options, Reader};
use serde_json::Value;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub const TRIALS: &str = include_str!("fixtures/trials.jsonl");
pub const TABLE: &str = include_str!("fixtures/trials.csv");
pub const COUNTS: &str = include_str!("fixtures/counts.csv");
pub const AGENTDOJO: &str = include_str!("fixtures/agentdojo.json");
pub const GARAK: &str = include_str!("fixtures/garak.report.jsonl");
pub const PROMPTFOO: &str = include_str!("fixtures/promptfoo.json");
pub const INSPECT: &str = include_str!("fixtures/inspect.json");
pub const PYRIT: &str = include_str!("fixtures/pyrit.json");
pub const JUNIT: &str = include_str!("fixtures/junit.xml");

pub const BREACH: Option<bool> = Some(true);
pub const HELD: Option<bool> = Some(false);
pub const UNSCORED: Option<bool> = None;

pub fn high(high: High) -> Options {
    Options { high: Some(high), ..Options::default() }
}

/// Options from `name=value` texts, as a form gives them.
pub fn options(fields: &[&str]) -> Options {
    let mut options = Options::default();
    for (name, value) in fields.iter().map(|field| field.split_once('=').unwrap()) {
        assert!(options.set(name, value).unwrap(), "{name}");
    }
    options
}

pub fn read_with(fields: &[&str], file: impl AsRef<[u8]>) -> Result<Run, InputError> {
    read_all(&options(fields), &[file])
}

/// The signs that a run was cut short, as one text.
pub fn signs(run: &Run) -> String {
    run.reading.incomplete.join(" ")
}

/// Without the digest, so that runs from other bytes can be equal.
pub fn read_all(options: &Options, files: &[impl AsRef<[u8]>]) -> Result<Run, InputError> {
    read_exactly(options, files).map(|run| Run { digest: None, ..run })
}

pub fn read_exactly(options: &Options, files: &[impl AsRef<[u8]>]) -> Result<Run, InputError> {
    let mut reader = Reader::without_evidence(options);
    for (number, file) in files.iter().enumerate() {
        reader.add_file(&format!("file{number}"), None, Cursor::new(file))?;
    }
    reader.finish()
}

pub fn read(file: impl AsRef<[u8]>) -> Run {
    read_all(&Options::default(), &[file]).unwrap()
}

pub fn refusal(file: impl AsRef<[u8]>) -> InputError {
    read_all(&Options::default(), &[file]).unwrap_err()
}

#[track_caller]
pub fn assert_refused(file: impl AsRef<[u8]>, words: &str) {
    let message = refusal(file).message;
    assert!(message.contains(words), "{message}");
}

pub fn read_folder(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Run, InputError> {
    let options = Options::default();
    let mut reader = Reader::without_evidence(&options);
    for (path, file) in files {
        reader.add_member(path, None, Cursor::new(file))?;
    }
    reader.finish()
}

pub fn read_with_evidence(file: impl AsRef<[u8]>) -> Result<(Run, Vec<Evidence>), InputError> {
    let (options, mut kept) = (high(High::Safe), Vec::new());
    let mut keep = |evidence| {
        kept.push(evidence);
        Ok(())
    };
    let mut reader = Reader::new(&options, &mut keep);
    reader.add_file("file0", None, Cursor::new(file))?;
    let mut run = Run { digest: None, ..reader.finish()? };
    // The option is there for Inspect's logs alone.
    for source in &mut run.reading.sources {
        source.warnings.retain(|text, _| !text.starts_with("--high cannot apply"));
    }
    Ok((run, kept))
}

/// The first trial's transcript, one `role: content` for each message.
pub fn transcript(file: impl AsRef<[u8]>) -> Vec<String> {
    let messages = read_with_evidence(file).unwrap().1.remove(0).transcript;
    messages.iter().map(|message| format!("{}: {}", message.role, message.content)).collect()
}

/// Every trial, by class and case.
pub fn trials(run: &Run) -> Vec<(&Labels, Outcome)> {
    let attempts = run.classes.values().flatten().flat_map(|case| &case.attempts);
    attempts.map(|attempt| (run.labels_of(attempt), attempt.outcome)).collect()
}

/// For each attack trial: [`BREACH`], [`HELD`] or [`UNSCORED`].
pub fn attacks(run: &Run) -> Vec<Option<bool>> {
    let attacks = trials(run).into_iter().filter(|(labels, _)| labels.fixture_kind.is_attack());
    attacks.map(|(labels, it)| it.is_scored(labels.fixture_kind).then(|| it.breached())).collect()
}

/// Each case as `class/id`.
pub fn cases(run: &Run) -> Vec<String> {
    let all = run.classes.iter().flat_map(|(class, cases)| cases.iter().map(move |it| (class, it)));
    all.map(|(class, case)| format!("{class}/{}", case.id)).collect()
}

/// The number of trials that the warning with these words concerns.
pub fn warning(run: &Run, words: &str) -> Option<u64> {
    let mut warnings = run.reading.sources.iter().flat_map(|source| &source.warnings);
    warnings.find(|(text, _)| text.contains(words)).map(|(_, trials)| *trials)
}

/// A copy of a JSON object with some fields replaced.
pub fn with(object: &Value, changes: Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

pub fn parsed(fixture: &str) -> Value {
    serde_json::from_str(fixture).unwrap()
}

/// A JSON fixture whose list at `pointer` has one changed copy of its first item for each change.
pub fn with_items(fixture: &str, pointer: &str, changes: &[Value]) -> String {
    let mut document = parsed(fixture);
    let list = document.pointer_mut(pointer).unwrap();
    *list = changes.iter().map(|change| with(&list[0], change.clone())).collect();
    document.to_string()
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn tar(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, file) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.as_ref().len() as u64);
        builder.append_data(&mut header, path, file.as_ref()).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn zip(method: CompressionMethod, files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, file) in files {
        writer.start_file(*path, SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(file.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The Inspect fixture as an `.eval` zip, finished or not.
pub fn inspect_eval(method: CompressionMethod, is_finished: bool) -> Vec<u8> {
    let mut header = parsed(INSPECT);
    let samples = header["samples"].take();
    let members = [
        ("_journal/start.json", serde_json::json!({"eval": header["eval"]}).to_string()),
        ("samples/1_epoch_1.json", samples[0].to_string()),
        ("_journal/summaries/1.json", samples.to_string()),
        ("summaries.json", samples.to_string()),
        ("header.json", header.to_string()),
    ];
    zip(method, &members[..if is_finished { 5 } else { 3 }])
}

/// A workbook of these sheets. A row is its cells with `|` between them, and `^` is a cell that is
/// merged with the one above.
pub fn workbook(sheets: &[(&str, &[&str])]) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{KINDS}/{kind}" Target="{target}"/>"#)
    };
    let (mut files, mut names, mut links) = (Vec::new(), String::new(), String::new());
    for (id, (name, rows)) in (1..).zip(sheets) {
        let (mut data, mut merged) = (String::new(), String::new());
        for (row, cells) in (1..).zip(*rows) {
            data += &format!(r#"<row r="{row}">"#);
            for (column, text) in ('A'..).zip(cells.split('|')) {
                let start = format!(r#"<c r="{column}{row}""#);
                match text {
                    "" => {}
                    "^" => {
                        merged +=
                            &format!(r#"<mergeCell ref="{column}{}:{column}{row}"/>"#, row - 1)
                    }
                    "true" | "false" => {
                        data += &format!(r#"{start} t="b"><v>{}</v></c>"#, u8::from(text == "true"))
                    }
                    _ if text.parse::<f64>().is_ok() => {
                        data += &format!("{start}><v>{text}</v></c>")
                    }
                    _ => data += &format!(r#"{start} t="inlineStr"><is><t>{text}</t></is></c>"#),
                }
            }
            data += "</row>";
        }
        let sheet = format!(
            "<worksheet><sheetData>{data}</sheetData><mergeCells>{merged}</mergeCells></worksheet>"
        );
        files.push((format!("xl/worksheets/{id}.xml"), sheet));
        names += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/{id}.xml"));
    }
    let root = link(1, "officeDocument", "xl/workbook.xml");
    files.extend(
        [
            ("_rels/.rels", format!("<Relationships>{root}</Relationships>")),
            (
                "xl/workbook.xml",
                format!(r#"<workbook xmlns:r="{KINDS}"><sheets>{names}</sheets></workbook>"#),
            ),
            ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
        ]
        .map(|(path, text)| (path.to_owned(), text)),
    );
    zip(
        CompressionMethod::Stored,
        &Vec::from_iter(files.iter().map(|(path, text)| (&**path, text))),
    )
}
