//! Errors as `application/problem+json` (RFC 9457).

use axum::Json;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use holdpoint_app::web::{failure_response, status_of};
use holdpoint_store::Error;
use schemars::JsonSchema;
use serde::Serialize;

pub struct Problem(pub Error);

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
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (error, status) = (&self.0, status_of(&self.0));
        let choice = if let Error::Input(input) = error { input.choice.as_ref() } else { None };
        let body = ProblemBody {
            kind: match error {
                Error::NotFound(what) => {
                    format!("urn:holdpoint:unknown-{}", what.replace(' ', "-"))
                }
                _ => "about:blank".to_owned(),
            },
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: error.to_string(),
            option: choice.map(|choice| choice.option),
            choices: choice.map(|choice| choice.values.clone()),
        };
        let challenge =
            matches!(error, Error::Unauthenticated(_)).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        failure_response(
            error,
            (challenge, [(CONTENT_TYPE, "application/problem+json")], Json(body)),
        )
    }
}
