//! Requests to the provider: over TLS, bounded in time and size, and repeated while it is busy.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use futures_util::future::BoxFuture;
use openidconnect::url::Host;
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::{Url, redirect};

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A person is waiting, so a provider that asks for longer is not tried again.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const MAX_REPLY_BYTES: usize = 1 << 20;

pub(super) struct Transport(reqwest::Client);

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("the provider could not be reached")]
    Unreachable(#[from] reqwest::Error),
    #[error("the provider is busy: it answered {0}")]
    Busy(StatusCode),
    #[error("the provider names an endpoint that is not an https address")]
    Unprotected,
    #[error("the provider's reply is larger than {MAX_REPLY_BYTES} bytes")]
    TooLarge,
}

impl Fault {
    /// For the person who is signing in.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "The provider did not answer",
            Self::Busy(_) => "The provider is busy",
            Self::Unprotected | Self::TooLarge => "The provider's answer could not be used",
        }
    }
}

/// Whether secrets sent there are safe from the network.
pub(super) fn is_protected(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", _) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    }
}

impl Transport {
    pub fn new(timeout: Duration) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(concat!("holdpoint/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .timeout(timeout);
        client.build().map(Self)
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Fault> {
        let mut attempt = 1;
        loop {
            let request = reqwest::Request::try_from(request.clone())?;
            if !is_protected(request.url()) {
                return Err(Fault::Unprotected);
            }
            let reply = self.0.execute(request).await?;
            if !matches!(reply.status().as_u16(), 429 | 502..=504) {
                return read(reply).await;
            }
            let asked = reply.headers().get(RETRY_AFTER);
            let asked = asked.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            let pause = asked.map_or(FIRST_PAUSE * attempt, Duration::from_secs);
            if attempt == ATTEMPTS || pause > LONGEST_PAUSE {
                return Err(Fault::Busy(reply.status()));
            }
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }
}

async fn read(mut reply: reqwest::Response) -> Result<HttpResponse, Fault> {
    let mut whole = HttpResponse::default();
    *whole.status_mut() = reply.status();
    *whole.headers_mut() = reply.headers().clone();
    while let Some(chunk) = reply.chunk().await? {
        whole.body_mut().extend_from_slice(&chunk);
        if whole.body().len() > MAX_REPLY_BYTES {
            return Err(Fault::TooLarge);
        }
    }
    Ok(whole)
}

impl<'a> AsyncHttpClient<'a> for Transport {
    type Error = Fault;
    type Future = BoxFuture<'a, Result<HttpResponse, Fault>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
