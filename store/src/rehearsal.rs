//! A project's policy, rehearsed on the runs of its main branch.

use std::sync::Arc;

use holdpoint_domain::gate::{BAR_BUILDS, Varying};
use holdpoint_domain::rehearsal::{MOST_TRIALS, Rehearsal, Suite, WORK};

use crate::cache::Key;
use crate::releases::ReleaseFilter;
use crate::{Access, Error, Result, Store};

/// How many of the branch's latest releases are searched for accepted ones.
const SEARCHED: usize = 100;

impl Store {
    /// From the latest accepted builds of the main branch or, without any, from its latest release.
    /// `None` if it has no release. It takes seconds, once for each history, policy and day.
    pub async fn rehearsal(&self, access: &Access) -> Result<Option<Arc<Rehearsal>>> {
        let policy = self.policy(access, None).await?;
        let branch = Some(policy.parsed()?.main_branch);
        let filter = ReleaseFilter { branch, ..ReleaseFilter::default() };
        let recent = self.releases(access, &filter, SEARCHED).await?.items;
        let accepted = recent.iter().filter(|it| it.may_ship && it.number == it.latest);
        let accepted = Vec::from_iter(accepted.take(BAR_BUILDS).map(|it| it.number));
        let Some(number) = accepted.first().copied().or(recent.first().map(|it| it.number)) else {
            return Ok(None);
        };
        let (latest, mut earlier) = (self.release(access, number).await?, Vec::new());
        for &number in accepted.iter().skip(1).rev() {
            let release = self.release(access, number).await?;
            if release.trial_count.max(latest.trial_count) <= MOST_TRIALS as i64 {
                earlier.push(release);
            }
        }

        let today = self.now().date_naive();
        let ids = earlier.iter().chain([&latest]).map(|it| it.id).collect();
        let key = Key::Rehearsal(ids, policy.version, today);
        let load = async {
            let (run, mut past) = (self.run(&latest).await?, Vec::new());
            for release in &earlier {
                past.push(self.run(release).await?);
            }
            let varying = latest.report.classes.iter().filter(|row| row.varies);
            let classes = varying.map(|row| row.class.clone()).collect();
            let (varying, policy) = (Varying { classes, tasks: false }, policy.text);
            let rehearse = move || {
                let earlier = past.iter().map(|it| &**it).collect();
                Suite { run: &run, earlier, policy: &policy, varying, today }.rehearse(WORK)
            };
            let rehearsal = self.heavy(rehearse).await?;
            Ok((rehearsal.map_err(|error| Error::invalid(error.to_string()))?, 8 << 10))
        };
        self.caches.get_or_load(&key, load).await.map(Some)
    }
}
