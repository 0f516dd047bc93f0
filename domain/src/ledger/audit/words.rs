//! Each event as a sentence.

use super::{Event, instant, token_name};
use crate::gate::Status;
use crate::ledger::{BarChange, Choice, Decision};
use crate::wording::{count, list, visible_line};

impl Event {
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
            Self::SigningKeyAdded { fingerprint, withdraws_earlier, doubtful_logs } => {
                let rest = if *withdraws_earlier { ", and withdrew the earlier ones" } else { "" };
                let doubts = match list(doubtful_logs, 10) {
                    none if none.is_empty() => none,
                    logs => format!(". The signed logs of {logs} could not be confirmed"),
                };
                format!("made the signing key {fingerprint}{rest}{doubts}")
            }
            Self::RepositoryTrusted { label, issuer, repository_id, .. } => {
                format!("trusted the jobs of {label}, repository {repository_id} at {issuer}")
            }
            Self::TrustEnded { label, .. } => format!("stopped trusting the jobs of {label}"),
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
            Self::UserChanged { user, email, is_admin, is_disabled, logins } => format!(
                "set {user} to {}, {}, with {}{}",
                if *is_disabled { "disabled" } else { "enabled" },
                if *is_admin { "admin" } else { "not admin" },
                email.as_deref().unwrap_or("no email address"),
                String::from_iter(logins.iter().map(|it| format!(", known as {it}"))),
            ),
            Self::PasswordChanged { user } => format!("changed the password of {user}"),
            Self::PasswordLinkMade { user } => format!("made a link for {user} to set a password"),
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
