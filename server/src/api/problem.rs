//! Errors as `application/problem+json` (RFC 9457).

use axum::Json;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use holdpoint_domain::ledger::{Awaited, Elsewhere};
use holdpoint_store::Error;
use holdpoint_web::{failure_response, status_of};
use schemars::JsonSchema;
use serde::Serialize;

const MEDIA_TYPE: [(HeaderName, &str); 1] = [(CONTENT_TYPE, "application/problem+json")];

pub enum Problem {
    Failed(Error),
    /// A build has no release, since some of its shards are missing.
    Awaiting(Box<Awaited>),
    /// A build has only these releases of other branches, as the sentence says.
    Elsewhere(String, Vec<Elsewhere>),
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub struct ProblemBody {
    /// `about:blank`, or for a 404 what is unknown, such as `urn:holdpoint:unknown-build`.
    #[serde(rename = "type")]
    kind: String,
    title: &'static str,
    status: u16,
    detail: String,
    /// Where the files are ambiguous: the field that would settle it.
    #[serde(skip_serializing_if = "Option::is_none")]
    option: Option<&'static str>,
    /// The values that `option` could take.
    #[serde(skip_serializing_if = "Option::is_none")]
    choices: Option<Vec<String>>,
    /// For a build without a release: its shards, if some have come.
    #[serde(skip_serializing_if = "Option::is_none")]
    shards: Option<Awaited>,
    /// For a build without a release where it was asked for: its latest on each other branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    elsewhere: Option<Vec<Elsewhere>>,
}

impl ProblemBody {
    fn new(status: StatusCode, detail: String) -> Self {
        Self {
            kind: "about:blank".to_owned(),
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail,
            option: None,
            choices: None,
            shards: None,
            elsewhere: None,
        }
    }
}

/// For a route that exists, but not with this method.
pub fn wrong_method() -> Response {
    let status = StatusCode::METHOD_NOT_ALLOWED;
    let detail = "The Allow header lists this route's methods.".to_owned();
    (status, MEDIA_TYPE, Json(ProblemBody::new(status, detail))).into_response()
}

fn unknown_build(
    detail: String,
    shards: Option<Awaited>,
    elsewhere: Option<Vec<Elsewhere>>,
) -> Response {
    let kind = "urn:holdpoint:unknown-build".to_owned();
    let body =
        ProblemBody { kind, shards, elsewhere, ..ProblemBody::new(StatusCode::NOT_FOUND, detail) };
    (StatusCode::NOT_FOUND, MEDIA_TYPE, Json(body)).into_response()
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let error = &match self {
            Self::Failed(error) => error,
            Self::Awaiting(shards) => return unknown_build(shards.sentence(), Some(*shards), None),
            Self::Elsewhere(detail, releases) => {
                return unknown_build(detail, None, Some(releases));
            }
        };
        let mut body = ProblemBody::new(status_of(error), error.to_string());
        if let Error::NotFound(what) = error {
            body.kind = format!("urn:holdpoint:unknown-{}", what.replace(' ', "-"));
        }
        if let Error::Input(input) = error
            && let Some(choice) = input.choice.as_ref().filter(|it| it.option != "map")
        {
            (body.option, body.choices) = (Some(choice.option), Some(choice.values.clone()));
        }
        let challenge =
            matches!(error, Error::Unauthenticated(_)).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        failure_response(error, (challenge, MEDIA_TYPE, Json(body)))
    }
}
