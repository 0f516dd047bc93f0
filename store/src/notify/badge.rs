//! The status badge: the one thing of a project that can be read without signing in.

use holdpoint_domain::ledger::Standing;
use holdpoint_domain::ledger::audit::Event;

use crate::{Access, Error, Result, Store, policies};

impl Store {
    pub async fn shows_badge(&self, access: &Access) -> Result<bool> {
        let shows = sqlx::query_scalar!(
            "SELECT shows_badge FROM projects WHERE id = $1",
            access.project_id
        );
        Ok(shows.fetch_one(&self.pool).await?)
    }

    pub async fn switch_badge(&self, access: &Access, is_on: bool) -> Result<()> {
        let mut change = self.change_settings(access).await?;
        let switched = sqlx::query!(
            "UPDATE projects SET shows_badge = $2 WHERE id = $1 AND shows_badge <> $2",
            access.project_id,
            is_on,
        );
        match switched.execute(&mut *change.tx).await?.rows_affected() {
            0 => change.commit().await,
            _ => change.finish(&Event::BadgeSwitched { is_on }).await,
        }
    }

    /// The status of the main branch's newest build. A project without a badge answers like one
    /// that is not there.
    pub async fn badge_status(&self, project: &str) -> Result<Option<Standing>> {
        let id = sqlx::query_scalar!(
            "SELECT id FROM projects WHERE name = lower($1) AND shows_badge",
            project
        );
        let id = id.fetch_optional(&self.pool).await?.ok_or(Error::NotFound("badge"))?;
        let newest = sqlx::query_scalar!(
            "SELECT build FROM releases WHERE project_id = $1 AND branch = $2
             ORDER BY build_order DESC, started_at DESC LIMIT 1",
            id,
            policies::load(&self.pool, id, None).await?.parsed()?.main_branch,
        );
        let Some(build) = newest.fetch_optional(&self.pool).await? else { return Ok(None) };
        self.ask(id, |it| it.standing_of_build(&build, None)).await
    }
}
