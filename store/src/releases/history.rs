//! What the gate is told of a project's earlier releases.

use std::collections::BTreeMap;

use holdpoint_domain::gate::{EarlierRelease, History};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::report::Rule;
use holdpoint_domain::workflow::Status;

use super::Baseline;
use crate::change::Change;
use crate::word::Word;
use crate::{Error, Result};

impl Change {
    pub(super) async fn history(
        &mut self,
        policy: &Policy,
        baseline: Option<&Baseline>,
        build: &str,
        branch: &str,
    ) -> Result<History> {
        let adopted_here = baseline.filter(|it| it.branch == branch).map(|it| it.number);
        let since = self.last_accepted(branch).await?.max(adopted_here).unwrap_or(0);
        let since_baseline = baseline.map_or(i32::MAX, |it| it.number).max(since);
        let mut history =
            History { earlier: self.earlier_releases(build).await?, ..History::default() };
        self.add_failures(&mut history, branch, since, since_baseline).await?;
        if let Some(baseline) = baseline {
            let weights = sqlx::query!(
                "SELECT class, weight FROM class_results WHERE release_id = $1",
                baseline.id
            );
            let weights = weights.map(|row| (row.class, row.weight as u8));
            history.baseline_weights.extend(weights.fetch_all(&mut *self.tx).await?);
            history.held_in_a_row =
                self.held_in_a_row(&baseline.branch, policy.hold.max_consecutive).await?;
        }
        Ok(history)
    }

    async fn earlier_releases(&mut self, build: &str) -> Result<Vec<EarlierRelease>> {
        let rows = sqlx::query!(
            r#"SELECT number, status AS "status: Word<Status>", stopped_by FROM releases
               WHERE project_id = $1 AND build = $2 ORDER BY number"#,
            self.chain,
            build,
        );
        let mut earlier = Vec::new();
        for row in rows.fetch_all(&mut *self.tx).await? {
            let rules = row.stopped_by.into_iter().map(Rule::try_from);
            let stopped_by = rules.collect::<Result<_, _>>().map_err(Error::internal)?;
            earlier.push(EarlierRelease { number: row.number, status: row.status.0, stopped_by });
        }
        Ok(earlier)
    }

    async fn last_accepted(&mut self, branch: &str) -> Result<Option<i32>> {
        let number = sqlx::query_scalar!(
            "SELECT max(number) FROM releases
             WHERE project_id = $1 AND branch = $2 AND accepted_at IS NOT NULL",
            self.chain,
            branch,
        );
        Ok(number.fetch_one(&mut *self.tx).await?)
    }

    /// The failures of stopped releases: after `since` on this branch, and after `since_elsewhere`
    /// on others. So once a person has accepted a recovery or a removal, it is not asked about again.
    async fn add_failures(
        &mut self,
        history: &mut History,
        branch: &str,
        since: i32,
        since_elsewhere: i32,
    ) -> Result<()> {
        let rows = sqlx::query!(
            r#"SELECT class, branch = $2 AS "is_here!", weight = 3 AS "is_weight3!",
                 array_agg(DISTINCT failure) AS "failures!"
               FROM releases JOIN class_results c ON release_id = id, unnest(failures) failure
               WHERE project_id = $1 AND accepted_at IS NULL AND c.verdict <> 'ignored'
                 AND number > $3 AND (branch = $2 OR number > $4)
               GROUP BY 1, 2, 3"#,
            self.chain,
            branch,
            since,
            since_elsewhere,
        );
        for row in rows.fetch_all(&mut *self.tx).await? {
            if row.is_here && row.is_weight3 {
                let failures = row.failures.iter().cloned().collect();
                history.failed_weight3.insert(row.class.clone(), failures);
            }
            let failed =
                if row.is_here { &mut history.failed_here } else { &mut history.failed_elsewhere };
            failed.entry(row.class).or_default().extend(row.failures);
        }
        Ok(())
    }

    /// The classes that each of the branch's last `most` accepted builds held.
    async fn held_in_a_row(&mut self, branch: &str, most: u32) -> Result<BTreeMap<String, u32>> {
        let classes = sqlx::query_scalar!(
            "SELECT class FROM class_results WHERE is_held AND release_id IN (
               SELECT DISTINCT ON (build_order) id FROM releases
               WHERE project_id = $1 AND branch = $2 AND accepted_at IS NOT NULL
               ORDER BY build_order DESC, number DESC LIMIT $3)
             GROUP BY class HAVING count(*) = $3",
            self.chain,
            branch,
            i64::from(most),
        );
        Ok(classes.fetch_all(&mut *self.tx).await?.into_iter().map(|class| (class, most)).collect())
    }
}
