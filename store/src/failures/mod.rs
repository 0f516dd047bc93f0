//! A project's list of failures: reading it, triage, and exports.

mod export;
mod filter;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::failures::{Listed, Phase, State, Tracked, Triage, TypedTriage};
use holdpoint_domain::ledger::{Command, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

pub use export::Format;
pub use filter::{FailureFilter, Grouping};

use crate::releases::Page;
use crate::word::Word;
use crate::{Access, Error, Result, Store, User};

/// Of the groups and of the classes in a menu.
const MOST_GROUPS: i64 = 200;
const MOST_NOTES: i64 = 200;

/// The failures that share a payload, a task, a class or an assignee.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FailureGroup")]
pub struct Group {
    /// Null for those that have none.
    pub key: Option<String>,
    pub failures: i64,
    pub classes: i64,
    pub unassigned: i64,
    pub first_failed_at: DateTime<Utc>,
}

/// What someone said of a failure.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FailureNote")]
pub struct Note {
    pub by: String,
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub triage: Triage,
}

/// A failure with what has been said of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FullFailure {
    #[serde(flatten)]
    pub listed: Listed,
    /// The latest 200, oldest first.
    pub notes: Vec<Note>,
}

/// The failures that a triage is of.
pub enum Chosen {
    Ids(Vec<i32>),
    /// With `seen`, it is refused if another number of failures match by now.
    Matching {
        filter: FailureFilter,
        seen: Option<usize>,
    },
}

impl Store {
    /// Up to `size` failures, oldest first, from after the id `after`.
    pub async fn failures(
        &self,
        access: &Access,
        filter: &FailureFilter,
        after: Option<i32>,
        size: usize,
    ) -> Result<Page<Listed>> {
        let now = self.now();
        let mut query = filter.select("to_json(f)", access, now);
        query.push(" AND id > ").push_bind(after.unwrap_or(0));
        query.push(" ORDER BY id LIMIT ").push_bind(size as i64 + 1);
        let rows: Vec<Json<Tracked>> = query.build_query_scalar().fetch_all(&self.pool).await?;
        let listed = rows.into_iter().map(|row| row.0.at(now)).collect();
        Ok(Page::new(listed, size, |it: &Listed| it.failure.id.into()))
    }

    /// How many failures match, in each state that the filter includes.
    pub async fn failure_counts(
        &self,
        access: &Access,
        filter: &FailureFilter,
    ) -> Result<BTreeMap<State, u64>> {
        let mut query = filter.select("phase, accepted_until, count(*)", access, self.now());
        query.push(" GROUP BY 1, 2");
        let rows: Vec<(Word<Phase>, Option<chrono::NaiveDate>, i64)> =
            query.build_query_as().fetch_all(&self.pool).await?;
        let (today, mut counts) = (self.now().date_naive(), BTreeMap::new());
        for (phase, until, count) in rows {
            *counts.entry(State::of(phase.0, until >= Some(today))).or_default() += count as u64;
        }
        Ok(counts)
    }

    /// The 200 largest groups of the failures that match, largest first.
    pub async fn failure_groups(
        &self,
        access: &Access,
        filter: &FailureFilter,
        by: Grouping,
    ) -> Result<Vec<Group>> {
        let columns = format!(
            "{by}, count(*), count(DISTINCT class), count(*) - count(assignee), min(first_failed_at)"
        );
        let mut query = filter.select(&columns, access, self.now());
        query.push(" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ").push_bind(MOST_GROUPS);
        let rows = query.build_query_as::<(_, _, _, _, _)>().fetch_all(&self.pool).await?;
        let group = |(key, failures, classes, unassigned, first_failed_at)| Group {
            key,
            failures,
            classes,
            unassigned,
            first_failed_at,
        };
        Ok(rows.into_iter().map(group).collect())
    }

    /// The first 200 classes that have a failure on the list.
    pub async fn failure_classes(&self, access: &Access) -> Result<Vec<String>> {
        let classes = sqlx::query_scalar!(
            "SELECT DISTINCT class FROM failures WHERE project_id = $1 AND phase <> 'void'
             ORDER BY class LIMIT $2",
            access.project_id,
            MOST_GROUPS,
        );
        Ok(classes.fetch_all(&self.pool).await?)
    }

    pub async fn failure(&self, access: &Access, id: i32) -> Result<FullFailure> {
        let found = sqlx::query_scalar!(
            r#"SELECT to_json(f) AS "failure!: Json<Tracked>" FROM failures f
               WHERE project_id = $1 AND phase <> 'void' AND (id = $2 OR $2 = ANY(merged))"#,
            access.project_id,
            id,
        );
        let found = found.fetch_optional(&self.pool).await?.ok_or(Error::NotFound("failure"))?;
        let notes = sqlx::query!(
            r#"SELECT made_by, made_at, triage AS "triage: Json<Triage>" FROM triages
               WHERE project_id = $1 AND failures && $2 ORDER BY id DESC LIMIT $3"#,
            access.project_id,
            &[&[found.id][..], &found.merged].concat(),
            MOST_NOTES,
        );
        let notes = notes.map(|it| Note { by: it.made_by, at: it.made_at, triage: it.triage.0 });
        let notes = notes.fetch_all(&self.pool).await?.into_iter().rev().collect();
        Ok(FullFailure { listed: found.0.at(self.now()), notes })
    }

    /// The projects that a person may see, and in which a case of theirs fails.
    pub async fn projects_with_failures_of(&self, user: &User) -> Result<Vec<String>> {
        let names = sqlx::query_scalar!(
            "SELECT name FROM projects p
             WHERE ($2 OR EXISTS (SELECT FROM members WHERE project_id = p.id AND user_id = $1))
               AND EXISTS (SELECT FROM failures WHERE project_id = p.id AND assignee = $3 AND phase = ANY($4))
             ORDER BY name",
            user.id,
            user.is_admin,
            user.name,
            &Vec::from_iter(Phase::FAILING.iter().map(ToString::to_string)),
        );
        Ok(names.fetch_all(&self.pool).await?)
    }

    /// The people who can be given a failure.
    pub async fn assignable(&self, access: &Access) -> Result<Vec<String>> {
        self.ask(access.project_id, |ledger| ledger.assignable()).await
    }

    /// Changes all the chosen failures or none, and returns how many they are.
    pub async fn triage(
        &self,
        access: &Access,
        chosen: Chosen,
        triage: &TypedTriage,
    ) -> Result<usize> {
        let mut change = self.change(access, Role::Submitter).await?;
        let mut ids = match chosen {
            Chosen::Ids(ids) => ids,
            Chosen::Matching { filter, seen } => {
                let mut query = filter.select("id", access, change.now);
                let ids: Vec<i32> = query.build_query_scalar().fetch_all(&mut *change.tx).await?;
                if seen.is_some_and(|seen| seen != ids.len()) {
                    let why = "The list has changed since you opened it, so nothing was saved. \
                               Look at it, and send the form again.";
                    return Err(Error::Conflict(why.to_owned()));
                }
                ids
            }
        };
        ids.sort_unstable();
        ids.dedup();
        change.apply(&access.actor(), Command::Triage { failures: &ids, triage }).await?;
        change.commit().await?;
        Ok(ids.len())
    }
}
