//! The status badge: the one thing of a project that can be read without signing in.

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::{Among, Ledger, Standing};

use crate::{Access, Error, Result, Store};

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
        let newest = |ledger: &Ledger| {
            let newest = ledger.newest(Among::Branch(ledger.policy()?.1.main_branch.clone()))?;
            newest.map(|number| ledger.standing(number)).transpose()
        };
        self.ask(id, newest).await
    }
}
