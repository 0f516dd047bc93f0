//! Who belongs to a project, and in which role.

use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::audit::Event;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;

use super::users;
use crate::change::Change;
use crate::word::Word;
use crate::{Access, Error, Result, Store, User};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub name: String,
    pub role: Role,
    pub is_disabled: bool,
    /// The role follows their groups at the sign-on provider.
    pub is_from_groups: bool,
}

pub(super) async fn members(database: impl PgExecutor<'_>, project_id: i64) -> Result<Vec<Member>> {
    let members = sqlx::query_as!(
        Member,
        r#"SELECT name, role AS "role: Word<Role>", is_disabled, is_from_groups
           FROM members JOIN users ON id = user_id WHERE project_id = $1 ORDER BY name"#,
        project_id,
    );
    Ok(members.fetch_all(database).await?)
}

impl Store {
    pub async fn members(&self, access: &Access) -> Result<Vec<Member>> {
        members(&self.pool, access.project_id).await
    }

    /// The names of the project's approvers and owners.
    pub async fn deciders(&self, access: &Access) -> Result<Vec<String>> {
        let members = self.members(access).await?.into_iter();
        let able = members.filter(|member| member.role >= Role::Approver && !member.is_disabled);
        Ok(able.map(|member| member.name).collect())
    }

    /// Gives a user a role or, with `None`, removes them. It holds from their next request.
    pub async fn set_member(&self, access: &Access, name: &str, role: Option<Role>) -> Result<()> {
        let mut change = self.change_settings(access).await?;
        let user = users::select(&mut *change.tx, Some(name)).await?.pop();
        let user =
            user.ok_or_else(|| Error::invalid("There is no such user. An admin can add one."))?;
        let members = members(&mut *change.tx, access.project_id).await?;
        let owners = members.iter().filter(|it| it.role == Role::Owner && !it.is_disabled);
        if role != Some(Role::Owner) && owners.map(|it| &it.name).eq([&user.name]) {
            return Err(Error::invalid(format!(
                "{} is the last owner. Make someone else an owner first.",
                user.name
            )));
        }
        let before = members.iter().find(|it| it.name == user.name);
        // An admin can have tokens without being a member.
        if role.is_none() || before.is_none_or(|it| Some(it.role) != role || it.is_from_groups) {
            change.set_member(&user, role, false).await?;
        }
        change.commit().await
    }
}

impl Change {
    pub(crate) async fn set_member(
        &mut self,
        user: &User,
        role: Option<Role>,
        is_from_groups: bool,
    ) -> Result<()> {
        let query = match role {
            Some(role) => sqlx::query!(
                "WITH back AS (DELETE FROM removed_members WHERE project_id = $1 AND user_id = $2)
                 INSERT INTO members VALUES ($1, $2, $3, $4)
                 ON CONFLICT (project_id, user_id) DO UPDATE SET role = $3, is_from_groups = $4",
                self.chain,
                user.id,
                role.as_str(),
                is_from_groups,
            ),
            None => {
                // Their tokens must not come back to life if they rejoin.
                self.revoke_tokens(None, Some(user.id), None).await?;
                sqlx::query!(
                    "WITH removed AS (
                       INSERT INTO removed_members SELECT $1, $2 WHERE NOT $3 ON CONFLICT DO NOTHING)
                     DELETE FROM members WHERE project_id = $1 AND user_id = $2",
                    self.chain,
                    user.id,
                    is_from_groups,
                )
            }
        };
        if query.execute(&mut *self.tx).await?.rows_affected() > 0 {
            self.record(&Event::MemberSet { user: user.name.clone(), role }).await?;
        }
        Ok(())
    }
}
