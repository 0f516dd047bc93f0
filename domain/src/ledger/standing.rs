//! Whether a release may ship, and if not, why.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::conflict;
use super::{
    Among, Answer, Awaited, Build, Ledger, ReleaseRecord, Revocation, Selection, Start, Subject,
    Subjects,
};
use crate::gate::{Status, caveat, started};
use crate::policy::Rule;
use crate::wording::{excerpt, list};

/// Where a release stands now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    pub status: Status,
    /// The one answer that a deploy may rely on.
    pub may_ship: bool,
    /// The number of the release that speaks for its build on its branch.
    pub latest: i32,
    pub superseded_by: Option<i32>,
    /// Reviewers know worse of its build than its verdict did.
    #[serde(default)]
    pub outdated: bool,
    /// It was made only for reviews that have been taken back, so `latest` stands in its place.
    #[serde(default)]
    pub void: bool,
    /// Its own author, or else one whom a later submission of the build named.
    pub author: Option<String>,
    /// The revocation of its build that came after it was submitted.
    pub revocation: Option<Revocation>,
    /// The shards of its build and branch that have not all come.
    #[serde(rename = "shards")]
    pub awaited: Option<Awaited>,
    /// Set if an owner started the gate from it, although its verdict was no pass.
    pub start: Option<Start>,
    /// Set if it may ship while ratcheted classes are below their targets.
    pub caveat: Option<String>,
    /// The artifacts that its verdict is bound to.
    pub subjects: Subjects,
}

/// What answers for a build.
#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    Release(i32),
    /// No release yet, but some of its shards.
    Shards(Awaited),
    /// Only releases of other branches, newest first, which are no answer.
    Elsewhere(Vec<Elsewhere>),
}

/// The release that speaks for a build on a branch that was not asked about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Elsewhere {
    pub branch: String,
    pub release: i32,
    /// Its status, as its page shows it.
    pub shown: String,
}

/// The branches that may answer for a build.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AskedOn<'a> {
    /// The main branch and the release branches, so that a pull request has no say in what ships.
    Deployed,
    Branch(&'a str),
    /// Those first, and then any other. It finds a release, and must not decide a deploy.
    Any,
}

impl Elsewhere {
    /// Why a build has no answer on a branch, or without one on those that are deployed.
    pub fn sentence(all: &[Self], build: &str, branch: Option<&str>) -> String {
        let (place, advice) = match branch {
            Some(branch) => (format!("the branch {branch}"), "Submit it there too."),
            None => (
                "the main branch or a release branch".to_owned(),
                "Submit it there too, or name the branch that you mean. If you deploy from that \
                 branch, make it the policy's main_branch or one of its release_branches.",
            ),
        };
        let each =
            all.iter().map(|it| format!("on {} (release {}, {})", it.branch, it.release, it.shown));
        format!(
            "Build {build} may not ship: it was never submitted on {place}, only {}. {advice}",
            list(each, 5)
        )
    }
}

impl Ledger {
    pub fn standing(&self, number: i32) -> Answer<Standing> {
        let release = self.release(number)?;
        let build = self.build(&release.build)?;
        let named_later = build.contributors.iter().find(|it| it.is_author).map(|it| &it.name);
        let caveat = caveat(release.below_target, release.faults.contains(&Rule::WorseThanBar));
        Ok(Standing {
            status: release.status_at(self.now),
            may_ship: build.ships(release),
            latest: build.latest(&release.branch).map_or(number, |it| it.number),
            superseded_by: release.superseded_by,
            outdated: build.is_outdated(release),
            void: build.is_void(release),
            author: release.author.as_ref().or(named_later).cloned(),
            revocation: build.revocation_since(release).cloned(),
            awaited: build.shard_set(&release.branch).and_then(|it| it.awaited(&release.build)),
            start: release.start.clone(),
            subjects: release.subjects.clone(),
            caveat: caveat.filter(|_| build.ships(release)),
        })
    }

    /// What answers for a build, unless nothing is known of it.
    pub fn find(&self, id: &str, on: AskedOn) -> Answer<Option<Found>> {
        let build = self.build(id)?;
        let answer = self.deciding_branch(build, on)?.and_then(|branch| {
            let awaited = || build.shard_set(branch)?.awaited(id).map(Found::Shards);
            build.latest(branch).map(|it| Found::Release(it.number)).or_else(awaited)
        });
        if answer.is_some() {
            return Ok(answer);
        }
        let (mut seen, mut elsewhere) = (BTreeSet::new(), Vec::new());
        for it in build.standing_releases().rev().filter(|it| seen.insert(&it.branch)) {
            let shown = self.standing(it.number)?.word().to_owned();
            elsewhere.push(Elsewhere { branch: it.branch.clone(), release: it.number, shown });
        }
        Ok((!elsewhere.is_empty()).then_some(Found::Elsewhere(elsewhere)))
    }

    fn deciding_branch<'a>(&self, build: &'a Build, on: AskedOn<'a>) -> Answer<Option<&'a str>> {
        if let AskedOn::Branch(branch) = on {
            return Ok(Some(branch));
        }
        let policy = self.policy()?.1;
        let waiting = build.shard_sets.iter().filter(|set| !set.is_complete());
        let branches = build.standing_releases().map(|it| &*it.branch);
        let branches = branches.chain(waiting.map(|set| &*set.branch));
        let best = branches.max_by_key(|branch| policy.keeps_baseline(branch));
        Ok(best.filter(|branch| on == AskedOn::Any || policy.keeps_baseline(branch)))
    }

    /// The standing of a release that is to be signed. A verifier need not look at the branch, so
    /// nothing is signed for a pull request.
    pub fn standing_to_sign(&self, number: i32) -> Answer<Standing> {
        let branch = &self.release(number)?.branch;
        if !self.policy()?.1.keeps_baseline(branch) {
            return Err(conflict(format!(
                "Only a build of the main branch or a release branch is signed, and release \
                 {number} is of {branch}. If you deploy from it, add it to the policy's \
                 release_branches."
            )));
        }
        let standing = self.standing(number)?;
        match self.later_stop_of_subjects(number)?.filter(|_| standing.may_ship) {
            Some(other) => Err(conflict(format!(
                "Release {number} is not signed, since the same artifact may not ship as build {} \
                 (release {}, {}), which its verdict did not know. Submit it under a new build id, \
                 and have the hold approved.",
                other.build,
                other.number,
                self.standing(other.number)?.word()
            ))),
            None => Ok(standing),
        }
    }

    /// Another build of a release's artifacts that was stopped or revoked after it, on a branch that
    /// is deployed. A signature is for the artifact, whatever its build is called.
    fn later_stop_of_subjects(&self, number: i32) -> Answer<Option<&ReleaseRecord>> {
        let (own, policy) = (self.release(number)?, self.policy()?.1);
        let digests = Subject::digests(&own.subjects);
        if digests.is_empty() {
            return Ok(None);
        }
        let builds = self.select(Selection::SameSubjects(digests.clone()))?;
        Ok(builds.into_iter().find_map(|build| {
            build.standing_releases().find(|it| {
                let revoked_since = build.revocation_since(it).map(|it| it.last_release >= number);
                it.build != own.build
                    && policy.keeps_baseline(&it.branch)
                    && Subject::are_same(&digests, &it.subjects)
                    && (it.number > number || revoked_since == Some(true))
                    && build.latest(&it.branch).is_some_and(|latest| !build.ships(latest))
            })
        }))
    }

    /// The release that speaks for the newest build of a branch or a pull request.
    pub fn newest(&self, among: Among) -> Answer<Option<i32>> {
        let newest =
            Selection::Newest { among: among.clone(), before: None, accepted_after: None, most: 1 };
        let releases = self.select(newest)?.into_iter().flat_map(Build::standing_releases);
        let own = releases.filter(|it| match &among {
            Among::Branch(branch) => it.branch == *branch,
            Among::PullRequest(number) => it.pull_request == Some(*number),
        });
        Ok(own.map(|it| it.number).max())
    }
}

impl Standing {
    /// It was accepted, and yet may not ship.
    pub fn is_overruled(&self) -> bool {
        self.status.is_accepted() && !self.may_ship
    }

    /// The status for a place that has room for one word, which must not look like a pass
    /// unless the build may ship.
    pub fn shown(&self) -> Status {
        match (self.is_overruled(), &self.revocation) {
            (_, None) if self.void => Status::Superseded,
            (false, _) => self.status,
            (true, Some(_)) => Status::Revoked,
            (true, None) => Status::Superseded,
        }
    }

    /// That status as a word, which is never a bare "passed" for a build below its targets.
    pub fn word(&self) -> &'static str {
        match self.shown() {
            Status::Approved if self.start.is_some() => "started",
            Status::Passed if self.caveat.is_some() => "no worse",
            status => status.as_str(),
        }
    }

    /// What its status means for the build, as a clause.
    pub fn meaning(&self) -> String {
        let but = if self.is_overruled() { "but " } else { "" };
        match (&self.revocation, self.superseded_by) {
            (Some(Revocation { by, reason, .. }), _) if self.shown() == Status::Revoked => {
                let reason = excerpt(reason.replace('\n', " ").trim_end_matches('.'), 200);
                format!("{but}{by} withdrew this build ({reason}), so it may not ship")
            }
            _ if self.void => format!(
                "but the reviews behind it were taken back, so release {} stands",
                self.latest
            ),
            (_, Some(by)) => format!("release {by} took the place of this hold"),
            _ if self.is_overruled() && self.outdated => {
                "but reviews since count against this build, so only a later verdict can ship it"
                    .to_owned()
            }
            _ if self.is_overruled() && self.awaited.is_some() => {
                "but this build is being run again, and may not ship until every shard has come"
                    .to_owned()
            }
            _ if self.is_overruled() => format!(
                "but this build has a later release, and may not ship unless release {} is accepted",
                self.latest
            ),
            _ => match (&self.start, &self.caveat) {
                (Some(start), _) => started(&start.by),
                (_, Some(caveat)) => format!("{} ({caveat})", self.status.meaning()),
                _ => self.status.meaning().to_owned(),
            },
        }
    }
}
