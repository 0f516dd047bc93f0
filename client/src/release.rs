//! A release as the server tells it, and its exit code. A later server may use words that this
//! version does not know, so only `may_ship` can make that code 0.

use anyhow::Result;
use chrono::{DateTime, Utc};
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::{Report, Verdict};
use holdpoint_domain::ledger::Awaited;
use holdpoint_domain::wording::{count, excerpt, list, visible_line};
use holdpoint_exports::{Context, Provenance};
use serde::Deserialize;
use serde_json::Value;

use crate::api::{Failure, parse};
use crate::output::{OutputArgs, print, tell};
use crate::{brief, scorecard};

#[derive(Deserialize)]
pub struct Release {
    pub number: i32,
    project: String,
    build: String,
    branch: String,
    status: String,
    may_ship: bool,
    pub summary: String,
    pub url: String,
    baseline: Option<i32>,
    policy_version: i32,
    hold: Option<Hold>,
    decisions: Vec<Decision>,
    pub shards: Option<Awaited>,
    revocation: Option<Value>,
    start: Option<Value>,
    #[serde(default)]
    report: Value,
    #[serde(default)]
    provenance: Value,
    /// The reply itself, which `--json` passes on with any fields that a newer server has added.
    #[serde(skip)]
    json: String,
}

#[derive(Deserialize)]
struct Hold {
    approvers: Vec<String>,
    authorities: Vec<String>,
    #[serde(default)]
    unable: Vec<String>,
    failing_cases: u64,
    failures_digest: Option<String>,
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

impl Hold {
    fn terms(&self) -> Vec<String> {
        let names = self.approvers.iter().map(|name| match self.unable.contains(name) {
            true => format!("{name} (who cannot approve it)"),
            false => name.clone(),
        });
        let mut lines = vec![format!(
            "Needs {} by {} UTC. The hold names {}.",
            count(self.quorum, "approval"),
            self.expires_at.format("%Y-%m-%d %H:%M"),
            list(names, 10),
        )];
        if !self.authorities.is_empty() {
            lines.push(format!("It cannot be approved without {}.", list(&self.authorities, 10)));
        }
        // A few are quicker to name than the digest is to copy.
        lines.extend(self.failures_digest.iter().filter(|_| self.failing_cases > 3).map(
            |digest| {
                let cases = count(self.failing_cases, "failing case");
                format!("To accept its {cases}, give `release approve` --accept-all {digest}")
            },
        ));
        lines
    }
}

impl Release {
    /// Reads a reply, which must be about `build`, and about `branch` if there is one.
    pub fn parse(json: String, build: &str, branch: Option<&str>) -> Result<Self> {
        let release: Self = parse(&json)?;
        if release.build != build || branch.is_some_and(|branch| release.branch != branch) {
            let about = format!("it is about {} on {}", release.build, release.branch);
            return Err(Failure::Unintelligible(about).into());
        }
        Ok(Self { json, ..release })
    }

    pub fn is_held(&self) -> bool {
        self.status.parse() == Ok(Status::Held)
    }

    /// The status that agrees with the exit code, if this version knows one.
    fn shown(&self) -> Option<Status> {
        match self.status.parse::<Status>().ok()? {
            status if !status.is_accepted() || self.may_ship => Some(status),
            _ if self.revocation.is_some() => Some(Status::Revoked),
            _ => Some(Status::Superseded),
        }
    }

    /// Prints the release, writes its exports, and gives the exit code.
    pub fn show(&self, output: &OutputArgs) -> Result<u8> {
        let context = Context {
            project: Some(self.project.clone()),
            number: Some(self.number),
            build: Some(self.build.clone()),
            status: self.shown(),
            is_started: self.start.is_some(),
            url: Some(self.url.clone()),
        };
        let report = self.shown().and_then(|_| Report::deserialize(&self.report).ok());
        match (output.json, &report) {
            (true, _) => print(&self.json)?,
            (false, Some(report)) if output.verbose => {
                print(scorecard::render(report, &context, &self.standing()))?;
            }
            (false, Some(report)) => {
                // The headline has said this much.
                let meaning = self
                    .shown()
                    .map(|it| report.meaning_of(it, context.is_started))
                    .unwrap_or_default();
                let said = format!("Release {} is {}: {meaning}.", self.number, self.status);
                let mut lines = self.standing();
                lines[0] = lines[0].trim_start_matches(&said).trim().to_owned();
                lines.retain(|line| !line.is_empty());
                print(brief::render(report, &context, &lines, ""))?;
            }
            (false, None) => print(self.in_the_servers_words())?,
        }
        let provenance = Provenance::deserialize(&self.provenance).ok();
        match &report {
            Some(report) => output.write_exports(report, &context, provenance.as_ref())?,
            None => tell(
                "This release is in the words of a later Holdpoint, so there is no scorecard and \
                 no export here. Open its page, or update this program.",
            ),
        }
        Ok(self.verdict().exit_code())
    }

    pub fn verdict(&self) -> Verdict {
        match self.shown().map(Status::verdict) {
            Some(Verdict::Hold) if self.shards.is_none() => Verdict::Hold,
            Some(Verdict::Pass) | None if self.may_ship => Verdict::Pass,
            _ => Verdict::Block,
        }
    }

    fn in_the_servers_words(&self) -> String {
        let findings = self.report["findings"].as_array().into_iter().flatten();
        let findings = findings.filter_map(|it| Some(format!("- {}", it["message"].as_str()?)));
        let lines = self.standing().into_iter().chain([self.url.clone()]).chain(findings);
        lines.map(|line| format!("{}\n", visible_line(&line))).collect()
    }

    fn standing(&self) -> Vec<String> {
        let baseline = self.baseline.map_or("none".into(), |number| format!("release {number}"));
        let basis = format!("Policy version {}; baseline: {baseline}.", self.policy_version);
        let mut lines = vec![self.summary.clone(), basis];
        lines.extend(self.hold.iter().filter(|_| self.is_held()).flat_map(Hold::terms));
        lines.extend(self.decisions.iter().map(|it| {
            let ticket = it.ticket.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            let note = excerpt(&it.note.replace('\n', " "), 200);
            format!("Decision by {}: {}{ticket}. {note}", it.by, it.decision)
        }));
        lines
    }
}
