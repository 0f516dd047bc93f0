//! A release as the server tells it: waiting for its hold, showing it, and its exit code.

use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};
use holdpoint_domain::exports::Context;
use holdpoint_domain::report::{Report, Verdict};
use holdpoint_domain::wording::{count, excerpt, list};
use holdpoint_domain::workflow::Status;
use humantime::format_duration;
use reqwest::Method;
use serde::Deserialize;

use super::client::{Client, Failure, parse, send_once};
use super::output::{OutputArgs, print, tell};
use super::scorecard;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
const POLL_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
struct Standing {
    status: Status,
}

#[derive(Deserialize)]
pub struct Release {
    pub number: i32,
    project: String,
    build: String,
    status: Status,
    may_ship: bool,
    summary: String,
    url: String,
    baseline: Option<i32>,
    policy_version: i32,
    hold: Option<Hold>,
    decisions: Vec<Decision>,
    report: Report,
    /// The reply itself, which `--json` passes on with any fields that a newer server has added.
    #[serde(skip)]
    json: String,
}

#[derive(Deserialize)]
struct Hold {
    approvers: Vec<String>,
    quorum: u64,
    expires_at: DateTime<Utc>,
}

#[derive(Deserialize)]
struct Decision {
    decision: String,
    by: String,
    note: String,
    ticket: Option<String>,
}

impl Release {
    /// Reads a reply, which must be about `build`.
    pub fn parse(json: String, build: &str) -> Result<Self> {
        let release = Self { json: String::new(), ..parse(&json)? };
        if release.build != build {
            return Err(Failure::Unintelligible(format!("it is about {}", release.build)).into());
        }
        Ok(Self { json, ..release })
    }

    /// Asks `route` again until the hold has ended or the time is up. An outage does not end the
    /// wait, but if the time is up during one, that is an error: the hold's state is not known.
    pub async fn after(
        self,
        wait: Option<Duration>,
        client: &Client,
        route: &[&str],
    ) -> Result<Self> {
        let Some(wait) = wait.filter(|wait| self.status == Status::Held && !wait.is_zero()) else {
            return Ok(self);
        };
        tell(format!("Held. Waiting up to {} for a decision: {}", format_duration(wait), self.url));
        let started = Instant::now();
        let (mut pause, mut away) = (POLL_INTERVAL, false);
        loop {
            let left = wait.saturating_sub(started.elapsed());
            tokio::time::sleep(pause.min(left)).await;
            let is_last = left <= pause;
            pause = POLL_INTERVAL;
            match self.poll(client, route, is_last).await {
                Ok(Some(release)) => return Ok(release),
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

    /// The release afresh, once there is nothing more to wait for.
    async fn poll(&self, client: &Client, route: &[&str], is_last: bool) -> Result<Option<Self>> {
        let request = || client.request(Method::GET, route);
        let brief = request().query(&[("report", "false")]).timeout(POLL_TIMEOUT);
        let standing: Standing = parse(&send_once(brief).await?)?;
        if standing.status == Status::Held && !is_last {
            return Ok(None);
        }
        let release = Self::parse(send_once(request()).await?, &self.build)?;
        Ok((release.status != Status::Held || is_last).then_some(release))
    }

    /// Prints the release, writes its exports, and gives the exit code.
    pub fn show(&self, output: &OutputArgs) -> Result<u8> {
        let context = Context {
            project: Some(self.project.clone()),
            number: Some(self.number),
            build: Some(self.build.clone()),
            status: Some(self.status),
            url: Some(self.url.clone()),
        };
        match output.json {
            true => print(&self.json)?,
            false => print(scorecard::render(&self.report, &context, &self.standing()))?,
        }
        output.write_exports(&self.report, &context)?;
        let verdict = match self.status.verdict() {
            Verdict::Pass if !self.may_ship => Verdict::Block,
            verdict => verdict,
        };
        Ok(verdict.exit_code())
    }

    fn standing(&self) -> Vec<String> {
        let baseline = self.baseline.map_or("none".into(), |number| format!("release {number}"));
        let basis = format!("Policy version {}; baseline: {baseline}.", self.policy_version);
        let mut lines = vec![self.summary.clone(), basis];
        lines.extend(self.hold.iter().filter(|_| self.status == Status::Held).map(|hold| {
            format!(
                "Needs {} from {} by {} UTC.",
                count(hold.quorum, "approval"),
                list(&hold.approvers, 10),
                hold.expires_at.format("%Y-%m-%d %H:%M"),
            )
        }));
        lines.extend(self.decisions.iter().map(|it| {
            let ticket = it.ticket.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            let note = excerpt(&it.note.replace('\n', " "), 200);
            format!("Decision by {}: {}{ticket}. {note}", it.by, it.decision)
        }));
        lines
    }
}
