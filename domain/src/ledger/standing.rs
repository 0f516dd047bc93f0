//! Whether a release may ship, and if not, why.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Awaited, Build, Entry, Ledger, Revocation, Start, Status, Subjects};
use crate::gate::{caveat, started};
use crate::policy::Rule;
use crate::wording::excerpt;

/// Where a release stands now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    pub status: Status,
    /// The one answer that a deploy may rely on.
    pub may_ship: bool,
    /// The number of its build's latest release.
    pub latest: i32,
    pub superseded_by: Option<i32>,
    /// Its own author, or else one whom a later submission of the build named.
    pub author: Option<String>,
    /// The revocation of its build that came after it was submitted.
    pub revocation: Option<Revocation>,
    /// The shards of its build that have not all come.
    #[serde(rename = "shards")]
    pub awaited: Option<Awaited>,
    /// Set if an owner started the gate from it. Its verdict is then a block.
    pub start: Option<Start>,
    /// Set if it may ship while ratcheted classes are below their targets.
    pub caveat: Option<String>,
    /// The artifacts that its verdict is bound to.
    pub subjects: Subjects,
}

impl Build {
    /// Whether one of its releases may ship: it is accepted, so is the latest, no revocation has
    /// come since, and no shard is missing.
    pub(super) fn ships(&self, release: &Entry) -> bool {
        let mut both = self.latest(None).into_iter().chain([release]);
        both.all(|it| it.status.is_accepted())
            && self.revocation_since(release).is_none()
            && self.shard_sets.iter().all(|set| set.is_complete())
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
            latest: build.latest(None).map_or(number, |it| it.number),
            superseded_by: release.superseded_by,
            author: release.author.as_ref().or(named_later).cloned(),
            revocation: build.revocation_since(release).cloned(),
            awaited: build.awaited(&release.build).next(),
            start: release.start.clone(),
            subjects: release.subjects.clone(),
            caveat: caveat.filter(|_| build.ships(release)),
        })
    }

    /// That of a build's latest release, on one branch or on any.
    pub fn standing_of_build(&self, build: &str, branch: Option<&str>) -> Answer<Option<Standing>> {
        self.build(build)?.latest(branch).map(|it| self.standing(it.number)).transpose()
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
            (_, Some(by)) => format!("release {by} took the place of this hold"),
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
