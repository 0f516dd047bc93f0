//! Reading an upload on threads of its own, if there is room even before all of it has arrived.

use std::panic::resume_unwind;
use std::sync::{Arc, mpsc};
use std::thread;

use holdpoint_domain::run::Run;
use holdpoint_readers::{Options, Reader};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::blocks::{BlockWriter, Blocks};
use super::evidence::EvidenceWriter;
use super::job::{Job, StopOnDrop};
use super::spool::Source;
use super::{Ingested, Packed, trials};
use crate::Result;

/// From this size on, an upload is read while it arrives, and stored while it is read.
pub(crate) const LARGE_BYTES: u64 = 1 << 20;

/// A reading under way.
pub(crate) struct Reading {
    options: Arc<Options>,
    files: Job<Packed>,
    evidence: Blocks<i64>,
    /// With its stored form.
    run: Job<(Run, Vec<u8>)>,
    stop: StopOnDrop,
}

impl Reading {
    pub(super) fn start(source: Source, options: &Arc<Options>) -> Result<Self> {
        let (stop, (writer, evidence)) = (StopOnDrop(source.clone()), BlockWriter::new()?);
        let (own, options) = ((source.clone(), options.clone()), options.clone());
        let run = Job::start(move || read(&own.0, &own.1, writer).inspect_err(|_| own.0.stop()))?;
        Ok(Self { options, files: Job::start(move || source.pack())?, evidence, run, stop })
    }

    /// `size` is that of all the files, which have come.
    pub(super) async fn finish(self, size: u64) -> Result<Ingested> {
        let Self { options, files, evidence, mut run, stop } = self;
        let files = files.join().await;
        // A reader that fails stops the hashing, and then has the real reason.
        if files.is_err() || size < LARGE_BYTES {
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

/// A reading of files that still arrive. It is given up as soon as other work needs its memory,
/// so a slow sender keeps nobody waiting.
pub(crate) struct Ahead {
    reading: Reading,
    /// Dropping this ends the loan.
    lasts: oneshot::Sender<()>,
    is_given_up: JoinHandle<bool>,
}

impl Ahead {
    /// `loan` ends when the memory is wanted back.
    pub(super) fn start(
        source: Source,
        options: Options,
        loan: impl Future<Output = ()> + Send + 'static,
    ) -> Result<Self> {
        let (reading, (lasts, ended)) =
            (Reading::start(source.clone(), &options.into())?, oneshot::channel());
        let is_given_up = tokio::spawn(async move {
            tokio::select! {
                () = loan => source.stop(),
                _ = ended => return false,
            }
            true
        });
        Ok(Self { reading, lasts, is_given_up })
    }

    /// The reading, unless it was given up or later fields changed the options.
    pub async fn keep(self, options: &Options) -> Option<Reading> {
        drop(self.lasts);
        let is_whole = matches!(self.is_given_up.await, Ok(false));
        (is_whole && *self.reading.options == *options).then_some(self.reading)
    }
}
