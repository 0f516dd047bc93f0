//! Which old releases may lose their transcripts and uploaded bytes.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use super::audit::Event;
use super::outcome::Draft;
use super::{Answer, Ledger, ReleaseRecord, Selection, Time, Write};
use crate::gate::Status;

impl Ledger {
    /// An expired hold is aged from its expiry, to leave time for a renewal.
    fn is_live(&self, release: &ReleaseRecord, since: Time) -> bool {
        let hold_ends = release.terms.as_ref().map(|terms| terms.expires_at);
        release.submitted_at > since
            || matches!(release.status, Status::Held | Status::Expired) && hold_ends > Some(since)
    }

    /// A release stays whole while it is live, a baseline, or what a live one was compared with.
    fn is_needed(&self, release: &ReleaseRecord, since: Time) -> Answer<bool> {
        let is_it = |number| number == Some(release.number);
        if self.is_live(release, since)
            || is_it(self.baseline(Some(&release.branch))?.map(|it| it.number))
        {
            return Ok(true);
        }
        let builds = self.select(Selection::ComparedWith(release.number))?;
        let mut later = builds.into_iter().flat_map(|build| &build.releases);
        Ok(later.any(|it| is_it(it.baseline) && self.is_live(it, since)))
    }
}

impl Draft<'_> {
    /// A run goes only when none of the releases that share it is needed.
    pub(super) fn prune(&mut self, numbers: &[i32], after_days: u16) -> Answer<()> {
        let (ledger, mut seen) = (self.ledger, BTreeSet::new());
        let since = ledger.now - TimeDelta::days(after_days.into());
        for &number in numbers {
            let release = ledger.release(number)?;
            if release.is_pruned || !seen.insert(release.run) {
                continue;
            }
            let sharing = ledger.build(&release.build)?.releases.iter();
            let sharing = sharing.filter(|it| it.run == release.run);
            let needed = sharing.clone().map(|it| ledger.is_needed(it, since));
            if !needed.collect::<Answer<Vec<_>>>()?.contains(&true) {
                self.write(Write::Prune(release.run));
                sharing.for_each(|it| self.log(Event::Pruned { release: it.number, after_days }));
            }
        }
        Ok(())
    }
}
