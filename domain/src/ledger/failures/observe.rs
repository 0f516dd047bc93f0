//! What a release does to the list.

use std::collections::{BTreeMap, BTreeSet};

use super::{Phase, Progress, Register, Tracked, Wanted};
use crate::gate::report::{ClassRow, Finding, Report};
use crate::ledger::ReleaseRecord;
use crate::policy::{Policy, RegressionMode, Renames, Rule};
use crate::run::Run;
use crate::score::scoring::{CaseOutcome, CaseScore, Scored};
use crate::stats::Outcomes;
use crate::wording::{excerpt, visible_line};

const MAX_TITLE_CHARS: usize = 200;
/// Of a release's new failures that only class records name, the list takes so many, and leaves the
/// rest to later releases. Verdicts take those from the run, and not from the list.
const MOST_NEW_FROM_COUNTS: usize = 10_000;

/// What a release says of one case.
#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Failed,
    Passed,
    /// It is not there, and the gate has no objection.
    Gone,
    Nothing,
}

struct Observed<'a> {
    release: &'a ReleaseRecord,
    scored: Scored<'a>,
    /// Of the gated classes.
    rows: BTreeMap<&'a str, &'a ClassRow>,
    objections: Vec<&'a Finding>,
    /// It is the first release of the branch's newest build.
    is_new_build: bool,
}

fn gated(report: &Report) -> impl Iterator<Item = &ClassRow> {
    report.classes.iter().filter(|row| row.is_gated())
}

/// The gated classes that a run gives as counts. Those never show that a case has left the suite,
/// so their failures pile up, and a release looks only at the ones that it fails or fixes.
fn counted<'a>(report: &'a Report, run: &'a Run) -> impl Iterator<Item = &'a ClassRow> {
    gated(report).filter(|row| run.records.contains_key(&row.class))
}

/// Only then do counts show a fix.
fn names_every_failure(row: &ClassRow) -> bool {
    row.cases_run > 0 && row.unnamed_failures() == 0
}

impl Wanted {
    /// The part of the list that [`Register::observe`] needs for a release.
    pub(in crate::ledger) fn to_observe(
        release: &ReleaseRecord,
        policy: &Policy,
        report: &Report,
        run: &Run,
    ) -> Self {
        if release.branch != policy.main_branch {
            return Self::default();
        }
        let (named, unnamed) = counted(report, run).partition(|row| names_every_failure(row));
        let names = |rows: Vec<&ClassRow>| rows.iter().map(|row| row.class.clone()).collect();
        let failing = report.classes.iter().filter(|row| !row.failures.is_empty());
        let failing = failing.map(|it| (it.class.clone(), it.failures.iter().cloned().collect()));
        let renames = policy.renames_in(run);
        Self {
            phases: Phase::WATCHED.into(),
            but_fixed_of: names(named),
            but_any_of: names(unnamed),
            ids: Vec::new(),
            classes: renames.iter().flat_map(|(old, new)| [old.clone(), new.clone()]).collect(),
            cases: policy.under_all_names(&failing.collect()),
        }
    }
}

impl Register {
    /// Takes in the project's next release, and returns what changes. A part of the list will do,
    /// if it has the watched failures, those that fail now, and those of renamed classes.
    pub fn observe(
        &self,
        release: &ReleaseRecord,
        policy: &Policy,
        report: &Report,
        run: &Run,
    ) -> Self {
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
        let objects = |it: &&Finding| {
            matches!(it.rule, Rule::DroppedFailures | Rule::MissingClass | Rule::IncompleteRun)
        };
        let observed = Observed {
            release,
            scored: Scored::new(run, policy),
            rows: gated(report).map(|row| (&*row.class, row)).collect(),
            objections: report.findings.iter().filter(objects).collect(),
            is_new_build: release.place.order > self.progress.build_order,
        };
        let moved = if is_newest { self.renamed(&policy.renames_in(run)) } else { BTreeMap::new() };
        let known = self.failures.values().map(|it| moved.get(&it.id).unwrap_or(it));
        let known: BTreeMap<_, _> = known.map(|it| ((&*it.class, &*it.case_id), it)).collect();
        failures.clone_from(&moved);
        let counted = BTreeSet::from_iter(counted(report, run).map(|row| &*row.class));
        // An older build may have a name that its class has lost since.
        let is_listed_otherwise = |class: &str, id: &str| {
            let mut others = policy.names_of(class).filter(|name| !is_newest && *name != class);
            others.any(|name| known.get(&(name, id)).is_some_and(|it| !it.phase.is_unfounded()))
        };
        for (&(class, id), &then) in &known {
            let (seen, mut now) = (observed.see(class, then), then.clone());
            let stays = seen == Seen::Nothing || !then.is_failing() && seen != Seen::Failed;
            if stays && counted.contains(class) {
                continue;
            }
            // An older build says nothing of how things stand, but it can show that a case fails.
            if is_newest || then.phase.is_unfounded() && !is_listed_otherwise(class, id) {
                observed.update(&mut now, seen);
            }
            if now != *then {
                failures.insert(now.id, now);
            }
        }
        // The ids that earlier rules gave out must come out the same.
        let mut room = if release.rules_version >= 3 { MOST_NEW_FROM_COUNTS } else { usize::MAX };
        for row in observed.rows.values() {
            let is_new = |id: &&String| {
                !known.contains_key(&(&*row.class, &***id)) && !is_listed_otherwise(&row.class, id)
            };
            for id in row.failures.iter().filter(is_new) {
                if counted.contains(&*row.class) {
                    let Some(left) = room.checked_sub(1) else { break };
                    room = left;
                }
                progress.last_id += 1;
                failures.insert(progress.last_id, observed.first(progress.last_id, &row.class, id));
            }
        }
        Self { progress, failures }
    }

    /// The failures that change when classes take their new names. A case that is listed under
    /// both becomes one failure, and the other stays behind, void.
    fn renamed(&self, renames: &Renames) -> BTreeMap<i32, Tracked> {
        let mut moved: BTreeMap<i32, Tracked> = BTreeMap::new();
        for (old, new) in renames.iter() {
            let listed = self.failures.values().map(|it| moved.get(&it.id).unwrap_or(it));
            let listed = listed.filter(|it| it.class == *new);
            let listed: BTreeMap<_, _> =
                listed.map(|it| (it.case_id.clone(), it.clone())).collect();
            for it in self.failures.values().filter(|it| it.class == *old) {
                let (old, new) = (old.clone(), new.clone());
                let changed = match listed.get(&it.case_id) {
                    None => vec![Tracked { class: new, ..it.clone() }],
                    Some(_) if it.phase == Phase::Void => Vec::new(),
                    Some(twin) => vec![
                        it.merged_with(twin),
                        Tracked { class: old, phase: Phase::Void, ..twin.clone() },
                    ],
                };
                moved.extend(changed.into_iter().map(|it| (it.id, it)));
            }
        }
        moved
    }

    pub fn merge(&mut self, changed: Self) {
        self.progress = changed.progress;
        self.failures.extend(changed.failures);
    }
}

impl<'a> Observed<'a> {
    fn score(&self, class: &str, id: &str) -> Option<&CaseScore<'a>> {
        self.scored.classes.get(class)?.case(id)
    }

    fn see(&self, class: &str, known: &Tracked) -> Seen {
        let id = &*known.case_id;
        let is_in_doubt =
            self.scored.run.correction(class, id).is_some_and(|it| it.needs_approval());
        let names = |ids: &[String]| ids.binary_search_by(|it| it.as_str().cmp(id)).is_ok();
        let is_missed = self.objections.iter().any(|it| {
            it.class.as_ref().is_none_or(|it| it == class)
                && (it.rule != Rule::DroppedFailures || names(&it.cases))
        });
        let absent = if is_missed { Seen::Nothing } else { Seen::Gone };
        let Some(row) = self.rows.get(class) else { return absent };
        match self.score(class, id).map(|score| score.outcome) {
            _ if names(&row.failures) => Seen::Failed,
            Some(CaseOutcome::Passed) if is_in_doubt => Seen::Nothing,
            Some(CaseOutcome::Passed) => Seen::Passed,
            Some(CaseOutcome::Failed | CaseOutcome::Unscored) => Seen::Nothing,
            None if !self.scored.run.records.contains_key(class) => absent,
            None if names_every_failure(row) => Seen::Passed,
            None => Seen::Nothing,
        }
    }

    fn first(&self, id: i32, class: &str, case_id: &str) -> Tracked {
        let (class, case_id, payload) = (class.to_owned(), case_id.to_owned(), case_id.to_owned());
        // A void failure that fails begins its record there.
        let mut new =
            Tracked { id, class, case_id, payload, phase: Phase::Void, ..Tracked::default() };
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
        match seen {
            Seen::Failed => self.fail(it),
            Seen::Passed if it.takes_pass(self.release, true, self.is_new_build) => {
                let varies = self.rows.get(&*it.class).is_some_and(|row| self.may_vary(row));
                it.pass(self.release, self.result(it).trials, varies);
            }
            Seen::Passed if it.is_failing() && it.last_build == self.release.build => {
                it.flaky = true
            }
            Seen::Gone => it.phase = Phase::Removed,
            Seen::Passed | Seen::Nothing => {}
        }
    }

    /// Until a class is known to vary, new failures beside its fixes are what noise would look like.
    fn may_vary(&self, row: &ClassRow) -> bool {
        let is_unknown = self.scored.policy.regression == RegressionMode::Auto
            && self.release.rules_version >= 3;
        let new_failures = row.baseline.as_ref().and_then(|it| it.new_failures.as_ref());
        row.varies || is_unknown && new_failures.is_some_and(|new| !new.is_empty())
    }

    /// Counts show one trial of a case.
    fn result(&self, it: &Tracked) -> Outcomes {
        let score = self.score(&it.class, &it.case_id);
        score.map_or(Outcomes::new(1, 1), |it| Outcomes::new(it.failures, it.scored))
    }

    fn fail(&self, it: &mut Tracked) {
        it.fail(self.release, &it.class.clone(), self.result(it));
        if let Some(score) = self.score(&it.class, &it.case_id) {
            let (case, line) = (score.case, |title: &str| title.replace(['\r', '\n'], " "));
            it.flaky |= score.is_flaky();
            it.title = case.title.as_deref().map(|title| excerpt(&line(title), MAX_TITLE_CHARS));
            (it.task, it.payload) = (case.task().map(str::to_owned), case.payload().to_owned());
        }
    }
}
