//! What came before a candidate, under the names that its classes have now. Judging looks up the
//! past only through this, so nothing else in it has to know of renames.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::gate::{BuildSeries, Recalled, Results, RunResults, Source};
use crate::ledger::baseline::BaselineChoice;
use crate::ledger::failures::{Phase, Wanted};
use crate::ledger::reviews::{CaseRef, Cases};
use crate::ledger::{
    Answer, Build, Candidate, ClassRecord, Ledger, Recent, RecentFailure, RecountKind, Selection,
    Span,
};
use crate::policy::{Policy, Renames};
use crate::run::Run;

pub(super) struct Past<'a> {
    pub ledger: &'a Ledger,
    pub policy: &'a Policy,
    pub candidate: &'a Candidate,
    pub build: &'a Build,
    pub baseline: BaselineChoice<'a>,
    /// The first release that is no part of it.
    pub until: i32,
    pub run: &'a Run,
    pub renames: Renames,
}

impl<'a> Past<'a> {
    pub fn new(
        ledger: &'a Ledger,
        candidate: &'a Candidate,
        run: &'a Run,
        until: i32,
    ) -> Answer<Self> {
        let (policy, build) = (ledger.policy()?.1, ledger.build(&candidate.build)?);
        let baseline = ledger.choose_baseline(&candidate.branch, build, until)?;
        let renames = policy.renames_in(run);
        Ok(Self { ledger, policy, candidate, build, baseline, until, run, renames })
    }

    /// The greatest order of a build on this branch that does not come after the candidate's.
    pub fn last_order(&self, branch: &str) -> i32 {
        self.build.place(branch).map_or(i32::MAX, |place| place.order)
    }

    pub fn classes(&self, number: i32) -> Answer<BTreeMap<String, ClassRecord>> {
        let classes = self.ledger.classes(number)?.iter();
        let mut classes = classes.map(|it| (it.class.clone(), it.clone())).collect();
        self.renames.carry(&mut classes, |known: &mut ClassRecord, more| {
            known.weight = known.weight.max(more.weight);
            known.cases_run += more.cases_run;
            known.is_held |= more.is_held;
        });
        Ok(classes)
    }

    pub fn results(&self, number: i32) -> Answer<Cow<'a, RunResults>> {
        let mut results = Cow::Borrowed(self.ledger.results(number)?);
        if self.renames.iter().any(|(old, _)| results.contains_key(old)) {
            self.renames.carry(results.to_mut(), Results::absorb);
        }
        Ok(results)
    }

    /// Newest first.
    pub fn recent(&self, branch: &str, most: usize) -> Answer<Vec<Recent>> {
        let recent = self.ledger.recent(branch, most)?.iter();
        let earlier = |it: &&Recent| it.number < self.until && it.order <= self.last_order(branch);
        let mut recent = Vec::from_iter(recent.filter(earlier).cloned());
        for it in &mut recent {
            self.renames.carry(&mut it.sizes, |known, more| *known += more);
        }
        Ok(recent)
    }

    /// The failures from a release on, as reviews count them now. With a branch, only those there,
    /// and none of a later build.
    pub fn failures(&self, branch: Option<&str>, from: i32) -> Answer<Vec<RecentFailure>> {
        let up_to_order = branch.map_or(i32::MAX, |branch| self.last_order(branch));
        let builds = self.ledger.select(Selection::Recounted(from))?;
        let recounted = builds.into_iter().flat_map(|build| &build.releases).filter(|it| {
            (from..self.until).contains(&it.number)
                && it.place.order <= up_to_order
                && branch.is_none_or(|branch| it.branch == branch)
        });
        let (mut failures, mut but) = (Vec::new(), Vec::new());
        for (release, recount) in recounted.flat_map(|it| it.recounts.iter().map(move |r| (it, r)))
        {
            let (class, order, release) =
                (recount.class.clone(), release.place.order, release.number);
            let Some(case) = recount.case_id.clone() else { continue };
            if recount.kind.clears() {
                but.push(CaseRef { release, class, case_id: case });
            } else if recount.kind == RecountKind::Worse {
                let mut classes = self.ledger.classes(release)?.iter();
                let is_severe = classes.any(|it| it.class == class && it.weight == 3);
                let weight3_release = is_severe.then_some(release);
                failures.push(RecentFailure { class, case, release, order, weight3_release });
            }
        }
        // Counts never show that a case was left out, so their failures would only pile up here.
        let but_of = Vec::from_iter(self.run.records.keys().cloned());
        let (branch, until) = (branch.map(str::to_owned), self.until);
        let span = Span { branch, from, until, up_to_order, but_of, but };
        failures.extend_from_slice(self.ledger.failures(span)?);
        for it in failures.iter_mut().filter(|_| !self.renames.is_empty()) {
            it.class = self.renames.name(&it.class).to_owned();
        }
        Ok(failures)
    }

    /// The last failure of each of these cases that the list of failures still watches.
    pub fn listed(&self, cases: &Cases) -> Answer<Vec<RecentFailure>> {
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        // The list has a class's old name until the main branch uses the new one.
        let wanted = Wanted { cases: self.policy.under_all_names(cases), ..Wanted::default() };
        let listed = self.ledger.register(wanted)?.failures.values();
        let listed =
            listed.filter(|it| Phase::WATCHED.contains(&it.phase)).map(|it| RecentFailure {
                class: self.renames.name(&it.class).to_owned(),
                case: it.case_id.clone(),
                release: it.last_release,
                order: 0,
                weight3_release: None,
            });
        Ok(listed.collect())
    }

    /// The results of earlier builds or, for the build that a bar began with, its own. The bars are
    /// the main branch's, so a branch with a baseline of its own has only what is known to vary.
    pub fn recalled(&self, series: &BuildSeries) -> Answer<Recalled> {
        let (main, mut bars) = (&self.policy.main_branch, Cow::Borrowed(self.ledger.bars()?));
        if !self.renames.is_empty() {
            bars.to_mut().rename(&self.renames);
        }
        let has_bars = self.baseline.release.is_none_or(|it| it.branch == *main);
        let counts = |it: &Source, is_first| match it.build == self.candidate.build {
            true => has_bars && is_first,
            false => has_bars && it.order <= self.last_order(main) && it.order < self.until,
        };
        Ok(bars.recall(self.run, series, counts))
    }
}
