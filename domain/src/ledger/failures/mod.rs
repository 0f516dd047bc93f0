//! The project's list of failures: each case that has failed on the main branch, across releases.
//!
//! The list follows from the releases in their order and from people's triage, and from nothing
//! else. So it can be made again, after an upgrade or to check it.

mod observe;
mod record;
mod triage;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use record::{Listed, Phase, State, Tracked};
pub use triage::{Triage, TypedTriage};

use super::audit::Event;
use super::command::Draft;
use super::{Answer, Failure, Ledger, Write};
use crate::gate::report::Report;
use crate::policy::Rule;
use crate::run::Run;

type CasesByClass = BTreeMap<String, BTreeSet<String>>;

/// The list, or a part of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Register {
    pub progress: Progress,
    /// By id.
    pub failures: BTreeMap<i32, Tracked>,
}

/// How far the list has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The latest release that it has taken in, of any branch.
    pub release: i32,
    /// The [`Place::order`](super::Place::order) of the main branch's newest build.
    pub build_order: i32,
    pub last_id: i32,
}

/// The part of the list that a ledger asks for: each failure that fits any of these.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wanted {
    pub phases: Vec<Phase>,
    /// `phases` leaves out the fixed failures of these classes.
    pub but_fixed_of: Vec<String>,
    /// And all those of these.
    pub but_any_of: Vec<String>,
    pub ids: Vec<i32>,
    pub classes: Vec<String>,
    /// Each a class and a case id, in order.
    pub cases: Vec<(String, String)>,
}

impl Ledger {
    /// The [`History::watched`](crate::gate::History::watched) of a new run on a branch, given
    /// the cases of its baseline that it has [left out](crate::gate::left_out).
    pub fn watched(
        &self,
        branch: &str,
        baseline: i32,
        left_out: &CasesByClass,
    ) -> Answer<CasesByClass> {
        let (policy, mut watched) = (self.policy()?.1, CasesByClass::new());
        // The list has a class's old name until the main branch uses the new one.
        let mut classes = BTreeMap::new();
        for (class, ids) in left_out {
            for name in policy.class(class).formerly.iter().chain([class]) {
                classes.extend(ids.iter().map(|id| ((name.clone(), id.clone()), class)));
            }
        }
        if classes.is_empty() {
            return Ok(watched);
        }
        let wanted = Wanted { cases: classes.keys().cloned().collect(), ..Wanted::default() };
        let (listed, excuses) = (self.register(wanted)?, self.excuses(branch, baseline)?);
        for it in listed.failures.values().filter(|it| it.phase == Phase::Fixed) {
            let class = classes[&(it.class.clone(), it.case_id.clone())];
            let (case, release) = (it.case_id.clone(), it.last_release);
            let failure =
                Failure { class: class.clone(), case, release, order: 0, weight3_release: None };
            if !excuses.cover(&Rule::DroppedFailures, release, &failure) {
                watched.entry(failure.class).or_default().insert(failure.case);
            }
        }
        Ok(watched)
    }
}

impl Draft<'_> {
    pub(super) fn track(
        &mut self,
        number: i32,
        report: &Report,
        run: &Run,
        is_news: bool,
    ) -> Answer<()> {
        let (ledger, release) = (self.ledger, self.ledger.release(number)?);
        let policy = ledger.policy_of(release)?;
        let (renames, mut wanted) = (policy.renames_in(run), Wanted::default());
        if release.branch == policy.main_branch {
            wanted.phases = Phase::WATCHED.into();
            for row in observe::counted(report, run) {
                match observe::names_every_failure(row) {
                    true => wanted.but_fixed_of.push(row.class.clone()),
                    false => wanted.but_any_of.push(row.class.clone()),
                }
            }
            wanted.classes = renames.iter().flat_map(|(a, b)| [a.clone(), b.clone()]).collect();
            for row in &report.classes {
                wanted.cases.extend(row.failures.iter().map(|id| (row.class.clone(), id.clone())));
            }
            wanted.cases.sort();
        }
        let (accounts, before) = (ledger.accounts()?, ledger.register(wanted)?);
        let changed = before.observe(release, policy, report, run);

        let has_returned = |it: &&Tracked| {
            before.failures.get(&it.id).is_some_and(|then| then.returns < it.returns)
        };
        // A flaky case that nobody has taken on would be announced with every other build.
        let returned = changed.failures.values().filter(has_returned);
        let returned = Vec::from_iter(returned.filter(|it| !it.flaky || it.assignee.is_some()));
        if is_news && !returned.is_empty() {
            let named = returned.iter().filter_map(|it| it.assignee.as_ref().or(it.owner.as_ref()));
            let named: BTreeSet<_> = named.map(|name| name.to_lowercase()).collect();
            let people = accounts.iter().filter(|it| {
                let has_email = it.email.as_ref().is_some_and(|email| named.contains(email));
                !it.is_disabled && (named.contains(&it.name) || has_email)
            });
            let event = Event::FailuresReturned {
                release: number,
                failures: returned.iter().map(|it| it.id).collect(),
                people: people.map(|it| it.name.clone()).collect(),
            };
            self.log_consequence(ledger.now, event);
        }
        self.write(Write::Register(changed));
        for (from, to) in renames.iter() {
            self.write(Write::CarryTicket { from: from.clone(), to: to.clone() });
        }
        Ok(())
    }
}
