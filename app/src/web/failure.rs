//! How a failure reaches a person: as a page of its own, or beside the form that caused it.

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Redirect, Response};
use holdpoint_store::Error;
use leptos::prelude::*;

use super::links;
use crate::ui::Frame;

pub fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
        Error::Forbidden(_) => StatusCode::FORBIDDEN,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Conflict(_) => StatusCode::CONFLICT,
        Error::Pruned => StatusCode::GONE,
        Error::Input(input) if input.too_large => StatusCode::PAYLOAD_TOO_LARGE,
        Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
        Error::Invalid(_) | Error::Input(_) | Error::Policy(_) => StatusCode::UNPROCESSABLE_ENTITY,
        Error::RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
        Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Gives a body an error's status and headers. A server's fault is logged, never sent.
pub fn failure_response(error: &Error, body: impl IntoResponse) -> Response {
    let wait = match error {
        Error::RateLimited { seconds } => Some(*seconds),
        Error::Unavailable(cause) => {
            tracing::warn!(cause = cause.to_string(), "the database is unavailable");
            Some(5)
        }
        Error::Internal(cause) => {
            tracing::error!(cause = cause.to_string(), "a request failed");
            None
        }
        _ => None,
    };
    let retry_after = wait.map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
    (status_of(error), retry_after, body).into_response()
}

/// Why a page cannot be shown.
pub enum PageError {
    /// `next` is where to go after signing in.
    SignedOut {
        next: Option<String>,
    },
    Failed(Error),
}

impl From<Error> for PageError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<tower_sessions::session::Error> for PageError {
    fn from(error: tower_sessions::session::Error) -> Self {
        Self::Failed(Error::Unavailable(error.into()))
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let error = match self {
            Self::Failed(error) => error,
            Self::SignedOut { next } => {
                let next = next.filter(|next| next != "/").map(|next| ("next", next));
                return Redirect::to(&links::with_query("/login", &next.as_slice()))
                    .into_response();
            }
        };
        let (title, advice) = match &error {
            Error::NotFound(_) => (
                "Not found",
                "Check the address. If it is right, you may not be a member of the project: \
                 ask one of its owners.",
            ),
            Error::Pruned => ("No longer kept", "A backup from before then still has it."),
            Error::Forbidden(_) => ("Not allowed", "Nothing was changed."),
            Error::Unavailable(_) => {
                ("Not available", "Nothing was lost. Reload this page in a moment.")
            }
            Error::Internal(_) => {
                ("Something went wrong", "Try again, or tell whoever runs this server.")
            }
            _ => ("That did not work", "Nothing was changed. Go back and try again."),
        };
        let page = Frame::bare(title).render(|| {
            view! {
                <section class="card narrow">
                    <h1>{title}</h1>
                    <p>{error.to_string()}</p>
                    <p class="muted">{advice}</p>
                    <p><a href="/">"Go to your projects"</a></p>
                </section>
            }
            .into_any()
        });
        failure_response(&error, page)
    }
}

/// What is wrong with a posted form, if anything. The page is shown again with what was typed.
#[derive(Default)]
pub struct Problems(pub Option<Error>);

impl Problems {
    /// Keeps what the typist can mend. Anything else gets a page of its own.
    pub fn from_error(error: Error) -> Result<Self, PageError> {
        match error {
            Error::NotFound(_) | Error::Internal(_) => Err(error.into()),
            mendable => Ok(Self(Some(mendable))),
        }
    }

    pub fn any(&self) -> bool {
        self.0.is_some()
    }

    pub fn view(&self) -> AnyView {
        let sentences = match &self.0 {
            None => return ().into_any(),
            Some(Error::Invalid(sentences)) => sentences.clone(),
            Some(other) => vec![other.to_string()],
        };
        let sentences = sentences.into_iter().take(20).map(|it| view! { <p>{it}</p> });
        // Focus scrolls it into view, which a phone would otherwise leave far below.
        view! { <div class="problems" role="alert" tabindex="-1" autofocus>{sentences.collect_view()}</div> }.into_any()
    }

    /// The page, with the status of its problem.
    pub fn respond(&self, page: Response) -> Response {
        match &self.0 {
            Some(error) => failure_response(error, page),
            None => page,
        }
    }
}
