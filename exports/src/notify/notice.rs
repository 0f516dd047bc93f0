//! What there is to tell, and to whom.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::ledger::{Account, Build, Hold, Role};
use holdpoint_domain::words;

/// What one delivery is for. It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "errand", rename_all = "snake_case")]
pub enum Purpose {
    Notice(Notice),
    /// This and the comment show the build as it stands when they are sent, however late.
    CommitStatus,
    Comment,
    Test {
        by: String,
    },
    FailuresReturned {
        release: i32,
        failures: u64,
    },
    FailuresAssigned {
        by: String,
        failures: u64,
    },
    /// The ratchet's last day is near.
    RatchetEnding {
        until: NaiveDate,
    },
}

impl Purpose {
    /// Whether it would ask people to decide a hold that has ended. A webhook gets every event.
    pub fn is_outdated(&self, kind: Kind, is_held: bool) -> bool {
        !is_held && kind != Kind::Webhook && matches!(self, Self::Notice(it) if it.occasion.asks())
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Notice(notice) => notice.occasion.title(),
            Self::CommitStatus => "Commit status",
            Self::Comment => "Comment",
            Self::Test { .. } => "Test",
            Self::FailuresReturned { .. } => "Failures are back",
            Self::FailuresAssigned { .. } => "Failures assigned",
            Self::RatchetEnding { .. } => "Ratchet about to end",
        }
    }
}

words! {
    /// Something that happened to a release, of which people are told.
    pub enum Occasion {
        Opened, Renewed, Reassigned, Expiring, Approved, Rejected, Expired, Superseded, Blocked, Revoked,
        Started, Rejudged,
    }
}

impl Occasion {
    pub fn of(event: &Event) -> Option<Self> {
        match (event, event.status()) {
            (Event::Submitted { .. }, Some(Status::Held)) => Some(Self::Opened),
            (Event::Started { .. }, _) => Some(Self::Started),
            (Event::Rejudged { was_accepted: true, .. }, _) => Some(Self::Rejudged),
            (Event::Renewed { .. }, _) => Some(Self::Renewed),
            (Event::Reassigned { .. }, _) => Some(Self::Reassigned),
            (_, Some(Status::Approved)) => Some(Self::Approved),
            (_, Some(Status::Rejected)) => Some(Self::Rejected),
            (_, Some(Status::Expired)) => Some(Self::Expired),
            (_, Some(Status::Superseded)) => Some(Self::Superseded),
            (_, Some(Status::Blocked)) => Some(Self::Blocked),
            (_, Some(Status::Revoked)) => Some(Self::Revoked),
            (_, Some(Status::Passed | Status::Held) | None) => None,
        }
    }

    /// The status in which it leaves the release; at worst, for one that was judged again.
    pub fn status(self) -> Status {
        match self {
            Self::Opened | Self::Renewed | Self::Reassigned | Self::Expiring => Status::Held,
            Self::Approved | Self::Started => Status::Approved,
            Self::Rejected => Status::Rejected,
            Self::Expired => Status::Expired,
            Self::Superseded => Status::Superseded,
            Self::Blocked | Self::Rejudged => Status::Blocked,
            Self::Revoked => Status::Revoked,
        }
    }

    /// Whether it asks for a decision.
    pub fn asks(self) -> bool {
        self.status() == Status::Held
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Opened => "Approval needed",
            Self::Renewed => "Hold renewed",
            Self::Reassigned => "Approver added",
            Self::Expiring => "Hold about to expire",
            Self::Approved => "Approved",
            Self::Rejected => "Rejected",
            Self::Expired => "Hold expired",
            Self::Superseded => "Hold superseded",
            Self::Blocked => "Blocked",
            Self::Revoked => "Revoked",
            Self::Started => "Gate started",
            Self::Rejudged => "Judged again after a review",
        }
    }

    /// A webhook's `type`.
    pub fn event_type(self) -> String {
        let of_release =
            matches!(self, Self::Blocked | Self::Revoked | Self::Started | Self::Rejudged);
        format!("{}.{self}", if of_release { "release" } else { "hold" })
    }
}

/// An occasion with whatever about it could change later, so that a retry says the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub occasion: Occasion,
    pub at: DateTime<Utc>,
    pub actor: String,
    /// The people who are asked to decide.
    pub asked: Vec<String>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Why the hold cannot be approved as it stands.
    pub obstacle: Option<String>,
}

/// Someone who may read the project.
#[derive(Clone, Debug)]
pub struct Person {
    pub name: String,
    pub is_owner: bool,
    /// They submitted or wrote the build.
    pub is_submitter: bool,
}

impl Person {
    /// `None` for an account that can get no email.
    pub fn of(account: &Account, build: &Build) -> Option<Self> {
        (account.email.is_some() && !account.is_disabled).then(|| Self {
            name: account.name.clone(),
            is_owner: account.membership == Some(Role::Owner),
            is_submitter: build.involves(account),
        })
    }
}

impl Notice {
    /// `only` narrows those who are asked to one person.
    pub fn new(
        occasion: Occasion,
        at: DateTime<Utc>,
        actor: &str,
        hold: Option<&Hold>,
        only: Option<&str>,
    ) -> Self {
        let open = hold.filter(|_| occasion.asks());
        let asked = (open.iter().flat_map(|hold| &hold.approvers))
            .filter(|it| it.may_approve().is_ok() && only.is_none_or(|name| name == it.name));
        Self {
            occasion,
            at,
            actor: actor.to_owned(),
            asked: asked.map(|approver| approver.name.clone()).collect(),
            expires_at: open.map(|hold| hold.expires_at),
            obstacle: open.and_then(Hold::obstacle),
        }
    }

    /// Whether a person gets it by email. Only an owner can clear an obstacle.
    pub fn is_for(&self, person: &Person, hold: Option<&Hold>) -> bool {
        if self.occasion.asks() {
            return self.asked.contains(&person.name)
                || (person.is_owner && self.obstacle.is_some());
        }
        let is_named = hold.is_some_and(|hold| hold.approver(&person.name).is_ok());
        person.is_owner || person.is_submitter || is_named
    }
}

/// When a quarter of a hold's time is left.
pub fn reminder_time(opened_at: DateTime<Utc>, expires_at: DateTime<Utc>) -> DateTime<Utc> {
    expires_at - (expires_at - opened_at) / 4
}
