//! Checking a project's experiments against the audit log.

use holdpoint_domain::ledger::audit::Event;
use sqlx::PgConnection;

use super::Logged;
use super::settings::compare;
use crate::Result;
use crate::experiments::digest;

pub(super) async fn of_project(
    database: &mut PgConnection,
    id: i64,
    log: &[Logged],
) -> Result<Vec<String>> {
    let told = log.iter().filter_map(|entry| match &entry.event {
        Event::ExperimentAdded { experiment, digest, .. } => {
            Some((*experiment, (digest.clone(), entry.actor.clone(), entry.at)))
        }
        _ => None,
    });
    let stored = sqlx::query!(
        r#"SELECT number, name, input_digest, uploaded_by, uploaded_at, sha256(trials) AS "trials!"
           FROM experiments JOIN runs ON id = run_id WHERE project_id = $1"#,
        id
    );
    let stored = stored.map(|row| {
        let digest = digest(&row.name, &row.input_digest, &hex::encode(row.trials));
        (row.number, (digest, row.uploaded_by, row.uploaded_at))
    });
    Ok(compare(&told.collect(), stored.fetch_all(database).await?, |it| format!("experiment {it}")))
}
