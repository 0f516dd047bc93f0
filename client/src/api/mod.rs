//! Talks to a Holdpoint server's API, and tries again where that may help.

mod failure;
mod job;
mod retry;
mod trust;

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use holdpoint_domain::ledger::Proof;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::de::DeserializeOwned;

pub use self::failure::Failure;
pub use self::retry::{Prospect, Retries};
pub use self::trust::{Trust, TrustArgs};
use crate::origin::variable;
use crate::output::tell;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to keep trying. `--wait` stretches it, but never so far that a wrong address would
/// hang a job.
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_PATIENCE: Duration = Duration::from_secs(120);
const NO_TOKEN: &str = "set HOLDPOINT_TOKEN to one of the project's tokens, which an owner makes in \
    its settings. A CI job needs none if it has `permissions: id-token: write` on GitHub, or \
    HOLDPOINT_ID_TOKEN among its `id_tokens` on GitLab";
pub(crate) const HEADING: &str = "Server (the token comes from HOLDPOINT_TOKEN)";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct SiteArgs {
    /// The server's address, such as https://holdpoint.example.com
    #[arg(long, env = "HOLDPOINT_URL", global = true)]
    pub url: Option<String>,
    /// The longest that one request may take
    #[arg(long, value_name = "DURATION", default_value = "10m", global = true)]
    #[arg(value_parser = humantime::parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    trust: TrustArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct ServerArgs {
    /// The project's name
    #[arg(long, env = "HOLDPOINT_PROJECT", value_parser = NonEmptyStringValueParser::new())]
    pub project: String,
    #[command(flatten)]
    site: SiteArgs,
}

impl ServerArgs {
    pub async fn connect(&self, wait: Option<Duration>) -> Result<Client> {
        self.site.open(&self.project, wait.unwrap_or_default()).await
    }
}

impl SiteArgs {
    /// To the whole installation, with the stored token.
    pub fn connect(&self) -> Result<Client> {
        self.address()?;
        self.connect_as(Some(&variable("HOLDPOINT_TOKEN").context(NO_TOKEN)?))
    }

    /// To a project, with the stored token or else as this CI job. `wait` is how long the command
    /// may wait for a decision.
    pub async fn open(&self, project: &str, wait: Duration) -> Result<Client> {
        let within = |client: Client| {
            let retries =
                Retries { patience: wait.clamp(PATIENCE, LONGEST_PATIENCE), ..client.retries };
            Client { retries, ..client.within(project) }
        };
        if let Some(token) = variable("HOLDPOINT_TOKEN") {
            return self.connect_as(Some(&token)).map(within);
        }
        let github = || Ok(self.trust.load()?.client(true).timeout(CONNECT_TIMEOUT).build()?);
        let stranger = within(self.connect_as(None)?);
        let job = stranger.job_token(github, wait).await?.context(NO_TOKEN)?;
        Ok(Client { proof: Some(job.proof), ..within(self.connect_as(Some(&job.secret))?) })
    }

    pub(crate) fn connect_as(&self, token: Option<&str>) -> Result<Client> {
        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))
                .context("HOLDPOINT_TOKEN holds more than a token")?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let url = self.address()?;
        let http = self.trust.load()?.client(url.scheme() == "https").default_headers(headers);
        let retries = Retries {
            first_pause: Duration::from_millis(500),
            most: usize::MAX,
            patience: PATIENCE,
            invited_patience: LONGEST_PATIENCE,
        };
        let http = http.connect_timeout(CONNECT_TIMEOUT).timeout(self.timeout).build()?;
        Ok(Client { http, url, project: None, retries, proof: None })
    }

    fn address(&self) -> Result<Url> {
        let url = Url::parse(self.url.as_deref().unwrap_or_default()).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https")).context(
            "set HOLDPOINT_URL or --url to the server's address, such as http://127.0.0.1:3000",
        )
    }
}

/// The API of an installation, or of one of its projects.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: Url,
    project: Option<String>,
    retries: Retries,
    /// What the server has accepted of this CI job, if that is how it got in.
    pub proof: Option<Proof>,
}

impl Client {
    /// To the whole installation, with the same token.
    pub fn above(self) -> Self {
        Self { project: None, ..self }
    }

    pub fn within(self, project: &str) -> Self {
        Self { project: Some(project.trim().to_owned()), ..self }
    }

    pub fn project(&self) -> &str {
        self.project.as_deref().unwrap_or_default()
    }

    /// Whether the server is on this machine.
    pub fn is_local(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    /// Looks up a build's release on any branch. The answer must not decide a deploy.
    pub fn find_build(&self, build: &str) -> RequestBuilder {
        self.request(Method::GET, &["builds", build])
            .query(&[("brief", true), ("any_branch", true)])
    }

    /// A request to a route under the project's, or without one under `/api/v1`.
    pub fn request(&self, method: Method, route: &[&str]) -> RequestBuilder {
        self.request_to(method, self.address(route))
    }

    pub(crate) fn request_to(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url)
    }

    /// For a route that is percent-encoded already, and may have a query.
    pub(crate) fn address_of(&self, route: &str) -> Result<Url> {
        Ok(Url::parse(&format!("{}/{route}", self.address(&[])))?)
    }

    fn address(&self, route: &[&str]) -> Url {
        let mut url = self.url.clone();
        let mut path = url.path_segments_mut().expect("an http address has a path");
        let project = self.project.iter().flat_map(|project| ["projects", project]);
        path.pop_if_empty().extend(["api", "v1"]).extend(project).extend(route);
        drop(path);
        url
    }

    pub async fn get(&self, route: &[&str]) -> Result<String> {
        self.send(|| self.request(Method::GET, route)).await
    }

    /// The body of a successful reply, to a request that is safe to repeat.
    pub async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<String> {
        self.retrying(|| send_once(request()), Failure::may_pass).await
    }

    /// The same for one that must not act twice. It is repeated only when it was not looked at.
    pub async fn act(&self, request: impl Fn() -> RequestBuilder) -> Result<String> {
        self.retrying(|| send_once(request()), Failure::is_too_fast).await
    }

    /// A successful reply, whose body is still to come.
    pub async fn download(&self, request: impl Fn() -> RequestBuilder) -> Result<Response> {
        self.retrying(|| open(request()), Failure::may_pass).await
    }

    async fn retrying<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl FnMut() -> F,
        may_pass: fn(&Failure) -> bool,
    ) -> Result<T> {
        let prospect = |failure: &Failure| match may_pass(failure) {
            true => Prospect::MayPass(failure.retry_after()),
            false => Prospect::Hopeless,
        };
        let say = |failure: &Failure, pause| {
            tell(format!("{failure}; trying again in {}", humantime::format_duration(pause)));
        };
        Ok(self.retries.run(attempt, prospect, say).await?)
    }
}

async fn open(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await?;
    match response.status().is_success() {
        true => Ok(response),
        false => Err(Failure::refusal(response).await),
    }
}

pub async fn send_once(request: RequestBuilder) -> Result<String, Failure> {
    Ok(open(request).await?.text().await?)
}

pub fn parse<T: DeserializeOwned>(body: &str) -> Result<T, Failure> {
    serde_json::from_str(body).map_err(|error| Failure::Unintelligible(error.to_string()))
}
