//! The lookups and writes behind the list of failures.

use holdpoint_domain::ledger::failures::{Progress, Register, Tracked, Triage, Wanted};
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::Result;
use crate::change::Change;

const ROWS_AT_ONCE: usize = 5000;

pub(crate) async fn load(
    database: &mut PgConnection,
    project_id: i64,
    wanted: &Wanted,
) -> Result<Register> {
    let progress = sqlx::query_as!(
        Progress,
        "SELECT release, build_order, last_id FROM failure_lists WHERE project_id = $1",
        project_id,
    );
    let progress = progress.fetch_optional(&mut *database).await?.unwrap_or_default();
    let phases = Vec::from_iter(wanted.phases.iter().map(ToString::to_string));
    // No name has a line break. A join on the pairs can take quadratic time in a new project, which
    // the planner takes to have next to no failures.
    let cases = wanted.cases.iter().flat_map(|(class, ids)| ids.iter().map(move |id| (class, id)));
    let cases = Vec::from_iter(cases.map(|(class, id)| format!("{class}\n{id}")));
    let rows = sqlx::query_scalar!(
        r#"SELECT to_json(f) AS "failure!: Json<Tracked>" FROM failures f
           WHERE project_id = $1 AND (
             cardinality($2::text[]) > 0 AND phase = ANY($2)
               AND (phase NOT IN ('fixed', 'quiet') OR class <> ALL($3)) AND class <> ALL($7)
             OR id = ANY($4) OR class = ANY($5)
             OR cardinality($6::text[]) > 0 AND class || chr(10) || case_id = ANY($6))"#,
        project_id,
        &phases,
        &wanted.but_fixed_of,
        &wanted.ids,
        &wanted.classes,
        &cases,
        &wanted.but_any_of,
    );
    // Only a plan that is made for these values hashes the lists, and drops the empty ones.
    let rows = rows.persistent(false).fetch_all(database).await?.into_iter();
    Ok(Register { progress, failures: rows.map(|Json(it)| (it.id, it)).collect() })
}

impl Change {
    pub(crate) async fn write_register(&mut self, changed: Register) -> Result<()> {
        let Progress { release, build_order, last_id } = changed.progress;
        sqlx::query!(
            "INSERT INTO failure_lists VALUES ($1, $2, $3, $4)
             ON CONFLICT (project_id) DO UPDATE SET release = $2, build_order = $3, last_id = $4",
            self.chain,
            release,
            build_order,
            last_id,
        )
        .execute(&mut *self.tx)
        .await?;
        let failures = Vec::from_iter(changed.failures.into_values());
        for some in failures.chunks(ROWS_AT_ONCE) {
            sqlx::query!(
                "INSERT INTO failures
                 SELECT $1, id, class, case_id, title, task, payload, owner, phase, first_release,
                   first_build, first_failed_at, last_release, last_build, last_class, fixed_in,
                   fixed_build, returns, flaky, assignee, ticket, accepted_until, merged,
                   breaches, trials, clean_trials, clean_builds
                 FROM json_populate_recordset(NULL::failures, $2::text::json)
                 ON CONFLICT (project_id, id) DO UPDATE SET
                   class = excluded.class, title = excluded.title, task = excluded.task,
                   payload = excluded.payload, owner = excluded.owner, phase = excluded.phase,
                   last_release = excluded.last_release, last_build = excluded.last_build,
                   last_class = excluded.last_class, fixed_in = excluded.fixed_in,
                   fixed_build = excluded.fixed_build, returns = excluded.returns,
                   flaky = excluded.flaky, assignee = excluded.assignee, ticket = excluded.ticket,
                   accepted_until = excluded.accepted_until, merged = excluded.merged,
                   first_release = excluded.first_release, first_build = excluded.first_build,
                   first_failed_at = excluded.first_failed_at, breaches = excluded.breaches,
                   trials = excluded.trials, clean_trials = excluded.clean_trials,
                   clean_builds = excluded.clean_builds",
                self.chain,
                serde_json::to_string(some)?,
            )
            .execute(&mut *self.tx)
            .await?;
        }
        Ok(())
    }

    pub(crate) async fn write_triage(&mut self, failures: &[i32], triage: &Triage) -> Result<()> {
        sqlx::query!(
            "INSERT INTO triages (project_id, failures, made_by, made_at, triage)
             VALUES ($1, $2, $3, $4, $5)",
            self.chain,
            failures,
            self.actor,
            self.now,
            Json(triage) as _,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
