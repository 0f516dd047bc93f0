//! The moves from one status to another.

use holdpoint_domain::audit::Event;
use holdpoint_domain::workflow::{Role, Status, typed};

use crate::change::{Change, SYSTEM};
use crate::{Access, Error, Result, Store};

impl Change {
    pub(super) async fn set_status(&mut self, number: i32, status: Status) -> Result<()> {
        sqlx::query!(
            "UPDATE releases SET status = $3, accepted_at = $4 WHERE project_id = $1 AND number = $2",
            self.chain,
            number,
            status.as_str(),
            status.is_accepted().then_some(self.now),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Each entry is dated when its hold ran out, however much later it is written.
    pub(crate) async fn expire_due(&mut self) -> Result<()> {
        let due = sqlx::query!(
            "SELECT number, expires_at FROM releases JOIN holds ON release_id = id
             WHERE project_id = $1 AND status = 'held' AND expires_at <= $2 ORDER BY expires_at",
            self.chain,
            self.now,
        );
        for hold in due.fetch_all(&mut *self.tx).await? {
            self.set_status(hold.number, Status::Expired).await?;
            self.record_as(SYSTEM, hold.expires_at, &Event::Expired { release: hold.number })
                .await?;
        }
        Ok(())
    }

    /// Ends the open holds before release `by` that are of this build, or on this branch.
    pub(super) async fn supersede(
        &mut self,
        by: i32,
        build: Option<&str>,
        branch: Option<&str>,
    ) -> Result<()> {
        let ended = sqlx::query_scalar!(
            "UPDATE releases SET status = 'superseded', superseded_by = $2
             WHERE project_id = $1 AND status = 'held' AND number < $2 AND (build = $3 OR branch = $4)
             RETURNING number",
            self.chain,
            by,
            build,
            branch,
        );
        for release in ended.fetch_all(&mut *self.tx).await? {
            self.record_as(SYSTEM, self.now, &Event::Superseded { release, by }).await?;
        }
        Ok(())
    }
}

impl Store {
    pub(crate) async fn expire_in(&self, project_id: i64) -> Result<()> {
        self.lock(self.pool.begin().await?, project_id, SYSTEM.to_owned()).await?.commit().await
    }

    /// Records the expiries that nobody has come across yet.
    pub async fn expire_holds(&self) -> Result<()> {
        let projects = sqlx::query_scalar!(
            "SELECT DISTINCT project_id FROM releases JOIN holds ON release_id = id
             WHERE status = 'held' AND expires_at <= clock_timestamp()"
        );
        for project_id in projects.fetch_all(&self.pool).await? {
            self.expire_in(project_id).await?;
        }
        Ok(())
    }

    /// Withdraws a build: every accepted release of it, so that none is left to ship it or to
    /// serve as a baseline.
    pub async fn revoke(&self, access: &Access, number: i32, reason: &str) -> Result<()> {
        let mut change = self.change(access, Role::Owner).await?;
        let release = super::list::one(&mut change.tx, access.project_id, number).await?;
        if !release.status.is_accepted() {
            let status = release.status;
            return Err(Error::Conflict(format!(
                "This release is {status}, so there is nothing to revoke."
            )));
        }
        let reason = typed::text("reason", reason).map_err(Error::invalid)?;
        let accepted = sqlx::query_scalar!(
            "SELECT number FROM releases
             WHERE project_id = $1 AND build = $2 AND accepted_at IS NOT NULL ORDER BY number",
            access.project_id,
            release.build,
        );
        for release in accepted.fetch_all(&mut *change.tx).await? {
            change.set_status(release, Status::Revoked).await?;
            sqlx::query!(
                "DELETE FROM adoptions WHERE project_id = $1 AND number = $2",
                change.chain,
                release
            )
            .execute(&mut *change.tx)
            .await?;
            change.record(&Event::Revoked { release, reason: reason.clone() }).await?;
        }
        change.commit().await
    }
}
