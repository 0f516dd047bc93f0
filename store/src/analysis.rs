//! What the analysis pages need from several releases at once.

use std::sync::Arc;

use holdpoint_domain::changes::{self, ClassChange};
use holdpoint_domain::report::Report;
use holdpoint_domain::stats::Rate;

use crate::releases::Release;
use crate::{Access, Error, Result, Store, policies};

/// How many of a project's latest releases a frontier shows.
pub const FRONTIER_RELEASES: i32 = 20;

/// A release's report, with what names the release.
#[derive(Clone, Debug)]
pub struct NamedReport {
    pub number: i32,
    pub build: String,
    pub report: Arc<Report>,
}

/// How a class did in one release.
#[derive(Clone, Debug)]
pub struct ClassResult {
    pub number: i32,
    pub class: String,
    /// `None` if no case was scored.
    pub passed: Option<Rate>,
    pub floor: f64,
}

impl Store {
    /// What changed since another release, judged by this release's policy.
    pub async fn changes(
        &self,
        release: &Release,
        other: &Release,
    ) -> Result<Arc<Vec<ClassChange>>> {
        let load = async {
            let version = Some(release.policy_version);
            let policy = policies::load(&self.pool, release.project_id, version).await?.parsed()?;
            let (now, before) = (self.run(release).await?, self.run(other).await?);
            let classes = self.heavy(move || changes::between(&now, &before, &policy)).await?;
            let cases = classes.iter().flat_map(|class| class.cases.iter().flatten());
            let size = 300 * classes.len() + cases.map(|case| 48 + case.id.len()).sum::<usize>();
            Ok::<_, Error>((Arc::new(classes), size as u64))
        };
        Ok(self.caches.changes.get_or_insert_async(&(release.id, other.id), load).await?.0)
    }

    /// The reports of a release, its baseline and the project's latest releases, newest first.
    pub async fn frontier_reports(&self, release: &Release) -> Result<Vec<NamedReport>> {
        let mut database = self.pool.acquire().await?;
        let rows = sqlx::query!(
            "SELECT id, number, build FROM releases
             WHERE project_id = $1 AND number = ANY(ARRAY[$2::integer, $3::integer] || ARRAY(
               SELECT number FROM releases WHERE project_id = $1 ORDER BY number DESC LIMIT $4::integer))
             ORDER BY number DESC",
            release.project_id,
            release.number,
            release.baseline,
            FRONTIER_RELEASES,
        );
        let mut reports = Vec::new();
        for row in rows.fetch_all(&mut *database).await? {
            let report = self.load_report(&mut database, row.id).await?;
            reports.push(NamedReport { number: row.number, build: row.build, report });
        }
        Ok(reports)
    }

    /// The results of these classes in these releases, in no order.
    pub async fn class_results(
        &self,
        access: &Access,
        numbers: &[i32],
        classes: &[String],
    ) -> Result<Vec<ClassResult>> {
        let rows = sqlx::query!(
            "SELECT number, class, cases_run, cases_passed, floor
             FROM releases JOIN class_results ON release_id = id
             WHERE project_id = $1 AND number = ANY($2) AND class = ANY($3)",
            access.project_id,
            numbers,
            classes,
        );
        let rows = rows.map(|row| ClassResult {
            number: row.number,
            class: row.class,
            passed: Rate::new(row.cases_passed as u64, row.cases_run as u64),
            floor: row.floor,
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }
}
