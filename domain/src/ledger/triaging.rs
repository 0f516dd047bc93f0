//! Checking and recording what people say of failures.

use chrono::{NaiveDate, TimeDelta};

use super::audit::Event;
use super::facts::{conflict, invalid};
use super::failures::{Phase, Register, Triage, TypedTriage, Wanted};
use super::outcome::Draft;
use super::{Actor, Answer, Denial, Ledger, Role, Write, typed};
use crate::wording::excerpt;

const LONGEST_ACCEPTANCE: TimeDelta = TimeDelta::days(366);

type Check<'a> = &'a dyn Fn(&str) -> Result<String, String>;

impl Ledger {
    pub fn may_triage(&self, actor: &Actor) -> Answer<()> {
        actor.require(Role::Submitter)?;
        Ok(actor.reach(Some(&self.policy()?.1.main_branch))?)
    }

    /// The people who can be given a failure.
    pub fn assignable(&self) -> Answer<Vec<String>> {
        let able = self.accounts()?.iter().filter(|it| !it.is_disabled);
        Ok(able.map(|it| it.name.clone()).collect())
    }

    fn check_triage(&self, sent: &TypedTriage) -> Answer<Triage> {
        let (people, today, mut problems) = (self.assignable()?, self.now.date_naive(), Vec::new());
        let person = |name: &str| {
            let unknown = || format!("The assignee {} is no member.", excerpt(name, 64));
            people.iter().find(|it| it.eq_ignore_ascii_case(name)).cloned().ok_or_else(unknown)
        };
        let day = |day: &str| match day.parse::<NaiveDate>() {
            Ok(day) if (today..=today + LONGEST_ACCEPTANCE).contains(&day) => Ok(day.to_string()),
            _ => {
                Err(format!("Accept until a date such as {today}, from today to a year from now."))
            }
        };
        let mut field = |sent: &Option<String>, check: Check| match sent.as_deref()?.trim() {
            "" => Some(String::new()),
            text => check(text).map_err(|problem| problems.push(problem)).ok(),
        };
        let comment = field(&sent.comment, &|text| typed::text("comment", text));
        let triage = Triage {
            assignee: field(&sent.assignee, &person),
            ticket: field(&sent.ticket, &typed::ticket),
            accepted_until: field(&sent.accepted_until, &day),
            comment: comment.filter(|text| !text.is_empty()),
        };
        if problems.is_empty() && triage.accepts() && triage.comment.is_none() {
            problems.push("Say in a comment why the failures can wait.".to_owned());
        } else if problems.is_empty() && triage == Triage::default() {
            problems.push("Give an assignee, a ticket, a date or a comment.".to_owned());
        }
        if problems.is_empty() { Ok(triage) } else { Err(Denial::Invalid(problems).into()) }
    }
}

impl Draft<'_> {
    pub(super) fn triage(&mut self, ids: &[i32], sent: &TypedTriage) -> Answer<()> {
        let ledger = self.ledger;
        ledger.may_triage(self.actor)?;
        if sent.accepted_until.is_some() {
            self.actor.require(Role::Approver)?;
        }
        let (triage, mut ids) = (ledger.check_triage(sent)?, ids.to_vec());
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() {
            return Err(invalid("Choose at least one failure."));
        }
        let known = ledger.register(Wanted { ids: ids.clone(), ..Wanted::default() })?;
        if known.failures.values().filter(|it| it.phase != Phase::Void).count() < ids.len() {
            return Err(Denial::NotFound("failure").into());
        }
        if let Some(it) = known.failures.values().find(|it| triage.accepts() && !it.is_failing()) {
            let (id, phase) = (it.id, it.phase);
            return Err(conflict(format!(
                "Failure {id} is {phase}, so there is nothing to accept."
            )));
        }
        let mut changed: Register = known.clone();
        changed.triage(&ids, &triage);
        changed.failures.retain(|id, it| known.failures[id] != *it);
        self.write(Write::Register(changed));
        self.write(Write::Triage { failures: ids.clone(), triage: triage.clone() });
        self.log(Event::Triaged { failures: ids, triage });
        Ok(())
    }
}
