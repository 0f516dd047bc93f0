//! The files of an upload, which other threads can read while they still arrive.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use holdpoint_domain::trial::Given;

#[derive(Default)]
pub(super) struct Spool {
    arrived: Mutex<Arrived>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Arrived {
    /// Only the last can still grow.
    pub files: Vec<Received>,
    /// Nothing more will come.
    pub is_closed: bool,
}

#[derive(Clone)]
pub(super) struct Received {
    pub name: String,
    pub condition: Option<Given>,
    /// All files lie end to end in this one, so that an upload takes one descriptor.
    pub holder: Arc<File>,
    pub start: u64,
    pub size: u64,
    pub shard: Option<i32>,
    pub is_retried: bool,
    pub addition: Option<i32>,
}

impl Spool {
    pub fn arrived(&self) -> MutexGuard<'_, Arrived> {
        self.arrived.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change(&self, change: impl FnOnce(&mut Arrived)) {
        change(&mut self.arrived());
        self.changed.notify_all();
    }
}

/// One reading of a spool, which blocks where it has caught up. Clones stop together.
#[derive(Clone)]
pub(super) struct Source {
    spool: Arc<Spool>,
    is_stopped: Arc<AtomicBool>,
}

impl Source {
    pub fn new(spool: &Arc<Spool>) -> Self {
        Self { spool: spool.clone(), is_stopped: Arc::default() }
    }

    /// Makes every read fail from now on.
    pub fn stop(&self) {
        self.spool.change(|_| self.is_stopped.store(true, Relaxed));
    }

    pub fn files(&self) -> impl Iterator<Item = io::Result<(Received, Contents<'_>)>> {
        (0..).map_while(|index| {
            let arrived = self.wait(|it| index < it.files.len());
            let file = arrived.map(|it| it.files.get(index).cloned()).transpose()?;
            Some(file.map(|file| (file, Contents { source: self, index, position: 0 })))
        })
    }

    /// Until something has come, or never will.
    fn wait(&self, has_come: impl Fn(&Arrived) -> bool) -> io::Result<MutexGuard<'_, Arrived>> {
        let is_stopped = || self.is_stopped.load(Relaxed);
        let waits = |it: &mut Arrived| !(has_come(it) || it.is_closed || is_stopped());
        let arrived = self.spool.changed.wait_while(self.spool.arrived(), waits);
        match is_stopped() {
            true => Err(io::Error::other("the reading was stopped")),
            false => Ok(arrived.unwrap_or_else(PoisonError::into_inner)),
        }
    }
}

/// One file's bytes.
pub(super) struct Contents<'a> {
    source: &'a Source,
    index: usize,
    position: u64,
}

impl Contents<'_> {
    /// The file, once it goes past this position or is whole.
    fn wait_past(&self, position: u64) -> io::Result<(Arc<File>, u64, u64)> {
        let has_come =
            |it: &Arrived| it.files[self.index].size > position || self.index + 1 < it.files.len();
        let Received { holder, start, size, .. } = &self.source.wait(has_come)?.files[self.index];
        Ok((holder.clone(), *start, *size))
    }
}

impl Read for Contents<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (holder, start, size) = self.wait_past(self.position)?;
        let count = size.saturating_sub(self.position).min(buffer.len() as u64);
        holder.read_exact_at(&mut buffer[..count as usize], start + self.position.min(size))?;
        self.position += count;
        Ok(count as usize)
    }
}

impl Seek for Contents<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.wait_past(u64::MAX)?.2.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
