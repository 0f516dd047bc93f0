//! The lookups behind bars and padding.

use holdpoint_domain::gate::{Bars, RunResults};
use holdpoint_domain::ledger::Recent;
use holdpoint_domain::score::scoring::CaseOutcome;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::word::Word;
use crate::{Result, blocking};

/// As they were written.
pub(crate) async fn bars_text(
    database: &mut PgConnection,
    project_id: i64,
) -> Result<Option<String>> {
    let text = sqlx::query_scalar!("SELECT bars FROM bars WHERE project_id = $1", project_id);
    Ok(text.fetch_optional(database).await?)
}

pub(super) async fn bars(database: &mut PgConnection, project_id: i64) -> Result<Bars> {
    match bars_text(database, project_id).await? {
        Some(text) => Ok(blocking(move || serde_json::from_str(&text)).await??),
        None => Ok(Bars::default()),
    }
}

pub(crate) async fn results(
    database: &mut PgConnection,
    project_id: i64,
    number: i32,
) -> Result<RunResults> {
    let rows = sqlx::query!(
        r#"SELECT class, outcome AS "outcome: Word<CaseOutcome>", ids
           FROM releases JOIN class_results c ON c.release_id = id
           JOIN case_outcomes USING (release_id, class)
           WHERE project_id = $1 AND number = $2 AND kind = 'attack'
             AND c.verdict <> 'ignored' AND cases_run > 0"#,
        project_id,
        number,
    );
    let mut results = RunResults::new();
    for row in rows.fetch_all(database).await? {
        let class = results.entry(row.class).or_default();
        *match row.outcome.0 {
            CaseOutcome::Failed => &mut class.failed,
            CaseOutcome::Unscored => &mut class.unscored,
            CaseOutcome::Passed => &mut class.passed,
        } = row.ids.into_iter().collect();
    }
    Ok(results)
}

pub(super) async fn recent(
    database: &mut PgConnection,
    project_id: i64,
    branch: &str,
    most: usize,
) -> Result<Vec<Recent>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT json_build_object('number', number, 'order', build_order, 'status', status,
             'stopped_by', stopped_by,
             'sizes', (SELECT coalesce(json_object_agg(class, cases_run), '{}')
                       FROM class_results WHERE release_id = id)) AS "recent!: Json<Recent>"
           FROM releases WHERE project_id = $1 AND branch = $2 ORDER BY number DESC LIMIT $3"#,
        project_id,
        branch,
        most as i64,
    );
    Ok(rows.fetch_all(database).await?.into_iter().map(|row| row.0).collect())
}
