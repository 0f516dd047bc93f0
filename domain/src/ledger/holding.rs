//! A hold's life: opening, deciding, reassigning, renewing and ending it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::Duration;

use super::audit::{Event, instant};
use super::exceptions::exceptions_end;
use super::facts::{conflict, denial_of, invalid};
use super::outcome::Draft;
use super::{
    Answer, Approver, Build, Choice, Decision, Denial, Halt, Hold, Ledger, Refusal, ReleaseRecord,
    Requirements, SYSTEM, Selection, Terms, Time, Write, typed,
};
use crate::gate::Status;
use crate::gate::report::Report;
use crate::policy::Policy;

const SUBMIT_AGAIN: &str = "Submit a new run of the build instead.";

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::AlreadyDecided => conflict(refusal.to_string()),
            _ => Denial::Forbidden(refusal.to_string()).into(),
        }
    }
}

impl Ledger {
    /// A release's hold, open or ended, with where each of its approvers stands now.
    pub fn hold(&self, number: i32) -> Answer<Option<Hold>> {
        let release = self.release(number)?;
        let build = self.build(&release.build)?;
        release.terms.as_ref().map(|terms| self.hold_under(terms, build)).transpose()
    }

    /// The people whose approval a release waits for.
    pub fn waits_for(&self, number: i32) -> Answer<Vec<String>> {
        let (release, mut names) = (self.release(number)?, Vec::new());
        for name in release.terms.iter().flat_map(|terms| terms.named.keys()) {
            let denial = denial_of(self.may_decide(release, name, Choice::Approve))?;
            names.extend(denial.is_none().then(|| name.clone()));
        }
        Ok(names)
    }

    /// Why an open hold cannot be approved as it stands, and what to do about that.
    pub fn obstacle(&self, number: i32) -> Answer<Option<String>> {
        let release = self.release(number)?;
        if release.status_at(self.now) != Status::Held {
            return Ok(None);
        }
        let reason = self.withdrawal(release)?.or(self.awaits_reviews(release)?);
        Ok(reason.or(self.open_hold(release)?.1.obstacle()))
    }

    /// The approvers and owners whom a hold could name besides.
    pub fn addable(&self, number: i32) -> Answer<Vec<String>> {
        let terms = self.release(number)?.terms.as_ref();
        let is_new = |name: &String| terms.is_some_and(|it| !it.named.contains_key(name));
        Ok(self.deciders()?.into_iter().filter(is_new).collect())
    }

    fn deciders(&self) -> Answer<Vec<String>> {
        let deciders = self.accounts()?.iter().filter(|account| account.is_decider());
        Ok(deciders.map(|account| account.name.clone()).collect())
    }

    fn hold_under(&self, terms: &Terms, build: &Build) -> Answer<Hold> {
        let accounts = self.accounts()?;
        let approvers = terms.named.iter().map(|(name, &is_authority)| {
            let account = accounts.iter().find(|account| account.name == *name);
            Approver {
                name: name.clone(),
                is_authority,
                has_role: account.is_some_and(|account| account.may_decide()),
                is_barred: !terms.allow_self_approval
                    && account.is_some_and(|it| build.involves(it)),
                has_decided: terms.decided.contains(name),
            }
        });
        Ok(Hold {
            approvers: approvers.collect(),
            quorum: terms.quorum,
            expires_at: terms.expires_at,
            renewed: terms.is_renewed,
        })
    }

    fn open_hold<'a>(&self, release: &'a ReleaseRecord) -> Answer<(&'a Terms, Hold)> {
        if let (Status::Held, Some(terms)) = (release.status_at(self.now), &release.terms) {
            return Ok((terms, self.hold_under(terms, self.build(&release.build)?)?));
        }
        let standing = self.standing(release.number)?;
        let (status, meaning) = (standing.status, standing.meaning());
        Err(conflict(format!("This release has no open hold. It is {status}: {meaning}.")))
    }

    fn withdrawal(&self, release: &ReleaseRecord) -> Answer<Option<String>> {
        Ok(self.build(&release.build)?.revocation_since(release).map(|it| {
            format!("{} revoked this build after this release was submitted. {SUBMIT_AGAIN}", it.by)
        }))
    }

    pub(super) fn may_decide(
        &self,
        release: &ReleaseRecord,
        name: &str,
        choice: Choice,
    ) -> Answer<()> {
        self.open_hold(release)?.1.may_decide(name, choice)?;
        let withdrawal = self.withdrawal(release)?.or(self.awaits_reviews(release)?);
        withdrawal
            .filter(|_| choice == Choice::Approve)
            .map_or(Ok(()), |reason| Err(conflict(reason)))
    }

    pub(super) fn may_reassign(&self, release: &ReleaseRecord) -> Answer<()> {
        self.open_hold(release)?;
        let nobody = "The hold already names every approver and owner of the project. \
                      Give someone else that role first.";
        (!self.addable(release.number)?.is_empty()).then_some(()).ok_or_else(|| invalid(nobody))
    }

    /// The latest that a renewal could make the hold run to.
    pub(super) fn latest_renewal(&self, release: &ReleaseRecord) -> Answer<Time> {
        let status = release.status_at(self.now);
        let (Status::Held | Status::Expired, Some(terms)) = (status, &release.terms) else {
            return Err(conflict(format!("This release is {status}, so it has no hold to renew.")));
        };
        let refuse = |reason: &str| Err(conflict(format!("{reason} {SUBMIT_AGAIN}")));
        let latest = self.standing(release.number)?.latest;
        if latest != release.number {
            return Err(conflict(format!("Release {latest} is a later one of this build.")));
        } else if let Some(reason) = self.withdrawal(release)? {
            return Err(conflict(reason));
        } else if terms.is_renewed {
            return refuse("A hold can be renewed only once.");
        } else if release.is_pruned {
            return refuse("A hold can be renewed only while it has its transcripts.");
        } else if let Some(later) = self.overtaker(release)? {
            return refuse(&format!("Release {later}, of a newer build, has been accepted since."));
        }
        let current = terms.expires_at.max(self.now);
        let by_period = current + self.policy_of(release)?.hold.expires_after;
        match exceptions_end(self.report(release.number)?, self.policy()?.1) {
            Some(end) if end <= current => Err(conflict(
                "This hold rests on an exception, and cannot outlast it. \
                 Save a policy with a later one, and submit the build again.",
            )),
            end => Ok(end.map_or(by_period, |end| end.min(by_period))),
        }
    }

    fn overtaker(&self, release: &ReleaseRecord) -> Answer<Option<i32>> {
        let since = Some(release.submitted_at);
        let found = self.walk_accepted(&release.branch, None, since, |_, later| {
            match later.overtakes(release) {
                false if later.place > release.place => ControlFlow::Continue(()),
                overtakes => ControlFlow::Break(overtakes.then_some(later.number)),
            }
        });
        Ok(found?.flatten())
    }

    /// The terms of a hold that opens now.
    pub(super) fn terms(&self, policy: &Policy, report: &Report) -> Answer<Terms> {
        let by_period = self.now + policy.hold.expires_after;
        Ok(Terms {
            named: Hold::names(policy, report, &self.deciders()?),
            quorum: policy.hold.quorum,
            allow_self_approval: policy.hold.allow_self_approval,
            expires_at: exceptions_end(report, policy).map_or(by_period, |end| end.min(by_period)),
            is_renewed: false,
            decided: BTreeSet::new(),
        })
    }

    /// The holds that are open now, among the releases of some builds.
    pub(super) fn open_among<'a>(&self, builds: Vec<&'a Build>) -> Vec<&'a ReleaseRecord> {
        let releases = builds.into_iter().flat_map(|build| &build.releases);
        let mut open: Vec<_> =
            releases.filter(|release| release.status_at(self.now) == Status::Held).collect();
        open.sort_by_key(|release| release.number);
        open
    }
}

impl Draft<'_> {
    pub(super) fn decide(&mut self, release: &ReleaseRecord, typed: &Decision) -> Answer<()> {
        let (ledger, number) = (self.ledger, release.number);
        let report = ledger.report(number)?;
        let requirements = Requirements::new(report, |class| release.judged.contains(class));
        let decision = requirements.check(typed).map_err(Denial::Invalid)?;
        let mut terms = ledger.open_hold(release)?.0.clone();
        terms.decided.insert(self.actor.name.clone());
        let hold = ledger.hold_under(&terms, ledger.build(&release.build)?)?;
        let status = match decision.decision {
            Choice::Reject => Status::Rejected,
            Choice::Approve if hold.is_met() => Status::Approved,
            Choice::Approve => Status::Held,
        };
        self.write(Write::Decision { release: number, decision: decision.clone() });
        let decided =
            ReleaseRecord { terms: Some(terms), ..release.with_status(status, ledger.now) };
        self.write(Write::Update(decided));
        if let (Choice::Approve, Some(ticket)) = (decision.decision, &decision.ticket) {
            let held: BTreeSet<_> = report.stops().filter_map(|it| it.class.clone()).collect();
            self.set_ticket(Vec::from_iter(held), ticket);
        }
        let lapsed = hold.approvers.iter().filter(|it| it.has_decided && !it.has_approved());
        let lapsed = lapsed.filter(|_| status.is_accepted()).map(|it| it.name.clone()).collect();
        self.log(Event::Decided { release: number, status, lapsed, decision });
        if status.is_accepted() {
            self.supersede_overtaken(release)?;
            if release.branch == ledger.policy()?.1.main_branch {
                self.accept_into_bars(release, report, &ledger.series_of(release)?.sum)?;
            }
            self.approve_false_alarms(release, report)?;
        }
        Ok(())
    }

    /// The scorecards of every branch show it, so a token that is limited to some sets none.
    fn set_ticket(&mut self, classes: Vec<String>, ticket: &str) {
        if self.actor.reach(None).is_ok() {
            self.write(Write::Ticket { classes, ticket: ticket.to_owned() });
        }
    }

    /// It changes no verdict.
    pub(super) fn judge(
        &mut self,
        release: &ReleaseRecord,
        class: &str,
        judgment: &str,
        ticket: &str,
    ) -> Answer<()> {
        let release = release.number;
        if !self.ledger.report(release)?.underpowered_classes().any(|name| name == class) {
            return Err(invalid("That class is not underpowered in this release."));
        }
        let (judgment, ticket) = match (typed::text("judgment", judgment), typed::ticket(ticket)) {
            (Ok(judgment), Ok(ticket)) => (judgment, ticket),
            (one, other) => {
                return Err(
                    Denial::Invalid(one.err().into_iter().chain(other.err()).collect()).into()
                );
            }
        };
        let class = class.to_owned();
        self.set_ticket(vec![class.clone()], &ticket);
        self.write(Write::Judgment {
            release,
            class: class.clone(),
            judgment: judgment.clone(),
            ticket: ticket.clone(),
        });
        self.log(Event::Judged { release, class, judgment, ticket });
        Ok(())
    }

    pub(super) fn reassign(
        &mut self,
        release: &ReleaseRecord,
        add: &str,
        remove: Option<&str>,
    ) -> Answer<()> {
        let (terms, hold) = self.ledger.open_hold(release)?;
        let added = add.trim().to_lowercase();
        let removed = remove.map(|name| name.trim().to_lowercase());
        if terms.named.contains_key(&added) {
            return Err(invalid("The hold already names that person."));
        } else if !self.ledger.addable(release.number)?.contains(&added) {
            return Err(invalid(
                "Only an approver or owner of the project can be added to a hold.",
            ));
        }
        let mut terms = terms.clone();
        if let Some(name) = &removed {
            let stranger = |_| invalid("The hold does not name the person to be replaced.");
            hold.approver(name).map_err(stranger)?.may_be_replaced().map_err(invalid)?;
            terms.named.remove(name);
        }
        terms.named.insert(added.clone(), false);
        self.write(Write::Update(ReleaseRecord { terms: Some(terms), ..release.clone() }));
        self.log(Event::Reassigned { release: release.number, added, removed });
        Ok(())
    }

    pub(super) fn renew(
        &mut self,
        release: &ReleaseRecord,
        reason: &str,
        period: Option<Duration>,
    ) -> Answer<()> {
        let (ledger, reason) = (self.ledger, typed::text("reason", reason).map_err(invalid)?);
        let longest = ledger.policy_of(release)?.hold.expires_after;
        if period.is_some_and(|period| period > longest) {
            let longest = humantime::format_duration(longest);
            return Err(invalid(format!("A renewal can be for at most {longest}.")));
        }
        let mut expires_at = ledger.latest_renewal(release)?;
        let mut renewed = release.with_status(Status::Held, ledger.now);
        if let Some(terms) = &mut renewed.terms {
            // The period is added to what is left, so that renewing early loses nothing.
            let current = terms.expires_at.max(ledger.now);
            expires_at = expires_at.min(current + period.unwrap_or(longest));
            if expires_at <= current {
                let end = instant(terms.expires_at);
                return Err(invalid(format!(
                    "That would not extend the hold, which runs to {end}."
                )));
            }
            (terms.expires_at, terms.is_renewed) = (expires_at, true);
        }
        self.write(Write::Update(renewed));
        self.log(Event::Renewed { release: release.number, reason, expires_at });
        Ok(())
    }

    /// Each entry is dated when its hold ran out, however much later it is written.
    pub(super) fn expire_due(&mut self) -> Answer<()> {
        let now = self.ledger.now;
        let releases =
            self.ledger.select(Selection::Due(now))?.into_iter().flat_map(|it| &it.releases);
        let due = releases.filter(|release| release.status != release.status_at(now));
        let mut due: Vec<_> =
            due.filter_map(|it| Some((it.terms.as_ref()?.expires_at, it))).collect();
        due.sort_by_key(|(at, release)| (*at, release.number));
        due.into_iter().for_each(|(at, release)| self.expire(release, at));
        Ok(())
    }

    pub(super) fn expire(&mut self, release: &ReleaseRecord, at: Time) {
        self.write(Write::Update(release.with_status(Status::Expired, at)));
        self.log_as(SYSTEM, at, Event::Expired { release: release.number });
    }

    /// Ends the open holds that an accepted release leaves nothing to decide about.
    pub(super) fn supersede_overtaken(&mut self, accepted: &ReleaseRecord) -> Answer<()> {
        let held = self.ledger.select(Selection::Held(Some(accepted.branch.clone())))?;
        for release in self.ledger.open_among(held).into_iter().filter(|it| accepted.overtakes(it))
        {
            self.supersede(release, accepted.number);
        }
        Ok(())
    }

    pub(super) fn supersede(&mut self, release: &ReleaseRecord, by: i32) {
        let ended = release.with_status(Status::Superseded, self.ledger.now);
        self.write(Write::Update(ReleaseRecord { superseded_by: Some(by), ..ended }));
        self.log_consequence(Event::Superseded { release: release.number, by });
    }
}
