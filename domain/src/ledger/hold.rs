//! Who may decide a hold, and when it has enough approvals.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};

use super::Choice;
use crate::gate::report::{Report, Verdict};
use crate::policy::Policy;
use crate::wording::{count, list};

/// A release's hold, open or ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub approvers: Vec<Approver>,
    pub quorum: u32,
    pub expires_at: DateTime<Utc>,
    /// A hold can be renewed once.
    pub renewed: bool,
}

/// A person whom a hold names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Approver {
    pub name: String,
    /// The authority of an exception that the release uses, without whom it cannot be approved.
    pub is_authority: bool,
    /// They are an approver or owner of the project now.
    pub has_role: bool,
    /// They submitted or wrote this build, and the policy forbids self-approval.
    pub is_barred: bool,
    pub has_decided: bool,
}

/// Why a person cannot decide a hold.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("This hold does not name you. An owner can add you to it.")]
    NotNamed,
    #[error("This hold names you, but you are not an approver or owner of the project.")]
    NoRole,
    #[error("You submitted or wrote this build, so someone else must approve it.")]
    OwnBuild,
    #[error("You have already decided this hold.")]
    AlreadyDecided,
}

impl Approver {
    pub fn may_reject(&self) -> Result<(), Refusal> {
        match self {
            Self { has_decided: true, .. } => Err(Refusal::AlreadyDecided),
            Self { has_role: false, .. } => Err(Refusal::NoRole),
            _ => Ok(()),
        }
    }

    pub fn may_approve(&self) -> Result<(), Refusal> {
        self.may_reject().and(if self.is_barred { Err(Refusal::OwnBuild) } else { Ok(()) })
    }

    /// Why an owner cannot put someone else in their place.
    pub fn may_be_replaced(&self) -> Result<(), &'static str> {
        match self {
            Self { has_decided: true, .. } => Err("That person has already decided."),
            Self { is_authority: true, .. } => {
                Err("An exception's authority can be changed only in the policy.")
            }
            _ => Ok(()),
        }
    }

    /// On an open hold every decision is an approval, since one rejection ends it. An approval
    /// counts only while its giver could still give it.
    pub fn has_approved(&self) -> bool {
        self.has_decided && self.can_count()
    }

    /// Whether an approval of theirs would count.
    pub fn can_count(&self) -> bool {
        self.has_role && !self.is_barred
    }
}

impl Hold {
    /// The people whom a new hold names, each with whether they are an exception's authority.
    /// `deciders` are the project's approvers and owners.
    pub fn names(policy: &Policy, report: &Report, deciders: &[String]) -> BTreeMap<String, bool> {
        let usual =
            if policy.hold.approvers.is_empty() { deciders } else { &policy.hold.approvers };
        let used = report.findings.iter().filter_map(|finding| finding.exception.as_ref());
        let authorities = used.map(|exception| (exception.authority.to_lowercase(), true));
        usual.iter().map(|name| (name.to_lowercase(), false)).chain(authorities).collect()
    }

    pub fn approver(&self, name: &str) -> Result<&Approver, Refusal> {
        self.approvers.iter().find(|approver| approver.name == name).ok_or(Refusal::NotNamed)
    }

    /// The approvals that count.
    pub fn approvals(&self) -> u32 {
        self.approvers.iter().filter(|approver| approver.has_approved()).count() as u32
    }

    /// A quorum has approved, and so has every authority.
    pub fn is_met(&self) -> bool {
        self.approvals() >= self.quorum
            && self.approvers.iter().all(|it| it.has_approved() || !it.is_authority)
    }

    /// The same of a hold that nobody rejected, whatever has become of its people since.
    pub fn was_met(&self) -> bool {
        self.approvers.iter().filter(|it| it.has_decided).count() >= self.quorum as usize
            && self.approvers.iter().all(|it| it.has_decided || !it.is_authority)
    }

    /// Whether a person may decide it, while it is open. An open hold is met only if an approver
    /// lost their role and got it back. One of those who approved must then confirm it.
    pub fn may_decide(&self, name: &str, choice: Choice) -> Result<(), Refusal> {
        let approver = self.approver(name)?;
        match choice {
            _ if self.is_met() && approver.has_approved() => Ok(()),
            Choice::Approve => approver.may_approve(),
            Choice::Reject => approver.may_reject(),
        }
    }

    /// Why the people it names cannot approve it, and what to do about that.
    pub fn obstacle(&self) -> Option<String> {
        let unable = || self.approvers.iter().filter(|approver| !approver.can_count());
        let why = |approver: &Approver| match approver.has_role {
            true => format!("{} submitted or wrote this build", approver.name),
            false if approver.has_decided => {
                format!("{} approved, but is no longer an approver or owner", approver.name)
            }
            false => format!("{} is not an approver or owner of the project", approver.name),
        };
        if let Some(authority) = unable().find(|approver| approver.is_authority) {
            return Some(format!(
                "An exception needs its authority's approval, but {}. An owner can give them the \
                 role, or name another authority in the policy and submit again.",
                why(authority)
            ));
        }
        let able = self.approvers.len() - unable().count();
        (able < self.quorum as usize).then(|| {
            let reasons = list(unable().map(why), 3);
            format!(
                "It needs {}, but has {} able to give one{}{reasons}. \
                 An owner can add an approver to the project, and then to this hold.",
                count(self.quorum.into(), "approval"),
                count(able as u64, "approver"),
                if reasons.is_empty() { "" } else { ": " },
            )
        })
    }
}

/// By class: how many releases in a row were held for it. `releases` are a branch's, newest first,
/// each with the classes that it held on their own record.
pub fn held_streaks(releases: &[(Verdict, BTreeSet<String>)]) -> BTreeMap<&str, usize> {
    let streak = |class: &String| {
        let held_it = |(verdict, held): &&(Verdict, BTreeSet<String>)| {
            *verdict == Verdict::Hold && held.contains(class)
        };
        releases.iter().take_while(held_it).count()
    };
    let classes = releases.first().into_iter().flat_map(|(_, held)| held);
    classes.map(|class| (class.as_str(), streak(class))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hold(quorum: u32, approvers: &[Approver]) -> Hold {
        Hold {
            approvers: approvers.to_vec(),
            quorum,
            expires_at: DateTime::UNIX_EPOCH,
            renewed: false,
        }
    }

    fn able(name: &str) -> Approver {
        Approver { name: name.into(), has_role: true, ..Approver::default() }
    }

    #[test]
    fn a_quorum_is_not_enough_without_the_authority() {
        let approved = Approver { has_decided: true, ..able("approver") };
        let authority = Approver { is_authority: true, ..able("lead") };
        assert!(hold(1, &[approved.clone(), able("owner")]).is_met());
        assert!(!hold(2, &[approved.clone(), able("owner")]).is_met());
        assert!(!hold(1, &[approved, authority]).is_met());
    }

    #[test]
    fn a_submitter_may_reject_but_not_approve() {
        let submitter = Approver { is_barred: true, ..able("owner") };
        assert_eq!(submitter.may_reject(), Ok(()));
        assert_eq!(submitter.may_approve(), Err(Refusal::OwnBuild));
        let obstacle = hold(1, &[submitter]).obstacle().unwrap();
        assert!(obstacle.contains("owner submitted or wrote this build"), "{obstacle}");
        assert_eq!(hold(1, &[able("owner")]).obstacle(), None);
    }
}
