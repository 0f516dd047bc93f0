//! Parses a long list of records on every core, and hands them over in the file's order.

use std::collections::VecDeque;
use std::mem::replace;
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};

use super::{Json, Record};
use crate::{InputError, Result};

const BATCH_BYTES: usize = 128 << 10;
/// How far finding the records may run ahead of using them.
const AHEAD_BYTES: usize = 2 << 20;
/// One thread finds and uses the records, and could not keep more than these busy.
const MOST_WORKERS: usize = 4;

/// Where the records stand.
pub(crate) enum List {
    /// As [`Json::array`] visits them.
    Array,
    /// As [`Json::items`] does.
    Items,
}

/// Records end to end, each with its place and its line.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    places: Vec<(Range<usize>, u64)>,
}

impl Batch {
    fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.places.iter().map(|(range, line)| Record::new(&self.bytes[range.clone()], *line))
    }
}

type Parse<'a, T> = &'a (dyn Fn(&Record) -> Result<T> + Sync);
type Worker<T> = (Sender<Batch>, Receiver<(Batch, Vec<Result<T>>)>);

struct Line<'scope, 'env, T> {
    scope: &'scope Scope<'scope, 'env>,
    parse: Parse<'env, T>,
    each: &'env mut dyn FnMut(T, &Record) -> Result<()>,
    /// Started with the first full batch. They take batches in turn.
    workers: Vec<Worker<T>>,
    /// The worker of each batch that is out, oldest first, and the bytes of them all.
    out: VecDeque<usize>,
    out_bytes: usize,
}

impl<T: Send> Line<'_, '_, T> {
    fn hire(&mut self) {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS) {
            let ((give, given), (answer, answers), parse) = (channel(), channel(), self.parse);
            self.scope.spawn(move || {
                given.iter().try_for_each(|batch: Batch| {
                    let parsed = batch.records().map(|record| parse(&record)).collect();
                    answer.send((batch, parsed)).ok()
                })
            });
            self.workers.push((give, answers));
        }
    }

    fn send(&mut self, batch: Batch) -> Result<()> {
        if self.workers.is_empty() {
            self.hire();
        }
        let worker = self.out.back().map_or(0, |last| (last + 1) % self.workers.len());
        self.out.push_back(worker);
        self.out_bytes += batch.bytes.len();
        self.workers[worker].0.send(batch).map_err(InputError::new)?;
        self.collect(AHEAD_BYTES)
    }

    /// Uses the oldest batches, until no more than this is out.
    fn collect(&mut self, most_bytes: usize) -> Result<()> {
        while self.out_bytes > most_bytes
            && let Some(worker) = self.out.pop_front()
        {
            let (batch, parsed) = self.workers[worker].1.recv().map_err(InputError::new)?;
            self.out_bytes -= batch.bytes.len();
            batch.records().zip(parsed).try_for_each(|(record, it)| (self.each)(it?, &record))?;
        }
        Ok(())
    }
}

impl Json<'_> {
    /// Gives `each` what `parse` makes of every record. The error is the first in the file.
    pub fn parse_all<T: Send>(
        &mut self,
        list: List,
        parse: impl Fn(&Record) -> Result<T> + Sync,
        mut each: impl FnMut(T, &Record) -> Result<()>,
    ) -> Result<()> {
        let (parse, each) = (&parse, &mut each);
        thread::scope(move |scope| {
            let (workers, out) = Default::default();
            let mut line = Line { scope, parse, each, workers, out, out_bytes: 0 };
            let (mut batch, mut is_refused) = (Batch::default(), false);
            let find = |json: &mut Self| {
                let (record, start) = (json.record()?, batch.bytes.len());
                batch.bytes.extend_from_slice(record.bytes);
                batch.places.push((start..batch.bytes.len(), record.line));
                if batch.bytes.len() < BATCH_BYTES {
                    return Ok(());
                }
                let next = Batch { bytes: Vec::with_capacity(2 * BATCH_BYTES), places: Vec::new() };
                line.send(replace(&mut batch, next)).inspect_err(|_| is_refused = true)
            };
            let found = match list {
                List::Array => self.array(find),
                List::Items => self.items(find),
            };
            if !is_refused {
                line.collect(0)?;
                batch.records().try_for_each(|record| (line.each)(parse(&record)?, &record))?;
            }
            found
        })
    }
}
