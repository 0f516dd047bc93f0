//! Judgments on underpowered classes, and the tickets that follow a class from release to release.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::held_streaks;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::PgConnection;

use super::Release;
use crate::word::Word;
use crate::{Result, Store};

/// An approver's word on a class that has too few cases to score.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Judgment {
    pub class: String,
    pub judgment: String,
    pub ticket: String,
    pub by: String,
    pub at: DateTime<Utc>,
}

/// What a scorecard says of a class beyond its own run.
#[derive(Clone, Debug, Default)]
pub struct ClassNote {
    pub ticket: Option<String>,
    /// How many releases in a row on this branch have held it, up to this one.
    pub held_in_a_row: i64,
}

pub(crate) async fn load(database: &mut PgConnection, release_id: i64) -> Result<Vec<Judgment>> {
    let judgments = sqlx::query_as!(
        Judgment,
        "SELECT class, judgment, ticket, judged_by AS by, judged_at AS at
         FROM judgments WHERE release_id = $1 ORDER BY id",
        release_id,
    );
    Ok(judgments.fetch_all(database).await?)
}

impl Store {
    /// By class. A run of holds is counted over the branch's last 100 releases.
    pub async fn class_notes(&self, release: &Release) -> Result<Arc<BTreeMap<String, ClassNote>>> {
        release.memo.get(("class notes", release.id), self.load_class_notes(release)).await
    }

    async fn load_class_notes(&self, release: &Release) -> Result<BTreeMap<String, ClassNote>> {
        let tickets = sqlx::query!(
            "SELECT class, ticket FROM class_tickets JOIN class_results USING (class)
             WHERE project_id = $1 AND release_id = $2",
            release.project_id,
            release.id,
        );
        let mut notes = BTreeMap::<_, ClassNote>::new();
        for row in tickets.fetch_all(&self.pool).await? {
            notes.entry(row.class).or_default().ticket = Some(row.ticket);
        }
        if release.report.verdict != Verdict::Hold {
            return Ok(notes);
        }
        let recent = sqlx::query!(
            r#"SELECT verdict AS "verdict: Word<Verdict>",
                 ARRAY(SELECT class FROM class_results WHERE release_id = id AND is_held) AS "held!"
               FROM releases WHERE project_id = $1 AND branch = $2 AND number <= $3
               ORDER BY number DESC LIMIT 100"#,
            release.project_id,
            release.branch,
            release.number,
        );
        let recent = recent.map(|row| (row.verdict.0, row.held.into_iter().collect()));
        for (class, streak) in held_streaks(&recent.fetch_all(&self.pool).await?) {
            notes.entry(class.to_owned()).or_default().held_in_a_row = streak as i64;
        }
        Ok(notes)
    }
}
