//! Compressed blocks that wait in a temporary file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use sqlx::PgPool;

use crate::objects::Objects;
use crate::{Result, blocking, temporary};

/// Fast, and within a few percent of the slower levels on result files.
pub(super) const LEVEL: i32 = 1;

pub(super) struct Blocks<K> {
    file: Arc<File>,
    /// Each block's key and compressed size.
    index: VecDeque<(K, usize)>,
    /// Where the next one starts.
    offset: u64,
    /// Those that went to the object store, with their hashes.
    sent: Vec<(K, Vec<u8>)>,
}

/// Some blocks, as a table's columns. One of the last two is empty.
pub(super) struct Rows<K> {
    pub keys: Vec<K>,
    pub bytes: Vec<Vec<u8>>,
    pub objects: Vec<Vec<u8>>,
}

impl<K> Blocks<K> {
    pub fn new() -> Result<Self> {
        let file = Arc::new(temporary::file()?);
        Ok(Self { file, index: VecDeque::new(), offset: 0, sent: Vec::new() })
    }

    pub fn push(&mut self, key: K, bytes: &[u8]) -> io::Result<()> {
        let block = zstd::bulk::compress(bytes, LEVEL)?;
        self.index.push_back((key, block.len()));
        self.file.write_all(&block)
    }

    /// Writes them to the object store, if there is one.
    pub async fn send(&mut self, objects: &Objects, database: &PgPool) -> Result<()> {
        while objects.is_in_use()
            && let Some((keys, blocks)) = self.next_batch().await?
        {
            let hashes = objects.write(database, blocks).await?;
            self.sent.extend(keys.into_iter().zip(hashes));
        }
        Ok(())
    }

    /// `None` after the last.
    pub async fn next_rows(&mut self) -> Result<Option<Rows<K>>> {
        if self.sent.is_empty() {
            let batch = self.next_batch().await?;
            return Ok(batch.map(|(keys, bytes)| Rows { keys, bytes, objects: Vec::new() }));
        }
        let (keys, objects) = self.sent.drain(..).unzip();
        Ok(Some(Rows { keys, bytes: Vec::new(), objects }))
    }

    /// The keys and bytes of the next few megabytes of blocks; `None` after the last.
    async fn next_batch(&mut self) -> Result<Option<(Vec<K>, Vec<Vec<u8>>)>> {
        let (mut keys, mut places, start) = (Vec::new(), Vec::new(), self.offset);
        while self.offset - start < 2 << 20
            && let Some((key, size)) = self.index.pop_front()
        {
            keys.push(key);
            places.push((self.offset, size));
            self.offset += size as u64;
        }
        if keys.is_empty() {
            return Ok(None);
        }
        let file = self.file.clone();
        let read = move |(offset, size)| {
            let mut block = vec![0; size];
            file.read_exact_at(&mut block, offset).map(|()| block)
        };
        let blocks = blocking(move || places.into_iter().map(read).collect::<io::Result<_>>());
        Ok(Some((keys, blocks.await??)))
    }
}
