//! What people say of failures: who fixes them, under which ticket, and which can wait.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Phase, Register, Tracked};
use crate::wording::list;

/// A change to some failures, as it was typed. What is left out stays, and an empty text clears.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct TypedTriage {
    /// A member's user name.
    pub assignee: Option<String>,
    pub ticket: Option<String>,
    /// A date such as 2027-03-31, at most a year away. It takes an approver, and a comment.
    pub accepted_until: Option<String>,
    pub comment: Option<String>,
}

/// The same, checked and as it is recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Triage {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted_until: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

impl Triage {
    pub(in crate::ledger) fn accepts(&self) -> bool {
        self.accepted_until.as_ref().is_some_and(|day| !day.is_empty())
    }

    fn apply(&self, failure: &mut Tracked) {
        let set = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        if let Some(name) = &self.assignee {
            failure.assignee = set(name);
        }
        if let Some(ticket) = &self.ticket {
            failure.ticket = set(ticket);
        }
        if let Some(day) = &self.accepted_until {
            failure.accepted_until = day.parse().ok();
        }
    }

    /// What its author did to `subject`, to follow their name. It leaves out the comment's text.
    pub fn describe(&self, subject: &str) -> String {
        let clause = |value: &Option<String>, set: String, cleared: &str| {
            value.as_ref().map(|value| match value.is_empty() {
                true => format!("{cleared} {subject}"),
                false => format!("{set} {value}"),
            })
        };
        let clauses = [
            clause(&self.assignee, format!("assigned {subject} to"), "unassigned"),
            clause(&self.ticket, format!("linked {subject} to"), "took the ticket off"),
            clause(&self.accepted_until, format!("accepted {subject} until"), "stopped accepting"),
        ];
        match clauses.iter().any(Option::is_some) {
            true => list(clauses.iter().flatten(), 3),
            false => format!("commented on {subject}"),
        }
    }
}

impl Register {
    /// What is said of a failure that has been merged into another goes to that one.
    pub fn triage(&mut self, ids: &[i32], triage: &Triage) {
        for id in ids {
            let it = match self.failures.get(id).map(|it| it.phase) {
                Some(Phase::Void) => self.failures.values_mut().find(|it| it.merged.contains(id)),
                _ => self.failures.get_mut(id),
            };
            it.into_iter().for_each(|it| triage.apply(it));
        }
    }
}
