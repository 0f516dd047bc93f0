//! Creating and listing projects.

use holdpoint_domain::audit::Event;
use holdpoint_domain::policy::DEFAULT_POLICY;
use holdpoint_domain::workflow::{Role, typed};

use crate::people::User;
use crate::{Access, Admin, Error, Result, Store};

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

        let mut change = self.lock(installation.tx, id, installation.actor).await?;
        change.record(&created).await?;
        change.add_policy(DEFAULT_POLICY).await?;
        change.add_email_target().await?;
        if let Some(user) = admin.0.user() {
            change.set_member(&user.name, Some(Role::Owner)).await?;
        }
        change.commit().await?;
        self.access(&admin.0, &name).await
    }

    /// The names of the projects that a person may see.
    pub async fn projects(&self, user: &User) -> Result<Vec<String>> {
        let names = sqlx::query_scalar!(
            "SELECT name FROM projects p
             WHERE $2 OR EXISTS (SELECT FROM members WHERE project_id = p.id AND user_id = $1)
             ORDER BY name",
            user.id,
            user.is_admin,
        );
        Ok(names.fetch_all(&self.pool).await?)
    }
}
