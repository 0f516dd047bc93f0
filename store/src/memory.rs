//! One budget of memory. Half is for the caches, and half for the work under way.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::poll;
use tokio::sync::{Notify, Semaphore};

use crate::cache::Caches;
use crate::{Error, Result, Store};

pub const DEFAULT_MEBIBYTES: u32 = 512;
/// What loading and scoring a run takes: for each trial, and for each byte that it is stored in.
const PER_TRIAL: i64 = 400;
const PER_STORED_BYTE: i64 = 40;

tokio::task_local! {
    /// Set within a job that has its room. A step of it must not wait for more behind itself.
    static HAS_ROOM: ();
}

/// The half for work, in mebibytes.
#[derive(Clone)]
pub(crate) struct Memory {
    free: Arc<Semaphore>,
    /// No job counts for more, so that a page can still be loaded beside the largest.
    most: u32,
    someone_waits: Arc<Notify>,
}

pub(crate) fn divide(mebibytes: u32) -> (Arc<Caches>, Memory) {
    let half = mebibytes / 2;
    let free = Arc::new(Semaphore::new(half as usize));
    let memory = Memory { free, most: half - half / 4, someone_waits: Arc::default() };
    (Arc::new(Caches::new(u64::from(half) << 20)), memory)
}

impl Memory {
    /// Waits its turn until about this much is free. The caller must hold no lock or connection
    /// that another job could need.
    pub async fn with_room<T>(
        &self,
        bytes: u64,
        job: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let job = Box::pin(job);
        if HAS_ROOM.try_with(|()| ()).is_ok() {
            return job.await;
        }
        let wanted = bytes.div_ceil(1 << 20).min(self.most.into()) as u32;
        let mut room = pin!(self.free.acquire_many(wanted));
        let room = match poll!(&mut room) {
            Poll::Ready(room) => room,
            Poll::Pending => {
                self.someone_waits.notify_waiters();
                room.await
            }
        };
        let _room = room.map_err(Error::internal)?;
        HAS_ROOM.scope((), job).await
    }

    /// Room for the largest job, if that is free. The future holds it until another job has to wait.
    pub fn borrow(&self) -> Option<impl Future<Output = ()> + use<>> {
        let someone_waits = self.someone_waits.clone().notified_owned();
        let room = self.free.clone().try_acquire_many_owned(self.most).ok()?;
        Some(async move {
            someone_waits.await;
            drop(room);
        })
    }
}

impl Store {
    /// A handle with empty caches and this budget.
    pub fn with_memory(&self, mebibytes: u32) -> Self {
        let (caches, memory) = divide(mebibytes);
        Self { caches, memory, ..self.clone() }
    }

    /// For a job that loads these runs.
    pub(crate) async fn with_room_for_runs<T>(
        &self,
        ids: &[i64],
        job: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let bytes = sqlx::query_scalar!(
            "SELECT sum(trial_count * $2 + octet_length(trials)::bigint * $3)::bigint
             FROM runs WHERE id = ANY($1)",
            ids,
            PER_TRIAL,
            PER_STORED_BYTE,
        );
        let bytes = bytes.fetch_one(&self.pool).await?.unwrap_or(0);
        self.memory.with_room(bytes as u64, job).await
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn jobs_wait_for_room_and_one_that_is_too_large_runs_alone() {
        let (_, memory) = divide(200);
        let fits = |mebibytes: u64| {
            memory.with_room(mebibytes << 20, ready(Ok(()))).now_or_never().is_some()
        };
        let mut huge = Box::pin(memory.with_room(u64::MAX, pending::<Result<()>>()));
        assert!(huge.as_mut().now_or_never().is_none());
        assert_eq!([25, 26, 5000].map(fits), [true, false, false]);
        drop(huge);
        assert!(fits(5000));
        let nested = memory.with_room(u64::MAX, memory.with_room(u64::MAX, ready(Ok(()))));
        assert!(nested.now_or_never().is_some());
    }

    #[test]
    fn a_loan_lasts_until_another_job_needs_the_room() {
        let (_, memory) = divide(200);
        let mut loan = Box::pin(memory.borrow().unwrap());
        assert!(memory.borrow().is_none());
        assert!(memory.with_room(25 << 20, ready(Ok(()))).now_or_never().is_some());
        assert!(loan.as_mut().now_or_never().is_none());
        let mut large = Box::pin(memory.with_room(26 << 20, ready(Ok(()))));
        assert!(large.as_mut().now_or_never().is_none());
        assert!(loan.as_mut().now_or_never().is_some());
        assert!(large.now_or_never().is_some());
    }
}
