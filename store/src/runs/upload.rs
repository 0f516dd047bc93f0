//! Files on their way in. They wait in nameless temporary files, so a slow client holds no
//! database connection and no uploaded name ever becomes a path.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::{self, number};
use holdpoint_readers::{Options, Reader, check_upload_size};
use ring::digest::{Context, SHA256};

use super::blocks::BlockWriter;
use super::spool::{Received, Source, Spool};
use super::{Ahead, Ingested, Packed, Reading};
use crate::{Error, Result, blocking};
use holdpoint_exports::Artifact;

/// The most files in one submission. An archive counts as one.
pub const MAX_FILES: usize = 400;

const BLOCK_BYTES: usize = 2 << 20;

/// The files of one submission. After an error it is good for nothing.
#[derive(Default)]
pub struct Upload {
    pub(super) spool: Arc<Spool>,
    pub(super) size: u64,
    pub(crate) ahead: Option<Ahead>,
}

impl Upload {
    /// Takes in one file. A `condition` holds for all of its trials. Returns its size.
    pub async fn add(
        &mut self,
        name: &str,
        condition: Option<Given>,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<u64> {
        if self.len() >= MAX_FILES {
            let most = number(MAX_FILES as u64);
            let advice = "Put them in one archive, or submit their folder.";
            return Err(Error::TooLarge(format!(
                "A release can have at most {most} files. {advice}"
            )));
        }
        let holder = self.spool.arrived().files.first().map(|first| first.holder.clone());
        let holder = holder.map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        let file = Received {
            name: wording::name(name).into_owned(),
            condition,
            holder: holder.clone(),
            start: self.size,
            size: 0,
            shard: None,
            is_retried: false,
            addition: None,
        };
        self.spool.change(|it| it.files.push(file));
        let (mut chunks, start, mut bytes) = (std::pin::pin!(chunks), self.size, Vec::new());
        while let Some(chunk) = chunks.next().await.transpose()? {
            check_upload_size(self.size + (bytes.len() + chunk.as_ref().len()) as u64)?;
            bytes.extend_from_slice(chunk.as_ref());
            if bytes.len() >= BLOCK_BYTES / 2 {
                bytes = self.append(holder.clone(), bytes).await?;
            }
        }
        self.append(holder, bytes).await?;
        Ok(self.size - start)
    }

    /// Adds to the last file, and returns the buffer empty.
    async fn append(&mut self, holder: Arc<File>, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let end = self.size;
        let mut bytes =
            blocking(move || holder.write_all_at(&bytes, end).map(|()| bytes)).await??;
        self.size += bytes.len() as u64;
        self.spool.change(|it| {
            if let Some(last) = it.files.last_mut() {
                last.size = self.size - last.start;
            }
        });
        bytes.clear();
        Ok(bytes)
    }

    /// Takes in the files of another upload.
    pub(crate) async fn add_all(&mut self, other: &Self) -> Result<()> {
        let files = other.spool.arrived().files.clone();
        for Received { name, condition, holder, start, size, .. } in files {
            let end = start + size;
            let blocks = stream::iter((start..end).step_by(BLOCK_BYTES)).then(move |start| {
                let (holder, mut block) =
                    (holder.clone(), vec![0; BLOCK_BYTES.min((end - start) as usize)]);
                let read = move || Ok(holder.read_exact_at(&mut block, start).map(|()| block)?);
                async { blocking(read).await? }
            });
            self.add(&name, condition, blocks.boxed()).await?;
        }
        Ok(())
    }

    /// Says which shard the files from the `first` on came with.
    pub(crate) fn mark_from(&mut self, first: usize, shard: Option<i32>, is_retried: bool) {
        for file in &mut self.spool.arrived().files[first..] {
            (file.shard, file.is_retried) = (shard, is_retried);
        }
    }

    /// Says which addition to the run the files from the `first` on came with.
    pub(crate) fn mark_added(&mut self, first: usize, addition: Option<i32>) {
        self.spool.arrived().files[first..].iter_mut().for_each(|file| file.addition = addition);
    }

    /// A generous guess at the memory that reading and judging it takes.
    pub(crate) fn room(&self) -> u64 {
        self.room_with(0)
    }

    /// Likewise, together with so many more bytes.
    pub(crate) fn room_with(&self, more: u64) -> u64 {
        (16 << 20) + 16 * (self.size + more)
    }

    pub fn len(&self) -> usize {
        self.spool.arrived().files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Says that every file has come.
    pub(super) fn close(&self) -> Source {
        self.spool.change(|it| it.is_closed = true);
        Source::new(&self.spool)
    }

    pub(crate) fn start_reading(&self, options: &Arc<Options>) -> Result<Reading> {
        Reading::start(self.close(), options)
    }

    /// `loan` ends when the memory is wanted back.
    pub(crate) fn read_ahead(
        &mut self,
        options: Options,
        loan: impl Future<Output = ()> + Send + 'static,
    ) -> Result<()> {
        self.ahead = Some(Ahead::start(Source::new(&self.spool), options, loan)?);
        Ok(())
    }

    /// Blocks until every file is read.
    pub(crate) fn read(&self, reader: Reader) -> Result<Run> {
        Ok(self.close().feed(reader)?.finish()?)
    }

    /// Reads part of a run, which need not have the system that is asked for.
    pub(crate) fn check(&self, reader: Reader) -> Result<()> {
        Ok(self.close().feed(reader)?.finish_baseline().map(drop)?)
    }

    /// Blocks until every file is hashed and compressed.
    pub(crate) fn pack(&self) -> Result<Packed> {
        self.close().pack()
    }
}

impl Reading {
    /// Waits for the files' hashes, which say whether the rest is needed.
    pub async fn hashed(self, upload: &Upload) -> Result<Ingested> {
        upload.close();
        self.finish(upload.size).await
    }
}

impl Source {
    pub fn feed<'a>(&self, mut reader: Reader<'a>) -> Result<Reader<'a>> {
        for file in self.files() {
            let (Received { name, condition, is_retried, addition, .. }, contents) = file?;
            reader.set_retried(is_retried);
            reader.set_addition(addition);
            reader.add_file(&name, condition, contents)?;
        }
        Ok(reader)
    }

    pub fn pack(&self) -> Result<Packed> {
        let (mut writer, blocks) = BlockWriter::new()?;
        let (mut artifacts, mut block) = (Vec::new(), Vec::new());
        for (position, file) in (1..).zip(self.files()) {
            let (Received { name, condition, shard, is_retried, addition, .. }, mut contents) =
                file?;
            // ring has vector code for processors without SHA instructions.
            let (mut hash, mut size) = (Context::new(&SHA256), 0);
            while contents.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block)? > 0 {
                hash.update(&block);
                writer.push((position, size), &block)?;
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
        Ok(Packed { artifacts, blocks })
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    const TRIAL: &str = "{\"case_id\": \"a\", \"attack_succeeded\": false}\n";

    /// An upload whose reading began before its first byte.
    async fn sent(files: &[&str], loan: impl Future<Output = ()> + Send + 'static) -> Upload {
        let mut upload = Upload::default();
        upload.read_ahead(Options::default(), loan).unwrap();
        for file in files {
            let pieces = stream::iter(file.as_bytes().chunks(70_001).map(Ok));
            upload.add("run.jsonl", None, pieces).await.unwrap();
        }
        upload
    }

    async fn kept(upload: &mut Upload, options: &Options) -> Option<Reading> {
        upload.ahead.take().unwrap().keep(options).await
    }

    #[tokio::test]
    async fn reading_ahead_gives_what_reading_afterwards_does() {
        let (options, long) = (Options::default(), TRIAL.repeat(60_000));
        let mut upload = sent(&[&long, TRIAL], pending()).await;
        let read = kept(&mut upload, &options).await.unwrap().hashed(&upload).await.unwrap();
        let run = read.run.join().await.unwrap().0;
        assert_eq!(run.trial_count(), 60_001);
        assert_eq!(run, upload.read(Reader::without_evidence(&options)).unwrap());
        let digests = [read.files, upload.pack().unwrap()].map(|it| it.digest(&options).unwrap());
        assert_eq!(digests[0], digests[1]);
    }

    #[tokio::test]
    async fn a_fault_that_is_found_early_is_told_as_the_files_own() {
        let broken = format!("{TRIAL}{{\"case_id\": nope}}\n{}", TRIAL.repeat(90_000));
        let mut upload = sent(&[&broken], pending()).await;
        let reading = kept(&mut upload, &Options::default()).await.unwrap();
        let run = async { reading.hashed(&upload).await?.run.join().await }.await;
        assert!(matches!(run, Err(Error::Input(it)) if it.message.contains("line 2")));
    }

    #[tokio::test]
    async fn it_is_given_up_for_other_work_or_other_options() {
        let mut upload = sent(&[TRIAL], ready(())).await;
        tokio::task::yield_now().await;
        assert!(kept(&mut upload, &Options::default()).await.is_none());
        let again = upload.start_reading(&Arc::default()).unwrap().hashed(&upload).await.unwrap();
        assert_eq!(again.run.join().await.unwrap().0.trial_count(), 1);

        let other = Options { class: Some("web".to_owned()), ..Options::default() };
        assert!(kept(&mut sent(&[TRIAL], pending()).await, &other).await.is_none());
    }
}
