//! Which release a new one is compared with, and how an owner changes that.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::audit::Event;
use super::facts::{conflict, invalid};
use super::outcome::Draft;
use super::{
    Actor, Adoption, AdoptionKind, Among, Answer, Build, Ledger, Place, ReleaseRecord, Revocation,
    Selection, Time, Write, typed,
};
use crate::gate::Status;

/// The release that new builds of a branch are compared with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub number: i32,
    pub build: String,
    pub branch: String,
    /// An owner chose it.
    pub is_adopted: bool,
    /// It stays even when a later release is accepted.
    pub is_pinned: bool,
}

/// A baseline, and what was passed over on the way to it.
#[derive(Default)]
pub(super) struct BaselineChoice<'a> {
    pub release: Option<&'a ReleaseRecord>,
    pub adoption: Option<AdoptionKind>,
    /// The accepted release that would be the baseline, if its build could ship and were another.
    pub passed_over: Option<&'a ReleaseRecord>,
}

impl Ledger {
    /// What a new build would be compared with; without a branch, on the main one.
    pub fn baseline(&self, branch: Option<&str>) -> Answer<Option<Baseline>> {
        let (branch, new) = (branch.unwrap_or(&self.policy()?.1.main_branch), Build::default());
        let choice = self.choose_baseline(branch, &new, i32::MAX)?;
        Ok(choice.release.map(|release| Baseline {
            number: release.number,
            build: release.build.clone(),
            branch: release.branch.clone(),
            is_adopted: choice.adoption.is_some(),
            is_pinned: choice.adoption == Some(AdoptionKind::Pinned),
        }))
    }

    /// The branch's own baseline, else the main branch's. Where the build has a place already, only
    /// builds before it count: it is never compared with itself, or with what came after it.
    /// `until` is the first of its own releases that is left out.
    pub(super) fn choose_baseline<'a>(
        &'a self,
        branch: &str,
        build: &'a Build,
        until: i32,
    ) -> Answer<BaselineChoice<'a>> {
        let (policy, mut choice) = (self.policy()?.1, BaselineChoice::default());
        for branch in [branch, &policy.main_branch] {
            let (before, adoption) = (build.place(branch), self.adoption(branch)?);
            let is_adopted =
                |it: &ReleaseRecord| adoption.is_some_and(|to| to.release == it.number);
            let own = build.standing_releases().rfind(|it| {
                (it.status.is_accepted() && policy.keeps_baseline(branch) || is_adopted(it))
                    && it.branch == branch
                    && it.number < until
            });
            choice.passed_over = choice.passed_over.or(own);
            (choice.release, choice.adoption) = self.adopted(branch, before)?.unzip();
            if choice.release.is_none() && policy.keeps_baseline(branch) {
                choice.release = self.walk_accepted(branch, before, None, |build, release| {
                    if build.ships(release) {
                        return ControlFlow::Break(release);
                    }
                    choice.passed_over.get_or_insert(release);
                    ControlFlow::Continue(())
                })?;
            }
            if choice.release.is_some() {
                break;
            }
        }
        Ok(choice)
    }

    /// The branch's adoption, while it lasts, for a build whose place is `before`.
    fn adopted(
        &self,
        branch: &str,
        before: Option<Place>,
    ) -> Answer<Option<(&ReleaseRecord, AdoptionKind)>> {
        let Some(adoption) = self.adoption(branch)? else { return Ok(None) };
        let adopted = self.release(adoption.release)?;
        let after = match adoption.kind {
            _ if before.is_some_and(|place| place <= adopted.place) => return Ok(None),
            AdoptionKind::Pinned => return Ok(Some((adopted, AdoptionKind::Pinned))),
            AdoptionKind::Adopted => Some(adoption.at),
            AdoptionKind::Unpinned => None,
        };
        let has_ended = self.walk_accepted(branch, before, after, |build, release| {
            match (release.place >= adopted.place, build.ships(release)) {
                (true, false) => ControlFlow::Continue(()),
                (is_as_new, _) => ControlFlow::Break(is_as_new),
            }
        })?;
        Ok((has_ended != Some(true)).then_some((adopted, adoption.kind)))
    }

    /// The release by which a branch's newest shipping build ships.
    pub fn newest_shipping(&self, branch: &str) -> Answer<Option<i32>> {
        self.walk_accepted(branch, None, None, |build, release| match build.ships(release) {
            true => ControlFlow::Break(release.number),
            false => ControlFlow::Continue(()),
        })
    }

    /// Visits the builds that were accepted on a branch, newest first, each with its latest
    /// accepted release there. It asks for few at first, and for more only if the visit goes on.
    pub(super) fn walk_accepted<'a, T>(
        &'a self,
        branch: &str,
        before: Option<Place>,
        after: Option<Time>,
        mut visit: impl FnMut(&'a Build, &'a ReleaseRecord) -> ControlFlow<T>,
    ) -> Answer<Option<T>> {
        let (mut seen, mut most, accepted_after) = (0, 4, after.or(Some(Time::UNIX_EPOCH)));
        loop {
            let among = Among::Branch(branch.to_owned());
            let builds = self.select(Selection::Newest { among, before, accepted_after, most })?;
            for build in builds.iter().skip(seen) {
                let is_accepted =
                    |it: &&ReleaseRecord| it.branch == branch && it.status.is_accepted();
                if let Some(release) = build.standing_releases().rfind(is_accepted)
                    && let ControlFlow::Break(found) = visit(build, release)
                {
                    return Ok(Some(found));
                }
            }
            if builds.len() < most {
                return Ok(None);
            }
            (seen, most) = (most, most * 4);
        }
    }

    /// The number of the release that is pinned on a branch.
    pub(super) fn pinned(&self, branch: &str) -> Answer<Option<i32>> {
        Ok(self.adoption(branch)?.filter(|it| it.kind == AdoptionKind::Pinned).map(|it| it.release))
    }

    pub(super) fn may_adopt(&self, release: &ReleaseRecord) -> Answer<()> {
        if self.standing(release.number)?.shown() == Status::Revoked {
            return Err(conflict("This release was revoked, so it cannot be a baseline."));
        }
        match self.pinned(&release.branch)? {
            None => Ok(()),
            Some(pinned) => Err(conflict(format!(
                "Release {pinned} is pinned as the baseline of {}. Unpin it first.",
                release.branch
            ))),
        }
    }

    pub(super) fn may_unpin(&self, release: &ReleaseRecord) -> Answer<()> {
        let is_pinned = self.pinned(&release.branch)? == Some(release.number);
        is_pinned.then_some(()).ok_or_else(|| conflict("This release is not pinned."))
    }

    pub(super) fn may_revoke(&self, actor: &Actor, release: &ReleaseRecord) -> Answer<()> {
        // It withdraws the build from every branch.
        for other in &self.build(&release.build)?.releases {
            actor.reach(Some(&other.branch))?;
        }
        let status = release.status_at(self.now);
        let nothing = || match status {
            Status::Revoked => "This release is already revoked.".to_owned(),
            _ => format!("This release is {status}, so there is nothing to revoke."),
        };
        status.is_accepted().then_some(()).ok_or_else(|| conflict(nothing()))
    }
}

impl Draft<'_> {
    pub(super) fn adopt(
        &mut self,
        release: &ReleaseRecord,
        reason: &str,
        pinned: bool,
    ) -> Answer<()> {
        let reason = typed::text("reason", reason).map_err(invalid)?;
        let kind = if pinned { AdoptionKind::Pinned } else { AdoptionKind::Adopted };
        self.set_adoption(release, Some(kind));
        let branch = release.branch.clone();
        self.log(Event::Adopted { release: release.number, branch, pinned, reason });
        self.restart_bars(release)
    }

    pub(super) fn unpin(&mut self, release: &ReleaseRecord) {
        self.set_adoption(release, Some(AdoptionKind::Unpinned));
        self.log(Event::Unpinned { release: release.number, branch: release.branch.clone() });
    }

    /// Withdraws the whole build: its accepted releases, and its open hold.
    pub(super) fn revoke(&mut self, release: &ReleaseRecord, reason: &str) -> Answer<()> {
        let (ledger, reason) = (self.ledger, typed::text("reason", reason).map_err(invalid)?);
        let revocation = Revocation {
            by: self.actor.name.clone(),
            at: ledger.now,
            reason: reason.clone(),
            last_release: ledger.last_number()?,
        };
        for release in &ledger.build(&release.build)?.releases {
            let status = release.status_at(ledger.now);
            if !status.is_accepted() && status != Status::Held {
                continue;
            }
            let revoked = release.with_status(Status::Revoked, ledger.now);
            self.write(Write::Update(ReleaseRecord {
                revocation: Some(revocation.clone()),
                ..revoked
            }));
            if ledger.adoption(&release.branch)?.is_some_and(|it| it.release == release.number) {
                self.set_adoption(release, None);
            }
            self.log(Event::Revoked { release: release.number, reason: reason.clone() });
        }
        self.withdraw_from_bars(release)
    }

    fn set_adoption(&mut self, release: &ReleaseRecord, kind: Option<AdoptionKind>) {
        let at = self.ledger.now;
        let adoption = kind.map(|kind| Adoption { release: release.number, at, kind });
        self.write(Write::Adoption { branch: release.branch.clone(), adoption });
    }
}
