//! What a release was made from: its trials, their evidence, and the uploaded bytes.

mod artifacts;
mod blocks;
mod evidence;
mod ingest;
mod job;
mod reading;
mod search;
mod spool;
pub(crate) mod trials;
mod upload;

use std::sync::Arc;

use holdpoint_domain::run::Run;
use sqlx::PgExecutor;

pub(crate) use evidence::evidence_of;
pub(crate) use ingest::{Ingested, Packed, digest_of, input_digest};
pub(crate) use reading::{Ahead, LARGE_BYTES, Reading};
pub use search::Search;
pub use upload::{MAX_FILES, Upload};

use crate::cache::Key;
use crate::releases::Release;
use crate::{Result, Store, blocking};

impl Store {
    /// Every trial of a release, without the transcripts.
    pub async fn run(&self, release: &Release) -> Result<Arc<Run>> {
        self.load_run(release.run_id).await
    }

    pub(crate) async fn load_run(&self, id: i64) -> Result<Arc<Run>> {
        match self.caches.get(&Key::Run(id)) {
            Some(run) => Ok(run),
            None => self.with_room_for_runs(&[id], self.load_run_on(&self.pool, id)).await,
        }
    }

    pub(crate) async fn load_optional_run(&self, id: Option<i64>) -> Result<Option<Arc<Run>>> {
        Ok(match id {
            Some(id) => Some(self.load_run(id).await?),
            None => None,
        })
    }

    /// On a given connection, so that a transaction never waits for a second one.
    pub(crate) async fn load_run_on(
        &self,
        database: impl PgExecutor<'_>,
        id: i64,
    ) -> Result<Arc<Run>> {
        if let Some(run) = self.caches.get(&Key::Run(id)) {
            return Ok(run);
        }
        let stored = sqlx::query_scalar!("SELECT trials FROM runs WHERE id = $1", id);
        let stored = stored.fetch_one(database).await?;
        let run = Arc::new(blocking(move || trials::unpack(&stored)).await??);
        self.caches.insert(Key::Run(id), run.clone(), run.footprint());
        Ok(run)
    }
}
