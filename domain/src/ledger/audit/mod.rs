//! What the audit log records, and how its entries are chained.
//!
//! Entries are stored as JSON and hashed as stored, so a new field needs a default.

mod words;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::failures::{Tracked, Triage};
use super::reviews::{CaseRef, Review, Sample};
use super::target_kind::Kind;
use super::{BarChange, Decision, Proof, Recount, Role, sha256};
use crate::gate::Status;

/// Something that happened to a project or to the installation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Event {
    Submitted {
        release: i32,
        build: String,
        branch: String,
        status: Status,
        approvers: Vec<String>,
        expires_at: Option<DateTime<Utc>>,
        /// The SHA-256 of each thing stored with the release, by its description.
        digests: BTreeMap<String, String>,
    },
    Decided {
        release: i32,
        /// The release's status afterwards.
        status: Status,
        /// If it is approved now: those whose earlier approvals had stopped counting.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        lapsed: Vec<String>,
        #[serde(flatten)]
        decision: Decision,
    },
    Expired {
        release: i32,
    },
    Superseded {
        release: i32,
        by: i32,
    },
    Renewed {
        release: i32,
        reason: String,
        expires_at: DateTime<Utc>,
    },
    /// An exception that the hold rests on now ends sooner, or was withdrawn.
    Shortened {
        release: i32,
        expires_at: DateTime<Utc>,
    },
    /// A repeat or a shard came from, or named, someone new to the build.
    Credited {
        release: Option<i32>,
        build: String,
        name: String,
        is_author: bool,
    },
    ShardStored {
        build: String,
        branch: String,
        shard: u16,
        total: u16,
        digest: String,
        /// It began a new set of shards.
        is_first: bool,
    },
    ShardsDiscarded {
        build: String,
        branch: String,
    },
    Reassigned {
        release: i32,
        added: String,
        removed: Option<String>,
    },
    Revoked {
        release: i32,
        reason: String,
    },
    Judged {
        release: i32,
        class: String,
        judgment: String,
        ticket: String,
    },
    Adopted {
        release: i32,
        branch: String,
        pinned: bool,
        reason: String,
    },
    Unpinned {
        release: i32,
        branch: String,
    },
    /// An owner let a stopped release ship, as the project's first.
    Started {
        release: i32,
        branch: String,
        reason: String,
    },
    BarsChanged {
        release: i32,
        /// By class.
        changes: BTreeMap<String, BarChange>,
        /// Of all the project's bars afterwards.
        sha256: String,
    },
    BarReset {
        release: i32,
        class: String,
        reason: String,
        /// Of all the project's bars afterwards.
        sha256: String,
    },
    Triaged {
        failures: Vec<i32>,
        #[serde(flatten)]
        triage: Triage,
    },
    FailuresReturned {
        release: i32,
        failures: Vec<i32>,
        /// Those who are told by email.
        people: Vec<String>,
    },
    /// Reviews have changed what these failures' past amounts to.
    FailuresRecounted {
        failures: Vec<Tracked>,
    },
    Reviewed {
        review: Review,
        /// False in the entries of version 0.2.0, where it replaced everyone's review of the case.
        #[serde(default)]
        keeps_others: bool,
    },
    ReviewWithdrawn {
        case: CaseRef,
        /// Whose review it was. Null in the entries of version 0.2.0.
        by: Option<String>,
    },
    /// The reviews that stand now differ from the release's verdict in these ways, and no others.
    Recounted {
        release: i32,
        recounts: Vec<Recount>,
    },
    SampleDrawn {
        sample: Sample,
    },
    /// It follows the submission of `release`, which has the files of the release `of`.
    Rejudged {
        release: i32,
        of: i32,
        /// The build had been accepted, and a review counted against it.
        was_accepted: bool,
    },
    /// A release with false alarms was accepted.
    Overruled {
        release: i32,
        /// The reviews that are approved from now on.
        reviews: Vec<CaseRef>,
    },
    /// Its transcripts and uploaded bytes were dropped.
    Pruned {
        release: i32,
        after_days: u16,
    },
    ExperimentAdded {
        experiment: i32,
        name: String,
        /// The SHA-256 of what is stored of it.
        digest: String,
    },
    PolicySaved {
        version: i32,
        sha256: String,
    },
    OptionsSaved {
        /// The project's reading options, as a command takes them. Empty once they are cleared.
        flags: String,
    },
    ProjectCreated {
        project: String,
    },
    MemberSet {
        user: String,
        role: Option<Role>,
    },
    ProjectArchived {
        is_archived: bool,
    },
    SigningKeyAdded {
        fingerprint: String,
        /// The earlier keys were withdrawn, so that what they signed no longer checks.
        withdraws_earlier: bool,
        /// The logs that it signed although their earlier signatures did not hold.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        doubtful_logs: Vec<String>,
    },
    RepositoryTrusted {
        id: i64,
        label: String,
        issuer: String,
        repository_id: i64,
    },
    TrustEnded {
        id: i64,
        label: String,
    },
    TokenCreated {
        /// Null in the entries of version 0.1.0.
        id: Option<i64>,
        label: String,
        user: Option<String>,
    },
    /// It follows the creation of that token.
    TokenLimited {
        label: String,
        branches: Vec<String>,
        is_read_only: bool,
    },
    TokenRevoked {
        id: Option<i64>,
        label: String,
    },
    TargetAdded {
        kind: Kind,
        label: String,
        place: String,
        allows_private: bool,
    },
    TargetSwitched {
        label: String,
        is_on: bool,
    },
    TargetRemoved {
        label: String,
    },
    DeliveryReplayed {
        delivery: i64,
        label: String,
    },
    BadgeSwitched {
        is_on: bool,
    },
    UserAdded {
        user: String,
        is_admin: bool,
    },
    UserChanged {
        user: String,
        email: Option<String>,
        is_admin: bool,
        is_disabled: bool,
        /// At GitHub and GitLab.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        logins: Vec<String>,
    },
    PasswordChanged {
        user: String,
    },
    PasswordLinkMade {
        user: String,
    },
    IdentityLinked {
        user: String,
        issuer: String,
        subject: String,
    },
    IdentitiesUnlinked {
        user: String,
    },
}

/// The token with which an entry's actor acted. It is hashed with the event, as its `token`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsedToken {
    pub id: i64,
    pub label: String,
    /// For a CI job that came with its own identity. The id is then its repository's trust.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}

/// "deploy (id 12)"
pub fn token_name(id: Option<i64>, label: &str) -> String {
    id.map_or(label.to_owned(), |id| format!("{label} (id {id})"))
}

impl Event {
    /// The release that it concerns.
    pub fn release(&self) -> Option<i32> {
        match self {
            Self::Submitted { release, .. }
            | Self::Decided { release, .. }
            | Self::Expired { release }
            | Self::Superseded { release, .. }
            | Self::Renewed { release, .. }
            | Self::Reassigned { release, .. }
            | Self::Revoked { release, .. }
            | Self::Judged { release, .. }
            | Self::Adopted { release, .. }
            | Self::Started { release, .. }
            | Self::BarsChanged { release, .. }
            | Self::BarReset { release, .. }
            | Self::FailuresReturned { release, .. }
            | Self::Reviewed { review: Review { release, .. }, .. }
            | Self::ReviewWithdrawn { case: CaseRef { release, .. }, .. }
            | Self::Recounted { release, .. }
            | Self::SampleDrawn { sample: Sample { release, .. } }
            | Self::Rejudged { release, .. }
            | Self::Overruled { release, .. }
            | Self::Pruned { release, .. }
            | Self::Shortened { release, .. }
            | Self::Unpinned { release, .. } => Some(*release),
            Self::Credited { release, .. } => *release,
            _ => None,
        }
    }

    /// The status in which it leaves its release, if it sets one.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Submitted { status, .. } | Self::Decided { status, .. } => Some(*status),
            Self::Expired { .. } => Some(Status::Expired),
            Self::Superseded { .. } => Some(Status::Superseded),
            Self::Renewed { .. } => Some(Status::Held),
            Self::Started { .. } => Some(Status::Approved),
            Self::Revoked { .. } => Some(Status::Revoked),
            _ => None,
        }
    }
}

/// A moment, as every page and message spells it.
pub fn instant(at: DateTime<Utc>) -> String {
    at.format("%-d %b %Y, %H:%M UTC").to_string()
}

/// An entry's hash, which covers the entry before it. `previous` is empty for the first.
pub fn chain(previous: &str, number: i64, at: DateTime<Utc>, actor: &str, event: &str) -> String {
    sha256(format!("{previous}\n{number}\n{}\n{actor}\n{event}", at.timestamp_micros()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_of_the_documented_lines() {
        let at = DateTime::from_timestamp(2, 5000).unwrap();
        assert_eq!(chain("ab", 7, at, "owner", "{}"), sha256("ab\n7\n2000005\nowner\n{}"));
        assert_eq!(&sha256("abc")[..16], "ba7816bf8f01cfea");
    }
}
