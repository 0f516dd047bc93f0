//! From bytes to UTF-8. chardetng names the encoding, and encoding_rs decodes it.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::{InputError, Result};

const BLOCK: u64 = 64 << 10;

/// The text of a file, in whichever encoding it was saved. Reading fails if it mixes two.
pub fn decode(file: impl Read) -> io::Result<impl Read> {
    Ok(Text { is_strict: true, ..Text::new(file) })
}

/// A file's text. A file in a folder need not be text at all, so a fault waits for [`Self::check`].
pub(super) struct Text<R> {
    /// Already UTF-8, if the file began with a byte-order mark.
    input: DecodeReaderBytes<R, Vec<u8>>,
    /// None while all was ASCII, which says nothing about the encoding.
    decoder: Option<Decoder>,
    ready: Cursor<Vec<u8>>,
    is_at_end: bool,
    lines_before: u64,
    /// The first line that is not UTF-8.
    legacy_line: Option<u64>,
    fault: Option<u64>,
    is_strict: bool,
}

impl<R: Read> Text<R> {
    pub fn new(file: R) -> Self {
        Self {
            input: DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file),
            decoder: None,
            ready: Cursor::default(),
            is_at_end: false,
            lines_before: 0,
            legacy_line: None,
            fault: None,
            is_strict: false,
        }
    }

    /// Fails if no single encoding fits what has been read. Decoding it anyway would change names.
    pub fn check(&self) -> Result<()> {
        let Some(line) = self.fault else { return Ok(()) };
        let problem = "the file mixes encodings, or was cut inside a character; correct the accents \
                       on this line and save the file as UTF-8";
        Err(InputError::new(problem).at_line(line))
    }

    fn take_block(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        self.is_at_end = (self.input.by_ref().take(BLOCK).read_to_end(bytes)? as u64) < BLOCK;
        Ok(())
    }

    fn fill(&mut self) -> io::Result<()> {
        let mut bytes = std::mem::take(self.ready.get_mut());
        bytes.clear();
        self.take_block(&mut bytes)?;
        if self.decoder.is_none() && !bytes.is_ascii() {
            self.take_block(&mut bytes)?;
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&bytes, self.is_at_end);
            let encoding = detector.guess(None, Utf8Detection::Allow);
            self.decoder = Some(encoding.new_decoder_without_bom_handling());
            self.legacy_line = (encoding != UTF_8)
                .then(|| self.lines_before + 1 + lines(&bytes[..valid_utf8(&bytes)]));
        }
        let lines_in_block = lines(&bytes);
        self.ready = Cursor::new(self.convert(bytes));
        self.lines_before += lines_in_block;
        Ok(())
    }

    fn convert(&mut self, bytes: Vec<u8>) -> Vec<u8> {
        let Some(decoder) = &mut self.decoder else { return bytes };
        // Every byte means something in a legacy encoding, so its decoder cannot object to UTF-8.
        let is_utf8 = |accents: &[u8]| !accents.is_empty() && valid_utf8(accents) == accents.len();
        if self.legacy_line.is_some() && bytes.split(u8::is_ascii).any(is_utf8) {
            self.fault = self.fault.or(self.legacy_line);
        }
        let (mut text, mut done) = (String::new(), 0);
        loop {
            text.reserve(bytes.len() - done + 16);
            let (result, read) = decoder.decode_to_string_without_replacement(
                &bytes[done..],
                &mut text,
                self.is_at_end,
            );
            done += read;
            match result {
                DecoderResult::InputEmpty => return text.into_bytes(),
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => {
                    self.fault.get_or_insert_with(|| self.lines_before + 1 + lines(&bytes[..done]));
                    text.push(char::REPLACEMENT_CHARACTER);
                }
            }
        }
    }
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64 && !self.is_at_end {
            self.fill()?;
        }
        if self.is_strict {
            self.check().map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
        }
        self.ready.read(buffer)
    }
}

fn lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

fn valid_utf8(bytes: &[u8]) -> usize {
    encoding_rs::Encoding::utf8_valid_up_to(bytes)
}
