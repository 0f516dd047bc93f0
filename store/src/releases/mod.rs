//! Releases, from their submission to their last status.

mod baselines;
pub(crate) mod decisions;
pub(crate) mod digests;
mod history;
pub(crate) mod holds;
pub(crate) mod judgments;
mod list;
mod retention;
mod status;
mod submit;

use std::ops::Deref;
use std::sync::Arc;

use holdpoint_domain::report::Report;
use holdpoint_domain::workflow::{Hold, Requirements};
use sqlx::PgConnection;

pub use baselines::Baseline;
pub use decisions::RecordedDecision;
pub use holds::WaitingHold;
pub use judgments::{ClassNote, Judgment};
pub use list::{Page, ReleaseFilter, Summary};
pub use submit::{Submission, Submitted};

use crate::{Access, Error, Result, Store, blocking};

/// A release in full. Having one is proof that the caller may read it.
#[derive(Clone, Debug)]
pub struct Release {
    pub(crate) id: i64,
    pub(crate) project_id: i64,
    pub(crate) run_id: i64,
    pub(crate) baseline_run_id: Option<i64>,
    pub summary: Summary,
    pub baseline_build: Option<String>,
    pub policy_signed_by: String,
    pub trial_count: i64,
    /// Its artifacts and transcripts have been dropped.
    pub is_pruned: bool,
    pub hold: Option<Hold>,
    pub decisions: Vec<RecordedDecision>,
    pub judgments: Vec<Judgment>,
    pub report: Arc<Report>,
}

impl Deref for Release {
    type Target = Summary;

    fn deref(&self) -> &Summary {
        &self.summary
    }
}

impl Release {
    /// What the next approval must cover.
    pub fn requirements(&self) -> Requirements<'_> {
        Requirements::new(&self.report, |class| self.judgments.iter().any(|it| it.class == class))
    }
}

impl Store {
    pub async fn release(&self, access: &Access, number: i32) -> Result<Release> {
        self.load_release(&mut *self.pool.acquire().await?, access.project_id, number).await
    }

    /// A build's latest release, whose status is the build's.
    pub async fn build(&self, access: &Access, build: &str) -> Result<Release> {
        let number = sqlx::query_scalar!(
            "SELECT max(number) FROM releases WHERE project_id = $1 AND build = $2",
            access.project_id,
            build.trim(),
        );
        let number = number.fetch_one(&self.pool).await?.ok_or(Error::NotFound("build"))?;
        self.release(access, number).await
    }

    pub(crate) async fn load_release(
        &self,
        database: &mut PgConnection,
        project_id: i64,
        number: i32,
    ) -> Result<Release> {
        let summary = list::one(database, project_id, number).await?;
        let row = sqlx::query!(
            r#"SELECT r.id, r.run_id, b.run_id AS "baseline_run_id?", b.build AS "baseline_build?",
                 signed_by, trial_count, pruned_at
               FROM releases r JOIN runs ON runs.id = r.run_id
               JOIN policies p ON (p.project_id, p.version) = (r.project_id, r.policy_version)
               LEFT JOIN releases b ON (b.project_id, b.number) = (r.project_id, r.baseline)
               WHERE r.project_id = $1 AND r.number = $2"#,
            project_id,
            number,
        );
        let row = row.fetch_one(&mut *database).await?;
        Ok(Release {
            id: row.id,
            project_id,
            run_id: row.run_id,
            baseline_run_id: row.baseline_run_id,
            summary,
            baseline_build: row.baseline_build,
            policy_signed_by: row.signed_by,
            trial_count: row.trial_count,
            is_pruned: row.pruned_at.is_some(),
            hold: holds::load(database, row.id).await?,
            decisions: decisions::load(database, row.id).await?,
            judgments: judgments::load(database, row.id).await?,
            report: self.load_report(database, row.id).await?,
        })
    }

    pub(crate) async fn load_report(
        &self,
        database: &mut PgConnection,
        id: i64,
    ) -> Result<Arc<Report>> {
        if let Some((report, _)) = self.caches.reports.get(&id) {
            return Ok(report);
        }
        let text = sqlx::query_scalar!("SELECT report FROM reports WHERE release_id = $1", id);
        let text = text.fetch_one(database).await?;
        let size = text.len() as u64;
        let report: Arc<Report> = blocking(move || serde_json::from_str(&text)).await??;
        self.caches.reports.insert(id, (report.clone(), size));
        Ok(report)
    }
}
