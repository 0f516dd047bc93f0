//! Walking one audit chain.

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::audit::{self, Event};
use sqlx::PgConnection;

use crate::Result;

pub(crate) struct Logged {
    pub actor: String,
    pub at: DateTime<Utc>,
    pub event: Event,
    /// The latest release that the log had named by then.
    pub last_release: i32,
}

/// The chain's entries in order. An edit, a gap or a cut end is added to `problems`.
pub(crate) async fn read(
    database: &mut PgConnection,
    chain: i64,
    problems: &mut Vec<String>,
) -> Result<Vec<Logged>> {
    let rows = sqlx::query!(
        "SELECT number, at, actor, release, event, hash FROM audit_entries WHERE chain = $1 ORDER BY number",
        chain,
    );
    let (mut log, mut last, mut previous) = (Vec::new(), 0, String::new());
    let mut last_release = 0;
    for row in rows.fetch_all(&mut *database).await? {
        let event = serde_json::from_str::<Event>(&row.event).ok();
        let event = event.filter(|event| event.release() == row.release);
        if row.number != last + 1 {
            problems.push(format!("audit entry {} is missing", last + 1));
        } else if event.is_none()
            || row.hash != audit::chain(&previous, row.number, row.at, &row.actor, &row.event)
        {
            problems.push(format!("audit entry {} was changed", row.number));
        }
        (last, previous) = (row.number, row.hash);
        last_release = last_release.max(row.release.unwrap_or(0));
        log.extend(event.map(|event| Logged { actor: row.actor, at: row.at, event, last_release }));
    }
    let head = sqlx::query!("SELECT number, hash FROM audit_heads WHERE chain = $1", chain);
    let head = head.fetch_optional(database).await?.map(|head| (head.number, head.hash));
    if head != Some((last, previous)) {
        problems.push(format!("the audit log's last entry, {last}, is not the one last written"));
    }
    Ok(log)
}
