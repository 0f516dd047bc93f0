//! Which release a new one is compared with.

use holdpoint_domain::audit::Event;
use holdpoint_domain::policy::Policy;
use holdpoint_domain::workflow::{Role, typed};
use sqlx::PgConnection;

use crate::{Access, Error, Result, Store, policies};

/// The release that new builds of a branch are compared with.
#[derive(Clone, Debug)]
pub struct Baseline {
    pub(super) id: i64,
    pub(super) run_id: i64,
    pub number: i32,
    pub build: String,
    pub branch: String,
    /// An owner chose it.
    pub is_adopted: bool,
    /// It stays even when a later release is accepted.
    pub is_pinned: bool,
}

/// The branch's own baseline, else the main branch's.
pub(super) async fn find(
    database: &mut PgConnection,
    project_id: i64,
    policy: &Policy,
    branch: &str,
) -> Result<Option<Baseline>> {
    for branch in [branch, &policy.main_branch] {
        let mut found = adopted(database, project_id, branch).await?;
        if found.is_none() && policy.keeps_baseline(branch) {
            found = newest_accepted(database, project_id, branch).await?;
        }
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// An adoption lasts while it is pinned, or until a build at least as new is accepted.
async fn adopted(
    database: &mut PgConnection,
    project_id: i64,
    branch: &str,
) -> Result<Option<Baseline>> {
    let found = sqlx::query_as!(
        Baseline,
        r#"SELECT id, run_id, number, build, r.branch, true AS "is_adopted!", is_pinned
           FROM adoptions a JOIN releases r USING (project_id, number)
           WHERE project_id = $1 AND a.branch = $2 AND (is_pinned OR NOT EXISTS (
             SELECT FROM releases WHERE project_id = $1 AND branch = $2
               AND accepted_at > a.adopted_at AND build_order >= r.build_order))"#,
        project_id,
        branch,
    );
    Ok(found.fetch_optional(database).await?)
}

async fn newest_accepted(
    database: &mut PgConnection,
    project_id: i64,
    branch: &str,
) -> Result<Option<Baseline>> {
    let found = sqlx::query_as!(
        Baseline,
        r#"SELECT id, run_id, number, build, branch, false AS "is_adopted!", false AS "is_pinned!"
           FROM releases WHERE project_id = $1 AND branch = $2 AND accepted_at IS NOT NULL
           ORDER BY build_order DESC, number DESC LIMIT 1"#,
        project_id,
        branch,
    );
    Ok(found.fetch_optional(database).await?)
}

impl Store {
    /// What a build submitted now would be compared with; without a branch, on the main one.
    pub async fn baseline(
        &self,
        access: &Access,
        branch: Option<&str>,
    ) -> Result<Option<Baseline>> {
        let mut database = self.pool.acquire().await?;
        let policy = policies::load(&mut *database, access.project_id, None).await?.parsed()?;
        find(&mut database, access.project_id, &policy, branch.unwrap_or(&policy.main_branch)).await
    }

    /// Makes any release its branch's baseline. That gives it no permission to ship.
    pub async fn adopt(
        &self,
        access: &Access,
        number: i32,
        reason: &str,
        pinned: bool,
    ) -> Result<()> {
        let mut change = self.change(access, Role::Owner).await?;
        let branch = super::list::one(&mut change.tx, access.project_id, number).await?.branch;
        let reason = typed::text("reason", reason).map_err(Error::invalid)?;
        sqlx::query!(
            "INSERT INTO adoptions VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (project_id, branch) DO UPDATE SET number = $3, is_pinned = $4, adopted_at = $5",
            access.project_id,
            branch,
            number,
            pinned,
            change.now,
        )
        .execute(&mut *change.tx)
        .await?;
        change.finish(&Event::Adopted { release: number, branch, pinned, reason }).await
    }

    /// Lets the baseline follow accepted releases again.
    pub async fn unpin(&self, access: &Access, number: i32) -> Result<()> {
        let mut change = self.change(access, Role::Owner).await?;
        let branch = sqlx::query_scalar!(
            "UPDATE adoptions SET is_pinned = false
             WHERE project_id = $1 AND number = $2 AND is_pinned RETURNING branch",
            access.project_id,
            number,
        );
        let branch = branch.fetch_optional(&mut *change.tx).await?;
        let branch =
            branch.ok_or_else(|| Error::Conflict("This release is not pinned.".to_owned()))?;
        change.finish(&Event::Unpinned { release: number, branch }).await
    }
}
