//! The repositories that a project trusts, and the tokens that their jobs get.

use std::sync::Arc;

use axum::extract::State;
use axum::http::request::Parts;
use chrono::TimeDelta;
use holdpoint_domain::ledger::Role;
use holdpoint_store::Error;
use holdpoint_store::people::{JobToken, NewTrust, Trust};
use holdpoint_store::releases::Page;
use holdpoint_web::{App, path_value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Caller;
use super::openapi::Api;
use super::replies::{Created, Done, Made, Reply, With, all, done};
use super::requests::Content;
use crate::oidc::{Issuers, unchecked_claims};

pub fn add(api: &mut Api) {
    api.add("GET trusts", list).named("listTrusts", "List the trusted repositories");
    api.add("POST trusts", trust).named("addTrust", "Trust a repository's CI jobs");
    api.add("DELETE trusts/{id}", end).named("removeTrust", "Stop trusting a repository");
    let mut exchange = api.add("POST job-tokens", exchange);
    exchange.errors(&[401, 403]);
    exchange.named("addJobToken", "Trade a CI job's own ID token for a token of the project");
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Exchange {
    /// Its audience must be this server's address.
    id_token: String,
    /// How long the token lasts. By default an hour, and at most a day.
    seconds: Option<u32>,
}

async fn list(Caller { app, access }: Caller) -> Reply<Page<Trust>> {
    all(app.store.trusts(&access).await?)
}

async fn trust(caller: Caller, body: Content<NewTrust>) -> Created<Made> {
    let id = caller.app.store.add_trust(&caller.access, caller.read(Role::Owner, &body)?).await?;
    let summary = "That repository's jobs can now submit to their own branches, with no token.";
    Ok(With(Made { id, summary: summary.to_owned(), secret: None }))
}

async fn end(Caller { app, access }: Caller, mut parts: Parts) -> Reply<Done> {
    let id = path_value(&mut parts, "id", "trust").await?;
    access.require_settings()?;
    if !app.store.trusts(&access).await?.iter().any(|trust| trust.id == id) {
        return Err(Error::NotFound("trust").into());
    }
    app.store.revoke_token(&access, id).await?;
    done("That repository is no longer trusted.")
}

async fn exchange(
    State(app): State<App>,
    mut parts: Parts,
    body: Content<Exchange>,
) -> Created<JobToken> {
    let project: String = path_value(&mut parts, "project", "project").await?;
    let Exchange { id_token, seconds } = body.read()?;
    let claims = unchecked_claims(&id_token);
    let trust = app.store.find_trust(&project, &claims).await?;
    let issuers = parts.extensions.get::<Arc<Issuers>>().ok_or(Error::NotFound("route"))?;
    issuers.check(&trust.issuer, &id_token, &app.site.public_url).await?;
    let lasts = TimeDelta::seconds(seconds.unwrap_or(3600).into());
    Ok(With(app.store.admit_job(&trust, &claims, lasts).await?))
}
