//! The transaction in which every change is made, together with its audit entries and its
//! notifications.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::audit::{self, Event, UsedToken};
use holdpoint_domain::ledger::reviews::{Cases, Graded};
use holdpoint_domain::ledger::{Actor, Command, Role, RunId, SYSTEM};
use serde::Serialize;
use sqlx::PgTransaction;

use crate::cache::Caches;
use crate::{Access, Principal, Result, Store};

/// The audit chain of what belongs to no project.
pub(crate) const INSTALLATION: i64 = 0;

/// The transcripts that were read for a change, before it took its lock.
pub(crate) type Read = Arc<BTreeMap<Cases, BTreeMap<RunId, Vec<Graded>>>>;

/// A transaction that holds the lock of one project, or of the installation. While it lasts,
/// nothing else changes there, so what it reads stays true until it commits.
pub(crate) struct Change {
    pub tx: PgTransaction<'static>,
    /// The project's id, or [`INSTALLATION`].
    pub chain: i64,
    /// The database's time once the lock was taken.
    pub now: DateTime<Utc>,
    pub actor: String,
    /// The one with which the actor acts.
    pub token: Option<UsedToken>,
    pub caches: Arc<Caches>,
    pub read: Read,
    head: (i64, String),
}

/// An event as it is stored and hashed.
#[derive(Serialize)]
struct Recorded<'a> {
    #[serde(flatten)]
    event: &'a Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<&'a UsedToken>,
}

impl Store {
    /// Starts a change that takes `role`.
    pub(crate) async fn change(&self, access: &Access, role: Role) -> Result<Change> {
        access.require(role)?;
        self.change_in(self.pool.begin().await?, access).await
    }

    pub(crate) async fn change_settings(&self, access: &Access) -> Result<Change> {
        access.require_settings()?;
        access.principal().require_sign_on()?;
        self.change(access, Role::Owner).await
    }

    /// Goes on with the same actor, in another chain.
    pub(crate) async fn move_to(&self, change: Change, chain: i64) -> Result<Change> {
        Ok(Change { token: change.token, ..self.lock(change.tx, chain, change.actor).await? })
    }

    /// Goes on from a transaction that has done its slow work already.
    pub(crate) async fn change_in(
        &self,
        tx: PgTransaction<'static>,
        access: &Access,
    ) -> Result<Change> {
        let mut change = self.lock(tx, access.project_id, access.principal().name()).await?;
        access.principal().confirm(&mut change.tx, Some((access.project_id, access.role))).await?;
        Ok(Change { token: access.principal().token().cloned(), ..change })
    }

    pub(crate) async fn change_installation(&self, principal: &Principal) -> Result<Change> {
        principal.require_sign_on()?;
        let mut change =
            self.lock(self.pool.begin().await?, INSTALLATION, principal.name()).await?;
        principal.confirm(&mut change.tx, None).await?;
        Ok(Change { token: principal.token().cloned(), ..change })
    }

    /// For what nobody asks for, such as an expiry.
    pub(crate) async fn change_unasked(&self, chain: i64) -> Result<Change> {
        self.lock(self.pool.begin().await?, chain, SYSTEM.to_owned()).await
    }

    /// Takes a chain's lock, then expires the holds that are due: no writer sees one open.
    pub(crate) async fn lock(
        &self,
        mut tx: PgTransaction<'static>,
        chain: i64,
        actor: String,
    ) -> Result<Change> {
        // Unlike a mere lock, this gives the row a new version, which ends what pages remember.
        let head = sqlx::query!(
            "UPDATE audit_heads SET number = number WHERE chain = $1 RETURNING number, hash",
            chain
        );
        let head = head.fetch_one(&mut *tx).await?;
        let now = sqlx::query_scalar!(r#"SELECT clock_timestamp() AS "now!""#);
        let now = now.fetch_one(&mut *tx).await? - self.lag;
        let (caches, head) = (self.caches.clone(), (head.number, head.hash));
        let read = Read::default();
        let mut change = Change { tx, chain, now, actor, token: None, caches, read, head };
        change.apply(&Actor::the_gate(), Command::Expire).await?;
        Ok(change)
    }
}

impl Change {
    /// Appends what the actor just did to the audit log.
    pub async fn record(&mut self, event: &Event) -> Result<()> {
        self.record_as(&self.actor.clone(), self.now, event).await
    }

    pub async fn record_as(&mut self, actor: &str, at: DateTime<Utc>, event: &Event) -> Result<()> {
        let token = self.token.as_ref().filter(|_| actor == self.actor);
        let (number, text) = (self.head.0 + 1, serde_json::to_string(&Recorded { event, token })?);
        let hash = audit::chain(&self.head.1, number, at, actor, &text);
        sqlx::query!(
            "WITH head AS (UPDATE audit_heads SET number = $2, hash = $7 WHERE chain = $1)
             INSERT INTO audit_entries (chain, number, at, actor, release, event, hash)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            self.chain,
            number,
            at,
            actor,
            event.release(),
            text,
            hash,
        )
        .execute(&mut *self.tx)
        .await?;
        self.head = (number, hash);
        self.announce(actor, at, event).await
    }

    /// Records the change's last event, and commits.
    pub async fn finish(mut self, event: &Event) -> Result<()> {
        self.record(event).await?;
        self.commit().await
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.tx.commit().await?)
    }
}
