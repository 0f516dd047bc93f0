//! The start: once in a project's life, an owner lets a stopped build ship, to compare others with.

use std::ops::ControlFlow;

use super::audit::Event;
use super::facts::{conflict, invalid};
use super::outcome::Draft;
use super::{Act, Actor, Answer, Ledger, ReleaseRecord, Start, Write, typed};
use crate::gate::{Status, obstacle_to_suggesting};
use crate::policy::Policy;

/// The line that starts from a build. A submitter chose its id, so only a plain one is filled in.
pub fn start_command(project: &str, build: &str) -> String {
    let is_plain = build.starts_with(|it: char| it.is_ascii_alphanumeric())
        && build.chars().all(|it| it.is_ascii_alphanumeric() || "._-+/".contains(it));
    let build = if is_plain { build } else { "BUILD" };
    format!("holdpoint start --project {project} --build {build} --reason TEXT")
}

/// By the gate, and not by a person.
fn is_stopped(status: Status) -> bool {
    matches!(status, Status::Blocked | Status::Held | Status::Expired)
}

impl Ledger {
    /// Whether a start is the way out for a release, whoever is asking.
    pub fn is_startable(&self, number: i32) -> Answer<bool> {
        let status = self.release(number)?.status;
        if !is_stopped(status) || self.denial(&Actor::the_gate(), number, Act::Start)?.is_some() {
            return Ok(false);
        }
        // Any other hold is for its approvers, and would not come back with every build.
        let mut stops = self.report(number)?.stops();
        Ok(status == Status::Blocked || stops.any(|it| it.rule.is_about_target()))
    }

    /// What passed in a pull request gives the main branch nothing to compare with.
    fn has_accepted(&self) -> Answer<bool> {
        let main = &self.policy()?.1.main_branch;
        Ok(self.project()?.is_started
            || self.walk_accepted(main, None, None, |_, _| ControlFlow::Break(()))?.is_some())
    }

    /// Of its build on any branch, or of its artifacts under another build id.
    fn rejection_of(&self, release: &ReleaseRecord) -> Answer<Option<i32>> {
        let own = self.build(&release.build)?.releases.iter().map(|it| (it.number, it.status));
        let earlier = self.stored_history(release.number)?.earlier.iter();
        let mut all = own.chain(earlier.map(|it| (it.number, it.status)));
        Ok(all.find(|it| it.1 == Status::Rejected).map(|it| it.0))
    }

    pub(super) fn may_start(&self, release: &ReleaseRecord) -> Answer<()> {
        let refuse = |reason: String| Err(conflict(reason));
        if let Some(Start { by, .. }) = &release.start {
            return refuse(format!("{by} has already started the gate from this release."));
        } else if self.has_accepted()? {
            return refuse(
                "This project has accepted a release of its main branch, so it cannot be started. \
                 To loosen its limits, save a policy such as `holdpoint policy suggest` prints. If \
                 it has no baseline, `holdpoint release adopt` gives the next build one."
                    .to_owned(),
            );
        }
        let (standing, main) = (self.standing(release.number)?, &self.policy()?.1.main_branch);
        if !is_stopped(standing.status) {
            refuse(format!(
                "Only a blocked or held release needs a start, and this one is {}.",
                standing.status
            ))
        } else if standing.latest != release.number {
            refuse(format!("Release {} is a later one of this build.", standing.latest))
        } else if standing.revocation.is_some() {
            refuse("This build was revoked. Start from another, or submit it again.".to_owned())
        } else if let Some(rejected) = self.rejection_of(release)? {
            refuse(format!(
                "An approver rejected this build in release {rejected}, and a start cannot overrule \
                 that. Start from another."
            ))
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
    pub(super) fn start(
        &mut self,
        release: &ReleaseRecord,
        reason: &str,
        policy: &Policy,
    ) -> Answer<()> {
        let (ledger, reason) = (self.ledger, typed::text("reason", reason).map_err(invalid)?);
        self.end_with_exceptions(policy)?;
        let start = Some(Start { by: self.actor.name.clone(), reason: reason.clone() });
        self.write(Write::Update(ReleaseRecord {
            start,
            ..release.with_status(Status::Approved, ledger.now)
        }));
        let branch = release.branch.clone();
        if ledger.pinned(&branch)?.is_none() {
            self.write(Write::Adoption { branch: branch.clone(), adoption: None });
        }
        self.log(Event::Started { release: release.number, branch, reason });
        self.supersede_overtaken(release)?;
        self.restart_bars(release)
    }
}
