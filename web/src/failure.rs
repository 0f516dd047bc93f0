//! The status and headers of each failure.

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use holdpoint_store::Error;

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
        Error::RateLimited { .. } | Error::TooFast { .. } => StatusCode::TOO_MANY_REQUESTS,
        Error::Unavailable(_) | Error::IssuerAway => StatusCode::SERVICE_UNAVAILABLE,
        Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Logs a server's fault, whose cause is never sent. Gives the seconds after which to try again.
pub fn report(error: &Error) -> Option<u64> {
    match error {
        Error::RateLimited { seconds } | Error::TooFast { seconds, .. } => Some(*seconds),
        Error::Unavailable(cause) => {
            tracing::warn!(cause = cause.to_string(), "storage is unavailable");
            Some(5)
        }
        Error::Internal(cause) => {
            tracing::error!(cause = cause.to_string(), "a request failed");
            None
        }
        _ => None,
    }
}

/// Gives a body an error's status and headers.
pub fn failure_response(error: &Error, body: impl IntoResponse) -> Response {
    let retry_after = report(error).map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
    (status_of(error), retry_after, body).into_response()
}
