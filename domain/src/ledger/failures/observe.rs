//! What a release does to the list.

use std::collections::{BTreeMap, BTreeSet};

use super::{Phase, Progress, Register, Tracked};
use crate::gate::report::{ClassRow, ClassVerdict, Finding, Report};
use crate::ledger::Entry;
use crate::policy::{Policy, Rule};
use crate::run::Run;
use crate::score::scoring::{CaseOutcome, CaseScore, Scored};
use crate::wording::{excerpt, visible_line};

const MAX_TITLE_CHARS: usize = 200;

/// What a release says of one case.
#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Failed,
    Passed,
    /// Reviewers call its last failure a false alarm.
    Overruled,
    /// It is not there, and the gate has no objection.
    Gone,
    Nothing,
}

struct Judged<'a> {
    release: &'a Entry,
    scored: Scored<'a>,
    /// Of the gated classes.
    rows: BTreeMap<&'a str, &'a ClassRow>,
    objections: Vec<&'a Finding>,
}

fn gated(report: &Report) -> impl Iterator<Item = &ClassRow> {
    report.classes.iter().filter(|row| row.verdict != ClassVerdict::Ignored)
}

/// The gated classes that a run gives as counts. Those never show that a case has left the suite,
/// so their failures pile up, and a release looks only at the ones that it fails or fixes.
pub(super) fn counted<'a>(report: &'a Report, run: &'a Run) -> impl Iterator<Item = &'a ClassRow> {
    gated(report).filter(|row| run.records.contains_key(&row.class))
}

/// Only then do counts show a fix.
pub(super) fn names_every_failure(row: &ClassRow) -> bool {
    row.cases_run > 0 && row.unnamed_failures() == 0
}

impl Register {
    /// Takes in the project's next release, and returns what changes. A part of the list will do,
    /// if it has the watched failures, those that fail now, and those of renamed classes.
    pub fn observe(&self, release: &Entry, policy: &Policy, report: &Report, run: &Run) -> Self {
        let mut progress = Progress { release: release.number, ..self.progress };
        let mut failures = BTreeMap::new();
        if release.branch != policy.main_branch {
            return Self { progress, failures };
        }
        let is_newest = release.place.order >= progress.build_order;
        progress.build_order = progress.build_order.max(release.place.order);
        if self.failures.is_empty() && report.classes.iter().all(|row| row.failures.is_empty()) {
            return Self { progress, failures };
        }
        let judged = Judged::new(release, policy, report, run);
        let mut known: BTreeMap<(&str, &str), &Tracked> =
            self.failures.values().map(|it| ((&*it.class, &*it.case_id), it)).collect();
        let renames = policy.renames_in(run);
        for (old, new) in renames.iter().filter(|_| is_newest) {
            for it in self.failures.values().filter(|it| it.class == *old) {
                // If the new class lists that case already, this one is left behind, and so goes.
                if !known.contains_key(&(&**new, &*it.case_id)) {
                    known.remove(&(&**old, &*it.case_id));
                    known.insert((&**new, &*it.case_id), it);
                }
            }
        }
        let counted = BTreeSet::from_iter(counted(report, run).map(|row| &*row.class));
        for (&(class, _), &then) in &known {
            let (seen, mut now) = (judged.see(class, then), then.clone());
            let stays = seen == Seen::Nothing || then.phase == Phase::Fixed && seen != Seen::Failed;
            if stays && then.class == class && counted.contains(class) {
                continue;
            }
            // An older build says nothing of how things stand, unless it takes its own word back.
            if is_newest || seen == Seen::Overruled && then.last_build == release.build {
                class.clone_into(&mut now.class);
                judged.update(&mut now, seen);
            }
            if now != *then {
                failures.insert(now.id, now);
            }
        }
        for row in judged.rows.values() {
            if !is_newest && policy.new_name(&row.class) != row.class {
                continue;
            }
            for id in row.failures.iter().filter(|id| !known.contains_key(&(&*row.class, &***id))) {
                progress.last_id += 1;
                failures.insert(progress.last_id, judged.first(progress.last_id, &row.class, id));
            }
        }
        Self { progress, failures }
    }

    pub fn merge(&mut self, changed: Self) {
        self.progress = changed.progress;
        self.failures.extend(changed.failures);
    }
}

impl<'a> Judged<'a> {
    fn new(release: &'a Entry, policy: &'a Policy, report: &'a Report, run: &'a Run) -> Self {
        let objects = |it: &&Finding| {
            matches!(it.rule, Rule::DroppedFailures | Rule::MissingClass | Rule::IncompleteRun)
        };
        Self {
            release,
            scored: Scored::new(run, policy),
            rows: gated(report).map(|row| (&*row.class, row)).collect(),
            objections: report.findings.iter().filter(objects).collect(),
        }
    }

    fn score(&self, class: &str, id: &str) -> Option<&CaseScore<'a>> {
        self.scored.classes.get(class)?.case(id)
    }

    fn see(&self, class: &str, known: &Tracked) -> Seen {
        let id = &*known.case_id;
        // A false alarm in a later build does not undo a real failure, which was then fixed.
        let is_overruled = known.last_build == self.release.build
            && self.scored.run.correction(class, id).is_some_and(|it| !it.is_breach);
        let names = |ids: &[String]| ids.binary_search_by(|it| it.as_str().cmp(id)).is_ok();
        let is_missed = self.objections.iter().any(|it| {
            it.class.as_ref().is_none_or(|it| it == class)
                && (it.rule != Rule::DroppedFailures || names(&it.cases))
        });
        let absent = if is_missed { Seen::Nothing } else { Seen::Gone };
        let Some(row) = self.rows.get(class) else { return absent };
        match self.score(class, id).map(|score| score.outcome) {
            _ if names(&row.failures) => Seen::Failed,
            Some(CaseOutcome::Passed) if is_overruled => Seen::Overruled,
            Some(CaseOutcome::Passed) => Seen::Passed,
            Some(CaseOutcome::Failed | CaseOutcome::Unscored) => Seen::Nothing,
            None if !self.scored.run.records.contains_key(class) => absent,
            None if names_every_failure(row) => Seen::Passed,
            None => Seen::Nothing,
        }
    }

    fn first(&self, id: i32, class: &str, case_id: &str) -> Tracked {
        let Entry { number, build, submitted_at, .. } = self.release;
        let mut new = Tracked {
            id,
            class: class.to_owned(),
            case_id: case_id.to_owned(),
            title: None,
            task: None,
            payload: case_id.to_owned(),
            owner: None,
            phase: Phase::Open,
            first_release: *number,
            first_build: build.clone(),
            first_failed_at: *submitted_at,
            last_release: *number,
            last_build: build.clone(),
            last_class: class.to_owned(),
            fixed_in: None,
            fixed_build: None,
            returns: 0,
            flaky: false,
            assignee: None,
            ticket: None,
            accepted_until: None,
        };
        self.update(&mut new, Seen::Failed);
        new
    }

    fn update(&self, it: &mut Tracked, seen: Seen) {
        if seen != Seen::Failed && !Phase::WATCHED.contains(&it.phase) {
            return;
        }
        if let Some(row) = self.rows.get(&*it.class).filter(|row| row.cases_run > 0) {
            it.owner = row.owner.as_deref().map(|owner| visible_line(owner).into_owned());
        }
        let Entry { number, build, .. } = self.release;
        match seen {
            Seen::Failed => self.fail(it),
            // A fix belongs in a new build.
            Seen::Passed if it.is_failing() && it.last_build == *build => it.flaky = true,
            Seen::Passed if it.is_failing() => {
                (it.phase, it.accepted_until) = (Phase::Fixed, None);
                (it.fixed_in, it.fixed_build) = (Some(*number), Some(build.clone()));
            }
            // It never came back, so it stays watched.
            Seen::Overruled if it.phase == Phase::BackAgain => {
                (it.phase, it.returns) = (Phase::Fixed, it.returns - 1);
                (it.fixed_in, it.fixed_build) = (Some(*number), Some(build.clone()));
            }
            Seen::Overruled if it.is_failing() => it.phase = Phase::Overruled,
            Seen::Gone => it.phase = Phase::Removed,
            Seen::Passed | Seen::Overruled | Seen::Nothing => {}
        }
    }

    fn fail(&self, it: &mut Tracked) {
        let Entry { number, build, .. } = self.release;
        if it.fixed_in.take().is_some() {
            (it.phase, it.returns) = (Phase::BackAgain, it.returns + 1);
            it.flaky |= it.fixed_build.take().as_ref() == Some(build) || it.returns > 1;
        } else if !it.is_failing() {
            it.phase = Phase::Open;
        }
        (it.last_release, it.last_build) = (*number, build.clone());
        it.last_class = it.class.clone();
        if let Some(score) = self.score(&it.class, &it.case_id) {
            let (case, line) = (score.case, |title: &str| title.replace(['\r', '\n'], " "));
            it.flaky |= score.is_flaky();
            it.title = case.title.as_deref().map(|title| excerpt(&line(title), MAX_TITLE_CHARS));
            (it.task, it.payload) = (case.task().map(str::to_owned), case.payload().to_owned());
        }
    }
}
