//! What an API request names, opened for the holder of its token. Cookies count for nothing here.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use holdpoint_store::releases::Release;
use holdpoint_store::{Access, Error, Principal};
use holdpoint_web::{App, path_value};
use secrecy::SecretString;

use super::Problem;
use super::openapi::{Described, Operation};

/// For routes of the whole installation.
pub struct Bearer {
    pub app: App,
    pub principal: Principal,
}

/// For routes under `/projects/{project}`.
pub struct Caller {
    pub app: App,
    pub access: Access,
}

/// For routes under `/releases/{number}`.
pub struct AtRelease(pub Caller, pub Release);

/// How fast each token may ask this server.
pub struct Pace {
    per_minute: NonZeroU32,
    by_token: DefaultKeyedRateLimiter<i64>,
}

impl Pace {
    pub fn new(per_minute: NonZeroU32) -> Self {
        Self { per_minute, by_token: RateLimiter::keyed(Quota::per_minute(per_minute)) }
    }

    fn admit(&self, token: i64) -> Result<(), Error> {
        self.by_token.check_key(&token).map_err(|until| Error::TooFast {
            per_minute: self.per_minute.get(),
            seconds: until.wait_time_from(self.by_token.clock().now()).as_secs() + 1,
        })
    }
}

impl Caller {
    /// The address of a release's page.
    pub fn url(&self, number: i32) -> String {
        self.app.release_url(&self.access, number)
    }
}

pub fn bearer_token(headers: &HeaderMap) -> Result<SecretString, Error> {
    let header = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
    let (_, token) = header
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or(Error::Unauthenticated("Send a token, as Authorization: Bearer TOKEN."))?;
    Ok(token.trim().into())
}

impl FromRequestParts<App> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let principal = app.store.bearer(&bearer_token(&parts.headers)?).await?;
        if let Some((pace, token)) = parts.extensions.get::<Arc<Pace>>().zip(principal.token()) {
            pace.admit(token.id)?;
        }
        Ok(Self { app: app.clone(), principal })
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Bearer { app, principal } = Bearer::from_request_parts(parts, app).await?;
        let project: String = path_value(parts, "project", "project").await?;
        let access = app.store.access(&principal, &project).await?;
        Ok(Self { app, access })
    }
}

impl FromRequestParts<App> for AtRelease {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let number = path_value(parts, "number", "release").await?;
        let release = app.store.release(&caller.access, number).await?;
        Ok(Self(caller, release))
    }
}

impl Described for Bearer {
    fn describe(operation: &mut Operation) {
        operation.takes_token();
    }
}

impl Described for Caller {
    fn describe(operation: &mut Operation) {
        operation.takes_token();
    }
}

impl Described for AtRelease {
    fn describe(operation: &mut Operation) {
        operation.takes_token();
    }
}
