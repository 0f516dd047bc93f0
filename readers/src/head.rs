//! The beginning of a file, by which its format is recognised.

use std::io::{Cursor, Read};

use super::json::Json;
use super::part::File;
use super::text::is_json;
use super::{InputError, Result};

const RECORDS_LOOKED_AT: usize = 5;
const MOST_KEYS: usize = 1000;

pub(super) struct Head {
    bytes: Vec<u8>,
    /// The top-level keys of the first few JSON records.
    pub keys: Vec<String>,
    /// The file has no more than this.
    pub is_whole: bool,
    /// In a folder only a table's name says so: notes and scripts may quote a header row.
    pub may_be_table: bool,
}

impl Head {
    pub fn new(file: &File) -> Self {
        let may_be_table =
            !file.is_member || file.is_sheet || file.is_named(&["csv", "tsv", "tab", "txt"]);
        Self { bytes: Vec::new(), keys: Vec::new(), is_whole: false, may_be_table }
    }

    /// Reads on until the head has `size` bytes.
    pub fn grow(&mut self, text: &mut dyn Read, size: u64) -> Result<()> {
        text.take(size - self.bytes.len() as u64).read_to_end(&mut self.bytes)?;
        self.is_whole = (self.bytes.len() as u64) < size;
        self.keys = first_keys(&self.bytes);
        Ok(())
    }

    /// The whole text: the head, then what follows it.
    pub fn followed_by(&self, rest: impl Read) -> impl Read {
        Cursor::new(&self.bytes).chain(rest)
    }

    pub fn text(&self) -> &str {
        // The head may end inside a character.
        let whole = str::from_utf8(&self.bytes);
        whole.or_else(|cut| str::from_utf8(&self.bytes[..cut.valid_up_to()])).unwrap_or_default()
    }

    pub fn starts_with(&self, text: &str) -> bool {
        self.bytes.trim_ascii_start().starts_with(text.as_bytes())
    }

    pub fn is_blank(&self) -> bool {
        self.is_whole && self.bytes.trim_ascii_start().is_empty()
    }

    pub fn is_json(&self) -> bool {
        is_json(&self.bytes)
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }
}

fn first_keys(mut bytes: &[u8]) -> Vec<String> {
    let (mut keys, mut records) = (Vec::new(), 0);
    // The walk ends in an error wherever the head does, and the keys up to there are all we want.
    let _ = Json::new(&mut bytes).items(|json| {
        json.object(|json, key| {
            if keys.len() < MOST_KEYS && !keys.iter().any(|known| known == key) {
                keys.push(key.to_owned());
            }
            json.skip()
        })?;
        records += 1;
        if records < RECORDS_LOOKED_AT { Ok(()) } else { Err(InputError::new("enough")) }
    });
    keys
}
