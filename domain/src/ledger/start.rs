//! The start: once in a project's life, an owner lets a blocked build ship, to compare others with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::audit::Event;
use super::command::Draft;
use super::facts::{conflict, invalid};
use super::{Answer, Entry, Ledger, Status, Write, typed};
use crate::gate::obstacle_to_suggesting;
use crate::policy::Policy;

/// The owner on whose name a blocked build ships, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Start {
    pub by: String,
    pub reason: String,
}

/// The line that starts from a build. A submitter chose its id, so only a plain one is filled in.
pub fn start_command(project: &str, build: &str) -> String {
    let is_plain = build.starts_with(|it: char| it.is_ascii_alphanumeric())
        && build.chars().all(|it| it.is_ascii_alphanumeric() || "._-+/".contains(it));
    let build = if is_plain { build } else { "BUILD" };
    format!("holdpoint start --project {project} --build {build} --reason TEXT")
}

impl Ledger {
    /// Whether a start is the way out for a release, whoever is asking.
    pub fn is_startable(&self, number: i32) -> Answer<bool> {
        let release = self.release(number)?;
        Ok(release.status == Status::Blocked
            && !self.has_accepted()?
            && self.build(&release.build)?.latest(None) == Some(release)
            && obstacle_to_suggesting(self.report(number)?).is_none())
    }

    pub(super) fn may_start(&self, release: &Entry) -> Answer<()> {
        let refuse = |reason: String| Err(conflict(reason));
        if let Some(Start { by, .. }) = &release.start {
            return refuse(format!("{by} has already started the gate from this release."));
        } else if self.has_accepted()? {
            return refuse(
                "This project has accepted a release, so it cannot be started again. To loosen its \
                 limits, save a policy such as `holdpoint policy suggest` prints."
                    .to_owned(),
            );
        }
        let (standing, main) = (self.standing(release.number)?, &self.policy()?.1.main_branch);
        if standing.status != Status::Blocked {
            refuse(format!(
                "Only a blocked release needs a start, and this one is {}.",
                standing.status
            ))
        } else if standing.latest != release.number {
            refuse(format!("Release {} is a later one of this build.", standing.latest))
        } else if let Some(awaited) = standing.awaited {
            refuse(awaited.sentence())
        } else if let Some(reason) = self.awaits_reviews(release)? {
            refuse(reason)
        } else if release.branch != *main {
            refuse(format!(
                "This release is of the branch {}, and a start takes one of {main}. Submit the \
                 build with --branch {main}, or set main_branch in the policy.",
                release.branch
            ))
        } else if let Some(pinned) = self.pinned(main)?.filter(|it| *it != release.number) {
            refuse(format!("Release {pinned} is pinned as the baseline of {main}. Unpin it first."))
        } else if let Some(finding) = obstacle_to_suggesting(self.report(release.number)?) {
            refuse(format!("A start needs a sound run. {}", finding.message))
        } else {
            Ok(())
        }
    }
}

impl Draft<'_> {
    pub(super) fn start(&mut self, release: &Entry, reason: &str, policy: &Policy) -> Answer<()> {
        let (ledger, reason) = (self.ledger, typed::text("reason", reason).map_err(invalid)?);
        self.end_with_exceptions(policy)?;
        let start = Some(Start { by: self.actor.name.clone(), reason: reason.clone() });
        self.write(Write::Update(Entry {
            start,
            ..release.with_status(Status::Approved, ledger.now)
        }));
        let branch = release.branch.clone();
        if ledger.pinned(&branch)?.is_none() {
            self.write(Write::Adoption { branch: branch.clone(), adoption: None });
        }
        self.log(Event::Started { release: release.number, branch, reason });
        self.supersede_overtaken(release)?;
        self.start_bars(release, policy)
    }
}
