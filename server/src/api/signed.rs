//! Attestations, evidence, and the keys that sign them.

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use holdpoint_domain::ledger::AskedOn;
use holdpoint_domain::wording::list;
use holdpoint_exports::signed::{DEFAULT_VALIDITY, Envelope};
use holdpoint_store::Error;
use holdpoint_web::{App, evidence_response, path_value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::{AtRelease, Bearer, Caller};
use super::openapi::Api;
use super::releases::OnBranch;
use super::replies::{Answer, Bytes, Created, Done, Download, Media, Reply, With};
use super::requests::{Content, Query};

pub fn add(api: &mut Api) {
    api.add("GET builds/{build}/attestation", attestation)
        .named("attest", "Get a signed statement that a build may ship, or 409 while it may not");
    api.add("GET releases/{number}/evidence", evidence)
        .named("getEvidence", "Download a release's evidence, as a signed zip file");
    api.add("GET signing-key.pem", public_keys)
        .named("getSigningKeys", "Get the project's public keys, the one that signs now first");
    api.add("POST /signing-keys", rotate).named("rotateSigningKey", "Give every project a new key");
}

#[derive(Deserialize, JsonSchema)]
struct Validity {
    /// Such as `2h`, and at most `30d`. By default a day.
    valid_for: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rotation {
    /// Stop publishing the earlier keys, so that what they signed no longer checks.
    #[serde(default)]
    withdraw_earlier: bool,
}

struct Pem;

impl Media for Pem {
    const TYPES: &[&str] = &["application/x-pem-file"];
}

async fn attestation(
    caller: Caller,
    Query(branch): Query<OnBranch>,
    Query(Validity { valid_for }): Query<Validity>,
    mut parts: Parts,
) -> Reply<Envelope> {
    let validity = valid_for.as_deref().map_or(Ok(DEFAULT_VALIDITY), humantime::parse_duration);
    let validity = validity.map_err(|_| Error::invalid("Write valid_for like 2h or 7d."))?;
    let (release, app) =
        (caller.build(&mut parts, branch.or(AskedOn::Deployed)).await?, &caller.app);
    let addresses = [&*app.site.public_url, &caller.url(release.number)];
    Ok(Json(app.store.attest(&caller.access, &release, addresses, validity).await?))
}

async fn evidence(AtRelease(caller, release): AtRelease) -> Answer<Download<Bytes>> {
    Download::of(evidence_response(&caller.app, &caller.access, &release).await?)
}

async fn public_keys(State(app): State<App>, mut parts: Parts) -> Answer<Download<Pem>> {
    let project: String = path_value(&mut parts, "project", "project").await?;
    Download::of(([(CONTENT_TYPE, Pem::TYPES[0])], app.store.public_keys(&project).await?))
}

async fn rotate(Bearer { app, principal }: Bearer, body: Content<Rotation>) -> Created<Done> {
    let admin = principal.admin()?;
    let doubtful = app.store.rotate_signing_key(&admin, body.read()?.withdraw_earlier).await?;
    Ok(With(Done { summary: rotated(&doubtful) }))
}

/// What to say after a rotation, given the logs whose signatures did not hold before it.
pub fn rotated(doubtful: &[String]) -> String {
    let doubts = match list(doubtful, 10) {
        none if none.is_empty() => none,
        logs => format!(
            " The signed logs of {logs} could not be confirmed, and are signed as they stand."
        ),
    };
    format!(
        "Every project has a new key. Give each verifier what `holdpoint key show` prints.{doubts}"
    )
}
