//! Transcripts and other evidence, in compressed blocks of consecutive trials. A block compresses
//! far better than single trials would, and still opens in a millisecond.

use std::collections::{BTreeMap, HashSet};
use std::sync::mpsc::SyncSender;
use std::{io, mem};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use holdpoint_domain::trial::Evidence;

use super::Search;
use crate::objects::{Block, Objects};
use crate::{Error, Result, Store, blocking};

const BLOCK_BYTES: usize = 512 << 10;
/// So that one batch of a search is fetched while another is scanned.
const SCANS_AT_ONCE: usize = 2;
/// About what those batches take.
const SEARCH_BYTES: u64 = 48 << 20;

/// Compressed blocks, each with the position of its first trial.
type Batch = Vec<(i64, Vec<u8>)>;

/// Sends each block, with the position of its first trial, to be compressed.
pub(super) struct EvidenceWriter {
    blocks: SyncSender<(i64, Vec<u8>)>,
    lines: Vec<u8>,
    start: i64,
    written: i64,
}

impl EvidenceWriter {
    pub fn new(blocks: SyncSender<(i64, Vec<u8>)>) -> Self {
        Self { blocks, lines: Vec::new(), start: 0, written: 0 }
    }

    pub fn push(&mut self, evidence: &Evidence) -> io::Result<()> {
        serde_json::to_writer(&mut self.lines, evidence)?;
        self.lines.push(b'\n');
        self.written += 1;
        if self.lines.len() >= BLOCK_BYTES {
            let block = mem::replace(&mut self.lines, Vec::with_capacity(2 * BLOCK_BYTES));
            let start = mem::replace(&mut self.start, self.written);
            self.blocks.send((start, block)).map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// A receiver that has gone reports its own failure.
    pub fn finish(self) {
        if !self.lines.is_empty() {
            self.blocks.send((self.start, self.lines)).ok();
        }
    }
}

/// Each trial's position with its line.
fn lines(start: i64, block: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let mut from = 0;
    (start as u32..).zip(
        memchr::memchr_iter(b'\n', block)
            .map(move |end| &block[mem::replace(&mut from, end + 1)..end]),
    )
}

pub(crate) async fn evidence_of(
    database: impl sqlx::PgExecutor<'_>,
    objects: &Objects,
    run_id: i64,
    positions: &[u32],
) -> Result<BTreeMap<u32, Evidence>> {
    let mut wanted: Vec<i64> = positions.iter().copied().map(i64::from).collect();
    wanted.sort_unstable();
    let blocks = sqlx::query!(
        "SELECT start, bytes, object FROM evidence_blocks WHERE run_id = $1 AND start IN (
               SELECT (SELECT max(start) FROM evidence_blocks WHERE run_id = $1 AND start <= wanted)
               FROM unnest($2::bigint[]) wanted)",
        run_id,
        &wanted,
    );
    let blocks = blocks.map(|it| (it.start, Block { bytes: it.bytes, object: it.object }));
    let blocks = objects.read_all(blocks.fetch_all(database).await?).await?;
    let open = move || {
        let mut found = BTreeMap::new();
        for (start, block) in blocks {
            let bytes = zstd::decode_all(&*block)?;
            for (position, line) in lines(start, &bytes) {
                if wanted.binary_search(&position.into()).is_ok() {
                    found.insert(position, serde_json::from_slice(line)?);
                }
            }
        }
        Ok(found)
    };
    blocking(open).await?
}

impl Store {
    /// A run's evidence, some blocks at a time.
    pub(crate) fn evidence_blocks(&self, run_id: i64) -> BoxStream<'_, Result<Batch>> {
        let batches = stream::try_unfold(-1, move |after| async move {
            let blocks = sqlx::query!(
                "SELECT start, bytes, object FROM evidence_blocks
                 WHERE run_id = $1 AND start > $2 ORDER BY start LIMIT 64",
                run_id,
                after,
            );
            let blocks = blocks.map(|it| (it.start, Block { bytes: it.bytes, object: it.object }));
            let blocks = self.objects.read_all(blocks.fetch_all(&self.pool).await?).await?;
            Ok(blocks.last().map(|(start, _)| *start).map(|last| (blocks, last)))
        });
        batches.boxed()
    }

    /// The positions of the evidence that has a text in one of its messages.
    pub(crate) async fn search(&self, run_id: i64, search: &Search) -> Result<HashSet<u32>> {
        let scans = self.evidence_blocks(run_id).map_ok(|blocks| {
            let search = search.clone();
            async move { blocking(move || scan(&search, blocks)).await? }
        });
        let found = scans.try_buffered(SCANS_AT_ONCE).boxed().try_concat();
        self.memory.with_room(SEARCH_BYTES, found).await
    }
}

fn scan(search: &Search, blocks: Batch) -> Result<HashSet<u32>> {
    let (mut found, mut bytes) = (HashSet::new(), Vec::new());
    let mut decompressor = zstd::bulk::Decompressor::new()?;
    for (start, block) in blocks {
        let size = zstd::zstd_safe::get_frame_content_size(&block).ok().flatten();
        bytes.clear();
        bytes.try_reserve(size.unwrap_or(0) as usize).map_err(Error::internal)?;
        decompressor.decompress_to_buffer(&block, &mut bytes)?;
        let hits = lines(start, &bytes).filter(|(_, line)| search.is_in(line));
        found.extend(hits.map(|(position, _)| position));
    }
    Ok(found)
}
