//! What a person can do to a release. Pages offer an act, and commands check it, by the one
//! function [`Ledger::permits`].

use super::facts::{denial_of, invalid};
use super::{Actor, Answer, Choice, Denial, Halt, Ledger, Role};
use crate::words;

words! {
    /// Something that can be done to a release.
    pub enum Act { Approve, Reject, Judge, Reassign, Renew, Revoke, Adopt, Unpin, Start, ResetBar, Review, Rejudge }
}

impl Act {
    /// The least that it takes.
    pub fn role(self) -> Role {
        match self {
            Self::Rejudge => Role::Submitter,
            Self::Approve | Self::Reject | Self::Judge | Self::Review => Role::Approver,
            Self::Reassign | Self::Renew | Self::Revoke | Self::Adopt | Self::Unpin => Role::Owner,
            Self::Start | Self::ResetBar => Role::Owner,
        }
    }
}

impl From<Choice> for Act {
    fn from(choice: Choice) -> Self {
        match choice {
            Choice::Approve => Self::Approve,
            Choice::Reject => Self::Reject,
        }
    }
}

impl Ledger {
    /// The acts that would succeed, given the right words.
    pub fn acts(&self, actor: &Actor, number: i32) -> Answer<Vec<Act>> {
        let mut open = Vec::new();
        for &act in Act::ALL {
            open.extend(self.denial(actor, number, act)?.is_none().then_some(act));
        }
        Ok(open)
    }

    /// Why the act cannot succeed, if it cannot.
    pub fn denial(&self, actor: &Actor, number: i32, act: Act) -> Answer<Option<Denial>> {
        denial_of(self.permits(actor, number, act))
    }

    /// Succeeds, or names the one reason why the act cannot.
    pub fn permits(&self, actor: &Actor, number: i32, act: Act) -> Answer<()> {
        if matches!(act, Act::Approve | Act::Reject) && !actor.is_person {
            let reason = "Only a person can decide a hold, never a CI token.";
            return Err(Denial::Forbidden(reason.to_owned()).into());
        }
        actor.require(act.role())?;
        let release = self.release(number)?;
        actor.reach(Some(&release.branch))?;
        if !matches!(act, Act::Revoke | Act::Rejudge) {
            actor.require_sign_on()?;
        }
        match act {
            Act::Approve => self.may_decide(release, &actor.name, Choice::Approve),
            Act::Reject => self.may_decide(release, &actor.name, Choice::Reject),
            Act::Judge if self.report(number)?.underpowered_classes().next().is_none() => {
                Err(invalid("No class is underpowered in this release."))
            }
            Act::Judge => Ok(()),
            Act::Reassign => self.may_reassign(release),
            Act::Renew => self.latest_renewal(release).map(drop),
            Act::Revoke => self.may_revoke(actor, release),
            Act::Adopt => self.may_adopt(release),
            Act::Unpin => self.may_unpin(release),
            // It saves a policy, which speaks for every branch.
            Act::Start => actor.reach(None).map_err(Halt::from).and(self.may_start(release)),
            Act::ResetBar => self.may_reset_bar(release),
            Act::Review => self.may_review(actor, release),
            Act::Rejudge => self.may_rejudge(release),
        }
    }
}
