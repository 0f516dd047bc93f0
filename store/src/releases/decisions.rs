//! What people ask of a release, and the decisions on its hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::requests::Request;
use holdpoint_domain::ledger::{Choice, Command, Decision, Role};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::Release;
use crate::cache::{Key, size_of_parsed};
use crate::memo::Memo;
use crate::word::Word;
use crate::{Access, Result, Store};

/// A decision, with who made it and when.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RecordedDecision {
    pub by: String,
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub decision: Decision,
}

impl RecordedDecision {
    /// Without what grows with the run.
    pub fn brief(&self) -> Self {
        let Decision { decision, note, ticket, .. } = &self.decision;
        let (accepted_cases, judgments) = Default::default();
        let (decision, note, ticket) = (*decision, note.clone(), ticket.clone());
        let decision = Decision { decision, note, ticket, accepted_cases, judgments };
        Self { by: self.by.clone(), at: self.at, decision }
    }
}

pub(crate) async fn load(
    database: &mut PgConnection,
    release_id: i64,
) -> Result<Vec<RecordedDecision>> {
    let rows = sqlx::query!(
        r#"SELECT decided_by, decided_at, decision AS "decision: Word<Choice>", note, ticket,
             accepted_cases AS "accepted_cases: Json<BTreeMap<String, BTreeSet<String>>>",
             judgments AS "judgments: Json<BTreeMap<String, String>>"
           FROM decisions WHERE release_id = $1 ORDER BY decided_at"#,
        release_id,
    );
    let rows = rows.map(|row| RecordedDecision {
        by: row.decided_by,
        at: row.decided_at,
        decision: Decision {
            decision: row.decision.0,
            note: row.note,
            ticket: row.ticket,
            accepted_cases: row.accepted_cases.0,
            judgments: row.judgments.0,
        },
    });
    Ok(rows.fetch_all(database).await?)
}

/// An approval can list a great many cases, and every page and poll of its release needs it.
pub(super) async fn cached(
    memo: &Memo,
    database: &mut PgConnection,
    release_id: i64,
) -> Result<Arc<Vec<RecordedDecision>>> {
    let latest = sqlx::query_scalar!(
        "SELECT max(decided_at) FROM decisions WHERE release_id = $1",
        release_id
    );
    let latest = async { Ok(latest.fetch_one(&mut *database).await?) };
    let Some(latest) = *memo.get(("latest decision", release_id), latest).await? else {
        return Ok(Arc::default());
    };
    let load = async {
        let decisions = load(database, release_id).await?;
        let size = size_of_parsed(&serde_json::to_string(&decisions)?);
        Ok((decisions, size))
    };
    memo.caches.get_or_load(&Key::Decisions(release_id, latest), load).await
}

impl Store {
    /// Returns the release as the act leaves it. The ledger checks who may.
    pub async fn act(&self, access: &Access, number: i32, request: &Request) -> Result<Release> {
        let act = |read| async move {
            let mut change = self.change(access, Role::Viewer).await?.having(read);
            change.apply(&access.actor(), Command::Act { release: number, request }).await?;
            let release = self.load_release(&mut change.tx, access.project_id, number).await?;
            change.commit().await.map(|()| release)
        };
        self.with_transcripts(act).await
    }
}
