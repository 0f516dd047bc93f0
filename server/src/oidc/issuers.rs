//! Checking a CI job's ID token against the keys that its issuer publishes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use axum::http::Request;
use holdpoint_client::api::Trust;
use holdpoint_store::{Error, Result};
use openidconnect::core::{CoreIdToken, CoreIdTokenVerifier, CoreJsonWebKeySet};
use openidconnect::{
    ClaimsVerificationError, ClientId, IssuerUrl, JsonWebKeySetUrl, Nonce,
    SignatureVerificationError,
};
use serde::Deserialize;

use super::Transport;

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long keys are believed before they are fetched again, and for how long if that fails.
const FRESH: Duration = Duration::from_mins(10);
const STALE: Duration = Duration::from_hours(1);
/// Anyone can send a token with an unknown key, so an issuer is never asked more often.
const PAUSE: Duration = Duration::from_secs(2);

pub struct Issuers {
    trust: Trust,
    known: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Known>>>>,
}

#[derive(Default)]
struct Known {
    keys: Option<(Instant, CoreJsonWebKeySet)>,
    asked_at: Option<Instant>,
}

/// GitHub's lacks the endpoints for people, which the library's own type insists on.
#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: JsonWebKeySetUrl,
}

impl Issuers {
    pub fn new(trust: Trust) -> Self {
        Self { trust, known: Mutex::default() }
    }

    /// Checks a token's signature, issuer, audience and expiry.
    pub async fn check(&self, issuer: &str, token: &str, audience: &str) -> Result<()> {
        let unreadable = Error::Unauthenticated("That is no ID token.");
        let token: CoreIdToken = token.parse().map_err(|_| unreadable)?;
        let url = IssuerUrl::new(issuer.to_owned()).map_err(Error::internal)?;
        let verify = |keys: CoreJsonWebKeySet| {
            let with = |audience: String| {
                let verifier = CoreIdTokenVerifier::new_public_client(
                    ClientId::new(audience),
                    url.clone(),
                    keys.clone(),
                );
                token.claims(&verifier, |_: Option<&Nonce>| Ok(())).map(drop)
            };
            with(audience.to_owned())
                .or_else(|error| with(format!("{audience}/")).map_err(|_| error))
        };
        let mut checked = verify(self.keys(issuer, FRESH).await?);
        if let Err(ClaimsVerificationError::SignatureVerification(
            SignatureVerificationError::NoMatchingKey,
        )) = checked
        {
            checked = verify(self.keys(issuer, Duration::ZERO).await?);
        }
        checked.map_err(|error| match error {
            ClaimsVerificationError::InvalidAudience(_) => Error::Forbidden(format!(
                "The job's ID token is for another audience. Set HOLDPOINT_URL to {audience}."
            )),
            ClaimsVerificationError::Expired(_) => {
                Error::Unauthenticated("The job's ID token has expired. Run the job again.")
            }
            _ => Error::Unauthenticated("The job's ID token is not signed by its issuer."),
        })
    }

    async fn keys(&self, issuer: &str, most_age: Duration) -> Result<CoreJsonWebKeySet> {
        let known = self
            .known
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(issuer.to_owned())
            .or_default()
            .clone();
        let mut known = known.lock().await;
        let is_fresh = known.keys.as_ref().is_some_and(|(at, _)| at.elapsed() < most_age);
        if !is_fresh && known.asked_at.is_none_or(|at| at.elapsed() >= PAUSE) {
            match self.fetch(issuer).await {
                Ok(keys) => known.keys = Some((Instant::now(), keys)),
                Err(error) => {
                    tracing::warn!(issuer, cause = format!("{error:#}"), "an issuer gave no keys")
                }
            }
            known.asked_at = Some(Instant::now());
        }
        let keys = known.keys.as_ref().filter(|(at, _)| at.elapsed() < STALE);
        keys.map(|(_, keys)| keys.clone()).ok_or(Error::IssuerAway)
    }

    async fn fetch(&self, issuer: &str) -> anyhow::Result<CoreJsonWebKeySet> {
        let request =
            Request::get(format!("{issuer}/.well-known/openid-configuration")).body(Vec::new())?;
        let transport = Transport::new(TIMEOUT, &self.trust)?;
        let reply = transport.send(request).await?;
        let found: Discovery = serde_json::from_slice(reply.body()).context("discovery")?;
        ensure!(found.issuer == issuer, "it calls itself {}", found.issuer);
        Ok(CoreJsonWebKeySet::fetch_async(&found.jwks_uri, &transport).await?)
    }
}
