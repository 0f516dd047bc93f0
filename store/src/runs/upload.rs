//! Files on their way in. They wait in nameless temporary files, so a slow client holds no
//! database connection and no uploaded name ever becomes a path.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::{self, number};
use holdpoint_exports::Artifact;
use holdpoint_readers::{Reader, Usage, check_upload_size};
use ring::digest::{Context, SHA256};

use super::Packed;
use super::blocks::Blocks;
use super::spool::{Received, Source};
use crate::{Error, Result, blocking, temporary};

/// The most files in one submission. An archive counts as one.
pub const MAX_FILES: usize = 400;
/// And in one release, over all its shards and additions.
pub const MAX_RELEASE_FILES: usize = 10_000;
const BLOCK_BYTES: usize = 2 << 20;

/// Refuses a release of so many files and bytes, if that is past a limit.
pub(crate) fn check_limits(files: usize, bytes: u64) -> Result<()> {
    check_files(files, MAX_RELEASE_FILES, "release")?;
    Ok(check_upload_size(bytes)?)
}

fn check_files(files: usize, most: usize, what: &str) -> Result<()> {
    if files <= most {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "A {what} can have at most {} files. Put them in one archive, or submit their folder.",
        number(most as u64)
    )))
}

/// The files of one submission. After an error it is good for nothing.
#[derive(Default)]
pub struct Upload {
    files: Vec<Received>,
    size: u64,
    /// Where new files are written, and how much it holds.
    holder: Option<(Arc<File>, u64)>,
}

impl Upload {
    /// Takes in one file. A `condition` holds for all of its trials. Returns its size.
    pub async fn add(
        &mut self,
        name: &str,
        condition: Option<Given>,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<u64> {
        check_files(self.len() + 1, MAX_FILES, "submission")?;
        self.add_stored(name, condition, chunks).await
    }

    /// The same for a file that came with an earlier submission.
    pub(crate) async fn add_stored(
        &mut self,
        name: &str,
        condition: Option<Given>,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<u64> {
        check_limits(self.len() + 1, self.size)?;
        let (holder, start) = match self.holder.take() {
            Some(begun) => begun,
            None => (Arc::new(temporary::file()?), 0),
        };
        let (mut chunks, mut size, mut bytes) = (std::pin::pin!(chunks), 0, Vec::new());
        while let Some(chunk) = chunks.next().await.transpose()? {
            size += chunk.as_ref().len() as u64;
            check_upload_size(self.size + size)?;
            bytes.extend_from_slice(chunk.as_ref());
            if bytes.len() >= BLOCK_BYTES / 2 {
                bytes = append(holder.clone(), bytes).await?;
            }
        }
        append(holder.clone(), bytes).await?;
        (self.holder, self.size) = (Some((holder.clone(), start + size)), self.size + size);
        self.files.push(Received {
            name: wording::name(name).into_owned(),
            condition,
            holder,
            start,
            size,
            shard: None,
            is_retried: false,
            addition: None,
        });
        Ok(size)
    }

    /// Takes in the files of another upload.
    pub(crate) fn add_all(&mut self, other: &Self) -> Result<()> {
        self.files.extend_from_slice(&other.files);
        self.size += other.size;
        check_limits(self.len(), self.size)
    }

    /// Says which shard the files from the `first` on came with.
    pub(crate) fn mark_from(&mut self, first: usize, shard: Option<i32>, is_retried: bool) {
        for file in &mut self.files[first..] {
            (file.shard, file.is_retried) = (shard, is_retried);
        }
    }

    /// Says which addition to the run the files from the `first` on came with.
    pub(crate) fn mark_added(&mut self, first: usize, addition: Option<i32>) {
        self.files[first..].iter_mut().for_each(|file| file.addition = addition);
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn source(&self) -> Source {
        Source::new(&self.files)
    }

    /// Blocks until every file is read.
    pub(crate) fn read(&self, reader: Reader) -> Result<Run> {
        Ok(self.source().feed(reader)?.finish()?)
    }

    /// Reads part of a run, which need not have the system that is asked for.
    pub(crate) fn check(&self, reader: Reader) -> Result<Usage> {
        let reader = self.source().feed(reader)?;
        let usage = reader.usage();
        Ok(reader.finish_baseline().map(|_| usage)?)
    }

    /// Blocks until every file is hashed and compressed.
    pub(crate) fn pack(&self) -> Result<Packed> {
        self.source().pack()
    }
}

/// Returns the buffer empty.
async fn append(holder: Arc<File>, bytes: Vec<u8>) -> Result<Vec<u8>> {
    let mut bytes = blocking(move || (&*holder).write_all(&bytes).map(|()| bytes)).await??;
    bytes.clear();
    Ok(bytes)
}

impl Source {
    pub fn feed<'a>(&self, mut reader: Reader<'a>) -> Result<Reader<'a>> {
        for (Received { name, condition, is_retried, addition, .. }, contents) in self.files() {
            reader.set_retried(is_retried);
            reader.set_addition(addition);
            reader.add_file(&name, condition, contents)?;
        }
        Ok(reader)
    }

    pub fn pack(&self) -> Result<Packed> {
        let mut blocks = Blocks::new()?;
        let (mut artifacts, mut block) = (Vec::new(), Vec::new());
        for (position, (file, mut contents)) in (1..).zip(self.files()) {
            let Received { name, condition, shard, is_retried, addition, .. } = file;
            // ring has vector code for processors without SHA instructions.
            let (mut hash, mut size) = (Context::new(&SHA256), 0);
            while contents.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block)? > 0 {
                hash.update(&block);
                blocks.push((position, size), &block)?;
                size += block.len() as i64;
                block.clear();
            }
            let sha256 = hex::encode(hash.finish());
            artifacts.push(Artifact {
                position,
                name,
                condition,
                size,
                sha256,
                shard,
                is_retried,
                addition,
            });
        }
        Ok(Packed { artifacts, blocks, usage: None })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::stream;
    use holdpoint_readers::Options;

    use super::*;

    const TRIAL: &str = "{\"case_id\": \"a\", \"attack_succeeded\": false}\n";

    async fn add(upload: &mut Upload, file: &str) {
        let pieces = stream::iter(file.as_bytes().chunks(70_001).map(Ok));
        upload.add("run.jsonl", None, pieces).await.unwrap();
    }

    #[tokio::test]
    async fn files_keep_their_bytes_and_order_when_uploads_are_joined() {
        let files = [30_000, 2, 3].map(|trials| TRIAL.repeat(trials));
        let (mut whole, mut other) = (Upload::default(), Upload::default());
        add(&mut whole, &files[0]).await;
        add(&mut other, &files[1]).await;
        whole.add_all(&other).unwrap();
        add(&mut whole, &files[2]).await;
        let source = whole.source();
        let read = source.files().map(|(_, it)| std::io::read_to_string(it).unwrap());
        assert!(read.eq(files));
        let run = whole.ingest(&Arc::default()).await.unwrap().run;
        assert_eq!(run, whole.read(Reader::without_evidence(&Options::default())).unwrap());
    }

    #[tokio::test]
    async fn a_fault_that_is_found_early_is_told_as_the_files_own() {
        let mut upload = Upload::default();
        add(&mut upload, &format!("{TRIAL}{{\"case_id\": nope}}\n{}", TRIAL.repeat(90_000))).await;
        let run = upload.ingest(&Arc::default()).await;
        assert!(matches!(run, Err(Error::Input(it)) if it.message.contains("line 2")));
    }
}
