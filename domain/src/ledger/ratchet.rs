//! Which releases move the bars of ratcheted classes, and how an owner resets one.

use std::collections::BTreeMap;

use super::audit::Event;
use super::facts::{conflict, invalid};
use super::outcome::Draft;
use super::sha256;
use super::{Answer, BarChange, Bars, ClassBar, Ledger, ReleaseRecord, Write, typed};
use crate::gate::RunResults;
use crate::gate::Status;
use crate::policy::Policy;

type Changes = BTreeMap<String, BarChange>;

impl Ledger {
    pub(super) fn ratchets(&self, policy: &Policy, class: &str) -> bool {
        policy.ratchet.as_ref().is_some_and(|it| it.covers(class, self.now.date_naive()))
    }

    /// The classes whose bar could start again from a release.
    pub fn resettable(&self, number: i32) -> Answer<Vec<String>> {
        let policy = self.policy()?.1;
        if policy.ratchet.is_none() {
            return Ok(Vec::new());
        }
        let rows = self.report(number)?.classes.iter().filter(|row| {
            row.cases_run > 0
                && policy.class(&row.class).is_gated()
                && self.ratchets(policy, &row.class)
        });
        Ok(rows.map(|row| row.class.clone()).collect())
    }

    pub(super) fn may_reset_bar(&self, release: &ReleaseRecord) -> Answer<()> {
        let main = &self.policy()?.1.main_branch;
        if self.resettable(release.number)?.is_empty() {
            Err(conflict("The policy's ratchet covers no class of this release."))
        } else if release.branch != *main {
            Err(conflict(format!("Only a release of {main} can set a bar.")))
        } else if self.build(&release.build)?.revocation_since(release).is_some()
            || release.status == Status::Revoked
        {
            Err(conflict("This build was revoked, so it cannot set a bar."))
        } else {
            Ok(())
        }
    }
}

/// Moves the bars of the classes that these results have under new names.
fn carry_bars(policy: &Policy, results: &RunResults, bars: &mut Bars) -> Changes {
    let renames = policy.renames(|class| results.contains_key(class));
    let moved = renames.iter().filter(|(old, _)| bars.contains_key(*old));
    let changes = moved.map(|(old, _)| (old.clone(), BarChange::Renamed)).collect();
    renames.carry(bars, |known, more| {
        known.shares.extend(more.shares);
        known.trial = None;
    });
    changes
}

impl Draft<'_> {
    /// For a release that is accepted now. `results` are its own, if it is not yet stored.
    pub(super) fn accept_into_bars(
        &mut self,
        release: &ReleaseRecord,
        results: Option<&RunResults>,
    ) -> Answer<()> {
        let (ledger, policy) = (self.ledger, self.ledger.policy()?.1);
        if release.branch != policy.main_branch {
            return Ok(());
        }
        let (mut bars, mut changes) = (ledger.bars()?.clone(), Changes::new());
        if policy.ratchet.is_some() {
            let results = results.map_or_else(|| ledger.results(release.number), Ok)?;
            changes = carry_bars(policy, results, &mut bars);
        }
        // A bar that is not kept up would be too loose if its class were ratcheted again.
        let ended = bars.extract_if(.., |class, _| !ledger.ratchets(policy, class));
        changes.extend(ended.map(|(class, _)| (class, BarChange::Ended)));
        if policy.ratchet.is_some() {
            let results = results.map_or_else(|| ledger.results(release.number), Ok)?;
            for (class, results) in results.iter().filter(|(it, _)| ledger.ratchets(policy, it)) {
                let is_new = !bars.contains_key(class);
                if is_new {
                    bars.insert(class.clone(), self.bar_of_baseline(release, policy, class)?);
                }
                let change = bars.get_mut(class).and_then(|bar| bar.accept(release, results));
                let change = change.or(is_new.then_some(BarChange::Filled));
                changes.extend(change.map(|change| (class.clone(), change)));
            }
        }
        self.save_bars(release, bars, changes);
        Ok(())
    }

    /// Until now the baseline has stood in for the class's bar, so it is the first run.
    fn bar_of_baseline(
        &self,
        release: &ReleaseRecord,
        policy: &Policy,
        class: &str,
    ) -> Answer<ClassBar> {
        let Some(baseline) = release.baseline else { return Ok(ClassBar::default()) };
        let baseline = self.ledger.release(baseline)?;
        if baseline.status == Status::Revoked {
            return Ok(ClassBar::default());
        }
        let results = self.ledger.results(baseline.number)?;
        let results = policy.names_of(class).filter_map(|name| results.get(name));
        let shares = results.flat_map(|results| ClassBar::of(baseline, results).shares);
        Ok(ClassBar { shares: shares.collect(), trial: None })
    }

    pub(super) fn adopt_into_bars(&mut self, release: &ReleaseRecord) -> Answer<()> {
        let (ledger, policy) = (self.ledger, self.ledger.policy()?.1);
        if policy.ratchet.is_none() || release.branch != policy.main_branch {
            return Ok(());
        }
        let mut bars = ledger.bars()?.clone();
        let mut changes = carry_bars(policy, ledger.results(release.number)?, &mut bars);
        for (class, results) in ledger.results(release.number)? {
            if ledger.ratchets(policy, class) {
                let change = bars.entry(class.clone()).or_default().fill(release, results);
                changes.extend(change.map(|change| (class.clone(), change)));
            }
        }
        self.save_bars(release, bars, changes);
        Ok(())
    }

    pub(super) fn withdraw_from_bars(&mut self, release: &ReleaseRecord) -> Answer<()> {
        let mut bars = self.ledger.bars()?.clone();
        let changes = bars
            .iter_mut()
            .filter_map(|(class, bar)| Some((class.clone(), bar.withdraw(&release.build)?)));
        let changes = changes.collect();
        bars.retain(|_, bar| !bar.shares.is_empty());
        self.save_bars(release, bars, changes);
        Ok(())
    }

    /// Every bar starts again from this release, under a policy that is not yet in force.
    pub(super) fn start_bars(&mut self, release: &ReleaseRecord, policy: &Policy) -> Answer<()> {
        let ledger = self.ledger;
        let results = ledger.results(release.number)?.iter();
        let results = results.filter(|(class, _)| ledger.ratchets(policy, class));
        let bars: Bars =
            results.map(|(class, it)| (class.clone(), ClassBar::of(release, it))).collect();
        let ended = ledger.bars()?.keys().map(|class| (class.clone(), BarChange::Ended));
        let changes = ended.chain(bars.keys().map(|class| (class.clone(), BarChange::Filled)));
        let changes = changes.collect();
        self.save_bars(release, bars, changes);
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
            return Err(invalid("The ratchet covers no such class of this release."));
        }
        let results = ledger.results(release.number)?.get(&class);
        let only_counts =
            || invalid("A bar needs the result of each case, and that class has only counts.");
        let mut bars = ledger.bars()?.clone();
        bars.insert(class.clone(), ClassBar::of(release, results.ok_or_else(only_counts)?));
        let sha256 = self.write_bars(bars);
        self.log(Event::BarReset { release: release.number, class, reason, sha256 });
        Ok(())
    }

    fn save_bars(&mut self, release: &ReleaseRecord, bars: Bars, changes: Changes) {
        if !changes.is_empty() {
            let sha256 = self.write_bars(bars);
            let event = Event::BarsChanged { release: release.number, changes, sha256 };
            self.log_consequence(self.ledger.now, event);
        }
    }

    /// Returns the digest of their JSON.
    fn write_bars(&mut self, bars: Bars) -> String {
        let digest = sha256(serde_json::to_string(&bars).expect("bars are plain data"));
        self.write(Write::Bars(bars));
        digest
    }
}
