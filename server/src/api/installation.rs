//! The installation's projects, accounts and audit log.

use axum::Json;
use axum::http::request::Parts;
use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::audit::token_name;
use holdpoint_store::audit::AuditEntry;
use holdpoint_store::people::{NewUser, UserSettings};
use holdpoint_store::projects::Project;
use holdpoint_store::releases::Page;
use holdpoint_store::{Error, User};
use holdpoint_web::{links, path_value};
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::caller::{Bearer, Caller};
use super::openapi::Api;
use super::projects::Cursor;
use super::replies::{Answer, Created, Done, Reply, Stored, With, all, done};
use super::requests::{Content, Query};

pub fn add(api: &mut Api) {
    api.add("GET /me", holder)
        .named("getHolder", "Say whom the token stands for, and what it opens");
    api.add("GET /projects", projects)
        .named("listProjects", "List the projects that the token opens");
    api.add("PUT /projects/{project}", add_project)
        .named("addProject", "Create a project, unless it exists");
    api.add("PUT archive", archive).named("archiveProject", "Stop taking results");
    api.add("DELETE archive", unarchive).named("unarchiveProject", "Take results again");
    api.add("GET /users", users).named("listUsers", "List every account");
    api.add("POST /users", add_user).named("addUser", "Create an account, unless it exists");
    api.add("PATCH /users/{user}", change_user).named("changeUser", "Change an account");
    api.add("POST /users/{user}/password-links", password_link)
        .named("addPasswordLink", "Make a one-time link with which a person sets their password");
    api.add("GET /audit", audit)
        .named("listInstallationAuditEntries", "Read the log of accounts, projects and keys");
}

#[derive(Serialize, JsonSchema)]
struct Holder {
    /// As the audit log names them.
    name: String,
    /// The token's label and id.
    token: String,
    expires_at: Option<DateTime<Utc>>,
    projects: Vec<Project>,
    /// The free bytes in the folder where uploads wait. 0 if nothing can be written there.
    temporary_room: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Account {
    name: String,
    email: Option<String>,
    /// Without one, they come in by a password link or by single sign-on.
    password: Option<String>,
    #[serde(default)]
    is_admin: bool,
}

/// What is left out stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AccountChange {
    /// Empty for none.
    email: Option<String>,
    /// Their user name there, or empty for none.
    github: Option<String>,
    gitlab: Option<String>,
    /// It ends their sessions, and revokes their tokens.
    password: Option<String>,
    is_admin: Option<bool>,
    is_disabled: Option<bool>,
}

fn stored(is_new: bool, summary: String) -> Answer<Stored<Done>> {
    Ok(Stored { is_new, body: Done { summary } })
}

async fn holder(Bearer { app, principal }: Bearer) -> Reply<Holder> {
    let token = principal.token().ok_or(Error::NotFound("token"))?;
    Ok(Json(Holder {
        name: principal.name(),
        token: token_name(Some(token.id), &token.label),
        expires_at: app.store.expiry_of(token).await?,
        projects: app.store.projects(&principal).await?,
        temporary_room: tokio::task::block_in_place(holdpoint_store::temporary::room).unwrap_or(0),
    }))
}

async fn projects(Bearer { app, principal }: Bearer) -> Reply<Page<Project>> {
    all(app.store.projects(&principal).await?)
}

async fn add_project(Bearer { app, principal }: Bearer, mut parts: Parts) -> Answer<Stored<Done>> {
    let admin = principal.admin()?;
    let name: String = path_value(&mut parts, "project", "project").await?;
    match app.store.add_project(&admin, &name, false).await {
        Ok(access) => stored(true, format!("Added the project {}.", access.project())),
        Err(Error::Conflict(_)) => {
            stored(false, format!("The project {} exists already.", name.trim()))
        }
        Err(error) => Err(error.into()),
    }
}

async fn archive(Caller { app, access }: Caller) -> Reply<Done> {
    app.store.archive(&access, true).await?;
    done(format!("{} is archived. What may ship still may.", access.project()))
}

async fn unarchive(Caller { app, access }: Caller) -> Reply<Done> {
    app.store.archive(&access, false).await?;
    done(format!("{} takes results again.", access.project()))
}

async fn users(Bearer { app, principal }: Bearer) -> Reply<Page<User>> {
    all(app.store.users(&principal.admin()?).await?)
}

async fn add_user(
    Bearer { app, principal }: Bearer,
    body: Content<Account>,
) -> Answer<Stored<Done>> {
    let (admin, Account { name, email, password, is_admin }) = (principal.admin()?, body.read()?);
    if let Some(User { name, .. }) = app.store.user(&admin, &name).await? {
        return stored(
            false,
            format!("{name} exists already, and stays as it is. `holdpoint user set` changes it."),
        );
    }
    let user = NewUser {
        name,
        email: email.unwrap_or_default(),
        password: password.map(Into::into),
        is_admin,
    };
    stored(true, format!("Added the user {}.", app.store.add_user(&admin, user).await?.name))
}

async fn change_user(
    Bearer { app, principal }: Bearer,
    mut parts: Parts,
    body: Content<AccountChange>,
) -> Reply<Done> {
    let (admin, change) = (principal.admin()?, body.read()?);
    let name: String = path_value(&mut parts, "user", "user").await?;
    let settings = |user: &User| {
        Ok(UserSettings {
            email: change.email.or(user.email.clone()).unwrap_or_default(),
            github: change.github.or(user.github.clone()).unwrap_or_default(),
            gitlab: change.gitlab.or(user.gitlab.clone()).unwrap_or_default(),
            is_admin: change.is_admin.unwrap_or(user.is_admin),
            is_disabled: change.is_disabled.unwrap_or(user.is_disabled),
        })
    };
    app.store.update_user(&admin, &name, change.password.map(Into::into), settings).await?;
    done("The account is saved.")
}

#[derive(Serialize, JsonSchema)]
struct PasswordLink {
    summary: String,
    /// The link. It is shown this once.
    secret: String,
}

async fn password_link(
    Bearer { app, principal }: Bearer,
    mut parts: Parts,
) -> Created<PasswordLink> {
    let admin = principal.admin()?;
    let name: String = path_value(&mut parts, "user", "user").await?;
    let secret = app.store.add_password_link(&admin, &name).await?;
    Ok(With(PasswordLink {
        summary: "Send them this link. It sets their password, once and within three days.".into(),
        secret: format!("{}{}", app.site.public_url, links::password(secret.expose_secret())),
    }))
}

async fn audit(
    Bearer { app, principal }: Bearer,
    Query(cursor): Query<Cursor>,
) -> Reply<Page<AuditEntry>> {
    Ok(Json(app.store.installation_audit(&principal.admin()?, cursor.before).await?))
}
