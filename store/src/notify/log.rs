//! The delivery log, and what an owner can send from it.

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_exports::notify::{DeliveryState, Purpose};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use crate::releases::Page;
use crate::word::Word;
use crate::{Access, Error, Result, Store};

const PAGE_SIZE: usize = 30;
const KEPT_DAYS: i32 = 30;

/// One message to one target, and what has come of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    pub id: i64,
    /// The target's label.
    pub target: String,
    pub recipient: Option<String>,
    pub release: Option<i32>,
    #[schemars(with = "serde_json::Value")]
    #[serde(rename = "errand")]
    pub purpose: Purpose,
    pub state: DeliveryState,
    pub attempts: i32,
    pub remark: String,
    pub queued_at: DateTime<Utc>,
    /// The earliest time of its next attempt.
    pub next_at: DateTime<Utc>,
    /// It asks people to decide a hold that has ended, so it cannot be sent again.
    pub is_outdated: bool,
}

fn turned_off() -> Error {
    Error::Conflict("That target is turned off. Turn it on first.".to_owned())
}

impl Store {
    /// Newest first.
    pub async fn deliveries(&self, access: &Access, before: Option<i64>) -> Result<Page<Delivery>> {
        access.require(Role::Owner)?;
        let rows = sqlx::query!(
            r#"SELECT d.id, label, recipient, release, errand AS "purpose: Json<Purpose>",
                 state AS "state: Word<DeliveryState>", attempts, remark, queued_at,
                 greatest(due_at, free_at) AS "next_at!", kind AS "kind: Word<Kind>", EXISTS (
                   SELECT FROM releases r WHERE r.project_id = $1 AND number = release AND status = 'held'
                 ) AS "is_held!"
               FROM deliveries d JOIN targets t ON t.id = target_id
               WHERE project_id = $1 AND d.id < $2 ORDER BY d.id DESC LIMIT $3"#,
            access.project_id,
            before.unwrap_or(i64::MAX),
            PAGE_SIZE as i64 + 1,
        );
        let rows = rows.map(|row| Delivery {
            is_outdated: row.purpose.is_outdated(row.kind.0, row.is_held),
            id: row.id,
            target: row.label,
            recipient: row.recipient,
            release: row.release,
            purpose: row.purpose.0,
            state: row.state.0,
            attempts: row.attempts,
            remark: row.remark,
            queued_at: row.queued_at,
            next_at: row.next_at,
        });
        Ok(Page::new(rows.fetch_all(&self.pool).await?, PAGE_SIZE, |delivery| delivery.id))
    }

    /// Returns the delivery's id. A test email goes to whoever asks for it.
    pub async fn send_test(&self, access: &Access, target_id: i64) -> Result<i64> {
        access.require_settings()?;
        let is_email = self.target(access, target_id).await?.kind == Kind::Email;
        let recipient = access.principal().user().filter(|user| is_email && user.email.is_some());
        if is_email && recipient.is_none() {
            return Err(Error::invalid(
                "A test email would go to you, but your account has no address. An admin can add one.",
            ));
        }
        let id = sqlx::query_scalar!(
            "INSERT INTO deliveries (target_id, errand, recipient)
             SELECT id, $2, $3 FROM targets WHERE id = $1 AND is_on FOR KEY SHARE RETURNING id",
            target_id,
            Json(Purpose::Test { by: access.principal().name() }) as _,
            recipient.map(|user| &user.name),
        );
        id.fetch_optional(&self.pool).await?.ok_or_else(turned_off)
    }

    /// Makes a waiting delivery due now, or queues a finished one again under the same message
    /// id. Returns the id of the delivery that is waiting.
    pub async fn replay_delivery(&self, access: &Access, id: i64) -> Result<i64> {
        let mut change = self.change_settings(access).await?;
        let target = sqlx::query!(
            r#"SELECT label, is_on, errand AS "purpose: Json<Purpose>", kind AS "kind: Word<Kind>", EXISTS (
                 SELECT FROM releases r WHERE r.project_id = $1 AND number = release AND status = 'held'
               ) AS "is_held!"
               FROM deliveries d JOIN targets t ON t.id = target_id
               WHERE project_id = $1 AND d.id = $2"#,
            access.project_id,
            id,
        );
        let target =
            target.fetch_optional(&mut *change.tx).await?.ok_or(Error::NotFound("delivery"))?;
        if !target.is_on {
            return Err(turned_off());
        }
        if target.purpose.is_outdated(target.kind.0, target.is_held) {
            let why = "That message asks for a decision on a hold that has ended.";
            return Err(Error::Conflict(why.to_owned()));
        }
        let waiting = sqlx::query_scalar!(
            "WITH hurried AS (
               UPDATE deliveries SET due_at = now() WHERE id = $1 AND state = 'waiting' RETURNING id
             )
             INSERT INTO deliveries (target_id, message_id, release, errand, recipient)
             SELECT target_id, message_id, release, errand, recipient FROM deliveries
             WHERE id = $1 AND NOT EXISTS (SELECT FROM hurried) RETURNING id",
            id,
        );
        let waiting = waiting.fetch_optional(&mut *change.tx).await?.unwrap_or(id);
        change.finish(&Event::DeliveryReplayed { delivery: id, label: target.label }).await?;
        Ok(waiting)
    }

    pub async fn forget_old_deliveries(&self) -> Result<()> {
        sqlx::query!(
            "DELETE FROM deliveries
             WHERE state <> 'waiting' AND queued_at < now() - make_interval(days => $1)",
            KEPT_DAYS,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
