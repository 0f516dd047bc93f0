//! Setting a password: one's own, by a one-time link, or from a script. Each way ends the person's
//! sessions and revokes their tokens, which whoever had the old password could have made.

use std::net::IpAddr;

use holdpoint_domain::ledger::audit::Event;
use secrecy::SecretString;
use sqlx::PgExecutor;

use super::{secrets, users};
use crate::access::Identity;
use crate::change::{Change, INSTALLATION};
use crate::{Admin, Error, Principal, Result, Store, User};

impl Store {
    pub async fn change_password(
        &self,
        user: &User,
        current: SecretString,
        new: SecretString,
        from: IpAddr,
    ) -> Result<User> {
        let user = match self.sign_in(&user.name, current, from).await {
            Err(Error::Unauthenticated(_)) => Err(Error::invalid("The current password is wrong.")),
            other => other,
        }?;
        let hash = self.hash_password(new).await?;
        let change = self.change_installation(&Principal(Identity::Person(user.clone()))).await?;
        self.set_password(change, &user.name, &hash).await
    }

    pub async fn reset_password(
        &self,
        admin: &Admin,
        name: &str,
        password: SecretString,
    ) -> Result<User> {
        let hash = self.hash_password(password).await?;
        self.set_password(self.change_installation(&admin.0).await?, name, &hash).await
    }

    /// The secret of a link that lasts three days, in place of any earlier one.
    pub async fn add_password_link(&self, admin: &Admin, name: &str) -> Result<SecretString> {
        let (mut change, secret) = (self.change_installation(&admin.0).await?, secrets::random(""));
        let user = users::named(&mut *change.tx, name).await?;
        if user.is_disabled {
            return Err(Error::Conflict("That account is disabled. Enable it first.".to_owned()));
        }
        sqlx::query!(
            "INSERT INTO password_links VALUES ($1, $2, now() + interval '3 days')
             ON CONFLICT (user_id) DO UPDATE SET hash = $2, expires_at = excluded.expires_at",
            user.id,
            secrets::digest(&secret),
        )
        .execute(&mut *change.tx)
        .await?;
        change.finish(&Event::PasswordLinkMade { user: user.name }).await.map(|()| secret)
    }

    /// The name of the person whose link this is.
    pub async fn check_password_link(&self, secret: &SecretString) -> Result<String> {
        holder(&self.pool, secret).await
    }

    pub async fn use_password_link(
        &self,
        secret: &SecretString,
        password: SecretString,
    ) -> Result<User> {
        let name = self.check_password_link(secret).await?;
        let hash = self.hash_password(password).await?;
        let mut change = self.lock(self.pool.begin().await?, INSTALLATION, name).await?;
        let name = holder(&mut *change.tx, secret).await?;
        self.set_password(change, &name, &hash).await
    }

    async fn set_password(&self, mut change: Change, name: &str, hash: &str) -> Result<User> {
        sqlx::query!(
            "WITH changed AS (
               UPDATE users SET password_hash = $2, session_epoch = session_epoch + 1
               WHERE name = lower(trim($1)) RETURNING id)
             DELETE FROM password_links WHERE user_id IN (SELECT id FROM changed)",
            name,
            hash,
        )
        .execute(&mut *change.tx)
        .await?;
        let user = users::named(&mut *change.tx, name).await?;
        change.record(&Event::PasswordChanged { user: user.name.clone() }).await?;
        self.finish_revoking_tokens(change, &user).await.map(|()| user)
    }
}

async fn holder(database: impl PgExecutor<'_>, secret: &SecretString) -> Result<String> {
    let name = sqlx::query_scalar!(
        "SELECT name FROM password_links JOIN users ON id = user_id
         WHERE hash = $1 AND expires_at > now()",
        secrets::digest(secret),
    );
    let spent = "This link has been used, or has expired. Sign in, or ask an admin for another.";
    name.fetch_optional(database).await?.ok_or_else(|| Error::Forbidden(spent.to_owned()))
}
