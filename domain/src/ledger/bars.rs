//! Which releases move the bars, and how an owner resets one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::audit::Event;
use super::facts::{conflict, invalid};
use super::outcome::Draft;
use super::{Answer, BarChange, Ledger, ReleaseRecord, Write, sha256, typed};
use crate::gate::report::{Finding, Report};
use crate::gate::{BAR_BUILDS, Bar, Bars, RunSeries, Series, Source, Status};
use crate::policy::Policy;

type Changes = BTreeMap<String, BarChange>;

impl Ledger {
    /// The classes whose bar could start again from a release.
    pub fn resettable(&self, number: i32) -> Answer<Vec<String>> {
        let (policy, rows) = (self.policy()?.1, &self.report(number)?.classes);
        let rows = rows.iter().filter(|it| it.cases_run > 0 && policy.class(&it.class).is_gated());
        Ok(rows.map(|row| row.class.clone()).collect())
    }

    pub(super) fn may_reset_bar(&self, release: &ReleaseRecord) -> Answer<()> {
        let main = &self.policy()?.1.main_branch;
        if release.branch != *main {
            Err(conflict(format!("Only a release of {main} can set a bar.")))
        } else if self.resettable(release.number)?.is_empty() {
            Err(conflict("This release has no result for a gated class."))
        } else if self.build(&release.build)?.revocation_since(release).is_some()
            || release.status == Status::Revoked
        {
            Err(conflict("This build was revoked, so it cannot set a bar."))
        } else {
            Ok(())
        }
    }
}

fn source(release: &ReleaseRecord, series: &RunSeries) -> Source {
    let (build, order) = (release.build.clone(), release.place.order);
    Source { build, order, files: series.digest.clone() }
}

/// Gives the bars the names that an accepted run has, and ends those of the classes that it lacks.
fn follow_classes(bars: &mut Bars, policy: &Policy, series: &RunSeries) -> Changes {
    let renames = policy.renames(|class| series.classes.contains_key(class));
    let moved = renames.iter().filter(|(old, _)| bars.classes.contains_key(*old));
    let mut changes: Changes = moved.map(|(old, _)| (old.clone(), BarChange::Renamed)).collect();
    bars.rename(&renames);
    let ended = bars.classes.extract_if(.., |class, _| !series.classes.contains_key(class));
    changes.extend(ended.map(|(class, _)| (class, BarChange::Ended)));
    bars.varying.add(&series.varying);
    changes
}

/// Adds an accepted build to a bar or, where a person has accepted its drop, begins again.
fn take_in(bar: &mut Bar, source: &Source, series: &Series, restarts: bool) -> Option<BarChange> {
    if restarts {
        *bar = Bar::of(source, series);
        return Some(BarChange::Restarted);
    }
    bar.add(source, series)
        .then(|| if bar.tighten() { BarChange::Tightened } else { BarChange::Filled })
}

impl Draft<'_> {
    /// For a release that is accepted now.
    pub(super) fn accept_into_bars(
        &mut self,
        release: &ReleaseRecord,
        report: &Report,
        series: &RunSeries,
    ) -> Answer<()> {
        let (policy, before) = (self.ledger.policy()?.1, self.ledger.bars()?);
        let (mut bars, source) = (before.clone(), source(release, series));
        let is_older = |it: &Source| it.order > source.order;
        if bars.classes.values().flat_map(Bar::sources).any(is_older) {
            return Ok(());
        }
        let mut changes = follow_classes(&mut bars, policy, series);
        let waived = Vec::from_iter(report.stops().filter(|it| it.exception.is_some()));
        for (class, own) in &series.classes {
            let is_drop =
                |it: &&Finding| it.rule.is_about_change() && it.class.as_ref() == Some(class);
            let bar = bars.classes.entry(class.clone()).or_default();
            let change = take_in(bar, &source, &own.trials, waived.iter().any(is_drop));
            changes.extend(change.map(|change| (class.clone(), change)));
        }
        let restarts = waived.iter().any(|it| it.class.is_none() && policy.is_drop(&it.rule));
        take_in(&mut bars.tasks, &source, &series.tasks, restarts);
        if !changes.is_empty() || bars != *before {
            self.save_bars(release.number, bars, changes);
        }
        Ok(())
    }

    /// Every bar begins again from a release that was adopted, or that the gate was started from.
    pub(super) fn restart_bars(&mut self, release: &ReleaseRecord) -> Answer<()> {
        let (ledger, policy) = (self.ledger, self.ledger.policy()?.1);
        if release.branch != policy.main_branch {
            return Ok(());
        }
        let series = &ledger.series_of(release)?.sum;
        let (mut bars, source) = (ledger.bars()?.clone(), source(release, series));
        let mut changes = follow_classes(&mut bars, policy, series);
        for (class, own) in &series.classes {
            bars.classes.insert(class.clone(), Bar::of(&source, &own.trials));
            changes.insert(class.clone(), BarChange::Restarted);
        }
        bars.tasks = Bar::of(&source, &series.tasks);
        self.save_bars(release.number, bars, changes);
        Ok(())
    }

    pub(super) fn withdraw_from_bars(&mut self, release: &ReleaseRecord) -> Answer<()> {
        let (mut bars, mut changes) = (self.ledger.bars()?.clone(), Changes::new());
        for (class, bar) in &mut bars.classes {
            if bar.withdraw(&release.build) {
                changes.insert(class.clone(), BarChange::Withdrawn);
            }
        }
        if bars.tasks.withdraw(&release.build) || !changes.is_empty() {
            self.save_bars(release.number, bars, changes);
        }
        Ok(())
    }

    pub(super) fn reset_bar(
        &mut self,
        release: &ReleaseRecord,
        class: &str,
        reason: &str,
    ) -> Answer<()> {
        let (ledger, reason) = (self.ledger, typed::text("reason", reason).map_err(invalid)?);
        let class = class.trim().to_owned();
        if !ledger.resettable(release.number)?.contains(&class) {
            return Err(invalid("This release has no result for such a gated class."));
        }
        let series = &ledger.series_of(release)?.sum;
        let own = series.classes.get(&class).ok_or_else(|| {
            invalid("A bar needs the result of each case, and that class has only counts.")
        })?;
        let mut bars = ledger.bars()?.clone();
        bars.classes.insert(class.clone(), Bar::of(&source(release, series), &own.trials));
        let sha256 = self.write_bars(bars);
        self.log(Event::BarReset { release: release.number, class, reason, sha256 });
        Ok(())
    }

    /// Makes the bars of a project that an earlier version kept: of the releases that each class's
    /// bar had, and then of the latest accepted builds since an adoption.
    pub(super) fn fill_bars(&mut self, had: &BTreeMap<String, Vec<i32>>) -> Answer<()> {
        let (ledger, policy, mut latest) = (self.ledger, self.ledger.policy()?.1, Vec::new());
        let adopted = ledger.adoption(&policy.main_branch)?.map(|it| it.release);
        ledger.walk_accepted(&policy.main_branch, None, None, |build, release| {
            latest.extend(build.ships(release).then_some(release.number));
            let is_done = latest.len() == BAR_BUILDS || adopted == Some(release.number);
            if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let numbers = BTreeSet::from_iter(had.values().flatten().chain(&latest));
        let releases = numbers.iter().map(|number| ledger.release(**number));
        let mut releases = releases.collect::<Answer<Vec<_>>>()?;
        releases.sort_by_key(|it| it.place);
        let series = releases.iter().map(|it| Ok(&ledger.series_of(it)?.sum));
        let (series, mut bars) = (series.collect::<Answer<Vec<_>>>()?, Bars::default());
        for (release, series) in releases.iter().zip(series) {
            let (source, is_recent) = (source(release, series), latest.contains(&release.number));
            bars.rename(&policy.renames(|class| series.classes.contains_key(class)));
            for (class, own) in &series.classes {
                let had =
                    Vec::from_iter(policy.names_of(class).filter_map(|it| had.get(it)).flatten());
                let is_later = had.iter().min().is_none_or(|first| **first < release.number);
                if had.contains(&&release.number) || is_recent && is_later {
                    bars.classes.entry(class.clone()).or_default().add(&source, &own.trials);
                }
            }
            if is_recent {
                bars.tasks.add(&source, &series.tasks);
                bars.varying.add(&series.varying);
            }
        }
        if let Some(last) = releases.last() {
            let changes = bars.classes.keys().map(|class| (class.clone(), BarChange::Filled));
            let changes = changes.collect();
            self.save_bars(last.number, bars, changes);
        }
        Ok(())
    }

    fn save_bars(&mut self, release: i32, bars: Bars, changes: Changes) {
        let sha256 = self.write_bars(bars);
        self.log_consequence(Event::BarsChanged { release, changes, sha256 });
    }

    /// Returns the digest of their JSON.
    fn write_bars(&mut self, bars: Bars) -> String {
        let text = serde_json::to_string(&bars).expect("bars are plain data");
        let digest = sha256(&text);
        self.write(Write::Bars(text));
        digest
    }
}
