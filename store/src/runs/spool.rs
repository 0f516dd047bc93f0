//! The files of an upload, which several threads can read at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use holdpoint_domain::trial::Given;

#[derive(Clone)]
pub(super) struct Received {
    pub name: String,
    pub condition: Option<Given>,
    /// The files of an upload lie end to end in this one, so that it takes one descriptor.
    pub holder: Arc<File>,
    pub start: u64,
    pub size: u64,
    pub shard: Option<i32>,
    pub is_retried: bool,
    pub addition: Option<i32>,
}

/// One reading of some files. Clones stop together.
#[derive(Clone)]
pub(super) struct Source {
    files: Arc<[Received]>,
    is_stopped: Arc<AtomicBool>,
}

impl Source {
    pub fn new(files: &[Received]) -> Self {
        Self { files: files.into(), is_stopped: Arc::default() }
    }

    /// Makes every read fail from now on.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    pub fn files(&self) -> impl Iterator<Item = (Received, Contents<'_>)> {
        let is_stopped = &self.is_stopped;
        self.files.iter().map(|file| (file.clone(), Contents { file, is_stopped, position: 0 }))
    }
}

/// One file's bytes.
pub(super) struct Contents<'a> {
    file: &'a Received,
    is_stopped: &'a AtomicBool,
    position: u64,
}

impl Read for Contents<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_stopped.load(Relaxed) {
            return Err(io::Error::other("the reading was stopped"));
        }
        let Received { holder, start, size, .. } = self.file;
        let count = size.saturating_sub(self.position).min(buffer.len() as u64);
        holder.read_exact_at(&mut buffer[..count as usize], start + self.position.min(*size))?;
        self.position += count;
        Ok(count as usize)
    }
}

impl Seek for Contents<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.file.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
