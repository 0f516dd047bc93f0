//! Asking a server about a build, again and again while it is held or shards are missing.

use std::time::{Duration, Instant};

use anyhow::Result;
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::{Awaited, Elsewhere};
use humantime::format_duration;
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::api::{Client, Failure, send_once};
use crate::output::{OutputArgs, print, tell};
use crate::release::Release;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
const POLL_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Question {
    pub client: Client,
    /// Only this release is asked about, instead of the build's latest.
    pub release: Option<i32>,
    pub build: String,
    /// Only a release of this branch is an answer.
    pub branch: Option<String>,
}

/// What a server has of a build.
pub enum State {
    Release(Box<Release>),
    Shards(Awaited),
    /// Nothing where it was asked for. These are its releases on other branches.
    Missing(Vec<Elsewhere>),
}

impl Question {
    pub async fn ask(&self) -> Result<State> {
        self.read(self.client.send(|| self.request()).await)
    }

    /// Asks until there is nothing to wait for, or the time is up. An outage does not end the
    /// wait, but if the time is up during one, that is an error: the state is not known.
    pub async fn wait(&self, state: State, wait: Option<Duration>) -> Result<State> {
        let Some((wait, (news, what))) = wait.filter(|it| !it.is_zero()).zip(state.pending())
        else {
            return Ok(state);
        };
        tell(format!("{news} Waiting up to {} for {what}", format_duration(wait)));
        let started = Instant::now();
        let (mut pause, mut away) = (POLL_INTERVAL, false);
        loop {
            let left = wait.saturating_sub(started.elapsed());
            tokio::time::sleep(pause.min(left)).await;
            let is_last = left <= pause;
            pause = POLL_INTERVAL;
            match self.poll(is_last).await {
                Ok(Some(state)) => return Ok(state),
                Ok(None) => away = false,
                Err(error) => {
                    let passing = error.downcast_ref::<Failure>().filter(|it| it.may_pass());
                    let Some(failure) = passing.filter(|_| !is_last) else { return Err(error) };
                    pause = pause.max(failure.retry_after().unwrap_or_default());
                    if !std::mem::replace(&mut away, true) {
                        tell(format!("{failure}; still waiting"));
                    }
                }
            }
        }
    }

    /// The state in full, once there is nothing more to wait for.
    async fn poll(&self, is_last: bool) -> Result<Option<State>> {
        let is_final = |state: &State| is_last || state.pending().is_none();
        let brief = self.request().query(&[("brief", true)]).timeout(POLL_TIMEOUT);
        if !is_final(&self.read(send_once(brief).await.map_err(Into::into))?) {
            return Ok(None);
        }
        Ok(Some(self.read(send_once(self.request()).await.map_err(Into::into))?).filter(is_final))
    }

    fn request(&self) -> RequestBuilder {
        let request = match self.release {
            Some(number) => self.client.request(Method::GET, &["releases", &number.to_string()]),
            None => self.client.request(Method::GET, &["builds", &self.build]),
        };
        request.query(&[("branch", &self.branch)])
    }

    fn read(&self, reply: Result<String>) -> Result<State> {
        let error = match reply {
            Ok(json) => {
                let release = Release::parse(json, &self.build, self.branch.as_deref())?;
                return Ok(State::Release(release.into()));
            }
            Err(error) => error,
        };
        match error.downcast_ref::<Failure>().filter(|it| it.is_unknown("build")) {
            Some(Failure::Refused { shards: Some(it), .. }) => Ok(State::Shards(*it.clone())),
            Some(Failure::Refused { elsewhere, .. }) => Ok(State::Missing(elsewhere.clone())),
            _ => Err(error),
        }
    }
}

impl State {
    /// What has happened, and what there is to wait for.
    fn pending(&self) -> Option<(String, String)> {
        let shards =
            |awaited: &Awaited| (format!("So far, {}.", awaited.describe()), "the rest.".into());
        match self {
            Self::Shards(awaited) => Some(shards(awaited)),
            Self::Release(release) => release.shards.as_ref().map(shards).or_else(|| {
                release.is_held().then(|| ("Held.".into(), format!("a decision: {}", release.url)))
            }),
            Self::Missing(_) => None,
        }
    }

    /// Says why the build may not ship, and gives the exit code for that.
    pub fn explain(&self, question: &Question) -> u8 {
        let (build, branch) = (&question.build, question.branch.as_deref());
        tell(match self {
            Self::Release(release) => format!("{}\n{}", release.summary, release.url),
            Self::Shards(awaited) => awaited.sentence(),
            Self::Missing(elsewhere) if !elsewhere.is_empty() => {
                Elsewhere::sentence(elsewhere, build, branch)
            }
            Self::Missing(_) => format!(
                "Build {build} may not ship: it was never submitted to {} on {}. \
                 Run `holdpoint submit` with the same --build first.",
                question.client.project(),
                branch.map_or("the main branch or a release branch".into(), |it| format!(
                    "the branch {it}"
                )),
            ),
        });
        self.verdict().exit_code()
    }

    pub fn verdict(&self) -> Verdict {
        if let Self::Release(release) = self { release.verdict() } else { Verdict::Block }
    }

    /// Prints it, writes its exports, and gives the exit code.
    pub fn show(&self, question: &Question, output: &OutputArgs) -> Result<u8> {
        let mut json = json!({ "build": question.build, "status": null, "may_ship": false });
        match self {
            Self::Release(release) => return release.show(output),
            Self::Shards(awaited) => json["shards"] = json!(awaited),
            Self::Missing(elsewhere) if elsewhere.is_empty() => {}
            Self::Missing(elsewhere) => json["elsewhere"] = json!(elsewhere),
        }
        if output.json {
            print(json.to_string())?;
        }
        Ok(self.explain(question))
    }
}
