//! What the audit log records, and how its entries are chained.
//!
//! Entries are stored as JSON and hashed as stored, so a new field needs a default.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::failures::{Tracked, Triage};
use super::reviews::{CaseRef, Review, Sample};
use super::target_kind::Kind;
use super::{BarChange, Choice, Decision, Recount, Role, sha256};
use crate::gate::Status;
use crate::wording::{count, list, visible_line};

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
    },
    PasswordChanged {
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

    /// What the actor did, to follow their name.
    pub fn describe(&self) -> String {
        match self {
            Self::Submitted { build, branch, status, approvers, .. } => match &approvers[..] {
                [] => format!("submitted {build} on {branch}: {status}"),
                names => format!("submitted {build} on {branch}: held for {}", list(names, 8)),
            },
            Self::Decided { decision, status, .. } => describe_decision(decision, *status),
            Self::Expired { .. } => "blocked the release, since its hold expired".to_owned(),
            Self::Superseded { by, .. } => format!("superseded the hold with release {by}"),
            Self::Renewed { reason, expires_at, .. } => {
                format!("renewed the hold until {}: {reason}", instant(*expires_at))
            }
            Self::Shortened { expires_at, .. } => {
                format!("set the hold to end with its exception, on {}", instant(*expires_at))
            }
            Self::Credited { build, name, is_author: true, .. } => {
                format!("named {name} as an author of {build}")
            }
            Self::Credited { build, .. } => format!("sent results of {build} too"),
            Self::ShardStored { build, branch, shard, total, .. } => {
                format!("uploaded shard {shard} of {total} of {build} on {branch}")
            }
            Self::ShardsDiscarded { build, branch } => {
                format!("discarded the shards of {build} on {branch}")
            }
            Self::Reassigned { added, removed: None, .. } => format!("added {added} to the hold"),
            Self::Reassigned { added, removed: Some(removed), .. } => {
                format!("replaced {removed} with {added} on the hold")
            }
            Self::Revoked { reason, .. } => format!("revoked the release: {reason}"),
            Self::Judged { class, judgment, ticket, .. } => {
                format!("recorded a judgment on {class} ({ticket}): {judgment}")
            }
            Self::Adopted { branch, pinned, reason, .. } => {
                let verb = if *pinned { "pinned" } else { "adopted" };
                format!("{verb} the release as the baseline of {branch}: {reason}")
            }
            Self::Unpinned { branch, .. } => format!("unpinned the baseline of {branch}"),
            Self::Started { reason, .. } => {
                format!("started the gate from this release, and let it ship: {reason}")
            }
            Self::BarsChanged { changes, .. } => BarChange::describe_all(changes),
            Self::BarReset { class, reason, .. } => {
                format!("reset the bar of {class} to this release's results: {reason}")
            }
            Self::Triaged { failures, triage } => triage.describe(&match &failures[..] {
                [only] => format!("failure {only}"),
                many => count(many.len() as u64, "failure"),
            }),
            Self::FailuresReturned { failures, .. } => {
                format!("found {} back again", count(failures.len() as u64, "fixed failure"))
            }
            Self::FailuresRecounted { failures } => {
                format!(
                    "brought {} into line with reviews",
                    count(failures.len() as u64, "failure")
                )
            }
            Self::Reviewed { review, .. } => review.describe(),
            Self::ReviewWithdrawn { case, by } => {
                let whose = by.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
                format!("withdrew the review of {} in {}{whose}", case.case_id, case.class)
            }
            Self::Recounted { recounts, .. } => match recounts.len() as u64 {
                0 => "found that the verdict agrees with its reviews again".to_owned(),
                differences => {
                    format!(
                        "found {} between verdict and reviews",
                        count(differences, "difference")
                    )
                }
            },
            Self::SampleDrawn { sample } => sample.describe(),
            Self::Rejudged { of, .. } => format!("had release {of} judged again, with its reviews"),
            Self::Overruled { .. } => "took the release's false alarms as approved".to_owned(),
            Self::Pruned { after_days, .. } => format!(
                "dropped its transcripts and uploaded files, which are kept for {}",
                count((*after_days).into(), "day")
            ),
            Self::ExperimentAdded { experiment, name, .. } => {
                format!("uploaded experiment {experiment}, {name}")
            }
            Self::PolicySaved { version, .. } => format!("signed policy version {version}"),
            Self::OptionsSaved { flags } if flags.is_empty() => {
                "cleared the reading options".to_owned()
            }
            Self::OptionsSaved { flags } => {
                format!("saved the reading options {}", visible_line(flags))
            }
            Self::ProjectCreated { project } => format!("created the project {project}"),
            Self::MemberSet { user, role: Some(role) } => format!("gave {user} the role {role}"),
            Self::MemberSet { user, role: None } => format!("removed {user} from the project"),
            Self::ProjectArchived { is_archived: true } => "archived the project".to_owned(),
            Self::ProjectArchived { .. } => "brought the project back from the archive".to_owned(),
            Self::SigningKeyAdded { fingerprint, withdraws_earlier } => {
                let rest = if *withdraws_earlier { ", and withdrew the earlier ones" } else { "" };
                format!("made the signing key {fingerprint}{rest}")
            }
            Self::TokenCreated { id, label, user } => {
                let holder = user.as_deref().unwrap_or("CI");
                format!("created the token {} for {holder}", token_name(*id, label))
            }
            Self::TokenLimited { label, is_read_only: true, .. } => {
                format!("limited the token {label} to reading")
            }
            Self::TokenLimited { label, branches, .. } => {
                format!("limited the token {label} to the branches {}", list(branches, 10))
            }
            Self::TokenRevoked { id, label } => {
                format!("revoked the token {}", token_name(*id, label))
            }
            Self::TargetAdded { kind, label, place, allows_private } => {
                let private = if *allows_private { ", allowing private addresses" } else { "" };
                format!("added the target {label} ({}: {place}){private}", kind.title())
            }
            Self::TargetSwitched { label, is_on: true } => format!("turned on the target {label}"),
            Self::TargetSwitched { label, .. } => format!("turned off the target {label}"),
            Self::TargetRemoved { label } => format!("removed the target {label}"),
            Self::DeliveryReplayed { label, .. } => format!("sent a delivery to {label} again"),
            Self::BadgeSwitched { is_on: true } => "turned on the public status badge".to_owned(),
            Self::BadgeSwitched { .. } => "turned off the public status badge".to_owned(),
            Self::UserAdded { user, is_admin: true } => format!("added the admin {user}"),
            Self::UserAdded { user, .. } => format!("added the user {user}"),
            Self::UserChanged { user, email, is_admin, is_disabled } => format!(
                "set {user} to {}, {}, with {}",
                if *is_disabled { "disabled" } else { "enabled" },
                if *is_admin { "admin" } else { "not admin" },
                email.as_deref().unwrap_or("no email address"),
            ),
            Self::PasswordChanged { user } => format!("changed the password of {user}"),
            Self::IdentityLinked { user, issuer, subject } => {
                format!("linked {user} to the subject {subject} at {issuer}")
            }
            Self::IdentitiesUnlinked { user } => format!("unlinked {user} from single sign-on"),
        }
    }
}

fn describe_decision(decision: &Decision, status: Status) -> String {
    let verb = match (decision.decision, status) {
        (Choice::Reject, _) => "rejected the release",
        (Choice::Approve, Status::Held) => "gave one of the approvals needed",
        (Choice::Approve, _) => "approved the release",
    };
    let accepted = match decision.accepted_cases.values().map(|ids| ids.len() as u64).sum() {
        0 => String::new(),
        cases => format!(", accepting {}", count(cases, "failing case")),
    };
    let ticket = decision.ticket.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
    format!("{verb}{accepted}{ticket}: {}", decision.note)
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
