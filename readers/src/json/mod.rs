//! Walks JSON of any size, holding few records in memory at a time.
//!
//! The walk only finds where values begin and end. [`Record::parse`] gives them meaning.

mod parallel;
mod record;
mod scanner;

use std::io::Read;
use std::ops::Range;

pub(super) use parallel::List;
pub(super) use record::{Record, Unread};
use scanner::Scanner;

use super::limits::{MAX_RECORD_BYTES, check_values, record_too_large};
use super::{InputError, Result};

const CHUNK: usize = 64 * 1024;

/// A position in a stream of JSON text.
pub(super) struct Json<'a> {
    input: &'a mut dyn Read,
    buffer: Vec<u8>,
    position: usize,
    line: u64,
    cut_in_last_line: bool,
}

impl<'a> Json<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        Self { input, buffer: Vec::new(), position: 0, line: 1, cut_in_last_line: false }
    }

    /// Whether the walk failed because the text ends part-way through its last line.
    pub fn is_cut_in_last_line(&self) -> bool {
        self.cut_in_last_line
    }

    /// The next character that is not white space.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            while let Some(&byte) = self.buffer.get(self.position) {
                if !byte.is_ascii_whitespace() {
                    return Ok(Some(byte));
                }
                self.line += u64::from(byte == b'\n');
                self.position += 1;
            }
            if !self.fill()? {
                return Ok(None);
            }
        }
    }

    /// Takes the next value whole.
    pub fn record(&mut self) -> Result<Record<'_>> {
        let (line, range) = self.scan(true)?;
        check_values(&self.buffer[range.clone()]).map_err(|error| error.at_line(line))?;
        Ok(Record::new(&self.buffer[range], line))
    }

    /// Passes over the next value, however large.
    pub fn skip(&mut self) -> Result<()> {
        self.scan(false).map(drop)
    }

    /// Enters an object. `each` gets every key, and must take or skip its value.
    pub fn object(&mut self, mut each: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        self.sequence(b'{', b'}', |json| {
            let key: String = json.record()?.parse()?;
            json.expect(b':')?;
            each(json, &key)
        })
    }

    /// Enters an array. `each` must take or skip one item.
    pub fn array(&mut self, each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.sequence(b'[', b']', each)
    }

    /// Visits every value to the end of the text, and each item of those that are arrays.
    pub fn items(&mut self, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while let Some(first) = self.peek()? {
            if first == b'[' { self.array(&mut each)? } else { each(self)? }
        }
        Ok(())
    }

    /// Checks that nothing follows a file's single object.
    pub fn end(&mut self) -> Result<()> {
        self.peek()?.map_or(Ok(()), |_| Err(self.expected("the end of the file")))
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut each: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while self.peek()? != Some(close) {
            each(self)?;
            if self.peek()? != Some(close) {
                self.expect(b',')?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, wanted: u8) -> Result<()> {
        match self.peek()? {
            Some(byte) if byte == wanted => self.position += 1,
            Some(_) => return Err(self.expected(&format!("\"{}\"", char::from(wanted)))),
            None => return Err(cut(self.line)),
        }
        Ok(())
    }

    fn expected(&self, what: &str) -> InputError {
        InputError::new(format!("not valid JSON: expected {what}")).at_line(self.line)
    }

    /// Moves past one value, and returns its line and, if it is kept, its place in the buffer.
    fn scan(&mut self, keep: bool) -> Result<(u64, Range<usize>)> {
        match self.peek()? {
            None => return Err(cut(self.line)),
            Some(b',' | b':' | b']' | b'}') => return Err(self.expected("a value")),
            Some(_) => {}
        }
        let (line, mut scanner, mut length) = (self.line, Scanner::default(), 0);
        loop {
            let unread = &self.buffer[self.position + length..];
            let end = scanner.find_end(unread).map_err(|error| error.at_line(line))?;
            let taken = &unread[..end.unwrap_or(unread.len())];
            self.line += memchr::memchr_iter(b'\n', taken).count() as u64;
            *(if keep { &mut length } else { &mut self.position }) += taken.len();
            if length as u64 > MAX_RECORD_BYTES {
                return Err(record_too_large().at_line(line));
            }
            if end.is_some() || !self.fill()? {
                if end.is_none() && scanner.is_inside() {
                    self.cut_in_last_line = self.line == line;
                    return Err(if self.cut_in_last_line { cut(line) } else { unclosed(line) });
                }
                self.position += length;
                return Ok((line, self.position - length..self.position));
            }
        }
    }

    /// Drops what has been read and reads more. False at the end of the text.
    fn fill(&mut self) -> Result<bool> {
        self.buffer.drain(..self.position);
        self.position = 0;
        self.buffer.reserve(CHUNK);
        Ok(self.input.take(CHUNK as u64).read_to_end(&mut self.buffer)? > 0)
    }
}

fn cut(line: u64) -> InputError {
    InputError::new("the JSON stops before it is complete; the file was probably cut short")
        .at_line(line)
}

/// In JSON Lines, a line without its last bracket swallows all the others.
fn unclosed(line: u64) -> InputError {
    let problem = "the JSON stops before it is complete; the file was cut short, or the value \
                   that begins on this line lacks a closing bracket";
    InputError::new(problem).at_line(line)
}
