//! What is stored of a release's report, whole and in the tables that things are looked up in.

use std::sync::Arc;

use holdpoint_domain::gate::report::Report;
use holdpoint_domain::ledger::reviews::Cases;
use holdpoint_domain::ledger::{CaseResult, Judged, RecentFailure, Span};
use holdpoint_domain::score::cases::CaseList;
use holdpoint_domain::score::scoring::CaseOutcome;
use sqlx::PgConnection;

use crate::cache::{Caches, Key, size_of_parsed};
use crate::change::Change;
use crate::word::Word;
use crate::{Result, blocking};

impl Change {
    pub(super) async fn insert_results(&mut self, id: i64, judged: &Arc<Judged>) -> Result<()> {
        let (Judged { report, history, .. }, it) = (&**judged, judged.clone());
        let list = move || {
            CaseList::new(it.run.clone(), &it.policy, it.baseline.as_ref().map(|(_, run)| &**run))
        };
        let cases = Arc::new(blocking(list).await?);
        let (text, history) = (serde_json::to_string(report)?, serde_json::to_string(history)?);
        sqlx::query!("INSERT INTO reports VALUES ($1, $2, $3)", id, text, history)
            .execute(&mut *self.tx)
            .await?;
        for row in &report.classes {
            sqlx::query!(
                "INSERT INTO class_results VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
                id,
                row.class,
                row.verdict.as_str(),
                i16::from(row.weight),
                row.cases_run as i64,
                row.cases_passed as i64,
                row.floor,
                &row.failures,
                report.findings.iter().any(|finding| finding.is_plain_hold_of(&row.class)),
                row.ratchet.map(|ratchet| ratchet.bar.bar_pass_rate),
                row.deciding_clustered().map(|it| it.effective_cases),
            )
            .execute(&mut *self.tx)
            .await?;
        }
        for ((class, kind, outcome), ids) in cases.outcomes() {
            sqlx::query!(
                "INSERT INTO case_outcomes VALUES ($1, $2, $3, $4, $5)",
                id,
                class,
                kind.as_str(),
                outcome.as_str(),
                ids as Vec<&str>,
            )
            .execute(&mut *self.tx)
            .await?;
        }
        // No id is ever used twice, so this does no harm if the change is rolled back.
        self.caches.insert(Key::Cases(id), cases.clone(), cases.footprint());
        Ok(())
    }
}

pub(crate) async fn load_report(
    caches: &Caches,
    database: &mut PgConnection,
    id: i64,
) -> Result<Arc<Report>> {
    let load = async {
        let text = sqlx::query_scalar!("SELECT report FROM reports WHERE release_id = $1", id);
        let text = text.fetch_one(database).await?;
        blocking(move || Ok((serde_json::from_str(&text)?, size_of_parsed(&text)))).await?
    };
    caches.get_or_load(&Key::Report(id), load).await
}

pub(super) async fn failures(
    database: &mut PgConnection,
    project_id: i64,
    span: &Span,
) -> Result<Vec<RecentFailure>> {
    let but = span.but.iter().map(|it| format!("{}\n{}\n{}", it.release, it.class, it.case_id));
    let failures = sqlx::query_as!(
        RecentFailure,
        r#"SELECT class AS "class!", case_id AS "case!", max(number) AS "release!",
             max(build_order) AS "order!", max(number) FILTER (WHERE weight = 3) AS weight3_release
           FROM releases JOIN class_results c ON release_id = id, unnest(failures) case_id
           WHERE project_id = $1 AND ($2::text IS NULL OR branch = $2)
             AND number >= $3 AND number < $4 AND build_order <= $5
             AND c.verdict <> 'ignored' AND (class <> ALL($6) OR weight = 3)
             AND (cardinality($7::text[]) = 0 OR concat_ws(chr(10), number, class, case_id) <> ALL($7))
           GROUP BY 1, 2"#,
        project_id,
        span.branch,
        span.from,
        span.until,
        span.up_to_order,
        &span.but_of,
        &Vec::from_iter(but),
    );
    Ok(failures.fetch_all(database).await?)
}

pub(super) async fn of_cases(
    database: &mut PgConnection,
    project_id: i64,
    from: i32,
    cases: &Cases,
) -> Result<Vec<CaseResult>> {
    let results = sqlx::query_as!(
        CaseResult,
        r#"SELECT number AS release, class, case_id AS "case_id!", outcome AS "outcome: Word<CaseOutcome>"
           FROM releases JOIN case_outcomes ON release_id = id, unnest(ids) case_id
           WHERE project_id = $1 AND number >= $2 AND kind = 'attack' AND class = ANY($3)
             AND case_id = ANY($4)"#,
        project_id,
        from,
        &Vec::from_iter(cases.keys().cloned()),
        &Vec::from_iter(cases.values().flatten().cloned()),
    );
    Ok(results.fetch_all(database).await?)
}
