//! Reading an upload on threads of its own.

use std::panic::resume_unwind;
use std::sync::{Arc, mpsc};
use std::thread;

use holdpoint_readers::{Options, Reader};
use tokio::sync::oneshot;

use super::blocks::Blocks;
use super::evidence::EvidenceWriter;
use super::spool::Source;
use super::{Ingested, Upload, trials};
use crate::{Error, Result};

/// Ends a reading that nobody waits for any more.
struct StopOnDrop(Source);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Upload {
    pub(crate) async fn ingest(&self, options: &Arc<Options>) -> Result<Ingested> {
        let (source, options) = (self.source(), options.clone());
        let (_stop, (answer, answered)) = (StopOnDrop(source.clone()), oneshot::channel());
        thread::Builder::new().spawn(move || {
            // It gives way to the threads that serve pages, and those that it starts inherit that.
            // Elsewhere, this would lower the whole process.
            #[cfg(target_os = "linux")]
            rustix::process::nice(5).ok();
            answer.send(read(&source, &options)).ok();
        })?;
        answered.await.map_err(Error::internal)?
    }
}

/// One thread parses, one compresses the transcripts, and one hashes and compresses the files.
fn read(source: &Source, options: &Options) -> Result<Ingested> {
    let (mut evidence, (sender, blocks)) =
        (Blocks::new()?, mpsc::sync_channel::<(i64, Vec<u8>)>(4));
    let (run, files) = thread::scope(|scope| {
        let out = &mut evidence;
        let compress = move || blocks.iter().try_for_each(|(start, it)| out.push(start, &it));
        let (compressed, packed) = (scope.spawn(compress), scope.spawn(|| source.pack()));
        let mut writer = EvidenceWriter::new(sender);
        let mut keep = |trial| writer.push(&trial);
        let run = source.feed(Reader::new(options, &mut keep)).and_then(|it| Ok(it.finish()?));
        let run = run.inspect_err(|_| source.stop());
        writer.finish();
        // A full disk is the server's fault, though it stops the reader too.
        compressed.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok::<_, Error>((run?, packed.join().unwrap_or_else(|panic| resume_unwind(panic))?))
    })?;
    Ok(Ingested { files, evidence, trials: trials::pack(&run)?, run })
}
