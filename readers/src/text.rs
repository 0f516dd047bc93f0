//! From bytes to UTF-8, and from that to a table's rows.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::{ReaderBuilder, StringRecord};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// How much of a table is searched for accents, and how much of it from the first one is judged.
const SEARCHED_BYTES: u64 = 16 << 20;
const JUDGED_BYTES: usize = 64 << 10;
const MOST_TITLE_ROWS: usize = 100;
pub(super) const DELIMITERS: &[u8] = b",;\t";

/// The text of a file in UTF-8, or in the UTF-16 that its byte-order mark names.
pub fn decode(file: impl Read) -> impl Read {
    decode_as(None, file)
}

fn decode_as(encoding: Option<&'static Encoding>, file: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file)
}

/// A result file's text. JSON is Unicode and XML names its encoding, so only a table's is guessed.
pub(super) fn of_results(file: impl Read, may_be_table: bool) -> io::Result<impl Read> {
    let (mut text, mut start) = (decode(file), Vec::new());
    text.by_ref().take(256).read_to_end(&mut start)?;
    let encoding = match start.trim_ascii_start() {
        [b'<', ..] => declared(&start),
        _ if !may_be_table || is_json(&start) => None,
        _ => {
            text.by_ref().take(SEARCHED_BYTES).read_to_end(&mut start)?;
            guess(&start)
        }
    };
    Ok(decode_as(encoding, Cursor::new(start).chain(text)))
}

fn declared(xml: &[u8]) -> Option<&'static Encoding> {
    let declaration = xml.strip_prefix(b"<?xml")?.split(|it| *it == b'>').next()?;
    let at = memchr::memmem::find(declaration, b"encoding")?;
    let label = declaration[at..].split(|it| b"\"'".contains(it)).nth(1)?;
    Encoding::for_label(label).filter(|it| it.output_encoding() != encoding_rs::UTF_8)
}

/// None if a line with accents is UTF-8: the table's parser then refuses any line that is not.
fn guess(table: &[u8]) -> Option<&'static Encoding> {
    let valid = Encoding::utf8_valid_up_to(table);
    let is_utf8 = |line: &[u8]| !line.is_ascii() && str::from_utf8(line).is_ok();
    if valid == table.len() || table.split(|it| *it == b'\n').any(is_utf8) {
        return None;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(
        &table[valid.saturating_sub(JUDGED_BYTES)..table.len().min(valid + JUDGED_BYTES)],
        false,
    );
    Some(detector.guess(None, Utf8Detection::Allow)).filter(|it| *it != encoding_rs::UTF_8)
}

/// A title such as `[draft] results` above a table is not JSON.
pub(super) fn is_json(start: &[u8]) -> bool {
    match start.trim_ascii_start() {
        [b'[', rest @ ..] => {
            !rest.trim_ascii_start().first().is_some_and(u8::is_ascii_alphanumeric)
        }
        text => text.starts_with(b"{"),
    }
}

pub(super) fn rows<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// Those among which a header is looked for.
pub(super) fn first_rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    rows(text.as_bytes(), delimiter).into_records().map_while(|row| row.ok()).take(MOST_TITLE_ROWS)
}
