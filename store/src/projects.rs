//! Creating, listing and archiving projects.

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::{Role, typed};
use holdpoint_domain::policy::DEFAULT_POLICY;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Access, Admin, Error, Principal, Result, Store};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub name: String,
    /// It takes no results, and is left off the home page.
    pub is_archived: bool,
}

impl Store {
    /// Creates a project under the default policy. A person who does so becomes its owner.
    pub async fn add_project(&self, admin: &Admin, name: &str, is_sample: bool) -> Result<Access> {
        let name = typed::name("project name", name).map_err(Error::invalid)?;
        let created = Event::ProjectCreated { project: name.clone() };
        let mut installation = self.change_installation(&admin.0).await?;
        let id = sqlx::query_scalar!(
            "WITH project AS (INSERT INTO projects (name, is_sample) VALUES ($1, $2) RETURNING id)
             INSERT INTO audit_heads (chain) SELECT id FROM project RETURNING chain",
            name,
            is_sample,
        );
        let id = id.fetch_one(&mut *installation.tx).await?;
        installation.record(&created).await?;

        let mut change = self.move_to(installation, id).await?;
        change.record(&created).await?;
        change.add_policy(DEFAULT_POLICY).await?;
        change.add_email_target().await?;
        if let Some(user) = admin.0.user() {
            change.set_member(user, Some(Role::Owner), false).await?;
        }
        change.commit().await?;
        self.access(&admin.0, &name).await
    }

    /// The projects that a caller may see.
    pub async fn projects(&self, principal: &Principal) -> Result<Vec<Project>> {
        let sees_all = principal.user().is_none_or(|user| user.is_admin);
        let projects = sqlx::query_as!(
            Project,
            "SELECT name, is_archived FROM projects p WHERE id = coalesce($3, id)
               AND ($2 OR EXISTS (SELECT FROM members WHERE project_id = p.id AND user_id = $1))
             ORDER BY name",
            principal.user().map(|user| user.id),
            sees_all,
            principal.only_project(),
        );
        Ok(projects.fetch_all(&self.pool).await?)
    }

    /// Everything else goes on working, so that an earlier build can still ship or be revoked.
    pub async fn archive(&self, access: &Access, is_archived: bool) -> Result<()> {
        let mut change = self.change_settings(access).await?;
        let changed = sqlx::query!(
            "UPDATE projects SET is_archived = $2 WHERE id = $1 AND is_archived <> $2",
            access.project_id,
            is_archived,
        );
        match changed.execute(&mut *change.tx).await?.rows_affected() {
            0 => Ok(()),
            _ => change.finish(&Event::ProjectArchived { is_archived }).await,
        }
    }
}
