//! Where a project's notifications go. An address or a secret never comes back out to a page.

use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_exports::notify::{Endpoint, TypedTarget};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::people::secrets;
use crate::word::Word;
use crate::{Access, Error, Result, Store};

const MAX_TARGETS: i64 = 20;

/// What may be shown of a target.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub id: i64,
    pub kind: Kind,
    pub label: String,
    pub place: String,
    pub allows_private: bool,
    pub is_on: bool,
    /// What went wrong, if something did on its latest delivery to anyone who is still a reader.
    pub trouble: Option<String>,
}

/// What a project's addresses and secrets are encrypted for.
pub(super) fn purposes(project_id: i64) -> [String; 2] {
    ["address", "secret"].map(|what| format!("{what} of a target of project {project_id}"))
}

impl Change {
    /// Every project has one, so that people are told as soon as there is a mail server.
    pub(crate) async fn add_email_target(&mut self) -> Result<()> {
        sqlx::query!(
            "INSERT INTO targets (project_id, kind, label) VALUES ($1, 'email', 'Email')",
            self.chain
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Returns its label if that changed anything. What was waiting is dropped, so that turning
    /// the target on again brings no flood.
    pub(super) async fn switch_target(&mut self, id: i64, is_on: bool) -> Result<Option<String>> {
        let label = sqlx::query_scalar!(
            r#"WITH switched AS (
                 UPDATE targets SET is_on = $3 WHERE project_id = $1 AND id = $2 AND is_on <> $3
                 RETURNING id, label
               ), dropped AS (
                 UPDATE deliveries SET state = 'skipped', remark = 'The target was turned off'
                 WHERE target_id IN (SELECT id FROM switched) AND state = 'waiting' AND NOT $3
               )
               SELECT label AS "label!" FROM switched"#,
            self.chain,
            id,
            is_on,
        );
        Ok(label.fetch_optional(&mut *self.tx).await?)
    }
}

impl Store {
    pub async fn targets(&self, access: &Access) -> Result<Vec<Target>> {
        access.require(Role::Owner)?;
        let targets = sqlx::query_as!(
            Target,
            r#"SELECT id, kind AS "kind: Word<Kind>", label, place, allows_private, is_on, (
                 SELECT concat(recipient || ': ', remark) FROM (
                   SELECT DISTINCT ON (recipient) id, recipient, state, remark FROM deliveries
                   WHERE target_id = t.id AND state <> 'skipped' AND remark <> ''
                   ORDER BY recipient, id DESC
                 ) latest
                 WHERE state <> 'delivered' AND (recipient IS NULL OR EXISTS (
                   SELECT FROM users u WHERE u.name = recipient AND NOT is_disabled AND (is_admin
                     OR EXISTS (SELECT FROM members m WHERE m.project_id = $1 AND user_id = u.id))))
                 ORDER BY id DESC LIMIT 1
               ) AS trouble
               FROM targets t WHERE project_id = $1 ORDER BY id"#,
            access.project_id,
        );
        Ok(targets.fetch_all(&self.pool).await?)
    }

    pub async fn target(&self, access: &Access, id: i64) -> Result<Target> {
        let targets = self.targets(access).await?;
        targets.into_iter().find(|target| target.id == id).ok_or(Error::NotFound("target"))
    }

    /// The two as they are stored.
    fn sealed(&self, project_id: i64, address: &str, secret: &str) -> Result<[String; 2]> {
        let Some(key) = &self.key else { return Ok([address, secret].map(str::to_owned)) };
        let [of_address, of_secret] = purposes(project_id);
        Ok([key.seal(&of_address, address.as_bytes())?, key.seal(&of_secret, secret.as_bytes())?])
    }

    /// Encrypts what was stored without a key.
    pub(crate) async fn seal_targets(&self) -> Result<()> {
        let plain = sqlx::query!(
            "SELECT id, project_id, address, secret FROM targets
             WHERE sealed_with IS NULL AND kind <> 'email'"
        );
        for row in plain.fetch_all(&self.pool).await? {
            let [address, secret] = self.sealed(row.project_id, &row.address, &row.secret)?;
            sqlx::query!(
                "UPDATE targets SET address = $2, secret = $3, sealed_with = $4
                 WHERE id = $1 AND sealed_with IS NULL",
                row.id,
                address,
                secret,
                self.key.as_ref().map(|key| key.fingerprint()),
            )
            .execute(&self.pool)
            .await?;
        }
        Ok(())
    }

    /// Returns its id, and a webhook's signing secret. A target cannot be edited, so an owner cannot
    /// point elsewhere what an admin has allowed. It `replaces` those of the same kind and label.
    pub async fn add_target(
        &self,
        access: &Access,
        typed: TypedTarget<'_>,
        replaces: bool,
    ) -> Result<(i64, Option<SecretString>)> {
        let mut change = self.change_settings(access).await?;
        let TypedTarget { kind, allows_private, .. } = typed;
        if allows_private {
            access.principal().admin()?;
        }
        let Endpoint { label, place, address, repository } =
            typed.check().map_err(Error::Invalid)?;
        // Sixty-four hexadecimal digits are also the base64 of a key of 48 bytes.
        let signing = (kind == Kind::Webhook).then(|| secrets::random("whsec_"));
        let token = if kind.is_forge() { typed.token.trim() } else { "" };
        let secret = signing.as_ref().map_or(token, |secret| secret.expose_secret());
        let [address, secret] = self.sealed(access.project_id, &address, secret)?;
        let replaced = sqlx::query_scalar!(
            "DELETE FROM targets WHERE project_id = $1 AND kind = $2 AND label = $3 AND $4
             RETURNING label",
            access.project_id,
            kind.as_str(),
            label,
            replaces,
        );
        for label in replaced.fetch_all(&mut *change.tx).await? {
            change.record(&Event::TargetRemoved { label }).await?;
        }
        let added = sqlx::query_scalar!(
            "INSERT INTO targets (project_id, kind, label, place, address, secret, repository,
               allows_private, sealed_with)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $10
             WHERE (SELECT count(*) FROM targets WHERE project_id = $1) < $9 RETURNING id",
            access.project_id,
            kind.as_str(),
            label,
            place,
            address,
            secret,
            repository,
            allows_private,
            MAX_TARGETS,
            self.key.as_ref().map(|key| key.fingerprint()),
        );
        let id = added.fetch_optional(&mut *change.tx).await?.ok_or_else(|| {
            Error::Conflict(format!("A project can have {MAX_TARGETS} targets. Remove one first."))
        })?;
        change.finish(&Event::TargetAdded { kind, label, place, allows_private }).await?;
        Ok((id, signing))
    }

    pub async fn switch_target(&self, access: &Access, id: i64, is_on: bool) -> Result<()> {
        self.target(access, id).await?;
        let mut change = self.change_settings(access).await?;
        match change.switch_target(id, is_on).await? {
            Some(label) => change.finish(&Event::TargetSwitched { label, is_on }).await,
            None => change.commit().await,
        }
    }

    /// Its secrets and its deliveries go with it. The email target can only be turned off.
    pub async fn remove_target(&self, access: &Access, id: i64) -> Result<()> {
        let mut change = self.change_settings(access).await?;
        let label = sqlx::query_scalar!(
            "DELETE FROM targets WHERE project_id = $1 AND id = $2 AND kind <> 'email' RETURNING label",
            access.project_id,
            id,
        );
        let label =
            label.fetch_optional(&mut *change.tx).await?.ok_or(Error::NotFound("target"))?;
        change.finish(&Event::TargetRemoved { label }).await
    }
}
