//! Compressed blocks that wait in a temporary file until their transaction starts.

use std::fs::File;
use std::io::{self, Seek, Write};

use tokio::io::AsyncReadExt;

/// Fast, and within a few percent of the slower levels on result files.
pub(super) const LEVEL: i32 = 1;

pub(super) struct BlockWriter<K> {
    file: File,
    compressor: zstd::bulk::Compressor<'static>,
    /// Each block's key and compressed size.
    index: Vec<(K, usize)>,
}

pub(super) struct Blocks<K> {
    file: tokio::fs::File,
    index: std::vec::IntoIter<(K, usize)>,
}

impl<K> BlockWriter<K> {
    pub fn new() -> io::Result<Self> {
        let compressor = zstd::bulk::Compressor::new(LEVEL)?;
        Ok(Self { file: tempfile::tempfile()?, compressor, index: Vec::new() })
    }

    pub fn push(&mut self, key: K, bytes: &[u8]) -> io::Result<()> {
        let block = self.compressor.compress(bytes)?;
        self.index.push((key, block.len()));
        self.file.write_all(&block)
    }

    pub fn finish(mut self) -> io::Result<Blocks<K>> {
        self.file.rewind()?;
        Ok(Blocks { file: self.file.into(), index: self.index.into_iter() })
    }
}

impl<K> Blocks<K> {
    /// The keys and bytes of the next few megabytes of blocks; `None` after the last.
    pub async fn next_batch(&mut self) -> io::Result<Option<(Vec<K>, Vec<Vec<u8>>)>> {
        let (mut keys, mut blocks, mut total) = (Vec::new(), Vec::new(), 0);
        while total < 2 << 20
            && let Some((key, size)) = self.index.next()
        {
            let mut block = vec![0; size];
            self.file.read_exact(&mut block).await?;
            keys.push(key);
            blocks.push(block);
            total += size;
        }
        Ok((!keys.is_empty()).then_some((keys, blocks)))
    }
}
