//! GitHub's and GitLab's APIs: a commit's status, and one comment on a pull request.

use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::wording::list;
use holdpoint_exports::notify::forge::Pipeline;
use holdpoint_exports::notify::{Outcome, Subject, forge};
use holdpoint_store::notify::Claim;
use holdpoint_web::links::encode;
use reqwest::header::ACCEPT;
use reqwest::{Method, RequestBuilder};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Step;
use super::http::Connection;

const GITHUB_API_VERSION: &str = "2022-11-28";
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 30;

pub struct Forge<'a> {
    connection: Connection,
    claim: &'a Claim,
    is_github: bool,
    /// The repository's path in the API.
    repository: String,
}

#[derive(Deserialize, PartialEq)]
struct Identified {
    id: u64,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    /// Null for a deleted account.
    #[serde(alias = "user")]
    author: Option<Identified>,
}

impl<'a> Forge<'a> {
    pub fn new(claim: &'a Claim, connection: Connection) -> Self {
        let is_github = claim.kind == Kind::Github;
        let repository = match is_github {
            true => format!("/repos/{}", claim.repository),
            false => format!("/projects/{}", encode(&claim.repository)),
        };
        Self { connection, claim, is_github, repository }
    }

    /// On GitLab it goes to each pipeline that submitted the build. Without its id, GitLab would
    /// choose the commit's newest pipeline, or start one.
    pub async fn set_status(
        &self,
        subject: Subject<'_>,
        status: Status,
        pipelines: &[Pipeline],
    ) -> Step<Outcome> {
        let state = forge::state(self.claim.kind, status);
        let body = json!({
            "state": state,
            "context": forge::context(subject.project),
            "description": forge::description(subject, status),
            "target_url": subject.url,
        });
        let path = |commit: &str| format!("{}/statuses/{commit}", self.repository);
        let mut reached = Vec::new();
        for pipeline in pipelines.iter().filter(|_| !self.is_github) {
            let mut body = body.clone();
            body["pipeline_id"] = pipeline.id.into();
            match self.write(Method::POST, &path(&pipeline.commit), &body).await {
                Ok(()) => reached.push(pipeline.id),
                // It was deleted, or is a fork's.
                Err(Outcome::Refused(remark)) if remark.starts_with("HTTP 404") => {}
                Err(other) => return Err(other),
            }
        }
        if !reached.is_empty() {
            return Ok(Outcome::Delivered(format!(
                "Set to {state} in pipeline {}",
                list(reached, 10)
            )));
        }
        self.write(Method::POST, &path(subject.build), &body).await?;
        Ok(Outcome::Delivered(format!("Set to {state}")))
    }

    pub async fn check(&self) -> Step<Outcome> {
        self.read::<Identified>(&self.repository).await?;
        Ok(Outcome::Delivered("The token can read the repository".to_owned()))
    }

    /// The forge is asked for the comment each time, so a lost reply never leads to a second one.
    pub async fn comment(
        &self,
        pull_request: i32,
        subject: Subject<'_>,
        status: Status,
    ) -> Step<Outcome> {
        let repository = &self.repository;
        let thread = match self.is_github {
            true => format!("{repository}/issues/{pull_request}/comments"),
            false => format!("{repository}/merge_requests/{pull_request}/notes"),
        };
        let text = forge::comment(subject, status);
        let (method, path, verb) =
            match self.find_comment(&thread, &forge::marker(subject.project)).await? {
                None => (Method::POST, thread, "Added"),
                Some(own) if own.body.as_ref() == Some(&text) => {
                    return Ok(Outcome::Delivered("It was up to date".to_owned()));
                }
                Some(own) if self.is_github => {
                    (Method::PATCH, format!("{repository}/issues/comments/{}", own.id), "Edited")
                }
                Some(own) => (Method::PUT, format!("{thread}/{}", own.id), "Edited"),
            };
        self.write(method, &path, &json!({ "body": text })).await?;
        Ok(Outcome::Delivered(format!("{verb}: {status}")))
    }

    /// Anyone can write the marker, so the author must match too.
    async fn find_comment(&self, thread: &str, marker: &str) -> Step<Option<Comment>> {
        let author = Some(self.read::<Identified>("/user").await?);
        for page in 1..=MAX_PAGES {
            let request =
                self.request(Method::GET, &format!("{thread}?per_page={PAGE_SIZE}&page={page}"));
            let reply = self.connection.send(request).await?;
            let comments: Vec<Comment> =
                serde_json::from_str(&reply.body).map_err(|_| self.not_the_api())?;
            // GitLab hides some notes after it has cut a page, so a short one need not be the last.
            let is_last =
                reply.next_page.map_or(comments.len() < PAGE_SIZE, |next| next.is_empty());
            let own = comments.into_iter().find(|comment| {
                comment.author == author
                    && comment.body.as_ref().is_some_and(|it| it.starts_with(marker))
            });
            if own.is_some() || is_last {
                return Ok(own);
            }
        }
        Err(Outcome::Refused("The pull request has too many comments to search".to_owned()))
    }

    async fn read<T: DeserializeOwned>(&self, path: &str) -> Step<T> {
        let reply = self.connection.send(self.request(Method::GET, path)).await?;
        serde_json::from_str(&reply.body).map_err(|_| self.not_the_api())
    }

    /// A sign-in page that answers 200 to anything must not pass for a delivery.
    async fn write(&self, method: Method, path: &str, body: &Value) -> Step<()> {
        let reply = self.connection.send(self.request(method, path).json(body)).await?;
        serde_json::from_str::<Value>(&reply.body).map(drop).map_err(|_| self.not_the_api())
    }

    fn not_the_api(&self) -> Outcome {
        Outcome::Refused(format!(
            "The reply is not from {}'s API. Check the address",
            self.claim.kind.title()
        ))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let Connection { client, url, .. } = &self.connection;
        let request =
            client.request(method, format!("{}{path}", url.as_str().trim_end_matches('/')));
        let token = self.claim.secret.expose_secret();
        match self.is_github {
            true => (request.bearer_auth(token))
                .header(ACCEPT, "application/vnd.github+json")
                .header("x-github-api-version", GITHUB_API_VERSION),
            false => request.header("private-token", token),
        }
    }
}
