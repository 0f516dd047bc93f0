//! One budget of memory. Half is for the caches, and half for the work under way.
//!
//! Large jobs queue among themselves for three quarters of that, so a small one never waits for them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Semaphore;

use crate::cache::{Caches, Key};
use crate::{Error, Result, Store};

pub const DEFAULT_MEBIBYTES: u32 = 512;

/// What loading and scoring a run takes: for each trial, and for each byte that it is stored in.
const PER_TRIAL: i64 = 400;
const PER_STORED_BYTE: i64 = 40;
/// What a judgment takes for each earlier failure that it looks up.
const PER_FAILURE: i64 = 1000;
/// How many submissions are worked on at once, each with a connection: of one project, and of
/// all the large ones and all the small ones.
const TURNS_OF_A_PROJECT: usize = 2;
const LARGE_TURNS: usize = 2;
const SMALL_TURNS: usize = 4;

tokio::task_local! {
    /// Set within a job that has its room. A step of it must not wait for more behind itself.
    static HAS_ROOM: ();
}

/// A generous guess at what reading and scoring files of this size takes.
pub(crate) fn room_to_read(bytes: u64) -> u64 {
    (4 << 20) + 16 * bytes
}

/// The half for work, in mebibytes.
pub(crate) struct Memory {
    free: Semaphore,
    /// A job that needs more is large.
    small: u32,
    /// The share of the large jobs. None counts for more.
    most: u32,
    free_for_large: Semaphore,
    large_turns: Semaphore,
    small_turns: Semaphore,
    project_turns: Mutex<HashMap<i64, Arc<Semaphore>>>,
}

pub(crate) fn divide(mebibytes: u32) -> (Arc<Caches>, Arc<Memory>) {
    let (half, small) = (mebibytes / 2, mebibytes / 8);
    let memory = Memory {
        free: Semaphore::new(half as usize),
        small,
        most: half - small,
        free_for_large: Semaphore::new((half - small) as usize),
        large_turns: Semaphore::new(LARGE_TURNS),
        small_turns: Semaphore::new(SMALL_TURNS),
        project_turns: Mutex::default(),
    };
    (Arc::new(Caches::new(u64::from(half) << 20)), memory.into())
}

impl Memory {
    fn wanted(&self, bytes: u64) -> u32 {
        bytes.div_ceil(1 << 20).min(self.most.into()) as u32
    }

    /// Waits until about this much is free. The caller must hold no lock or connection that another
    /// job could need.
    pub async fn with_room<T>(
        &self,
        bytes: u64,
        job: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let job = Box::pin(job);
        if HAS_ROOM.try_with(|()| ()).is_ok() {
            return job.await;
        }
        let wanted = self.wanted(bytes);
        let _share = match wanted > self.small {
            true => Some(self.free_for_large.acquire_many(wanted).await.map_err(Error::internal)?),
            false => None,
        };
        let _room = self.free.acquire_many(wanted).await.map_err(Error::internal)?;
        HAS_ROOM.scope((), job).await
    }

    /// The same for a submission. No project can take every turn.
    pub async fn in_turn<T>(
        &self,
        project_id: i64,
        bytes: u64,
        job: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let (job, own) = (Box::pin(job), self.turns_of(project_id));
        let all =
            if self.wanted(bytes) > self.small { &self.large_turns } else { &self.small_turns };
        let _own = own.acquire().await.map_err(Error::internal)?;
        let _turn = all.acquire().await.map_err(Error::internal)?;
        self.with_room(bytes, job).await
    }

    fn turns_of(&self, project_id: i64) -> Arc<Semaphore> {
        let mut turns = self.project_turns.lock().unwrap_or_else(PoisonError::into_inner);
        turns.entry(project_id).or_insert_with(|| Semaphore::new(TURNS_OF_A_PROJECT).into()).clone()
    }
}

impl Store {
    /// A handle with empty caches and this budget.
    pub fn with_memory(&self, mebibytes: u32) -> Self {
        let (caches, memory) = divide(mebibytes);
        Self { caches, memory, ..self.clone() }
    }

    pub(crate) async fn room_for_runs(&self, ids: &[i64]) -> Result<u64> {
        let bytes = sqlx::query_scalar!(
            "SELECT sum(trial_count * $2 + octet_length(trials)::bigint * $3)::bigint
             FROM runs WHERE id = ANY($1)",
            ids,
            PER_TRIAL,
            PER_STORED_BYTE,
        );
        Ok(bytes.fetch_one(&self.pool).await?.unwrap_or(0) as u64)
    }

    /// What a judgment on a branch loads beside its own run: the baseline, the cases that have
    /// failed from that release on, and the failures that are still open.
    pub(crate) async fn room_for_past(&self, project_id: i64, branch: &str) -> Result<u64> {
        let baseline = self.ask(project_id, |ledger| ledger.baseline(Some(branch))).await?;
        // A count can stand for failures that have no name, and a name takes a byte at least.
        let past = sqlx::query!(
            r#"SELECT (SELECT run_id FROM releases WHERE project_id = $1 AND number = $2) AS run_id,
                 coalesce(sum(least(cases_run - cases_passed, pg_column_size(failures))), 0)::bigint
                   + (SELECT count(*) FROM failures
                      WHERE project_id = $1 AND phase IN ('open', 'back_again')) AS "failed!"
               FROM releases JOIN class_results ON release_id = id
               WHERE project_id = $1 AND number >= coalesce($2, 0)"#,
            project_id,
            baseline.map(|it| it.number),
        );
        let past = past.fetch_one(&self.pool).await?;
        Ok(self.room_for_runs(past.run_id.as_slice()).await? + (past.failed * PER_FAILURE) as u64)
    }

    /// For a job that loads these runs.
    pub(crate) async fn with_room_for_runs<T>(
        &self,
        ids: &[i64],
        job: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.memory.with_room(self.room_for_runs(ids).await?, job).await
    }

    /// A cached value that is made from these runs. One load serves all who wait for room
    /// meanwhile, even if the cache cannot keep it. `load` must go through the cache.
    pub(crate) async fn with_room_to_load<T: Send + Sync + 'static>(
        &self,
        key: &Key,
        ids: &[i64],
        load: impl Future<Output = Result<Arc<T>>>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.caches.get(key) {
            return Ok(value);
        }
        let _waiting = self.caches.slot(key);
        self.with_room_for_runs(ids, load).await
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::FutureExt;

    use super::*;

    /// Starts jobs that never end.
    fn begun<F: Future>(jobs: impl IntoIterator<Item = F>) -> Vec<std::pin::Pin<Box<F>>> {
        let mut jobs = Vec::from_iter(jobs.into_iter().map(Box::pin));
        assert!(jobs.iter_mut().all(|job| job.as_mut().now_or_never().is_none()));
        jobs
    }

    #[test]
    fn large_jobs_wait_for_each_other_and_a_small_one_passes_them() {
        let (_, memory) = divide(200);
        let fits = |mebibytes: u64| {
            memory.with_room(mebibytes << 20, ready(Ok(()))).now_or_never().is_some()
        };
        let huge = begun([(); 3].map(|()| memory.with_room(u64::MAX, pending::<Result<()>>())));
        assert_eq!([25, 26, 5000].map(fits), [true, false, false]);
        drop(huge);
        assert!(fits(5000));
        let nested = memory.with_room(u64::MAX, memory.with_room(u64::MAX, ready(Ok(()))));
        assert!(nested.now_or_never().is_some());
    }

    #[test]
    fn a_small_submission_waits_for_no_other_project_with_the_smallest_budget() {
        let (_, memory) = divide(64);
        let job = |project, bytes| memory.in_turn(project, bytes, pending::<Result<()>>());
        let _large = begun((0..16).map(|index| job(1 + index % 2, u64::MAX)));
        let _many = begun((0..16).map(|_| job(3, 0)));
        let starts = |project| {
            memory.in_turn(project, room_to_read(100_000), ready(Ok(()))).now_or_never().is_some()
        };
        assert_eq!([3, 4].map(starts), [false, true]);
    }
}
