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

use holdpoint_domain::ledger::sha256;
use holdpoint_domain::run::Run;
use holdpoint_domain::run::corrections::Correction;
use sqlx::PgExecutor;

pub(crate) use evidence::evidence_of;
pub(crate) use ingest::{Ingested, Packed, digest_of, input_digest};
pub(crate) use reading::{Ahead, LARGE_BYTES, Reading};
pub use search::Search;
pub use upload::{MAX_FILES, Upload};

use crate::cache::{Caches, Key};
use crate::{Result, Store, blocking};

impl Store {
    /// Waits for the room to load it.
    pub(crate) async fn load_run(&self, id: i64, corrections: &[Correction]) -> Result<Arc<Run>> {
        match self.caches.get(&key(id, corrections)?) {
            Some(run) => Ok(run),
            None => {
                let load = load(&self.caches, &self.pool, id, corrections);
                self.with_room_for_runs(&[id], load).await
            }
        }
    }
}

pub(crate) fn key(id: i64, corrections: &[Correction]) -> Result<Key> {
    Ok(Key::Run(id, sha256(serde_json::to_vec(corrections)?)))
}

/// A stored run with these corrections. On a given connection, so that a transaction never waits
/// for a second one.
pub(crate) async fn load(
    caches: &Caches,
    database: impl PgExecutor<'_>,
    id: i64,
    corrections: &[Correction],
) -> Result<Arc<Run>> {
    let (key, corrections) = (key(id, corrections)?, corrections.to_vec());
    if let Some(run) = caches.get(&key) {
        return Ok(run);
    }
    let stored = sqlx::query_scalar!("SELECT trials FROM runs WHERE id = $1", id);
    let stored = stored.fetch_one(database).await?;
    let run = blocking(move || trials::unpack(&stored).map(|run| run.corrected(corrections)));
    let run = Arc::new(run.await??);
    caches.insert(key, run.clone(), run.footprint());
    Ok(run)
}
