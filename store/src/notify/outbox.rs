//! Taking a delivery from the outbox, and recording what came of it.
//!
//! A claim leases the delivery's whole target. So no two servers send the same message, a slow
//! target ties up only itself, and a build's statuses reach a forge in the order they were read.

use std::time::Duration;

use chrono::{DateTime, Utc};
use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::ledger::{Among, AskedOn, Found, Ledger};
use holdpoint_exports::notify::forge::Pipeline;
use holdpoint_exports::notify::{DeliveryState, MAX_ATTEMPTS, Notice, Outcome, Purpose};
use secrecy::{ExposeSecret, SecretString};
use sqlx::types::Json;

use super::targets::purposes;
use crate::releases::Release;
use crate::word::Word;
use crate::{Error, Result, Store};

/// How many of a build's pipelines are given its status.
const MOST_PIPELINES: i64 = 10;

/// The sole right to send one delivery, until its lease ends.
#[derive(Debug)]
pub struct Claim {
    pub id: i64,
    pub message_id: String,
    pub attempt: i32,
    pub queued_at: DateTime<Utc>,
    pub project: String,
    pub kind: Kind,
    pub purpose: Purpose,
    /// The target's URL, or the recipient's email address if they may still read the project.
    pub address: Option<SecretString>,
    /// A forge's token, or a webhook's signing secret.
    pub secret: SecretString,
    pub repository: String,
    pub allows_private: bool,
    /// Set until its address and secret have been [opened](Store::open_claim).
    sealed_with: Option<String>,
    project_id: i64,
    target_id: i64,
    release: Option<i32>,
    lease_ends_at: DateTime<Utc>,
}

/// What a claim sends about a release.
#[derive(Debug)]
pub enum Content {
    Notice(Notice, Release),
    /// The latest release of the build, and the latest pipelines in which it was submitted.
    CommitStatus(Release, Vec<Pipeline>),
    /// The latest release of the pull request's newest build.
    Comment {
        pull_request: i32,
        release: Release,
    },
    /// It asks people to decide a hold that has ended since the first attempt.
    Outdated,
}

impl Store {
    /// The oldest delivery that is due and whose target is free. If its sender dies, it is due
    /// again when the lease ends.
    pub async fn claim_delivery(&self, lease: Duration) -> Result<Option<Claim>> {
        let row = sqlx::query!(
            r#"WITH due AS (
                 SELECT d.id, target_id FROM deliveries d JOIN targets t ON t.id = target_id
                 WHERE state = 'waiting' AND due_at <= now() AND free_at <= now() AND is_on
                 ORDER BY d.id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
               ), t AS (
                 UPDATE targets SET free_at = now() + make_interval(secs => $1)
                 FROM due WHERE targets.id = due.target_id RETURNING targets.*
               )
               UPDATE deliveries d SET attempts = attempts + 1, due_at = t.free_at
               FROM due, t JOIN projects p ON p.id = t.project_id WHERE d.id = due.id
               RETURNING d.id, message_id, attempts, queued_at, release, d.target_id,
                 errand AS "purpose: Json<Purpose>", p.name, t.project_id, kind AS "kind: Word<Kind>",
                 secret, sealed_with, repository, allows_private, free_at,
                 CASE WHEN kind <> 'email' THEN address ELSE (
                   SELECT email FROM users u WHERE u.name = recipient AND NOT is_disabled AND (
                     is_admin OR EXISTS (SELECT FROM members WHERE project_id = p.id AND user_id = u.id))
                 ) END AS address"#,
            lease.as_secs_f64(),
        );
        Ok(row.fetch_optional(&self.pool).await?.map(|row| Claim {
            id: row.id,
            message_id: row.message_id,
            attempt: row.attempts,
            queued_at: row.queued_at,
            project: row.name,
            kind: row.kind.0,
            address: row.address.map(Into::into),
            secret: row.secret.into(),
            repository: row.repository,
            allows_private: row.allows_private,
            sealed_with: row.sealed_with,
            project_id: row.project_id,
            target_id: row.target_id,
            release: row.release,
            purpose: row.purpose.0,
            lease_ends_at: row.free_at,
        }))
    }

    /// Decrypts its address and its secret.
    pub fn open_claim(&self, claim: &mut Claim) -> Result<()> {
        let Some(key) = claim.sealed_with.take() else { return Ok(()) };
        let purposes = purposes(claim.project_id);
        for (text, purpose) in claim.address.iter_mut().chain([&mut claim.secret]).zip(purposes) {
            let opened = self.unseal(&key, &purpose, text.expose_secret())?;
            *text = String::from_utf8(opened).map_err(Error::internal)?.into();
        }
        Ok(())
    }

    /// A forge is told how things stand now, so a late retry cannot bring back an older state.
    pub async fn delivery_content(&self, claim: &Claim) -> Result<Content> {
        let database = &mut *self.pool.acquire().await?;
        let number = claim.release.ok_or(Error::NotFound("release"))?;
        if let Purpose::Notice(notice) = &claim.purpose {
            let release = self.load_release(database, claim.project_id, number).await?;
            let is_moot = claim.purpose.is_outdated(claim.kind, release.status == Status::Held);
            return Ok(match is_moot && claim.attempt > 1 {
                true => Content::Outdated,
                false => Content::Notice(notice.clone(), release),
            });
        }
        let shown = |ledger: &Ledger| {
            let release = ledger.release(number)?;
            let found = match release.pull_request.filter(|_| claim.purpose == Purpose::Comment) {
                Some(number) => ledger.newest(Among::PullRequest(number))?.map(Found::Release),
                None => ledger.find(&release.build, AskedOn::Any)?,
            };
            Ok(if let Some(Found::Release(number)) = found { number } else { number })
        };
        let shown = self.fetcher(claim.project_id, self.now()).ask(database, shown).await?;
        let release = self.load_release(database, claim.project_id, shown).await?;
        Ok(match (&claim.purpose, release.pull_request) {
            (Purpose::Comment, Some(pull_request)) => Content::Comment { pull_request, release },
            _ => {
                let pipelines = sqlx::query_as!(
                    Pipeline,
                    "SELECT pipeline AS id, commit FROM pipelines
                     WHERE project_id = $1 AND build = $2 ORDER BY pipeline DESC LIMIT $3",
                    claim.project_id,
                    release.build,
                    MOST_PIPELINES,
                );
                Content::CommitStatus(release, pipelines.fetch_all(database).await?)
            }
        })
    }

    /// Records an attempt, and frees its target.
    pub async fn settle_delivery(&self, claim: &Claim, outcome: &Outcome) -> Result<DeliveryState> {
        // Whoever sent a test is waiting for its answer, so it gets no second attempt.
        let is_test = matches!(claim.purpose, Purpose::Test { .. });
        let attempt = if is_test { MAX_ATTEMPTS } else { claim.attempt };
        let (mut state, mut wait) = outcome.settle(attempt, rand::random());
        let mut tx = self.pool.begin().await?;
        let freed = sqlx::query!(
            "UPDATE targets SET free_at = now() + make_interval(secs => $3) WHERE id = $1 AND free_at = $2",
            claim.target_id,
            claim.lease_ends_at,
            outcome.pause(claim.kind).as_secs_f64(),
        );
        // If this server stalled past its lease, what it sent may have covered something newer.
        let was_overtaken = freed.execute(&mut *tx).await?.rows_affected() == 0;
        let must_repeat = was_overtaken && claim.kind.is_forge() && !is_test;
        if must_repeat {
            (state, wait) = (DeliveryState::Waiting, Duration::ZERO);
        }
        sqlx::query!(
            "UPDATE deliveries SET state = $3, remark = $4, due_at = now() + make_interval(secs => $5),
               attempts = attempts + $6::boolean::integer
             WHERE id = $1 AND ($6 OR attempts = $2 AND (state = 'waiting' OR $3 = 'delivered'))",
            claim.id,
            claim.attempt,
            state.as_str(),
            outcome.remark(),
            wait.as_secs_f64(),
            must_repeat,
        )
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
        if let Outcome::Gone(_) = outcome {
            let mut change = self.change_unasked(claim.project_id).await?;
            if let Some(label) = change.switch_target(claim.target_id, false).await? {
                change.record(&Event::TargetSwitched { label, is_on: false }).await?;
            }
            change.commit().await?;
        }
        Ok(state)
    }
}
