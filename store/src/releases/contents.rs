//! What a release was made from: its trials, their evidence, and the uploaded files.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::Stream;
use holdpoint_domain::run::Run;
use holdpoint_domain::run::corrections::Correction;
use holdpoint_domain::trial::Evidence;
use holdpoint_exports::Artifact;
use sqlx::types::Json;

use super::Release;
use crate::runs::evidence_of;
use crate::{Error, Result, Store};

impl Store {
    /// Every trial of a release as its verdict counted it, without the transcripts.
    pub async fn run(&self, release: &Release) -> Result<Arc<Run>> {
        self.load_run(release.run_id, &release.report.corrections).await
    }

    /// The same, by the release's number.
    pub(crate) async fn run_of(&self, project_id: i64, number: i32) -> Result<Arc<Run>> {
        let row = sqlx::query!(
            r#"SELECT run_id, corrections AS "corrections: Json<Vec<Correction>>" FROM releases
               WHERE project_id = $1 AND number = $2"#,
            project_id,
            number,
        );
        let row = row.fetch_one(&self.pool).await?;
        self.load_run(row.run_id, &row.corrections).await
    }

    /// The evidence of some trials, by its position. None is left of a pruned release.
    pub async fn evidence(
        &self,
        release: &Release,
        positions: &[u32],
    ) -> Result<BTreeMap<u32, Evidence>> {
        evidence_of(&self.pool, &self.objects, release.run_id, positions).await
    }

    pub async fn artifacts(&self, release: &Release) -> Result<Vec<Artifact>> {
        self.artifacts_of(release.run_id).await
    }

    /// One file and its bytes.
    pub async fn download(
        &self,
        release: &Release,
        position: i32,
    ) -> Result<(Artifact, impl Stream<Item = Result<Vec<u8>>> + use<>)> {
        let artifacts = self.artifacts(release).await?;
        let found = artifacts.into_iter().find(|it| it.position == position);
        let found = found.ok_or(Error::NotFound("artifact"))?;
        if release.is_pruned {
            return Err(Error::Pruned);
        }
        Ok((found, self.artifact_bytes(release.run_id, position)))
    }
}
