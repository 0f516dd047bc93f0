//! Pruning: dropping an old release's transcripts and uploaded bytes, and nothing else.

use chrono::TimeDelta;
use holdpoint_domain::ledger::{Actor, Command, SYSTEM};
use sqlx::PgTransaction;

use crate::{Result, Store};

/// How many releases are looked at under one lock, for which their project's writers wait.
const BATCH: usize = 20;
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
        let old = sqlx::query!(
            r#"SELECT project_id, array_agg(number ORDER BY number) AS "numbers!"
               FROM releases JOIN runs ON runs.id = run_id
               WHERE pruned_at IS NULL AND submitted_at <= $1 GROUP BY 1"#,
            self.now() - TimeDelta::days(days.into()),
        );
        let (actor, mut total) = (Actor::the_gate(), 0);
        for project in old.fetch_all(&self.pool).await? {
            for releases in project.numbers.chunks(BATCH) {
                let mut tx = self.pool.begin().await?;
                let lock = sqlx::query("SELECT pg_advisory_xact_lock($1)");
                lock.bind(PRUNING_LOCK).execute(&mut *tx).await?;
                let mut change = self.lock(tx, project.project_id, SYSTEM.to_owned()).await?;
                let command = Command::Prune { releases, after_days: days };
                let outcome = change.ask(|ledger| ledger.apply(&actor, command)).await?;
                total += outcome.log.len();
                change.carry_out(&actor, outcome).await?;
                change.commit().await?;
            }
        }
        Ok(total)
    }
}
