//! API tokens: a project's for CI, a person's own, or an admin's for the whole installation. Each
//! is shown once and stored hashed.

use chrono::{DateTime, TimeDelta, Utc};
use holdpoint_domain::ledger::audit::{Event, UsedToken};
use holdpoint_domain::ledger::{Branches, Role, TOKENS_OUTLAST_SIGN_ON, TokenLimits, typed};
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{secrets, users};
use crate::access::Identity;
use crate::change::{Change, INSTALLATION};
use crate::{Access, Admin, Error, Principal, Result, Store, User};

pub(super) const UNKNOWN: Error =
    Error::Unauthenticated("The token is unknown, expired or revoked.");

/// A token that has not been revoked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub id: i64,
    /// Null for an admin's token for the whole installation.
    pub project: Option<String>,
    pub label: String,
    /// Null for a CI token.
    pub user: Option<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    /// To the minute.
    pub last_used_at: Option<DateTime<Utc>>,
    /// The globs of the branches that it is limited to, if any.
    pub branches: Vec<String>,
    pub is_read_only: bool,
}

#[derive(Debug, Default)]
pub struct NewToken<'a> {
    pub label: &'a str,
    /// The person whom it acts as; `None` for a CI token.
    pub user: Option<&'a str>,
    /// How long it lasts; for ever without one.
    pub days: Option<u16>,
    pub limits: TokenLimits,
    /// Its holder's earlier tokens of the same label are revoked.
    pub replaces: bool,
}

pub struct IssuedToken {
    pub id: i64,
    pub secret: SecretString,
}

impl Store {
    /// An owner makes CI tokens, and people make their own.
    pub async fn add_token(&self, access: &Access, token: NewToken<'_>) -> Result<IssuedToken> {
        let change = match token.user {
            None => self.change_settings(access).await?,
            Some(_) if access.principal().only_project().is_none() => {
                self.change(access, Role::Viewer).await?
            }
            // Otherwise a token could outlive its own expiry and limits.
            Some(_) => {
                let rule = "A project's token cannot make a personal one. Use your account's page.";
                return Err(Error::Forbidden(rule.to_owned()));
            }
        };
        change.add_token(access.principal(), token).await
    }

    pub async fn add_admin_token(&self, admin: &Admin, token: NewToken<'_>) -> Result<IssuedToken> {
        if token.limits != TokenLimits::default() {
            return Err(Error::invalid("A token for the whole installation has no limits."));
        }
        self.change_installation(&admin.0).await?.add_token(&admin.0, token).await
    }

    /// Every token of a project.
    pub async fn tokens(&self, access: &Access) -> Result<Vec<Token>> {
        access.require(Role::Owner)?;
        self.select_tokens(Some(access.project_id), None).await
    }

    pub async fn admin_tokens(&self, _: &Admin) -> Result<Vec<Token>> {
        self.select_tokens(Some(INSTALLATION), None).await
    }

    pub async fn personal_tokens(&self, user: &User) -> Result<Vec<Token>> {
        self.select_tokens(None, Some(user.id)).await
    }

    pub async fn expiry_of(&self, token: &UsedToken) -> Result<Option<DateTime<Utc>>> {
        let expiry = sqlx::query_scalar!("SELECT expires_at FROM tokens WHERE id = $1", token.id);
        Ok(expiry.fetch_one(&self.pool).await?)
    }

    async fn select_tokens(&self, chain: Option<i64>, user_id: Option<i64>) -> Result<Vec<Token>> {
        let tokens = sqlx::query_as!(
            Token,
            r#"SELECT t.id, p.name AS "project?", label, u.name AS "user?", created_at, expires_at,
                 last_used_at, branches, is_read_only
               FROM tokens t LEFT JOIN projects p ON p.id = project_id LEFT JOIN users u ON u.id = user_id
               WHERE (coalesce(project_id, 0) = $1 OR user_id = $2) AND revoked_at IS NULL
                 AND issuer IS NULL ORDER BY t.id"#,
            chain,
            user_id,
        );
        Ok(tokens.fetch_all(&self.pool).await?)
    }

    /// An owner revokes any token of the project; others only their own.
    pub async fn revoke_token(&self, access: &Access, id: i64) -> Result<()> {
        if access.actor().limits != TokenLimits::default() {
            access.require_settings()?;
        }
        let holder =
            (!access.has(Role::Owner)).then(|| access.principal().user().map_or(0, |it| it.id));
        self.change(access, Role::Viewer).await?.revoke_one(id, holder).await
    }

    pub async fn revoke_admin_token(&self, admin: &Admin, id: i64) -> Result<()> {
        self.change_installation(&admin.0).await?.revoke_one(id, None).await
    }

    /// Ends a change to an account by revoking its person's tokens, each in its project's log.
    pub(super) async fn finish_revoking_tokens(
        &self,
        mut change: Change,
        user: &User,
    ) -> Result<()> {
        let chains = sqlx::query_scalar!(
            r#"SELECT DISTINCT coalesce(project_id, 0) AS "chain!" FROM tokens
               WHERE user_id = $1 AND revoked_at IS NULL ORDER BY 1"#,
            user.id,
        );
        for chain in chains.fetch_all(&mut *change.tx).await? {
            change = self.move_to(change, chain).await?;
            change.revoke_tokens(None, Some(user.id), None).await?;
        }
        change.commit().await
    }

    /// Whom a token stands for. Expiry and revocation are part of the lookup.
    pub async fn bearer(&self, secret: &SecretString) -> Result<Principal> {
        if let Some(job) = self.job(secret).await? {
            return Ok(job);
        }
        let row = sqlx::query!(
            r#"SELECT t.id, project_id, label, u.name AS "user?", branches, is_read_only,
                 (last_used_at > now() - interval '1 minute') IS TRUE AS "is_fresh!"
               FROM tokens t LEFT JOIN users u ON u.id = user_id
               WHERE hash = $1 AND revoked_at IS NULL AND is_disabled IS NOT TRUE AND issuer IS NULL
                 AND (expires_at IS NULL OR expires_at > now()) AND (project_id IS NOT NULL OR is_admin)"#,
            secrets::digest(secret),
        );
        let row = row.fetch_optional(&self.pool).await?.ok_or(UNKNOWN)?;
        if !row.is_fresh {
            self.note_use(row.id).await;
        }
        let branches = Branches::parse(&row.branches).map_err(|_| {
            Error::Unauthenticated("The token's branch patterns are not valid. Make a new one.")
        })?;
        let user = match &row.user {
            Some(name) => Some(users::named(&self.pool, name).await?),
            None => None,
        };
        let signed_on_at = user.as_ref().and_then(|user| user.signed_on_at);
        if signed_on_at.is_some_and(|at| at + TOKENS_OUTLAST_SIGN_ON <= Utc::now()) {
            return Err(Error::Unauthenticated(
                "This token has lapsed, since its owner has not used single sign-on for 30 days.",
            ));
        }
        Ok(Principal(Identity::Token {
            token: UsedToken { id: row.id, label: row.label, proof: None }.into(),
            user,
            project_id: row.project_id,
            limits: TokenLimits { branches, is_read_only: row.is_read_only },
        }))
    }

    pub(super) async fn note_use(&self, id: i64) {
        let used = sqlx::query!(
            "UPDATE tokens SET last_used_at = now()
             WHERE id = (SELECT id FROM tokens WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)",
            id,
        );
        // A database without room must still answer a deploy job.
        used.execute(&self.pool).await.ok();
    }
}

impl Change {
    async fn add_token(mut self, by: &Principal, token: NewToken<'_>) -> Result<IssuedToken> {
        let (branches, is_read_only) = (token.limits.branches.globs(), token.limits.is_read_only);
        if is_read_only && !branches.is_empty() {
            return Err(Error::invalid(
                "Branches limit what a token changes, and a read-only token changes nothing. \
                 Choose one of the two.",
            ));
        }
        let label = typed::line("token's label", token.label).map_err(Error::invalid)?;
        let user = self.token_holder(by, token.user).await?;
        if token.replaces {
            self.revoke_tokens(None, Some(user.as_ref().map_or(0, |it| it.id)), Some(&label))
                .await?;
        }
        let secret = secrets::random("holdpoint_");
        let added = sqlx::query_scalar!(
            "INSERT INTO tokens (project_id, user_id, label, hash, created_at, expires_at,
               branches, is_read_only)
             SELECT nullif($1::bigint, 0), $2, $3, $4, $5, $6, $8, $9
             WHERE $7 OR EXISTS (SELECT FROM members WHERE project_id = $1 AND user_id = $2)
             RETURNING id",
            self.chain,
            user.as_ref().map(|user| user.id),
            label,
            secrets::digest(&secret),
            self.now,
            token.days.map(|days| self.now + TimeDelta::days(days.into())),
            user.as_ref().is_none_or(|user| user.is_admin),
            &branches,
            is_read_only,
        );
        let id = added.fetch_optional(&mut *self.tx).await?.ok_or_else(|| {
            Error::invalid("That user is not a member of the project. Add them first.")
        })?;
        let user = user.map(|user| user.name);
        self.record(&Event::TokenCreated { id: Some(id), label: label.clone(), user }).await?;
        if token.limits != TokenLimits::default() {
            self.record(&Event::TokenLimited { label, branches, is_read_only }).await?;
        }
        self.commit().await.map(|()| IssuedToken { id, secret })
    }

    /// A personal token is made only by its person or the operator, since whoever holds it can
    /// decide in their name.
    async fn token_holder(&mut self, by: &Principal, name: Option<&str>) -> Result<Option<User>> {
        let user = match name {
            Some(name) => Some(users::named(&mut *self.tx, name).await?),
            None => None,
        };
        let is_operator = matches!(by.0, Identity::Operator);
        if user.as_ref().is_some_and(|user| user.name != self.actor) && !is_operator {
            return Err(Error::Forbidden("People make their own personal tokens.".to_owned()));
        }
        if self.chain == INSTALLATION && !user.as_ref().is_some_and(|user| user.is_admin) {
            return Err(Error::invalid("A token for the whole installation belongs to an admin."));
        }
        Ok(user)
    }

    async fn revoke_one(mut self, id: i64, holder: Option<i64>) -> Result<()> {
        match self.revoke_tokens(Some(id), holder, None).await? {
            0 => Err(Error::NotFound("token")),
            _ => self.commit().await,
        }
    }

    /// Those of this chain that fit all that is given. The `holder` 0 stands for CI.
    pub(super) async fn revoke_tokens(
        &mut self,
        id: Option<i64>,
        holder: Option<i64>,
        label: Option<&str>,
    ) -> Result<usize> {
        let revoked = sqlx::query!(
            "UPDATE tokens SET revoked_at = $2
             WHERE coalesce(project_id, 0) = $1 AND revoked_at IS NULL AND id = coalesce($3, id)
               AND ($4::bigint IS NULL OR coalesce(user_id, 0) = $4)
               AND ($5::text IS NULL OR label = $5 AND issuer IS NULL)
             RETURNING id, label, issuer",
            self.chain,
            self.now,
            id,
            holder,
            label,
        );
        let revoked = revoked.fetch_all(&mut *self.tx).await?;
        for row in &revoked {
            let (id, label) = (row.id, row.label.clone());
            let event = match row.issuer {
                Some(_) => Event::TrustEnded { id, label },
                None => Event::TokenRevoked { id: Some(id), label },
            };
            self.record(&event).await?;
        }
        Ok(revoked.len())
    }
}
