//! Reading the audit log.

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::audit::{Event, UsedToken};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::change::INSTALLATION;
use crate::releases::{Page, Release};
use crate::{Access, Admin, Result, Store};

const PAGE_SIZE: usize = 100;

/// Who did what, and when.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub number: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    #[serde(flatten)]
    pub event: Event,
    /// The token with which the actor acted, if they used one.
    pub token: Option<UsedToken>,
    /// The event's JSON exactly as it was hashed.
    pub hashed: String,
    pub hash: String,
}

#[derive(Deserialize)]
struct With {
    token: Option<UsedToken>,
}

impl Store {
    /// A project's entries, newest first, from before the entry `before`.
    pub async fn audit(&self, access: &Access, before: Option<i64>) -> Result<Page<AuditEntry>> {
        self.entries(access.project_id, None, before).await
    }

    /// The entries about users and projects, newest first.
    pub async fn installation_audit(
        &self,
        _: &Admin,
        before: Option<i64>,
    ) -> Result<Page<AuditEntry>> {
        self.entries(INSTALLATION, None, before).await
    }

    /// The latest entries about a release, oldest first.
    pub async fn history(&self, release: &Release) -> Result<Vec<AuditEntry>> {
        let load = self.entries(release.project_id, Some(release.number), None);
        let page = release.memo.get(("history", release.number), load).await?;
        Ok(page.items.iter().rev().cloned().collect())
    }

    async fn entries(
        &self,
        chain: i64,
        release: Option<i32>,
        before: Option<i64>,
    ) -> Result<Page<AuditEntry>> {
        let rows = sqlx::query!(
            "SELECT number, at, actor, event, hash FROM audit_entries
             WHERE chain = $1 AND ($2::integer IS NULL OR release = $2) AND number < $3
             ORDER BY number DESC LIMIT $4",
            chain,
            release,
            before.unwrap_or(i64::MAX),
            PAGE_SIZE as i64 + 1,
        );
        let mut entries = Vec::new();
        for row in rows.fetch_all(&self.pool).await? {
            entries.push(AuditEntry {
                number: row.number,
                at: row.at,
                actor: row.actor,
                event: serde_json::from_str(&row.event)?,
                token: serde_json::from_str::<With>(&row.event)?.token,
                hashed: row.event,
                hash: row.hash,
            });
        }
        Ok(Page::new(entries, PAGE_SIZE, |entry| entry.number))
    }
}
