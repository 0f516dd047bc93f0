//! Files on their way in. They wait in nameless temporary files, so a slow client holds no
//! database connection and no uploaded name ever becomes a path.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use futures_util::{Stream, StreamExt};
use holdpoint_domain::audit::sha256;
use holdpoint_domain::formats::{Options, Reader};
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{self, number};
use ring::digest::{Context, SHA256};

use super::Artifact;
use super::blocks::{BlockWriter, Blocks};
use crate::{Error, Result, blocking};

/// The most that one submission's files may add up to.
pub const MAX_UPLOAD_BYTES: u64 = 4 << 30;
/// The most files in one submission. An archive counts as one.
pub const MAX_FILES: usize = 400;

const BLOCK_BYTES: usize = 2 << 20;

/// The files of one submission. After an error it is good for nothing.
#[derive(Default)]
pub struct Upload {
    pub(super) artifacts: Vec<Artifact>,
    spool: Option<Spool>,
    size: u64,
}

/// A file's position, and where in that file a block starts.
pub(super) type Place = (i32, i64);

/// Hashes and keeps the files. They lie end to end, so that an upload takes one descriptor however
/// many files it has.
struct Spool {
    bytes: File,
    /// Of the file that is arriving. ring has vector code for processors without SHA instructions.
    hash: Context,
    next: Place,
}

impl Spool {
    fn new() -> Result<Self> {
        Ok(Self { bytes: tempfile::tempfile()?, hash: Context::new(&SHA256), next: (1, 0) })
    }

    fn add(mut self, block: &[u8]) -> Result<Self> {
        self.hash.update(block);
        self.bytes.write_all(block)?;
        self.next.1 += block.len() as i64;
        Ok(self)
    }
}

impl Upload {
    /// Takes in one file. With a `condition`, all of its trials get that condition.
    pub async fn add(
        &mut self,
        name: &str,
        condition: Option<Condition>,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<()> {
        if self.artifacts.len() >= MAX_FILES {
            let most = number(MAX_FILES as u64);
            let advice = "Put them in one archive, or submit their folder.";
            return Err(Error::TooLarge(format!(
                "A release can have at most {most} files. {advice}"
            )));
        }
        let ready = self.spool.take().map_or_else(Spool::new, Ok);
        let mut spool = tokio::spawn(async { ready });
        let (mut chunks, mut block) = (std::pin::pin!(chunks), Vec::new());
        while let Some(chunk) = chunks.next().await.transpose()? {
            self.size += chunk.as_ref().len() as u64;
            Self::check_size(self.size)?;
            block.extend_from_slice(chunk.as_ref());
            if block.len() >= BLOCK_BYTES {
                // One block is worked on while the next arrives.
                let ready: Spool = spool.await.map_err(Error::internal)??;
                let full = std::mem::replace(&mut block, Vec::with_capacity(2 * BLOCK_BYTES));
                spool = tokio::task::spawn_blocking(move || ready.add(&full));
            }
        }
        let ready = spool.await.map_err(Error::internal)??;
        let Spool { bytes, hash, next: (position, size) } =
            blocking(move || ready.add(&block)).await??;
        self.artifacts.push(Artifact {
            position,
            name: wording::name(name).into_owned(),
            condition,
            size,
            sha256: hex::encode(hash.finish()),
        });
        self.spool = Some(Spool { bytes, hash: Context::new(&SHA256), next: (position + 1, 0) });
        Ok(())
    }

    /// Refuses a size past the limit, which a caller may know before any byte arrives.
    pub fn check_size(bytes: u64) -> Result<()> {
        if bytes <= MAX_UPLOAD_BYTES {
            return Ok(());
        }
        Err(Error::TooLarge(format!(
            "A release's files can add up to at most {} GiB. Compress them with gzip or zip.",
            MAX_UPLOAD_BYTES >> 30
        )))
    }

    pub fn is_empty(&self) -> bool {
        self.artifacts.is_empty()
    }

    pub(crate) fn artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter()
    }

    /// The same for the same bytes and options, whatever the files' names and order.
    pub(crate) fn digest(&self, options: &Options) -> Result<String> {
        let files: BTreeSet<_> = self.artifacts().map(|it| (it.condition, &it.sha256)).collect();
        Ok(sha256(serde_json::to_vec(&(files, options))?))
    }

    /// Blocks until every file is read.
    pub(crate) fn read(&self, mut reader: Reader) -> Result<Run> {
        if let Some(mut bytes) = self.spool.as_ref().map(|spool| &spool.bytes) {
            let mut start = 0;
            for Artifact { name, condition, size, .. } in &self.artifacts {
                bytes.seek(SeekFrom::Start(start))?;
                reader.add_file(name, *condition, bytes.take(size.unsigned_abs()))?;
                start += size.unsigned_abs();
            }
        }
        Ok(reader.finish()?)
    }

    /// Compresses every file. It reads by position, so it can run beside [`Self::read`].
    pub(super) fn compress(&self) -> Result<Blocks<Place>> {
        let (mut blocks, mut buffer) = (BlockWriter::new()?, vec![0; BLOCK_BYTES]);
        if let Some(Spool { bytes, .. }) = &self.spool {
            let mut offset = 0;
            for Artifact { position, size, .. } in &self.artifacts {
                for start in (0..*size).step_by(BLOCK_BYTES) {
                    let block = &mut buffer[..BLOCK_BYTES.min((size - start) as usize)];
                    bytes.read_exact_at(block, offset)?;
                    blocks.push((*position, start), block)?;
                    offset += block.len() as u64;
                }
            }
        }
        Ok(blocks.finish()?)
    }
}
