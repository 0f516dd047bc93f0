//! Which earlier releases a grown class is checked against for padding.

use std::collections::{BTreeMap, BTreeSet};

use super::Past;
use crate::gate::{Growth, RunResults, Status};
use crate::ledger::Answer;
use crate::policy::Rule;

/// Of each branch. Against the last release alone, padding in small steps would never show.
const RECENT_RELEASES: usize = 20;

impl Past<'_> {
    pub(super) fn growth(&self, now: &RunResults) -> Answer<BTreeMap<String, Vec<Growth>>> {
        let failing = Vec::from_iter(now.iter().filter(|(_, results)| !results.failed.is_empty()));
        if failing.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut recent = self.recent(&self.candidate.branch, RECENT_RELEASES)?;
        recent.extend(self.recent(&self.policy.main_branch, RECENT_RELEASES)?);
        recent.sort_by_key(|it| std::cmp::Reverse(it.number));
        // An approver saw the suite as it was then.
        let approved = recent.iter().position(|it| it.status == Status::Approved);
        recent.truncate(approved.map_or(usize::MAX, |index| index + 1));
        // The rest of a run that was cut short is no addition to the suite.
        let is_partial = |rule: &Rule| matches!(rule, Rule::IncompleteRun | Rule::Shrunk);
        recent.retain(|it| !it.stopped_by.iter().any(is_partial));

        let mut smaller = Vec::new();
        for (class, results) in failing {
            let mut sizes = BTreeSet::new();
            for it in &recent {
                let size = it.sizes.get(class);
                if size.is_some_and(|size| *size < results.len() && sizes.insert(size)) {
                    smaller.push((class, results, it.number, self.results(it.number)?));
                }
            }
        }
        let mut growth: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (class, results, number, earlier) in smaller {
            if let Some(found) =
                earlier.get(class).and_then(|it| Growth::new(number, results, |id| it.has(id)))
            {
                growth.entry(class.clone()).or_default().push(found);
            }
        }
        Ok(growth)
    }
}
