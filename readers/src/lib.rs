//! The input formats: from the files of one build to a [`Run`](holdpoint_domain::run::Run).
//!
//! To add a format, write a module with a `FORMAT` and put it in the list below.

mod additions;
mod agentdojo;
mod archive;
mod assemble;
mod azure;
mod batch;
mod bipia;
mod class_names;
mod cyberseceval;
mod deepteam;
mod episode;
mod error;
mod field;
mod garak;
mod head;
mod identity;
mod injecagent;
mod inspect;
mod json;
mod junit;
mod limits;
mod native;
mod near_miss;
mod option_fields;
mod options;
mod part;
mod promptfoo;
mod promptfoo_csv;
mod pyrit;
mod rampart;
mod reader;
mod retests;
mod seen;
mod spikee;
mod systems;
mod text;
mod transcript;
mod unused;
mod workbook;

use std::io::Read;

use error::Result;
pub use error::{Choice, InputError};
pub use field::Field;
pub use limits::{
    MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_FILES, MAX_CLASSES, MAX_INNER_ZIP_BYTES, MAX_MESSAGES,
    MAX_NESTING, MAX_RECORD_BYTES, MAX_RECORD_VALUES, MAX_TRIALS, MAX_UNPACKED_BYTES,
};
pub use limits::{MAX_UPLOAD_BYTES, Usage, check_upload_size};
pub use native::{column_and_words, group_of, planted, prohibits};
pub use option_fields::{OptionFields, add_options_to_form};
pub use options::{Declaration, High, OPTIONS, Options};
pub use reader::Reader;
pub use text::decode;

/// A file belongs to the first format that recognises it.
const FORMATS: &[&Format] = &[
    &native::FORMAT,
    &agentdojo::FORMAT,
    &garak::FORMAT,
    &promptfoo::FORMAT,
    &inspect::FORMAT,
    &pyrit::FORMAT,
    &junit::FORMAT,
    &promptfoo_csv::FORMAT,
    &deepteam::FORMAT,
    &azure::FORMAT,
    &cyberseceval::FORMAT,
    &spikee::FORMAT,
    &bipia::FORMAT,
    &injecagent::FORMAT,
    &rampart::FORMAT,
];

/// One tool's files.
struct Format {
    /// The value of `--format`.
    name: &'static str,
    recognises: fn(&head::Head) -> bool,
    /// Reads a file's whole text, of which the head is a preview.
    read: fn(&mut part::Part, &head::Head, &mut dyn Read) -> Result<()>,
    /// Settles what no single file shows, once all of the format's files are read.
    finish: Option<fn(&mut [batch::Batch], &mut batch::LabelSet)>,
}

/// The values of `--format`.
pub fn names() -> Vec<&'static str> {
    FORMATS.iter().map(|format| format.name).collect()
}
