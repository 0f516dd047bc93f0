//! A project's list of failures.

use axum::Json;
use axum::http::request::Parts;
use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::failures::{Listed, TypedTriage};
use holdpoint_store::Error;
use holdpoint_store::failures::{Chosen, FailureFilter, Format, FullFailure, Group, Grouping};
use holdpoint_store::releases::Page;
use holdpoint_web::{attachment, path_value, unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::caller::Caller;
use super::openapi::Api;
use super::replies::{Answer, Created, Download, Media, Reply, With, all};
use super::requests::{Content, Query};

const PAGE_SIZE: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Cursor {
    /// The `next` of the page before.
    after: Option<i32>,
}

#[derive(Deserialize, JsonSchema)]
struct By {
    /// `payload`, unless given.
    by: Option<Grouping>,
}

#[derive(Deserialize, JsonSchema)]
struct As {
    /// `jsonl`, unless given.
    format: Option<Format>,
}

/// What is left out stays, and an empty text clears.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TriageRequest {
    /// Their ids. Give these or `matching`.
    failures: Option<Vec<i32>>,
    #[schemars(with = "Option<FailureFilter>")]
    matching: Option<Value>,
    /// A member's user name.
    assignee: Option<String>,
    ticket: Option<String>,
    /// A date such as 2027-03-31, at most a year away. It takes an approver, and a comment.
    accepted_until: Option<String>,
    comment: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Triaged {
    /// How many were chosen.
    failures: usize,
}

struct Export;

impl Media for Export {
    const TYPES: &[&str] = &["application/jsonl", "text/csv"];
}

pub fn add(api: &mut Api) {
    api.add("GET failures", list)
        .named("listFailures", "List the cases that fail on the main branch, oldest first");
    api.add("GET failures/groups", groups)
        .named("groupFailures", "Count failures by payload, task, class or assignee");
    api.add("GET failures/export", export)
        .named("exportFailures", "Download failures as regression cases, or as a spreadsheet");
    api.add("GET failures/{id}", show).named("getFailure", "Get a failure, with its comments");
    api.add("POST failures/triage", triage)
        .named("triageFailures", "Assign, accept or comment on failures, or give them a ticket");
}

async fn list(
    Caller { app, access }: Caller,
    Query(filter): Query<FailureFilter>,
    Query(Cursor { after }): Query<Cursor>,
) -> Reply<Page<Listed>> {
    Ok(Json(app.store.failures(&access, &filter, after, PAGE_SIZE).await?))
}

async fn groups(
    Caller { app, access }: Caller,
    Query(filter): Query<FailureFilter>,
    Query(By { by }): Query<By>,
) -> Reply<Page<Group>> {
    all(app.store.failure_groups(&access, &filter, by.unwrap_or_default()).await?)
}

async fn export(
    Caller { app, access }: Caller,
    Query(filter): Query<FailureFilter>,
    Query(As { format }): Query<As>,
) -> Answer<Download<Export>> {
    let format = format.unwrap_or_default();
    let (media_type, name) = format.file();
    Download::of((
        attachment(media_type, name),
        app.store.export_failures(&access, &filter, format).await?,
    ))
}

async fn show(caller: Caller, mut parts: Parts) -> Reply<FullFailure> {
    let id = path_value(&mut parts, "id", "failure").await?;
    Ok(Json(caller.app.store.failure(&caller.access, id).await?))
}

async fn triage(Caller { app, access }: Caller, body: Content<TriageRequest>) -> Created<Triaged> {
    access.require(Role::Submitter)?;
    let TriageRequest { failures, matching, assignee, ticket, accepted_until, comment } =
        body.read()?;
    let chosen = match (failures, matching) {
        (Some(ids), None) => Chosen::Ids(ids),
        (None, Some(filter)) => Chosen::Matching { filter: exactly(&filter)?, seen: None },
        _ => return Err(Error::invalid("Give either failures or matching.").into()),
    };
    let triage = TypedTriage { assignee, ticket, accepted_until, comment };
    let failures = app.store.triage(&access, chosen, &triage).await?;
    Ok(With(Triaged { failures }))
}

/// A misspelt part of a filter would otherwise choose every failure.
fn exactly(sent: &Value) -> Result<FailureFilter, Error> {
    let known = serde_json::json!(FailureFilter::default());
    match sent.as_object().into_iter().flatten().find(|(key, _)| known.get(key).is_none()) {
        Some((key, _)) => Err(unreadable("request", format!("a filter has no part `{key}`"))),
        None => FailureFilter::deserialize(sent).map_err(|why| unreadable("request", why)),
    }
}
