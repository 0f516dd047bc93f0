//! What a release was made from: its trials, their evidence, and the uploaded bytes.

mod artifacts;
mod blocks;
mod evidence;
mod ingest;
mod reading;
mod search;
mod spool;
pub(crate) mod trials;
mod upload;

use std::sync::Arc;

use holdpoint_domain::ledger::sha256;
use holdpoint_domain::run::Run;
use holdpoint_domain::run::corrections::Correction;
use sqlx::PgConnection;

pub(crate) use evidence::evidence_of;
pub(crate) use ingest::{Ingested, Packed, digest_of, input_digest};

pub use search::Search;
pub(crate) use upload::check_limits;
pub use upload::{MAX_FILES, MAX_RELEASE_FILES, Upload};

use crate::cache::{Caches, Key};
use crate::{Result, Store, blocking};

impl Store {
    /// Waits for the room to load it.
    pub(crate) async fn load_run(&self, id: i64, corrections: &[Correction]) -> Result<Arc<Run>> {
        // Whoever waits for this load may hold a lock, so it must not wait for a connection.
        let load =
            async { load(&self.caches, &mut *self.pool.acquire().await?, id, corrections).await };
        Box::pin(self.with_room_to_load(&key(id, corrections)?, &[id], Box::pin(load))).await
    }
}

pub(crate) fn key(id: i64, corrections: &[Correction]) -> Result<Key> {
    Ok(Key::Run(id, sha256(serde_json::to_vec(corrections)?)))
}

/// A stored run with these corrections. On a given connection, so that a transaction never waits
/// for a second one.
pub(crate) async fn load(
    caches: &Caches,
    database: &mut PgConnection,
    id: i64,
    corrections: &[Correction],
) -> Result<Arc<Run>> {
    let load = async {
        let stored = sqlx::query_scalar!("SELECT trials FROM runs WHERE id = $1", id);
        let (stored, corrections) = (stored.fetch_one(database).await?, corrections.to_vec());
        let run = blocking(move || trials::unpack(&stored).map(|run| run.corrected(corrections)));
        let run = run.await??;
        let size = run.footprint();
        Ok((run, size))
    };
    caches.get_or_load(&key(id, corrections)?, load).await
}
