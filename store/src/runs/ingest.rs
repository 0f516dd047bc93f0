//! From uploaded files to a stored run.

use std::io::BufWriter;
use std::sync::Arc;

use holdpoint_domain::formats::{Options, Reader};
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Condition;
use sqlx::PgConnection;

use super::Upload;
use super::blocks::{Blocks, LEVEL};
use super::evidence::EvidenceWriter;
use crate::Result;

/// A run that has been read and compressed, and is not stored yet.
pub(crate) struct Ingested {
    pub run: Arc<Run>,
    trials: Vec<u8>,
    options: String,
    evidence: Blocks<i64>,
    upload: Upload,
}

impl Upload {
    /// Blocks until every file is read.
    pub(crate) fn ingest(self, options: &Options) -> Result<Ingested> {
        let mut evidence = EvidenceWriter::new()?;
        let run = self.read(Reader::new(options, &mut |trial| evidence.push(&trial)));
        // A full disk is the server's fault, though the reader is the one that met it.
        let (evidence, run) = (evidence.finish()?, run?);
        let mut trials = zstd::Encoder::new(Vec::new(), LEVEL)?;
        let mut buffered = BufWriter::with_capacity(1 << 17, &mut trials);
        serde_json::to_writer(&mut buffered, &run)?;
        buffered.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        let (trials, options) = (trials.finish()?, serde_json::to_string(options)?);
        Ok(Ingested { run: Arc::new(run), trials, options, evidence, upload: self })
    }
}

impl Ingested {
    /// Returns the run's id.
    pub async fn insert(mut self, database: &mut PgConnection) -> Result<i64> {
        let id = sqlx::query_scalar!(
            "INSERT INTO runs (trials, trial_count, options) VALUES ($1, $2, $3) RETURNING id",
            self.trials,
            self.run.trial_count() as i64,
            self.options,
        );
        let id = id.fetch_one(&mut *database).await?;
        while let Some((starts, blocks)) = self.evidence.next_batch().await? {
            sqlx::query!(
                "INSERT INTO evidence_blocks SELECT $1, * FROM unnest($2::bigint[], $3::bytea[])",
                id,
                &starts,
                &blocks,
            )
            .execute(&mut *database)
            .await?;
        }
        for artifact in &self.upload.artifacts {
            sqlx::query!(
                "INSERT INTO artifacts VALUES ($1, $2, $3, $4, $5, $6)",
                id,
                artifact.position,
                artifact.name,
                artifact.condition.map(Condition::as_str),
                artifact.size,
                artifact.sha256,
            )
            .execute(&mut *database)
            .await?;
        }
        let mut files = self.upload.take_blocks()?;
        while let Some((places, blocks)) = files.next_batch().await? {
            let (positions, starts): (Vec<_>, Vec<_>) = places.into_iter().unzip();
            sqlx::query!(
                "INSERT INTO artifact_blocks
                 SELECT $1, * FROM unnest($2::integer[], $3::bigint[], $4::bytea[])",
                id,
                &positions,
                &starts,
                &blocks,
            )
            .execute(&mut *database)
            .await?;
        }
        Ok(id)
    }
}
