//! Reading an upload on threads of its own.

use std::panic::resume_unwind;
use std::sync::{Arc, mpsc};
use std::thread;

use holdpoint_domain::run::Run;
use holdpoint_readers::{Options, Reader};

use super::blocks::BlockWriter;
use super::evidence::EvidenceWriter;
use super::job::{Job, StopOnDrop};
use super::spool::Source;
use super::{Ingested, Upload, trials};
use crate::Result;

/// From this size on, an upload is stored while it is read.
const LARGE_BYTES: u64 = 1 << 20;

impl Upload {
    /// Returns once the files' hashes are known, which say whether the rest is needed.
    pub(crate) async fn ingest(&self, options: &Arc<Options>) -> Result<Ingested> {
        let source = self.source();
        let (stop, (writer, evidence)) = (StopOnDrop(source.clone()), BlockWriter::new()?);
        let (own, options) = ((source.clone(), options.clone()), options.clone());
        let mut run =
            Job::start(move || read(&own.0, &own.1, writer).inspect_err(|_| own.0.stop()))?;
        let files = Job::start(move || source.pack())?.join().await;
        // A reader that fails stops the hashing, and then has the real reason.
        if files.is_err() || self.size() < LARGE_BYTES {
            run = Job::Done(run.join().await?);
        }
        Ok(Ingested { options, files: files?, evidence, run, _stop: stop })
    }
}

fn read(source: &Source, options: &Options, mut out: BlockWriter<i64>) -> Result<(Run, Vec<u8>)> {
    let (sender, blocks) = mpsc::sync_channel::<(i64, Vec<u8>)>(4);
    let run = thread::scope(|scope| {
        let compress = move || blocks.iter().try_for_each(|(start, it)| out.push(start, &it));
        let (compressed, mut writer) = (scope.spawn(compress), EvidenceWriter::new(sender));
        let mut keep = |trial| writer.push(&trial);
        let run = source.feed(Reader::new(options, &mut keep)).and_then(|it| Ok(it.finish()?));
        writer.finish();
        // A full disk is the server's fault, though it stops the reader too.
        compressed.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        run
    })?;
    let trials = trials::pack(&run)?;
    Ok((run, trials))
}
