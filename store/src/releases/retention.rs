//! Pruning: dropping an old release's transcripts and uploaded bytes, and nothing else.

use chrono::TimeDelta;
use holdpoint_domain::ledger::audit::Event;
use sqlx::PgTransaction;

use crate::change::Change;
use crate::{Result, Store};
use holdpoint_domain::ledger::SYSTEM;

/// How many releases are pruned under one lock, for which their project's writers wait.
const BATCH: i64 = 20;
/// The advisory lock that pruning takes alone, and that `verify` shares.
const PRUNING_LOCK: i64 = i64::from_be_bytes(*b"hp prune");

impl Store {
    /// Nothing is pruned until the transaction is dropped.
    pub(crate) async fn pause_pruning(&self) -> Result<PgTransaction<'static>> {
        let mut tx = self.pool.begin().await?;
        let lock = sqlx::query("SELECT pg_advisory_xact_lock_shared($1)");
        lock.bind(PRUNING_LOCK).execute(&mut *tx).await?;
        Ok(tx)
    }

    /// Prunes the releases older than `days` that nothing needs any more. Returns how many.
    pub async fn prune(&self, days: u16) -> Result<usize> {
        let projects = sqlx::query_scalar!("SELECT id FROM projects ORDER BY id");
        let mut total = 0;
        for project_id in projects.fetch_all(&self.pool).await? {
            loop {
                let mut tx = self.pool.begin().await?;
                let lock = sqlx::query("SELECT pg_advisory_xact_lock($1)");
                lock.bind(PRUNING_LOCK).execute(&mut *tx).await?;
                let mut change = self.lock(tx, project_id, SYSTEM.to_owned()).await?;
                let pruned = change.prune_some(days).await?;
                change.commit().await?;
                total += pruned;
                if pruned < BATCH as usize {
                    break;
                }
            }
        }
        Ok(total)
    }
}

impl Change {
    /// A release is live while it is recent or held. It stays whole, and so does the release that
    /// it was compared with. An expired hold is aged from its expiry, to leave time for a renewal.
    async fn prune_some(&mut self, days: u16) -> Result<usize> {
        let baselines = self.baselines().await?;
        let due = sqlx::query!(
            "WITH live AS (
               SELECT number, baseline FROM releases LEFT JOIN holds ON release_id = id
               WHERE project_id = $1 AND (status = 'held' OR submitted_at > $2
                 OR (status = 'expired' AND expires_at > $2))
             ), kept AS (
               SELECT number FROM live UNION SELECT baseline FROM live UNION SELECT unnest($3::integer[])
             )
             SELECT number, run_id FROM releases r JOIN runs ON runs.id = run_id
             WHERE project_id = $1 AND pruned_at IS NULL
               AND NOT EXISTS (SELECT FROM kept WHERE kept.number = r.number)
             ORDER BY number LIMIT $4",
            self.chain,
            self.now - TimeDelta::days(days.into()),
            &baselines,
            BATCH,
        );
        let due = due.fetch_all(&mut *self.tx).await?;
        for release in &due {
            sqlx::query!(
                "WITH artifacts AS (DELETE FROM artifact_blocks WHERE run_id = $1),
                   evidence AS (DELETE FROM evidence_blocks WHERE run_id = $1)
                 UPDATE runs SET pruned_at = $2 WHERE id = $1",
                release.run_id,
                self.now,
            )
            .execute(&mut *self.tx)
            .await?;
            self.record(&Event::Pruned { release: release.number, after_days: days }).await?;
        }
        Ok(due.len())
    }

    /// The numbers of the releases that a new build, on any branch, would be compared with.
    async fn baselines(&mut self) -> Result<Vec<i32>> {
        let branches = sqlx::query!(
            r#"SELECT DISTINCT r.branch, a.branch IS NOT NULL AS "has_adoption!"
               FROM releases r LEFT JOIN adoptions a USING (project_id, branch) WHERE project_id = $1"#,
            self.chain,
        );
        let (mut fetcher, mut numbers) = (self.fetcher(), Vec::new());
        let policy = fetcher.ask(&mut self.tx, |ledger| Ok(ledger.policy()?.1.clone())).await?;
        for row in branches.fetch_all(&mut *self.tx).await? {
            if row.has_adoption || policy.keeps_baseline(&row.branch) {
                let found = fetcher.ask(&mut self.tx, |it| it.baseline(Some(&row.branch))).await?;
                numbers.extend(found.map(|baseline| baseline.number));
            }
        }
        Ok(numbers)
    }
}
