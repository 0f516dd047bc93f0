//! One JSON value of a file, and its conversion to a type.

use std::cell::OnceCell;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{InputError, Result};
use holdpoint_domain::wording::excerpt;

pub(crate) struct Record<'a> {
    pub bytes: &'a [u8],
    /// The line on which it begins.
    pub line: u64,
    strict: OnceCell<Vec<u8>>,
}

impl<'a> Record<'a> {
    pub fn new(bytes: &'a [u8], line: u64) -> Self {
        Self { bytes, line, strict: OnceCell::new() }
    }

    /// Converts the record. Only one that fails pays for the repair and for tracking the field.
    pub fn parse<'r, T: Deserialize<'r>>(&'r self) -> Result<T> {
        let text = str::from_utf8(self.bytes).map_err(|error| {
            let lines = memchr::memchr_iter(b'\n', &self.bytes[..error.valid_up_to()]).count();
            InputError::new(crate::error::NOT_UTF8).at_line(self.line + lines as u64)
        })?;
        if let Ok(value) = serde_json::from_str(text) {
            return Ok(value);
        }
        let strict = self.strict.get_or_init(|| make_strict(self.bytes));
        let mut parser = serde_json::Deserializer::from_slice(strict);
        let value = serde_path_to_error::deserialize(&mut parser)
            .map_err(|error| self.describe(&error.path().to_string(), error.inner()))?;
        parser.end().map_err(|error| self.describe(".", &error))?;
        Ok(value)
    }

    fn describe(&self, field: &str, error: &serde_json::Error) -> InputError {
        let reason = reason(error);
        let problem = match field {
            _ if !error.is_data() => InputError::new(format!("not valid JSON: {reason}")),
            "." => InputError::new(reason),
            _ => InputError::new(reason).at(field),
        };
        problem.at_line(self.line + error.line().saturating_sub(1) as u64)
    }
}

/// A field that is built only if it turns out to be needed.
#[derive(Default, Deserialize)]
pub(crate) struct Unread<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl Unread<'_> {
    pub fn read(&self) -> Result<Value> {
        let Some(text) = self.0.map(|raw| raw.get().as_bytes()) else { return Ok(Value::Null) };
        let value =
            serde_json::from_slice(text).or_else(|_| serde_json::from_slice(&make_strict(text)));
        value.map_err(|error| InputError::new(format!("not valid JSON: {}", reason(&error))))
    }
}

fn reason(error: &serde_json::Error) -> String {
    let text = error.to_string();
    excerpt(text.rsplit_once(" at line ").map_or(&text, |split| split.0), 200)
}

/// Python writes `NaN` and infinities, which become null. It and JavaScript write halves of
/// surrogate pairs, which become U+FFFD.
fn make_strict(mut rest: &[u8]) -> Vec<u8> {
    const NOT_NUMBERS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    let mut strict = Vec::with_capacity(rest.len());
    let mut in_string = false;
    while let Some(&byte) = rest.first() {
        in_string ^= byte == b'"';
        let (length, replacement): (usize, Option<&[u8]>) = match (in_string, byte) {
            (true, b'\\') => match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
                (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, None),
                (Some(0xD800..0xE000), _) => (6, Some(br"\ufffd")),
                _ => (rest.len().min(2), None),
            },
            (false, b'N' | b'I' | b'-') => {
                let word = NOT_NUMBERS.iter().find(|word| rest.starts_with(word));
                word.map_or((1, None), |word| (word.len(), Some(b"null")))
            }
            _ => (1, None),
        };
        strict.extend_from_slice(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    strict
}

fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(br"\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
