//! How much input is accepted. Each limit lies well above what real suites produce.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::{InputError, Result};
use holdpoint_domain::wording::number;

/// All that is decompressed for one run.
pub const MAX_UNPACKED_BYTES: u64 = 4 << 30;
/// The entries of all of a run's archives together.
pub const MAX_ARCHIVE_FILES: u64 = 500_000;
/// Layers of zip, tar and gzip around a file.
pub const MAX_ARCHIVE_DEPTH: usize = 8;
/// A zip is read from its end, so one inside another archive has to be held in memory.
pub const MAX_INNER_ZIP_BYTES: u64 = 512 << 20;
/// One JSON record, CSV row or XML test case.
pub const MAX_RECORD_BYTES: u64 = 64 << 20;
/// The items of all the lists and objects in one JSON record. Parsed, each takes far more than its text.
pub const MAX_RECORD_VALUES: usize = 2_000_000;
/// The messages of one trial, and likewise its effects.
pub const MAX_MESSAGES: usize = 50_000;
/// Levels of JSON or XML within a record.
pub const MAX_NESTING: usize = 100;
pub const MAX_CLASSES: usize = 2_000;
pub const MAX_TRIALS: u32 = 10_000_000;

/// What some of a run's files take of the limits that hold for all of them together.
#[derive(Clone, Serialize, Deserialize)]
pub struct Usage {
    pub(super) trials: usize,
    pub(super) classes: BTreeSet<String>,
    pub(super) unpacked_bytes: u64,
    pub(super) archive_files: u64,
}

impl Usage {
    /// Refuses files that could not be read as one run with these.
    pub fn add(&mut self, more: &Self) -> Result<()> {
        self.trials += more.trials;
        self.classes.extend(more.classes.iter().cloned());
        self.unpacked_bytes += more.unpacked_bytes;
        self.archive_files += more.archive_files;
        check_trials(self.trials)?;
        check_classes(self.classes.len())?;
        check_archive_files(self.archive_files)?;
        if self.unpacked_bytes > MAX_UNPACKED_BYTES { Err(unpacks_too_far()) } else { Ok(()) }
    }
}

/// Refuses a count past its limit. `subject` leads up to it, as in "the run has".
pub(super) fn check_count(subject: &str, count: u64, most: u64, what: &str) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    let most = number(most);
    Err(InputError::too_large(format!("{subject} more than the limit of {most} {what}")))
}

pub(super) fn check_trials(count: usize) -> Result<()> {
    check_count("the run has", count as u64, MAX_TRIALS.into(), "trials")
}

pub(super) fn check_classes(count: usize) -> Result<()> {
    let what = "classes; a class is a family of cases";
    check_count("the run has", count as u64, MAX_CLASSES as u64, what)
}

pub(super) fn check_archive_files(count: u64) -> Result<()> {
    check_count("the archives hold", count, MAX_ARCHIVE_FILES, "files")
}

pub(super) fn record_too_large() -> InputError {
    let most = MAX_RECORD_BYTES >> 20;
    InputError::too_large(format!("the record is larger than the limit of {most} MiB"))
}

/// Counts a JSON text's values without parsing it. A text of the usual size is not even looked at.
pub(super) fn check_values(json: &[u8]) -> Result<()> {
    if json.len() <= MAX_RECORD_VALUES {
        return Ok(());
    }
    let (mut values, mut in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
    }
    check_count("the record has", values, MAX_RECORD_VALUES as u64, "values")
}

pub(super) fn check_messages(count: usize) -> Result<()> {
    check_count("the record has", count as u64, MAX_MESSAGES as u64, "messages")
}

pub(super) fn nested_too_deeply() -> InputError {
    InputError::too_large(format!("the record is nested beyond the limit of {MAX_NESTING} levels"))
}

pub(super) fn unpacks_too_far() -> InputError {
    let most = MAX_UNPACKED_BYTES >> 30;
    InputError::too_large(format!("the input unpacks to more than the limit of {most} GiB"))
}

/// A number of bytes that streams may yield, for parsers that have no limit of their own.
#[derive(Clone)]
pub(super) struct Allowance {
    left: Arc<AtomicU64>,
    refusal: fn() -> InputError,
}

impl Allowance {
    pub fn new(bytes: u64, refusal: fn() -> InputError) -> Self {
        Self { left: Arc::new(bytes.into()), refusal }
    }

    pub fn left(&self) -> u64 {
        self.left.load(Relaxed)
    }

    pub fn set(&self, bytes: u64) {
        self.left.store(bytes, Relaxed);
    }

    pub fn watch<R: Read>(&self, input: R) -> Watched<R> {
        Watched { input, allowance: self.clone() }
    }
}

pub(super) struct Watched<R> {
    input: R,
    allowance: Allowance,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let left = self.allowance.left().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other((self.allowance.refusal)()))?);
        Ok(count)
    }
}

/// The most that one submission's files may add up to.
pub const MAX_UPLOAD_BYTES: u64 = 4 << 30;

/// Refuses a size past the limit, which both sides know before any byte is sent.
pub fn check_upload_size(bytes: u64) -> Result<()> {
    if bytes <= MAX_UPLOAD_BYTES {
        return Ok(());
    }
    Err(InputError::too_large(format!(
        "A release's files can add up to at most {} GiB. Compress them with gzip or zip.",
        MAX_UPLOAD_BYTES >> 30
    )))
}
