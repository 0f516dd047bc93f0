//! Requests to a target. They go only to addresses that were checked, or through the server's
//! proxy, and never follow a redirect.

use std::error::Error;

use chrono::Utc;
use holdpoint_client::api::Trust;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::wording::excerpt;
use holdpoint_exports::notify::{Outcome, Reply, is_public};
use holdpoint_store::notify::Claim;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, RequestBuilder, Response, Url};
use secrecy::{ExposeSecret, SecretString};

use super::Step;

/// A page of a hundred of the longest comments fits.
const MAX_REPLY_BYTES: usize = 32 << 20;
/// Other services have nothing to say beyond a word.
const MAX_WEBHOOK_REPLY_BYTES: usize = 1 << 10;

/// A client for one attempt at one target.
pub struct Connection {
    pub client: Client,
    pub url: Url,
    kind: Kind,
    secret: SecretString,
}

/// A reply that counts as delivered.
pub struct Accepted {
    pub outcome: Outcome,
    pub body: String,
    /// GitLab's `x-next-page`, which is empty on the last page.
    pub next_page: Option<String>,
}

impl Connection {
    /// Resolves the host once and pins the answer, so that what is checked is what is dialled.
    pub async fn open(claim: &Claim, address: &str, trust: &Trust) -> Step<Self> {
        let url = Url::parse(address).map_err(|error| Outcome::Refused(error.to_string()))?;
        let (kind, secret, allows_private) =
            (claim.kind, claim.secret.clone(), claim.allows_private);
        let client = trust.client(url.scheme() == "https");
        // Both the look-up and loading the system's certificates block.
        let open = move || {
            let addresses = match url.socket_addrs(|| None) {
                // Behind a proxy, often only the proxy can look a public name up.
                Err(_) if is_proxied(&url) => Vec::new(),
                found => found.map_err(|error| fault("The host was not found", &error))?,
            };
            if !allows_private && !addresses.iter().all(|address| is_public(address.ip())) {
                let rule = "The host has a private address. Only an admin can add such a target";
                return Err(Outcome::Refused(rule.to_owned()));
            }
            let client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
            let client = client.build().map_err(|error| fault("No connection", &error))?;
            Ok(Self { client, url, kind, secret })
        };
        tokio::task::spawn_blocking(open).await.map_err(|error| fault("No connection", &error))?
    }

    pub async fn send(&self, request: RequestBuilder) -> Step<Accepted> {
        let broken = |error: reqwest::Error| fault("The request failed", &error.without_url());
        let mut response = request.send().await.map_err(broken)?;
        let most = if self.kind.is_forge() { MAX_REPLY_BYTES } else { MAX_WEBHOOK_REPLY_BYTES };
        let body = start_of(&mut response, most).await.map_err(broken)?;
        // An error goes into the log, and may quote the request.
        let body = match self.secret.expose_secret() {
            secret if secret.is_empty() || response.status().is_success() => body,
            secret => body.replace(secret, "…"),
        };
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let reply = Reply {
            status: response.status().as_u16(),
            retry_after: header("retry-after"),
            remaining: header("x-ratelimit-remaining"),
            reset: header("x-ratelimit-reset"),
            body: &body,
        };
        match reply.outcome(self.kind, Utc::now()) {
            outcome @ Outcome::Delivered(_) => {
                Ok(Accepted { outcome, next_page: header("x-next-page").map(Into::into), body })
            }
            other => Err(other),
        }
    }
}

/// By the rules that the client follows too.
fn is_proxied(url: &Url) -> bool {
    url.as_str().parse().is_ok_and(|uri| Matcher::from_env().intercept(&uri).is_some())
}

async fn start_of(response: &mut Response, most: usize) -> reqwest::Result<String> {
    let mut bytes = Vec::new();
    while bytes.len() < most
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The innermost cause says the most: "connection refused", "invalid peer certificate".
fn fault(what: &str, error: &(dyn Error + 'static)) -> Outcome {
    let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    Outcome::Faulted(format!("{what}: {}", excerpt(&cause.to_string(), 200)))
}
