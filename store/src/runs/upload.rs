//! Files on their way in. They wait in nameless temporary files, so a slow client holds no
//! database connection and no uploaded name ever becomes a path.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use futures_util::{Stream, StreamExt};
use holdpoint_domain::formats::Reader;
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{self, number};
use ring::digest::{Context, SHA256};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::Artifact;
use super::blocks::{BlockWriter, Blocks};
use crate::{Error, Result};

/// The most that one submission's files may add up to.
pub const MAX_UPLOAD_BYTES: u64 = 4 << 30;
/// The most files in one submission. An archive counts as one.
pub const MAX_FILES: usize = 400;

const BLOCK_BYTES: usize = 2 << 20;

/// The files of one submission. After an error it is good for nothing.
#[derive(Default)]
pub struct Upload {
    files: Vec<Received>,
    /// The files end to end, so that an upload takes one descriptor however many it has.
    spool: Option<File>,
    size: u64,
}

struct Received {
    name: String,
    condition: Option<Condition>,
    size: u64,
}

/// A file's position, and where in that file a block starts.
pub(super) type Place = (i32, i64);

impl Upload {
    /// Takes in one file. With a `condition`, all of its trials get that condition.
    pub async fn add(
        &mut self,
        name: &str,
        condition: Option<Condition>,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<()> {
        if self.files.len() >= MAX_FILES {
            let most = number(MAX_FILES as u64);
            let advice = "Put them in one archive, or submit their folder.";
            return Err(Error::TooLarge(format!(
                "A release can have at most {most} files. {advice}"
            )));
        }
        let spool = self.spool.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut spool = BufWriter::with_capacity(BLOCK_BYTES, tokio::fs::File::from(spool));
        let (mut chunks, start) = (std::pin::pin!(chunks), self.size);
        while let Some(chunk) = chunks.next().await.transpose()? {
            self.size += chunk.as_ref().len() as u64;
            Self::check_size(self.size)?;
            spool.write_all(chunk.as_ref()).await?;
        }
        spool.flush().await?;
        self.spool = Some(spool.into_inner().into_std().await);
        let name = wording::name(name).into_owned();
        self.files.push(Received { name, condition, size: self.size - start });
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
        self.files.is_empty()
    }

    /// Blocks until every file is read.
    pub(crate) fn read(&self, mut reader: Reader) -> Result<Run> {
        if let Some(mut spool) = self.spool.as_ref() {
            let mut start = 0;
            for Received { name, condition, size } in &self.files {
                spool.seek(SeekFrom::Start(start))?;
                reader.add_file(name, *condition, spool.take(*size))?;
                start += size;
            }
        }
        Ok(reader.finish()?)
    }

    /// Hashes and compresses every file. It reads by position, so it can run beside [`Self::read`].
    pub(super) fn pack(&self) -> Result<(Vec<Artifact>, Blocks<Place>)> {
        let (mut artifacts, mut blocks) = (Vec::new(), BlockWriter::new()?);
        if let Some(spool) = &self.spool {
            let (mut buffer, mut offset) = (vec![0; BLOCK_BYTES], 0);
            for (position, Received { name, condition, size }) in (1..).zip(&self.files) {
                // ring has vector code for processors without SHA instructions.
                let (mut hash, size) = (Context::new(&SHA256), *size as i64);
                for start in (0..size).step_by(BLOCK_BYTES) {
                    let block = &mut buffer[..BLOCK_BYTES.min((size - start) as usize)];
                    spool.read_exact_at(block, offset)?;
                    hash.update(block);
                    blocks.push((position, start), block)?;
                    offset += block.len() as u64;
                }
                let (name, sha256) = (name.clone(), hex::encode(hash.finish()));
                artifacts.push(Artifact { position, name, condition: *condition, size, sha256 });
            }
        }
        Ok((artifacts, blocks.finish()?))
    }
}
