//! Keeping the list: the ledger's lookups and writes, and the releases that it has yet to take in.

use std::sync::Arc;

use holdpoint_domain::gate::report::Report;
use holdpoint_domain::ledger::failures::{Progress, Register, Tracked, Triage, Wanted};
use holdpoint_domain::ledger::{Command, SYSTEM};
use holdpoint_domain::run::Run;
use holdpoint_exports::notify::Purpose;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::change::Change;
use crate::ledger::{Stored, the_gate};
use crate::releases::load_report;
use crate::{Error, Result, Store};

const ROWS_AT_ONCE: usize = 5000;

/// For finding many cases with `= ANY`. No name has a line break. A join on the pairs can take
/// quadratic time in a new project, which the planner takes to have next to no failures.
pub(crate) fn case_key(class: &str, id: &str) -> String {
    format!("{class}\n{id}")
}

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
    let cases = Vec::from_iter(wanted.cases.iter().map(|(class, id)| case_key(class, id)));
    let rows = sqlx::query_scalar!(
        r#"SELECT to_json(f) AS "failure!: Json<Tracked>" FROM failures f
           WHERE project_id = $1 AND (
             cardinality($2::text[]) > 0 AND phase = ANY($2)
               AND (phase <> 'fixed' OR class <> ALL($3)) AND class <> ALL($7)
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
    /// Has the list take in a release that is stored.
    pub(crate) async fn track(
        &mut self,
        release: i32,
        report: &Report,
        run: &Run,
        is_news: bool,
    ) -> Result<()> {
        let (actor, command) = (the_gate(), Command::Track { release, report, run, is_news });
        let outcome = self.ask(|ledger| ledger.apply(&actor, command)).await?;
        self.store_outcome(outcome, Stored::Nothing).await
    }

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
                   fixed_build, returns, flaky, assignee, ticket, accepted_until
                 FROM json_populate_recordset(NULL::failures, $2::text::json)
                 ON CONFLICT (project_id, id) DO UPDATE SET
                   class = excluded.class, title = excluded.title, task = excluded.task,
                   payload = excluded.payload, owner = excluded.owner, phase = excluded.phase,
                   last_release = excluded.last_release, last_build = excluded.last_build,
                   last_class = excluded.last_class, fixed_in = excluded.fixed_in,
                   fixed_build = excluded.fixed_build, returns = excluded.returns,
                   flaky = excluded.flaky, assignee = excluded.assignee, ticket = excluded.ticket,
                   accepted_until = excluded.accepted_until",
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

    /// One delivery for each channel, and one for each of these people who has an email address.
    pub(crate) async fn announce_return(
        &mut self,
        release: i32,
        failures: usize,
        people: &[String],
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO deliveries (target_id, release, errand, recipient)
             SELECT t.id, $2, $3, name FROM targets t
             LEFT JOIN users ON kind = 'email' AND name = ANY($4) AND email IS NOT NULL
             WHERE project_id = $1 AND is_on AND (kind IN ('slack', 'webhook') OR name IS NOT NULL)",
            self.chain,
            release,
            Json(Purpose::FailuresReturned { release, failures: failures as u64 }) as _,
            people,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}

impl Store {
    /// Lists the failures of the releases that an earlier version stored. It tells nobody.
    pub(crate) async fn track_earlier_releases(&self) -> Result<()> {
        let projects = sqlx::query_scalar!(
            r#"SELECT p.id AS "id!" FROM projects p LEFT JOIN failure_lists l ON l.project_id = p.id
             WHERE (SELECT max(number) FROM releases WHERE project_id = p.id) > coalesce(l.release, 0)"#
        );
        for project_id in projects.fetch_all(&self.pool).await? {
            let tx = self.pool.begin().await?;
            let mut change = self.lock(tx, project_id, SYSTEM.to_owned()).await?;
            let done = load(&mut change.tx, project_id, &Wanted::default()).await?.progress.release;
            for (number, id, run_id) in releases_after(&mut change.tx, project_id, done).await? {
                if let Some((report, run)) = self.results(&mut change.tx, id, run_id).await? {
                    change.track(number, &report, &run, false).await?;
                }
            }
            change.commit().await?;
        }
        Ok(())
    }

    /// `None` if they are damaged, which is for `verify` to report.
    pub(crate) async fn results(
        &self,
        database: &mut PgConnection,
        release_id: i64,
        run_id: i64,
    ) -> Result<Option<(Arc<Report>, Arc<Run>)>> {
        let report = load_report(&self.caches, database, release_id).await;
        match (report, self.load_run_on(database, run_id).await) {
            (Ok(report), Ok(run)) => Ok(Some((report, run))),
            (Err(away @ Error::Unavailable(_)), _) | (_, Err(away @ Error::Unavailable(_))) => {
                Err(away)
            }
            _ => Ok(None),
        }
    }
}

/// Each one's number, id and run, in order.
pub(crate) async fn releases_after(
    database: &mut PgConnection,
    project_id: i64,
    number: i32,
) -> Result<Vec<(i32, i64, i64)>> {
    let rows = sqlx::query!(
        "SELECT number, id, run_id FROM releases WHERE project_id = $1 AND number > $2 ORDER BY number",
        project_id,
        number,
    );
    Ok(rows.map(|it| (it.number, it.id, it.run_id)).fetch_all(database).await?)
}
