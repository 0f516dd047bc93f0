//! A project's policy, reading options and audit log.

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use holdpoint_domain::ledger::Role;
use holdpoint_domain::policy::Policy;
use holdpoint_readers::OptionFields;
use holdpoint_store::Error;
use holdpoint_store::audit::AuditEntry;
use holdpoint_store::policies::Replay;
use holdpoint_store::releases::Page;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::openapi::Api;
use super::replies::{Answer, Download, Media, Reply};
use super::requests::{Content, Query, Toml};

pub fn add(api: &mut Api) {
    api.add("GET policy", policy)
        .named("getPolicy", "Get the policy. `Holdpoint-Policy-Version` has its number");
    api.add("PUT policy", save_policy).named("savePolicy", "Save a new version of the policy");
    api.add("POST policy/review", review_policy)
        .named("reviewPolicy", "Try a draft on the latest releases, and save nothing");
    api.add("GET options", options).named("getOptions", "Get the saved reading options");
    api.add("PUT options", save_options).named("saveOptions", "Replace the saved reading options");
    api.add("GET audit", audit).named("listAuditEntries", "Read the audit log, newest first");
}

#[derive(Deserialize, JsonSchema)]
struct Version {
    /// An earlier version, instead of the one in force.
    version: Option<i32>,
}

struct PolicyText;

impl Media for PolicyText {
    const TYPES: &[&str] = &["application/toml"];
}

#[derive(Serialize, JsonSchema)]
struct SavedPolicy {
    version: i32,
    /// Settings that this project cannot meet.
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct PolicyReview {
    /// Newest first.
    releases: Vec<Replay>,
    /// Settings that this project cannot meet.
    warnings: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Cursor {
    /// The `next` of the page before.
    pub before: Option<i64>,
}

impl Caller {
    /// Its text, what that says, and the warnings about it.
    async fn draft(&self, Toml(body): Toml) -> Result<(String, Policy, Vec<String>), Error> {
        self.access.require(Role::Owner)?;
        let text = Policy::read_text(&*body)
            .map_err(|why| Error::invalid(format!("The policy cannot be read: {why}.")))?;
        let policy = Policy::parse(&text)?;
        let warnings = self.app.store.policy_warnings(&self.access, &policy).await?;
        Ok((text, policy, warnings))
    }
}

async fn policy(caller: Caller, Query(query): Query<Version>) -> Answer<Download<PolicyText>> {
    let policy = caller.app.store.policy(&caller.access, query.version).await?;
    let version = [("holdpoint-policy-version", policy.version.to_string())];
    let about = [(CONTENT_TYPE, "application/toml; charset=utf-8")];
    Download::of((about, version, policy.text))
}

async fn save_policy(caller: Caller, body: Toml) -> Reply<SavedPolicy> {
    let (text, _, warnings) = caller.draft(body).await?;
    let version = caller.app.store.save_policy(&caller.access, &text, None).await?;
    Ok(Json(SavedPolicy { version, warnings }))
}

async fn review_policy(caller: Caller, body: Toml) -> Reply<PolicyReview> {
    let (_, policy, warnings) = caller.draft(body).await?;
    Ok(Json(PolicyReview {
        releases: caller.app.store.replay(&caller.access, &policy).await?,
        warnings,
    }))
}

async fn options(caller: Caller) -> Reply<OptionFields> {
    Ok(Json((&caller.app.store.saved_options(&caller.access).await?).into()))
}

async fn save_options(caller: Caller, body: Content<OptionFields>) -> Reply<OptionFields> {
    let options = caller.read(Role::Owner, &body)?.options().map_err(Error::from)?;
    caller.app.store.save_options(&caller.access, &options).await?;
    Ok(Json((&options).into()))
}

async fn audit(caller: Caller, Query(cursor): Query<Cursor>) -> Reply<Page<AuditEntry>> {
    Ok(Json(caller.app.store.audit(&caller.access, cursor.before).await?))
}
