//! A project's members, and the tokens of a project or of the installation.

use std::num::NonZeroU16;

use axum::http::request::Parts;
use holdpoint_domain::ledger::{Role, TokenLimits};
use holdpoint_domain::wording::excerpt;
use holdpoint_store::Error;
use holdpoint_store::people::{IssuedToken, Member, NewToken, Token};
use holdpoint_store::releases::Page;
use holdpoint_web::path_value;
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::caller::{Bearer, Caller};
use super::openapi::Api;
use super::replies::{Created, Done, Made, Reply, With, all, done};
use super::requests::Content;

pub fn add(api: &mut Api) {
    api.add("GET members", members).named("listMembers", "List the members");
    api.add("PUT members/{user}", set_member).named("setMember", "Give a user a role");
    api.add("DELETE members/{user}", remove_member)
        .named("removeMember", "Remove a member, and revoke their tokens for the project");
    api.add("GET tokens", tokens).named("listTokens", "List the project's tokens");
    api.add("POST tokens", add_token).named("addToken", "Create a CI token");
    api.add("DELETE tokens/{id}", revoke_token).named("revokeToken", "Revoke a token");
    api.add("GET /tokens", admin_tokens)
        .named("listAdminTokens", "List the tokens for the whole installation");
    api.add("POST /tokens", add_admin_token)
        .named("addAdminToken", "Create another of those, for its caller");
    api.add("DELETE /tokens/{id}", revoke_admin_token)
        .named("revokeAdminToken", "Revoke one of those");
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Membership {
    role: Role,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    label: String,
    /// How long it lasts. By default for ever.
    days: Option<NonZeroU16>,
    /// Globs of the only branches that it acts on. One that starts with `!` excludes, and `*` is
    /// all. A project's token needs these or `is_read_only`.
    #[serde(default)]
    branches: Vec<String>,
    #[serde(default)]
    is_read_only: bool,
    /// Revoke earlier tokens of this label and holder.
    #[serde(default)]
    replace: bool,
}

impl TokenRequest {
    /// A project's CI token, or with `user` an admin's for the whole installation.
    fn token<'a>(&'a self, user: Option<&'a str>) -> Result<NewToken<'a>, Error> {
        let limits = match user {
            Some(_) if self.branches.is_empty() && !self.is_read_only => TokenLimits::default(),
            _ => TokenLimits::stated(&self.branches, self.is_read_only).map_err(Error::invalid)?,
        };
        Ok(NewToken {
            label: &self.label,
            user,
            days: self.days.map(NonZeroU16::get),
            limits,
            replaces: self.replace,
        })
    }
}

fn issued(IssuedToken { id, secret }: IssuedToken) -> Created<Made> {
    let summary = format!("Made token {id}. It is shown this once.");
    Ok(With(Made { id, summary, secret: Some(secret.expose_secret().to_owned()) }))
}

async fn members(Caller { app, access }: Caller) -> Reply<Page<Member>> {
    all(app.store.members(&access).await?)
}

async fn set_member(caller: Caller, mut parts: Parts, body: Content<Membership>) -> Reply<Done> {
    let Membership { role } = caller.read(Role::Owner, &body)?;
    let user: String = path_value(&mut parts, "user", "user").await?;
    caller.app.store.set_member(&caller.access, &user, Some(role)).await?;
    done(format!("{} has the role {role} in {}.", excerpt(&user, 64), caller.access.project()))
}

async fn remove_member(Caller { app, access }: Caller, mut parts: Parts) -> Reply<Done> {
    let user: String = path_value(&mut parts, "user", "user").await?;
    app.store.set_member(&access, &user, None).await?;
    done(format!("{} is not a member of {}.", excerpt(&user, 64), access.project()))
}

async fn tokens(Caller { app, access }: Caller) -> Reply<Page<Token>> {
    all(app.store.tokens(&access).await?)
}

async fn add_token(caller: Caller, body: Content<TokenRequest>) -> Created<Made> {
    let request = caller.read(Role::Owner, &body)?;
    issued(caller.app.store.add_token(&caller.access, request.token(None)?).await?)
}

async fn revoke_token(Caller { app, access }: Caller, mut parts: Parts) -> Reply<Done> {
    app.store.revoke_token(&access, path_value(&mut parts, "id", "token").await?).await?;
    done("The token is revoked.")
}

async fn admin_tokens(Bearer { app, principal }: Bearer) -> Reply<Page<Token>> {
    all(app.store.admin_tokens(&principal.admin()?).await?)
}

async fn add_admin_token(
    Bearer { app, principal }: Bearer,
    body: Content<TokenRequest>,
) -> Created<Made> {
    let (admin, request, name) = (principal.admin()?, body.read()?, principal.name());
    issued(app.store.add_admin_token(&admin, request.token(Some(&name))?).await?)
}

async fn revoke_admin_token(Bearer { app, principal }: Bearer, mut parts: Parts) -> Reply<Done> {
    let admin = principal.admin()?;
    app.store.revoke_admin_token(&admin, path_value(&mut parts, "id", "token").await?).await?;
    done("The token is revoked.")
}
