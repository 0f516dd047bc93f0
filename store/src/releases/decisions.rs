//! Approving and rejecting a hold.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use holdpoint_domain::audit::Event;
use holdpoint_domain::workflow::{Choice, Decision, Hold, Refusal, Role, Status};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{Release, holds};
use crate::word::Word;
use crate::{Access, Error, Result, Store};

/// A decision, with who made it and when.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RecordedDecision {
    pub by: String,
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub decision: Decision,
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

fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::AlreadyDecided => Error::Conflict(refusal.to_string()),
        _ => Error::Forbidden(refusal.to_string()),
    }
}

impl Store {
    /// The project's lock orders this against other decisions, submissions and the expiry.
    pub async fn decide(&self, access: &Access, number: i32, typed: &Decision) -> Result<Release> {
        if access.principal().user().is_none() {
            return Err(Error::Forbidden(
                "Only a person can decide a hold, never a CI token.".into(),
            ));
        }
        let mut change = self.change(access, Role::Approver).await?;
        let release = self.load_release(&mut change.tx, access.project_id, number).await?;
        let approver = release.open_hold()?.approver(&change.actor).map_err(refused)?;
        match typed.decision {
            Choice::Approve => approver.may_approve().map_err(refused)?,
            Choice::Reject => approver.may_reject().map_err(refused)?,
        }
        let decision = release.requirements().check(typed).map_err(Error::Invalid)?;
        sqlx::query!(
            "INSERT INTO decisions VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            release.id,
            change.actor,
            change.now,
            decision.decision.as_str(),
            decision.note,
            decision.ticket,
            Json(&decision.accepted_cases) as _,
            Json(&decision.judgments) as _,
        )
        .execute(&mut *change.tx)
        .await?;

        let hold = holds::load(&mut change.tx, release.id).await?;
        let status = match decision.decision {
            Choice::Reject => Status::Rejected,
            Choice::Approve if hold.as_ref().is_some_and(Hold::is_met) => Status::Approved,
            Choice::Approve => Status::Held,
        };
        change.set_status(number, status).await?;
        if let (Choice::Approve, Some(ticket)) = (decision.decision, &decision.ticket) {
            let held: BTreeSet<_> =
                release.report.stops().filter_map(|it| it.class.clone()).collect();
            change.set_ticket(&Vec::from_iter(held), ticket).await?;
        }
        change.record(&Event::Decided { release: number, status, decision }).await?;
        if status.is_accepted() {
            change.supersede(number, None, Some(&release.branch)).await?;
        }
        let decided = self.load_release(&mut change.tx, access.project_id, number).await?;
        change.commit().await?;
        Ok(decided)
    }
}
