//! The ways in which a request fails, and what each means for the caller.

use std::time::Duration;

use holdpoint_domain::ledger::{Awaited, Elsewhere};
use holdpoint_domain::wording::excerpt;
use reqwest::header::{LOCATION, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use serde::Deserialize;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the server did not answer: {0}")]
    Unreachable(String),
    #[error("the server answered {status}: {reason}")]
    Refused {
        status: StatusCode,
        kind: String,
        reason: String,
        retry_after: Option<Duration>,
        /// Those of an unknown build that have come.
        shards: Option<Box<Awaited>>,
        /// The releases that an unknown build has on other branches.
        elsewhere: Vec<Elsewhere>,
    },
    #[error("the reply is not what was asked for ({0}). Is the address a Holdpoint server's?")]
    Unintelligible(String),
}

/// An `application/problem+json` body. A proxy's error page has none of it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Problem {
    r#type: String,
    title: Option<String>,
    detail: Option<String>,
    shards: Option<Box<Awaited>>,
    elsewhere: Vec<Elsewhere>,
}

impl Failure {
    pub async fn refusal(response: Response) -> Self {
        let status = response.status();
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let retry_after = header(RETRY_AFTER).and_then(|it| it.parse().ok());
        let moved = header(LOCATION)
            .map(|to| format!("it redirects to {}, so correct HOLDPOINT_URL", excerpt(&to, 200)));
        let problem: Problem = response.json().await.unwrap_or_default();
        let reason = problem.detail.or(problem.title).or(moved);
        let mut reason = reason.unwrap_or_else(|| "the reply is not Holdpoint's own".into());
        if status == StatusCode::UNAUTHORIZED && !reason.contains("ID token") {
            reason += " (check HOLDPOINT_TOKEN)";
        }
        let retry_after = retry_after.map(Duration::from_secs);
        let (kind, shards, elsewhere) = (problem.r#type, problem.shards, problem.elsewhere);
        Self::Refused { status, kind, reason, retry_after, shards, elsewhere }
    }

    fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }

    /// The fault lies in what was sent, not in the connection or the token.
    pub fn is_bad_input(&self) -> bool {
        let is_unknown = matches!(self, Self::Refused { kind, .. } if kind.contains(":unknown-"));
        let names_nothing =
            is_unknown && !["project", "route"].iter().any(|it| self.is_unknown(it));
        names_nothing || matches!(self.status(), Some(400 | 409 | 410 | 413 | 422))
    }

    pub fn is_conflict(&self) -> bool {
        self.status() == Some(409)
    }

    pub fn is_too_fast(&self) -> bool {
        self.status() == Some(429)
    }

    /// Whether the same request could succeed later.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable(_)) || matches!(self.status(), Some(429 | 502..=504))
    }

    pub fn is_unknown(&self, what: &str) -> bool {
        matches!(self, Self::Refused { kind, .. } if kind.ends_with(&format!("unknown-{what}")))
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let origin = error.url().map(|url| format!(" at {}", url.origin().ascii_serialization()));
        let cause = anyhow::Error::from(error).root_cause().to_string();
        let is_untrusted = cause.contains("UnknownIssuer");
        let advice =
            if is_untrusted { " (for a private authority, set HOLDPOINT_CA_FILE)" } else { "" };
        Self::Unreachable(cause + &origin.unwrap_or_default() + advice)
    }
}
