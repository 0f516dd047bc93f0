//! Requests to a provider: over TLS, bounded in time and size, and repeated while it is busy.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use futures_util::future::BoxFuture;
use holdpoint_client::api::{Prospect, Retries, Trust};
use openidconnect::url::Host;
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::Url;

/// A person is waiting, so a provider that asks for a long pause is not tried again.
const RETRIES: Retries = Retries {
    first_pause: Duration::from_millis(250),
    most: 2,
    patience: Duration::from_secs(6),
    invited_patience: Duration::from_secs(6),
};
const MAX_REPLY_BYTES: usize = 1 << 20;

pub struct Transport(reqwest::Client);

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the provider could not be reached")]
    Unreachable(#[from] reqwest::Error),
    #[error("the provider is busy: it answered {0}")]
    Busy(StatusCode, Option<Duration>),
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
            Self::Busy(..) => "The provider is busy",
            Self::Unprotected | Self::TooLarge => "The provider's answer could not be used",
        }
    }
}

/// Whether secrets sent there are safe from the network.
pub fn is_protected(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", _) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    }
}

impl Transport {
    pub fn new(timeout: Duration, trust: &Trust) -> reqwest::Result<Self> {
        trust.client(true).timeout(timeout).build().map(Self)
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Fault> {
        let prospect = |fault: &Fault| match fault {
            Fault::Busy(_, asked) => Prospect::MayPass(*asked),
            _ => Prospect::Hopeless,
        };
        RETRIES.run(|| self.send_once(request.clone()), prospect, |_, _| {}).await
    }

    async fn send_once(&self, request: HttpRequest) -> Result<HttpResponse, Fault> {
        let request = reqwest::Request::try_from(request)?;
        if !is_protected(request.url()) {
            return Err(Fault::Unprotected);
        }
        let reply = self.0.execute(request).await?;
        if !matches!(reply.status().as_u16(), 429 | 502..=504) {
            return read(reply).await;
        }
        let asked = reply.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        Err(Fault::Busy(reply.status(), asked.map(Duration::from_secs)))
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
