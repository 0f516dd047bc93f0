//! What the gate is told of a project's earlier releases.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::baseline::Footing;
use super::{Answer, Entry, Failure, Ledger, Selection, Status};
use crate::gate::report::{Report, Verdict};
use crate::gate::{EarlierRelease, History, SetAside};
use crate::policy::{Policy, Rule};
use crate::run::Run;

type CasesByClass = BTreeMap<String, BTreeSet<String>>;

/// Whether a person who accepted `release` could know of a failure, and spoke for its build.
/// What is said of an older build settles nothing about a newer one.
fn answers_for(release: &Entry, failed_in: i32, failure: &Failure) -> bool {
    failed_in <= release.number && failure.order <= release.place.order
}

/// The approvals on a branch that accepted a removal or a recovery.
pub(super) struct Excuses<'a>(Vec<(&'a Entry, &'a Report)>, &'a Policy);

impl Excuses<'_> {
    pub(super) fn cover(&self, rule: &Rule, failed_in: i32, failure: &Failure) -> bool {
        let names = |report: &Report| {
            // A class that is gone altogether has no row, and its finding no class.
            let renamed = || report.class(self.1.new_name(&failure.class));
            let class = report.class(&failure.class).or_else(renamed).map(|row| &row.class);
            let findings = report.findings.iter();
            let mut findings = findings.filter(|it| it.rule == *rule && it.class.as_ref() == class);
            findings.any(|finding| finding.cases.binary_search(&failure.case).is_ok())
        };
        self.0.iter().any(|(by, report)| answers_for(by, failed_in, failure) && names(report))
    }
}

impl Ledger {
    pub(super) fn history(
        &self,
        build: &str,
        branch: &str,
        footing: &Footing,
        run: &Run,
    ) -> Answer<History> {
        let mut history = History { earlier: self.earlier(build)?, ..History::default() };
        self.add_failures(&mut history, branch, footing, run)?;
        let baseline = footing.baseline.map(|(release, _)| release);
        history.bars = self.bars_for(baseline)?;
        for release in baseline.into_iter().chain(footing.set_aside) {
            for it in self.classes(release.number)? {
                let weight = history.baseline_weights.entry(it.class.clone()).or_default();
                *weight = it.weight.max(*weight);
            }
        }
        if let Some(release) = footing.set_aside {
            let classes = self.classes(release.number)?.iter();
            let sizes = classes.map(|it| (it.class.clone(), it.cases_run)).collect();
            history.set_aside = Some(SetAside { number: release.number, sizes });
        }
        if let Some(release) = baseline.or(footing.set_aside) {
            history.held_in_a_row = self.held_in_a_row(&release.branch)?;
        }
        Ok(history)
    }

    /// The build's stopped releases, as the new one will leave them. A start answers for those
    /// before it.
    fn earlier(&self, build: &str) -> Answer<Vec<EarlierRelease>> {
        let releases = &self.build(build)?.releases;
        let start = releases.iter().position(|it| it.start.is_some());
        let stopped = releases[start.unwrap_or(0)..].iter().filter(|it| !it.status.is_accepted());
        let earlier = stopped.map(|release| EarlierRelease {
            number: release.number,
            status: match release.status_at(self.now) {
                Status::Held => Status::Superseded,
                ended => ended,
            },
            stopped_by: release.faults.clone(),
        });
        Ok(earlier.collect())
    }

    /// A failure counts until the baseline is a build that was first submitted after it, so running
    /// an older build again settles nothing. On a branch that is compared with another's baseline,
    /// it also counts until such a build is accepted there. An approver can excuse it sooner.
    fn add_failures(
        &self,
        history: &mut History,
        branch: &str,
        footing: &Footing,
        run: &Run,
    ) -> Answer<()> {
        let baseline = footing.baseline.map(|(release, _)| release);
        let since = baseline.map_or(0, |it| it.place.order);
        let since_here = match baseline {
            Some(baseline) if baseline.branch != branch => {
                let newest = |_, release: &Entry| ControlFlow::Break(release.place.order);
                self.walk_accepted(branch, None, newest)?.unwrap_or(0).min(since)
            }
            _ => since,
        };
        // Counts never show that a case was left out, so their failures would only pile up here.
        let counted = Vec::from_iter(run.records.keys().cloned());
        let here = self.failures(Some(branch), since_here, &counted)?;
        let anywhere = if baseline.is_some() { self.failures(None, since, &counted)? } else { &[] };
        if here.is_empty() && anywhere.is_empty() {
            return Ok(());
        }
        let excuses = self.excuses(branch, since_here)?;
        let is_open = |rule: &Rule, failed_in: i32, failure: &Failure| {
            // The gate reads the baseline's own failures from its run.
            let is_the_baselines = footing.baseline.is_some_and(|(baseline, adoption)| {
                let is_adopted = adoption.is_some() && baseline.branch == branch;
                failed_in == baseline.number
                    || is_adopted && answers_for(baseline, failed_in, failure)
            });
            failed_in >= since_here && !is_the_baselines && !excuses.cover(rule, failed_in, failure)
        };
        let open = |failures: &[Failure], rule: Rule, when: fn(&Failure) -> Option<i32>| {
            let mut cases = CasesByClass::new();
            for it in failures.iter().filter(|it| when(it).is_some_and(|at| is_open(&rule, at, it)))
            {
                cases.entry(it.class.clone()).or_default().insert(it.case.clone());
            }
            cases
        };
        history.failed_weight3 = open(here, Rule::Recovered, |it| it.weight3_release);
        history.failed_here = open(here, Rule::DroppedFailures, |it| Some(it.release));
        history.failed_elsewhere = open(anywhere, Rule::DroppedFailures, |it| Some(it.release));
        history.failed_elsewhere.retain(|class, cases| {
            cases.retain(|id| !history.failed_here.get(class).is_some_and(|it| it.contains(id)));
            !cases.is_empty()
        });
        Ok(())
    }

    pub(super) fn excuses(&self, branch: &str, from: i32) -> Answer<Excuses<'_>> {
        let rules = vec![Rule::DroppedFailures, Rule::Recovered];
        let builds = self.select(Selection::Approved { branch: branch.to_owned(), from, rules })?;
        let releases = builds.into_iter().flat_map(|build| &build.releases);
        let approved = releases.filter(|it| it.branch == branch && it.status == Status::Approved);
        let excuses = approved.map(|release| Ok((release, self.report(release.number)?)));
        Ok(Excuses(excuses.collect::<Answer<_>>()?, self.policy()?.1))
    }

    /// The classes that each of the branch's last few accepted builds held.
    fn held_in_a_row(&self, branch: &str) -> Answer<BTreeMap<String, u32>> {
        let most = self.policy()?.1.hold.max_consecutive;
        let mut latest = Vec::new();
        self.walk_accepted(branch, None, |_, release| {
            latest.push(release);
            let goes_on = latest.len() < most as usize && release.status == Status::Approved;
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let mut times = BTreeMap::new();
        for release in latest.iter().filter(|it| it.status == Status::Approved) {
            for held in self.classes(release.number)?.iter().filter(|it| it.is_held) {
                *times.entry(held.class.clone()).or_default() += 1;
            }
        }
        // A run of holds goes on under a class's new name.
        let policy = self.policy()?.1;
        let renames = policy.renames(|it| times.contains_key(it) && policy.new_name(it) == it);
        renames.carry(&mut times, |known: &mut u32, more| *known = most.min(*known + more));
        times.retain(|_, times| *times == most);
        Ok(times)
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
