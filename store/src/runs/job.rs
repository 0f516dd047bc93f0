//! Work on a thread of its own, and ending it.

use std::thread;

use tokio::sync::oneshot;

use super::spool::Source;
use crate::{Error, Result};

/// Work on a thread that gives way to those which serve pages.
pub(super) enum Job<T> {
    Running(oneshot::Receiver<Result<T>>),
    Done(T),
}

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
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
pub(super) struct StopOnDrop(pub Source);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}
