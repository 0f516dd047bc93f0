//! A CI job without a stored token trades its own ID token for one.

use std::time::Duration;

use anyhow::{Context, Result};
use holdpoint_domain::ledger::Proof;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Client, parse};
use crate::origin::variable;

/// Beyond any time that the command is to wait.
const LASTS: Duration = Duration::from_hours(1);

#[derive(Deserialize)]
pub(super) struct JobToken {
    pub secret: String,
    pub proof: Proof,
}

#[derive(Deserialize)]
struct FromGithub {
    value: String,
}

impl Client {
    /// `None` outside a job that can prove itself. The client has no token yet.
    pub(super) async fn job_token(
        &self,
        github: impl Fn() -> Result<reqwest::Client>,
        wait: Duration,
    ) -> Result<Option<JobToken>> {
        let runner = variable("ACTIONS_ID_TOKEN_REQUEST_URL")
            .zip(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN"));
        let id_token = match (variable("HOLDPOINT_ID_TOKEN"), runner) {
            (Some(token), _) => token,
            (None, Some((url, token))) => {
                let (http, audience) = (github()?, self.url.origin().ascii_serialization());
                let request =
                    || http.get(&url).bearer_auth(&token).query(&[("audience", &audience)]);
                let reply = self.send(request).await.context("GitHub gave this job no ID token")?;
                parse::<FromGithub>(&reply)?.value
            }
            (None, None) => return Ok(None),
        };
        let seconds = wait.saturating_add(LASTS).as_secs().min(u32::MAX.into());
        let body = json!({ "id_token": id_token, "seconds": seconds });
        let reply = self.send(|| self.request(Method::POST, &["job-tokens"]).json(&body)).await?;
        Ok(Some(parse(&reply)?))
    }
}
