//! Why input was refused, in words for the person who sent it.

use std::fmt::Display;
use std::io;

use serde_json::Value;

use holdpoint_domain::wording::{excerpt, plain};

/// The end of a message about bytes that the file's encoding does not have.
pub(super) const NOT_UTF8: &str = "the text is not UTF-8, or mixes encodings; correct the accents on this line and save the file as UTF-8";

pub(super) type Result<T> = std::result::Result<T, InputError>;

/// Input that cannot be scored. Nothing read so far may be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct InputError {
    /// Names the file, the place in it and what was expected. Safe to print on a terminal.
    pub message: String,
    /// Set when an option would settle the matter.
    pub choice: Option<Choice>,
    /// The input is past one of the stated limits.
    pub too_large: bool,
}

/// An option that the submitter must set, with the values that make sense.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// `system`, `score`, `high`, `sheet` or `map`.
    pub option: &'static str,
    /// For `map`, the table's columns.
    pub values: Vec<String>,
    /// For `map`, the table's first rows. Without any, the one value is a word that it lacks.
    pub rows: Vec<Vec<String>>,
}

impl InputError {
    pub(super) fn new(message: impl Display) -> Self {
        Self { message: excerpt(&message.to_string(), 2000), choice: None, too_large: false }
    }

    pub(super) fn too_large(message: impl Display) -> Self {
        Self { too_large: true, ..Self::new(message) }
    }

    pub(super) fn choose(option: &'static str, values: Vec<String>, message: String) -> Self {
        Self { choice: Some(Choice { option, values, rows: Vec::new() }), ..Self::new(message) }
    }

    /// Offers a table's first rows, the header first, to choose its columns by.
    pub(super) fn with_table(self, mut rows: Vec<Vec<String>>) -> Self {
        let choice =
            (rows.len() > 1).then(|| Choice { option: "map", values: rows.remove(0), rows });
        Self { choice, ..self }
    }

    pub(super) fn unexpected(field: impl Display, found: &Value, expected: impl Display) -> Self {
        Self::new(format!("{field} is \"{}\"; expected {expected}", excerpt(&plain(found), 60)))
    }

    /// Puts a file's name, or a place in it, before the message.
    pub(super) fn at(self, place: impl Display) -> Self {
        Self { message: format!("{}: {}", excerpt(&place.to_string(), 400), self.message), ..self }
    }

    pub(super) fn at_line(self, line: u64) -> Self {
        self.at(format_args!("line {line}"))
    }

    /// A limit that is met inside a stream travels through other crates as an I/O error.
    pub(super) fn unreadable(error: &io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            Some(own) => own.clone(),
            None => Self::new(format!("the file is damaged or was cut short ({error})")),
        }
    }
}

impl From<io::Error> for InputError {
    fn from(error: io::Error) -> Self {
        Self::unreadable(&error)
    }
}

impl From<csv::Error> for InputError {
    fn from(error: csv::Error) -> Self {
        match error.kind() {
            csv::ErrorKind::Io(error) => Self::unreadable(error),
            csv::ErrorKind::Utf8 { .. } => Self::new(NOT_UTF8),
            _ => Self::new(error),
        }
    }
}

pub(super) fn one_of<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    format!("one of {}", words.into_iter().collect::<Vec<_>>().join(", "))
}
