//! What the gate is told of a project's earlier releases.

use std::collections::{BTreeMap, BTreeSet};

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
        let mut history = History {
            earlier: self.earlier_releases(build).await?,
            failed_weight3: self.failed_weight3(branch, adopted_here).await?,
            ..History::default()
        };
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

    /// Since the branch's baseline or last accepted release, whichever is later: once a person
    /// has accepted a recovery, it is not asked about again.
    async fn failed_weight3(
        &mut self,
        branch: &str,
        baseline: Option<i32>,
    ) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let rows = sqlx::query!(
            r#"SELECT class, array_agg(DISTINCT failure) AS "failures!"
               FROM releases JOIN class_results c ON release_id = id, unnest(failures) failure
               WHERE project_id = $1 AND branch = $2 AND weight = 3 AND c.verdict <> 'ignored'
                 AND number > greatest(0, $3, (
                   SELECT max(number) FROM releases
                   WHERE project_id = $1 AND branch = $2 AND accepted_at IS NOT NULL))
               GROUP BY class"#,
            self.chain,
            branch,
            baseline,
        );
        let rows = rows.fetch_all(&mut *self.tx).await?.into_iter();
        Ok(rows.map(|row| (row.class, row.failures.into_iter().collect())).collect())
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
