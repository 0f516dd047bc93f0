//! What the audit log says of a change of the bars.

use std::collections::BTreeMap;

use crate::wording::list;
use crate::words;

words! {
    /// What a release did to a class's bar. Only the logs of version 0.2.0 have the trials.
    pub enum BarChange {
        Filled, Tightened, Restarted, Withdrawn, Ended, Renamed,
        TrialOpened, TrialContinued, TrialFailed,
    }
}

impl BarChange {
    /// What the gate did, given each class's change.
    pub(super) fn describe_all(changes: &BTreeMap<String, Self>) -> String {
        let clauses = Self::ALL.iter().filter_map(|kind| {
            let classes = changes.iter().filter(|(_, it)| *it == kind).map(|(class, _)| class);
            let classes = Some(list(classes, 5)).filter(|classes| !classes.is_empty())?;
            Some(format!("{} {classes}", kind.describe()))
        });
        match Vec::from_iter(clauses).join("; ") {
            none if none.is_empty() => "noted what its runs show of their noise".to_owned(),
            clauses => clauses,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Filled => "added its results to the bar of",
            Self::Tightened => "tightened the bar of",
            Self::Restarted => "began again from its results the bar of",
            Self::Withdrawn => "took its results out of the bar of",
            Self::Ended => "dropped the bar of",
            Self::Renamed => "carried over the bar of",
            Self::TrialOpened => "opened a trial of a tighter bar for",
            Self::TrialContinued => "counted it towards the trial of",
            Self::TrialFailed => "ended the trial, and kept the bar of",
        }
    }
}
