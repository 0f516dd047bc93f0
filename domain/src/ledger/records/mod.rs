//! The plain values that a ledger is made of.

mod build;
mod release;
mod shards;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Deserialize;

pub use build::{Build, Contributor};
pub use release::{Candidate, Recount, RecountKind, ReleaseRecord, Revocation, Start, Terms};
pub use shards::{Awaited, MAX_SHARDS, Part, Shard, ShardSet};

use super::Role;
use crate::gate::Status;
use crate::policy::Rule;
use crate::score::scoring::CaseOutcome;

pub type Time = DateTime<Utc>;

/// Names a stored run, as its files gave it. Every release that judges it again shares it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct RunId(pub i64);

/// A build's place in the order of its branch, which its first submission there fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Place {
    /// The number that the project's next release was to get at that moment.
    pub order: i32,
    /// When its first shard came, if it began with one. Such a build is older than the release
    /// that then took its number.
    pub started_at: Option<Time>,
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let key = |it: &Self| (it.order, it.started_at.is_none(), it.started_at);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// A member of the project, or an admin of the installation.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub name: String,
    pub email: Option<String>,
    /// Their user names at GitHub and GitLab.
    pub logins: Vec<String>,
    pub membership: Option<Role>,
    pub is_admin: bool,
    pub is_disabled: bool,
}

/// An owner's choice of a branch's baseline.
#[derive(Clone, Debug, PartialEq)]
pub struct Adoption {
    pub release: i32,
    pub at: Time,
    pub kind: AdoptionKind,
}

/// How long an adoption lasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AdoptionKind {
    /// Until a build at least as new is accepted.
    Adopted,
    Pinned,
    /// While no build at least as new may ship, whenever that was accepted.
    Unpinned,
}

/// How a release judged one class.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassRecord {
    pub class: String,
    pub weight: u8,
    pub cases_run: u64,
    /// It was held on its own record, not by an exception.
    pub is_held: bool,
}

/// The failures of one case in some releases, summed up by the greatest of each number.
#[derive(Clone, Debug, PartialEq)]
pub struct RecentFailure {
    pub class: String,
    pub case: String,
    pub release: i32,
    /// The [`Place::order`] of the build.
    pub order: i32,
    /// The release, if its class had weight 3.
    pub weight3_release: Option<i32>,
}

/// How a case did in a release.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseResult {
    pub release: i32,
    pub class: String,
    pub case_id: String,
    pub outcome: CaseOutcome,
}

/// One of a branch's latest releases, whatever became of it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Recent {
    pub number: i32,
    /// The [`Place::order`] of its build.
    pub order: i32,
    pub status: Status,
    pub stopped_by: Vec<Rule>,
    /// By class: its scored cases.
    pub sizes: BTreeMap<String, usize>,
}

impl Account {
    /// Whether a submitter's or an author's name, in lower case, is theirs.
    pub fn goes_by(&self, name: &str) -> bool {
        // The forges hide an address as ID+LOGIN, ID-LOGIN or LOGIN.
        let hidden = name.split_once("@users.noreply.").map(|(local, _)| {
            let is_id = |(id, _): &(&str, &str)| id.bytes().all(|it| it.is_ascii_digit());
            local.split_once(['+', '-']).filter(is_id).map_or(local, |(_, login)| login)
        });
        let mut own = [&self.name].into_iter().chain(&self.email).chain(&self.logins);
        own.any(|own| own == name || Some(&**own) == hidden)
    }

    /// An admin counts as an owner of every project.
    pub fn may_decide(&self) -> bool {
        !self.is_disabled && (self.is_admin || self.membership >= Some(Role::Approver))
    }

    /// An approver or owner, whom a hold names unless the policy names others.
    pub fn is_decider(&self) -> bool {
        !self.is_disabled && self.membership >= Some(Role::Approver)
    }
}
