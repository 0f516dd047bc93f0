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
use super::spool::Source;
use super::{Ingested, Packed, Upload, trials};
use crate::{Error, Result};

/// From this size on, an upload is read while it arrives, and stored while it is read.
pub(crate) const LARGE_BYTES: u64 = 1 << 20;

/// Work on a thread that gives way to those which serve pages.
pub(super) enum Job<T> {
    Running(oneshot::Receiver<Result<T>>),
    Done(T),
}

impl<T: Send + 'static> Job<T> {
    fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let (answer, answered) = oneshot::channel();
        thread::Builder::new().spawn(|| {
            // Elsewhere, this would lower the whole process. Threads that it starts inherit it.
            #[cfg(target_os = "linux")]
            rustix::process::nice(5).ok();
            answer.send(work()).ok();
        })?;
        Ok(Self::Running(answered))
    }

    pub async fn join(self) -> Result<T> {
        match self {
            Self::Running(answered) => answered.await.map_err(Error::internal)?,
            Self::Done(value) => Ok(value),
        }
    }
}

/// Ends a reading that nobody waits for any more.
pub(super) struct StopOnDrop(Source);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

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
    fn start(source: Source, options: &Arc<Options>) -> Result<Self> {
        let (stop, (writer, evidence)) = (StopOnDrop(source.clone()), BlockWriter::new()?);
        let (own, options) = ((source.clone(), options.clone()), options.clone());
        let run = Job::start(move || read(&own.0, &own.1, writer).inspect_err(|_| own.0.stop()))?;
        Ok(Self { options, files: Job::start(move || source.pack())?, evidence, run, stop })
    }

    /// Waits for the files' hashes, which say whether the rest is needed.
    pub async fn hashed(self, upload: &Upload) -> Result<Ingested> {
        upload.close();
        let Self { options, files, evidence, mut run, stop } = self;
        let files = files.join().await;
        // A reader that fails stops the hashing, and then has the real reason.
        if files.is_err() || upload.size < LARGE_BYTES {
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
    /// The reading, unless it was given up or later fields changed the options.
    pub async fn keep(self, options: &Options) -> Option<Reading> {
        drop(self.lasts);
        let is_whole = matches!(self.is_given_up.await, Ok(false));
        (is_whole && *self.reading.options == *options).then_some(self.reading)
    }
}

impl Upload {
    pub(crate) fn start_reading(&self, options: &Arc<Options>) -> Result<Reading> {
        Reading::start(self.close(), options)
    }

    /// `loan` ends when the memory is wanted back.
    pub(crate) fn read_ahead(
        &mut self,
        options: Options,
        loan: impl Future<Output = ()> + Send + 'static,
    ) -> Result<()> {
        let (source, (lasts, ended)) = (Source::new(&self.spool), oneshot::channel());
        let reading = Reading::start(source.clone(), &options.into())?;
        let is_given_up = tokio::spawn(async move {
            tokio::select! {
                () = loan => source.stop(),
                _ = ended => return false,
            }
            true
        });
        self.ahead = Some(Ahead { reading, lasts, is_given_up });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::stream;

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
