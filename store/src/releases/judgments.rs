//! Judgments on underpowered classes, and the tickets that follow a class from release to release.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use holdpoint_domain::audit::Event;
use holdpoint_domain::report::Rule;
use holdpoint_domain::workflow::{Role, typed};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::PgConnection;

use super::Release;
use crate::change::Change;
use crate::{Access, Error, Result, Store};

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

impl Change {
    pub(super) async fn set_ticket(&mut self, classes: &[String], ticket: &str) -> Result<()> {
        sqlx::query!(
            "INSERT INTO class_tickets SELECT $1, unnest($2::text[]), $3
             ON CONFLICT (project_id, class) DO UPDATE SET ticket = excluded.ticket",
            self.chain,
            classes,
            ticket,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}

impl Release {
    /// The classes on which a judgment can be recorded.
    pub fn underpowered_classes(&self) -> impl Iterator<Item = &str> {
        let findings = self.report.findings.iter().filter(|it| it.rule == Rule::Underpowered);
        findings.filter_map(|finding| finding.class.as_deref())
    }
}

impl Store {
    /// Records a judgment on a release of any status. It changes no verdict.
    pub async fn judge(
        &self,
        access: &Access,
        number: i32,
        class: &str,
        judgment: &str,
        ticket: &str,
    ) -> Result<()> {
        let mut change = self.change(access, Role::Approver).await?;
        let release = self.load_release(&mut change.tx, access.project_id, number).await?;
        if !release.underpowered_classes().any(|name| name == class) {
            return Err(Error::invalid("That class is not underpowered in this release."));
        }
        let (judgment, ticket) = match (typed::text("judgment", judgment), typed::ticket(ticket)) {
            (Ok(judgment), Ok(ticket)) => (judgment, ticket),
            (one, other) => {
                return Err(Error::Invalid(one.err().into_iter().chain(other.err()).collect()));
            }
        };
        sqlx::query!(
            "INSERT INTO judgments (release_id, class, judgment, ticket, judged_by, judged_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
            release.id,
            class,
            judgment,
            ticket,
            change.actor,
            change.now,
        )
        .execute(&mut *change.tx)
        .await?;
        let class = class.to_owned();
        change.set_ticket(std::slice::from_ref(&class), &ticket).await?;
        change.finish(&Event::Judged { release: number, class, judgment, ticket }).await
    }

    /// By class. A run of holds is counted over the branch's last 100 releases.
    pub async fn class_notes(&self, release: &Release) -> Result<BTreeMap<String, ClassNote>> {
        let rows = sqlx::query!(
            r#"WITH recent AS (
                 SELECT id, row_number() OVER (ORDER BY number DESC) AS place FROM (
                   SELECT id, number FROM releases WHERE project_id = $1 AND branch = $2 AND number <= $3
                   ORDER BY number DESC LIMIT 100) latest)
               SELECT c.class, ticket AS "ticket?", CASE WHEN c.is_held THEN coalesce((
                 SELECT place - 1 FROM recent WHERE NOT coalesce((
                   SELECT is_held FROM class_results WHERE release_id = recent.id AND class = c.class), false)
                 LIMIT 1), (SELECT count(*) FROM recent)) ELSE 0 END AS "held_in_a_row!"
               FROM class_results c
               LEFT JOIN class_tickets t ON t.project_id = $1 AND t.class = c.class
               WHERE release_id = $4"#,
            release.project_id,
            release.branch,
            release.number,
            release.id,
        );
        let rows = rows.map(|row| {
            (row.class, ClassNote { ticket: row.ticket, held_in_a_row: row.held_in_a_row })
        });
        Ok(rows.fetch_all(&self.pool).await?.into_iter().collect())
    }
}
