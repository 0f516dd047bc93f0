//! Storing what has been read of an upload.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdpoint_domain::ledger::sha256;
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Given;
use holdpoint_readers::{Options, Usage};
use sqlx::PgConnection;

use super::blocks::{Blocks, Rows};
use crate::{Result, Store};
use holdpoint_exports::Artifact;

/// A run that is ready to be stored.
pub(crate) struct Ingested {
    pub files: Packed,
    pub(super) evidence: Blocks<i64>,
    pub(super) run: Run,
    /// As they are stored.
    pub(super) trials: Vec<u8>,
}

/// A file's position, and where in that file a block starts.
pub(super) type Place = (i32, i64);

/// Files that have been hashed and compressed.
pub(crate) struct Packed {
    pub(super) artifacts: Vec<Artifact>,
    pub(super) blocks: Blocks<Place>,
    /// Kept for a shard, so that the next can be refused without reading this one again.
    pub usage: Option<Usage>,
}

/// The same for the same bytes and options, whatever the files' names and order.
pub(crate) fn input_digest(files: &[Artifact], options: &Options) -> Result<String> {
    digest_of(files.iter().map(|it| (it.condition, &*it.sha256)).collect(), options)
}

pub(crate) fn digest_of(
    hashes: BTreeSet<(Option<Given>, &str)>,
    options: &Options,
) -> Result<String> {
    Ok(sha256(serde_json::to_vec(&(hashes, options))?))
}

impl Ingested {
    /// Comes before the transaction, which then need not wait for the object store.
    pub async fn send(&mut self, store: &Store) -> Result<()> {
        self.files.send(store).await?;
        self.evidence.send(&store.objects, &store.pool).await
    }

    /// Returns the run with its id.
    pub async fn insert(
        mut self,
        database: &mut PgConnection,
        options: &Options,
    ) -> Result<(i64, Arc<Run>)> {
        let id = self
            .files
            .insert(database, options, &self.trials, self.run.trial_count() as i64)
            .await?;
        while let Some(Rows { keys, bytes, objects }) = self.evidence.next_rows().await? {
            sqlx::query!(
                "INSERT INTO evidence_blocks
                 SELECT $1, * FROM unnest($2::bigint[], $3::bytea[], $4::bytea[])",
                id,
                &keys,
                &bytes,
                &objects,
            )
            .execute(&mut *database)
            .await?;
        }
        Ok((id, Arc::new(self.run)))
    }
}

impl Packed {
    pub async fn send(&mut self, store: &Store) -> Result<()> {
        self.blocks.send(&store.objects, &store.pool).await
    }

    pub fn digest(&self, options: &Options) -> Result<String> {
        input_digest(&self.artifacts, options)
    }

    /// Stores them under a new run, and returns its id. Those of a shard have no trials yet.
    pub async fn insert(
        mut self,
        database: &mut PgConnection,
        options: &Options,
        trials: &[u8],
        trial_count: i64,
    ) -> Result<i64> {
        let id = sqlx::query_scalar!(
            "INSERT INTO runs (trials, trial_count, options, usage) VALUES ($1, $2, $3, $4) RETURNING id",
            trials,
            trial_count,
            serde_json::to_string(options)?,
            self.usage.as_ref().map(serde_json::to_string).transpose()?,
        );
        let id = id.fetch_one(&mut *database).await?;
        for artifact in &self.artifacts {
            sqlx::query!(
                "INSERT INTO artifacts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                id,
                artifact.position,
                artifact.name,
                artifact.condition.map(Given::as_str),
                artifact.size,
                artifact.sha256,
                artifact.shard,
                artifact.is_retried,
                artifact.addition,
            )
            .execute(&mut *database)
            .await?;
        }
        while let Some(Rows { keys, bytes, objects }) = self.blocks.next_rows().await? {
            let (positions, starts): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
            sqlx::query!(
                "INSERT INTO artifact_blocks
                 SELECT $1, * FROM unnest($2::integer[], $3::bigint[], $4::bytea[], $5::bytea[])",
                id,
                &positions,
                &starts,
                &bytes,
                &objects,
            )
            .execute(&mut *database)
            .await?;
        }
        Ok(id)
    }
}
