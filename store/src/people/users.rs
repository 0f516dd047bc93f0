//! Accounts. They are disabled, never deleted or renamed, so a name in the log means one person.

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::typed;
use secrecy::SecretString;
use sqlx::PgExecutor;

use super::secrets;
use crate::change::Change;
use crate::{Admin, Error, Principal, Result, Store, User};

/// An account to create, as typed.
#[derive(Debug)]
pub struct NewUser {
    pub name: String,
    /// May be blank.
    pub email: String,
    /// Without one, they come in by a link or by single sign-on.
    pub password: Option<SecretString>,
    pub is_admin: bool,
}

/// What only an admin can change. That includes the names that tie a person to the builds that they
/// wrote, any of which may be blank.
#[derive(Debug)]
pub struct UserSettings {
    pub email: String,
    pub github: String,
    pub gitlab: String,
    pub is_admin: bool,
    pub is_disabled: bool,
}

impl From<&User> for UserSettings {
    fn from(user: &User) -> Self {
        let [email, github, gitlab] =
            [&user.email, &user.github, &user.gitlab].map(|it| it.clone().unwrap_or_default());
        Self { email, github, gitlab, is_admin: user.is_admin, is_disabled: user.is_disabled }
    }
}

/// One user by name, or all of them.
pub(crate) async fn select(database: impl PgExecutor<'_>, name: Option<&str>) -> Result<Vec<User>> {
    let users = sqlx::query_as!(
        User,
        "SELECT id, name, email, github, gitlab, is_admin, is_disabled, session_epoch,
           (SELECT max(signed_on_at) FROM identities WHERE user_id = id) AS signed_on_at
         FROM users WHERE $1::text IS NULL OR name = lower(trim($1)) ORDER BY name",
        name,
    );
    Ok(users.fetch_all(database).await?)
}

pub(crate) async fn named(database: impl PgExecutor<'_>, name: &str) -> Result<User> {
    select(database, Some(name)).await?.pop().ok_or(Error::NotFound("user"))
}

impl Store {
    pub async fn users(&self, _: &Admin) -> Result<Vec<User>> {
        select(&self.pool, None).await
    }

    pub async fn user(&self, _: &Admin, name: &str) -> Result<Option<User>> {
        Ok(select(&self.pool, Some(name)).await?.pop())
    }

    async fn hash_any(&self, password: Option<SecretString>) -> Result<Option<String>> {
        Ok(match password {
            Some(password) => Some(self.hash_password(password).await?),
            None => None,
        })
    }

    pub async fn add_user(&self, admin: &Admin, user: NewUser) -> Result<User> {
        let hash = self.hash_any(user.password.clone()).await?;
        self.change_installation(&admin.0).await?.add_user(&user, hash.as_deref()).await
    }

    /// A secret for a link that creates the first admin; `None` once there is a user.
    pub async fn setup_secret(&self) -> Result<Option<SecretString>> {
        let secret = secrets::random("");
        let added = sqlx::query!(
            "INSERT INTO setup_links SELECT $1 WHERE NOT EXISTS (SELECT FROM users)",
            secrets::digest(&secret),
        );
        Ok((added.execute(&self.pool).await?.rows_affected() > 0).then_some(secret))
    }

    pub async fn check_setup_secret(&self, secret: &SecretString) -> Result<()> {
        check_setup_secret(&self.pool, secret).await
    }

    pub async fn add_first_admin(&self, secret: &SecretString, user: NewUser) -> Result<User> {
        self.check_setup_secret(secret).await?;
        let hash = self.hash_any(user.password.clone()).await?;
        let mut change = self.change_installation(&Principal::operator()).await?;
        check_setup_secret(&mut *change.tx, secret).await?;
        change.actor = "set-up link".to_owned();
        change.add_user(&NewUser { is_admin: true, ..user }, hash.as_deref()).await
    }

    /// A new password, like being disabled, ends every session of that user and revokes their
    /// tokens. `settings` sees the account as it stands, under the same lock as the update.
    pub async fn update_user(
        &self,
        admin: &Admin,
        name: &str,
        password: Option<SecretString>,
        settings: impl FnOnce(&User) -> Result<UserSettings>,
    ) -> Result<()> {
        let hash = self.hash_any(password).await?;
        let mut change = self.change_installation(&admin.0).await?;
        let user = named(&mut *change.tx, name).await?;
        let UserSettings { email, github, gitlab, is_admin, is_disabled } = settings(&user)?;
        let github = typed::login("GitHub", &github).map_err(Error::invalid)?;
        let gitlab = typed::login("GitLab", &gitlab).map_err(Error::invalid)?;
        let email = typed::email(&email).map_err(Error::invalid)?;
        if user.name == change.actor && (is_disabled || !is_admin) {
            return Err(Error::invalid("You cannot lock yourself out. Ask another admin."));
        }
        let is_same = (&user.email, user.is_admin, user.is_disabled)
            == (&email, is_admin, is_disabled)
            && (&user.github, &user.gitlab) == (&github, &gitlab);
        if is_same && hash.is_none() {
            return Ok(());
        }
        sqlx::query!(
            "WITH spent AS (DELETE FROM password_links WHERE user_id = $1 AND ($4 OR $5::text IS NOT NULL))
             UPDATE users SET email = $2, is_admin = $3, is_disabled = $4, github = $6, gitlab = $7,
               password_hash = coalesce($5, password_hash),
               session_epoch = session_epoch + ($4 OR $5 IS NOT NULL)::integer
             WHERE id = $1",
            user.id,
            email,
            is_admin,
            is_disabled,
            hash,
            github,
            gitlab,
        )
        .execute(&mut *change.tx)
        .await?;
        if hash.is_some() {
            change.record(&Event::PasswordChanged { user: user.name.clone() }).await?;
        }
        let (name, logins) = (user.name.clone(), github.into_iter().chain(gitlab).collect());
        let changed = Event::UserChanged { user: name, email, is_admin, is_disabled, logins };
        change.record(&changed).await?;
        // An account that an earlier version disabled still has its tokens.
        match hash.is_some() || is_disabled || user.is_disabled {
            true => self.finish_revoking_tokens(change, &user).await,
            false => change.commit().await,
        }
    }
}

async fn check_setup_secret(database: impl PgExecutor<'_>, secret: &SecretString) -> Result<()> {
    let found =
        sqlx::query!("SELECT hash FROM setup_links WHERE hash = $1", secrets::digest(secret));
    found.fetch_optional(database).await?.map(drop).ok_or(Error::NotFound("set-up link"))
}

impl Change {
    async fn add_user(mut self, user: &NewUser, password_hash: Option<&str>) -> Result<User> {
        let added = self.insert_user(&user.name, &user.email, password_hash, user.is_admin).await?;
        self.commit().await?;
        Ok(added)
    }

    /// Without a password, they can come in only by single sign-on.
    pub(super) async fn insert_user(
        &mut self,
        name: &str,
        email: &str,
        password_hash: Option<&str>,
        is_admin: bool,
    ) -> Result<User> {
        let name = typed::name("user name", name).map_err(Error::invalid)?;
        sqlx::query!(
            "WITH spent AS (DELETE FROM setup_links)
             INSERT INTO users (name, email, password_hash, is_admin) VALUES ($1, $2, $3, $4)",
            name,
            typed::email(email).map_err(Error::invalid)?,
            password_hash,
            is_admin,
        )
        .execute(&mut *self.tx)
        .await?;
        let added = named(&mut *self.tx, &name).await?;
        self.record(&Event::UserAdded { user: name, is_admin }).await?;
        Ok(added)
    }
}
