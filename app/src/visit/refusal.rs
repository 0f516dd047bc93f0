//! The error of every page and server function.

use axum::Extension;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Redirect, Response};
use holdpoint_store::Error;
use holdpoint_web::{links, report, status_of};
use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};
use serde::{Deserialize, Serialize};

/// Why a request was not carried out, in words for whoever made it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Refusal {
    /// The HTTP status.
    pub status: u16,
    pub sentences: Vec<String>,
    /// In seconds.
    pub retry_after: Option<u64>,
    /// For someone who is not signed in: where they can.
    pub sign_in: Option<String>,
}

impl FromServerFnError for Refusal {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        Self::new(422, error.to_string())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let (status, retry_after) = (status_of(&error).as_u16(), report(&error));
        let sentences = match error {
            Error::Invalid(sentences) => sentences,
            other => vec![other.to_string()],
        };
        Self { status, sentences, retry_after, sign_in: None }
    }
}

impl From<tower_sessions::session::Error> for Refusal {
    fn from(error: tower_sessions::session::Error) -> Self {
        Error::Unavailable(error.into()).into()
    }
}

impl Refusal {
    pub fn new(status: u16, sentence: impl Into<String>) -> Self {
        Self { status, sentences: vec![sentence.into()], ..Self::default() }
    }

    /// `next` is where to go after signing in.
    pub(super) fn signed_out(next: Option<String>) -> Self {
        let next = next.filter(|next| next != "/").map(|next| ("next", next));
        let sign_in = Some(links::with_query("/login", &next.as_slice()));
        Self { sign_in, ..Self::new(401, "Sign in first.") }
    }

    pub(crate) fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    /// Gives a body this refusal's status and headers.
    pub(crate) fn respond(&self, body: impl IntoResponse) -> Response {
        let retry_after = self.retry_after.map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        (self.status(), retry_after, body).into_response()
    }
}

/// Rendering is asynchronous, so [`finish`](crate::pages::serving::finish) adds the page.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match &self.sign_in {
            Some(address) => Redirect::to(address).into_response(),
            None => self.respond(Extension(self.clone())),
        }
    }
}
