//! The results that each ratcheted class's bar is made of, and how a trial replaces them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ReleaseRecord;
use crate::gate::{BAR_RUNS, Bar, Results};
use crate::stats::ALPHA;
use crate::wording::list;
use crate::words;

/// A trial must beat the bar by more than the release that opened it, since it moves the bar for good.
const TRIAL_ALPHA: f64 = 0.01;

/// By class.
pub type Bars = BTreeMap<String, ClassBar>;

/// One class's bar.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClassBar {
    /// Oldest first. Each keeps only the results that count.
    pub shares: Vec<Share>,
    pub trial: Option<Probation>,
}

/// What one release gave to a bar or to a trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub release: i32,
    pub build: String,
    pub results: Results,
}

/// The builds after one that beat the bar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probation {
    /// The build that did. It may have been lucky, so it has no share.
    pub opened_by: String,
    pub shares: Vec<Share>,
}

words! {
    /// What a release did to a class's bar.
    pub enum BarChange { Filled, TrialOpened, TrialContinued, TrialFailed, Tightened, Withdrawn, Ended, Renamed }
}

impl BarChange {
    /// What the gate did, given each class's change.
    pub(super) fn describe_all(changes: &BTreeMap<String, Self>) -> String {
        let clauses = Self::ALL.iter().filter_map(|kind| {
            let classes = changes.iter().filter(|(_, it)| *it == kind).map(|(class, _)| class);
            let classes = Some(list(classes, 5)).filter(|classes| !classes.is_empty())?;
            Some(format!("{} {classes}", kind.describe()))
        });
        Vec::from_iter(clauses).join("; ")
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Filled => "added its results to the bar of",
            Self::TrialOpened => "opened a trial of a tighter bar for",
            Self::TrialContinued => "counted it towards the trial of",
            Self::TrialFailed => "ended the trial, and kept the bar of",
            Self::Tightened => "tightened the bar of",
            Self::Withdrawn => "took its results out of the bar of",
            Self::Ended => "dropped the bar of",
            Self::Renamed => "carried over the bar of",
        }
    }
}

fn together(shares: &[Share]) -> Bar {
    Bar::new(shares.iter().map(|share| &share.results))
}

impl Share {
    fn new(release: &ReleaseRecord, results: &Results) -> Self {
        let results = Results { unscored: Default::default(), ..results.clone() };
        Self { release: release.number, build: release.build.clone(), results }
    }
}

impl ClassBar {
    /// A bar of one release.
    pub(super) fn of(release: &ReleaseRecord, results: &Results) -> Self {
        Self { shares: vec![Share::new(release, results)], trial: None }
    }

    pub fn bar(&self) -> Bar {
        together(&self.shares)
    }

    /// Takes an accepted release's results into the trial, or else into the bar.
    pub(super) fn accept(
        &mut self,
        release: &ReleaseRecord,
        results: &Results,
    ) -> Option<BarChange> {
        let against = self.bar().test(&Bar::new([results]));
        let is_of_build = |share: &Share| share.build == release.build;
        let is_new_build = !self.shares.iter().any(is_of_build);
        let tried = match &mut self.trial {
            _ if !against.is_covered || !is_new_build => None,
            Some(trial) if trial.opened_by == release.build => return None,
            Some(trial) if trial.shares.iter().any(is_of_build) => None,
            Some(trial) => {
                trial.shares.push(Share::new(release, results));
                Some(self.judge_trial())
            }
            None if against.runs == BAR_RUNS && against.tails.better <= ALPHA => {
                self.trial =
                    Some(Probation { opened_by: release.build.clone(), shares: Vec::new() });
                return Some(BarChange::TrialOpened);
            }
            None => None,
        };
        let filled = self.fill(release, results);
        tried.or(filled)
    }

    fn judge_trial(&mut self) -> BarChange {
        let Some(trial) = self.trial.take_if(|it| it.shares.len() == usize::from(BAR_RUNS)) else {
            return BarChange::TrialContinued;
        };
        if self.bar().test(&together(&trial.shares)).tails.better > TRIAL_ALPHA {
            return BarChange::TrialFailed;
        }
        self.shares = trial.shares;
        BarChange::Tightened
    }

    /// Adds the results of the cases that have fewer than three, and none from this build.
    pub(super) fn fill(&mut self, release: &ReleaseRecord, results: &Results) -> Option<BarChange> {
        let (bar, before) = (self.bar(), self.clone());
        // Otherwise a suite that is generated anew for each run would grow the bar without end.
        if !bar.test(&Bar::new([results])).is_covered {
            self.shares.iter_mut().for_each(|share| share.results.retain(|id| results.has(id)));
            self.trial = None;
        }
        let own = Vec::from_iter(self.shares.iter().filter(|it| it.build == release.build));
        let mut share = Share::new(release, results);
        share.results.retain(|id| {
            bar.case(id).is_none_or(|(_, results)| results < BAR_RUNS)
                && !own.iter().any(|share| share.results.has(id))
        });
        self.shares.push(share);
        self.shares.retain(|share| !share.results.is_empty());
        (*self != before).then_some(BarChange::Filled)
    }

    /// Takes a build's results out. Later builds fill the gap.
    pub(super) fn withdraw(&mut self, build: &str) -> Option<BarChange> {
        let before = self.clone();
        self.trial.take_if(|trial| trial.opened_by == build);
        let of_trial = self.trial.iter_mut().map(|trial| &mut trial.shares);
        of_trial.chain([&mut self.shares]).for_each(|it| it.retain(|share| share.build != build));
        (*self != before).then_some(BarChange::Withdrawn)
    }
}
