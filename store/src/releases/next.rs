//! The cases that a release's run still needs.

use futures_util::future::OptionFuture;
use holdpoint_domain::gate::next::{Next, NextCase, Reason};

use super::Release;
use crate::runs::evidence_of;
use crate::{Result, Store, blocking, policies};

impl Store {
    /// By the policy, the baseline and the reviews that its verdict had.
    pub async fn next(&self, release: &Release) -> Result<Next> {
        self.with_room_for_runs(&release.run_ids(), self.find_next(release)).await
    }

    async fn find_next(&self, release: &Release) -> Result<Next> {
        let version = Some(release.policy_version);
        let policy = policies::load(&self.pool, release.project_id, version).await?.parsed()?;
        let baseline = release.baseline.map(|number| self.run_of(release.project_id, number));
        let baseline = OptionFuture::from(baseline).await.transpose()?;
        let (run, report) = (self.run(release).await?, release.report.clone());
        let find = move || Next::of(&run, baseline.as_deref(), &policy, &report.findings);
        let mut next = blocking(find).await?;
        if !next.needs_vars() {
            return Ok(next);
        }
        let (missing, own): (Vec<_>, Vec<_>) =
            next.cases.iter_mut().partition(|case| case.reason == Reason::Missing);
        for (run_id, cases) in [(Some(release.run_id), own), (release.baseline_run_id, missing)] {
            let Some(run_id) = run_id else { continue };
            let positions = Vec::from_iter(cases.iter().filter_map(|case| case.evidence));
            let evidence = evidence_of(&self.pool, &self.objects, run_id, &positions).await?;
            for case in cases {
                case.vars = case.evidence.and_then(|it| NextCase::vars_in(evidence.get(&it)?));
            }
        }
        Ok(next)
    }
}
