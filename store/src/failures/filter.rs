//! Which failures to list, as the start of a query.

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::failures::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{Postgres, QueryBuilder};
use strum::Display;

use crate::Access;

/// Which failures to list. Every part that is given must match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FailureFilter {
    /// `failing`, unless given.
    pub state: Option<State>,
    /// Text in a case's id or title, or in its ticket, in any letter case.
    pub q: Option<String>,
    pub class: Option<String>,
    pub payload: Option<String>,
    pub task: Option<String>,
    /// Of the class.
    pub owner: Option<String>,
    pub assignee: Option<String>,
    pub unassigned: Option<bool>,
    pub flaky: Option<bool>,
}

/// What the failures of a group share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Display)]
// Its word is also its column.
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Payload,
    Task,
    Class,
    Assignee,
}

impl FailureFilter {
    /// It has only the conditions that are given, so that each query can use its own index.
    pub(super) fn select(
        &self,
        columns: &str,
        access: &Access,
        now: DateTime<Utc>,
    ) -> QueryBuilder<Postgres> {
        let assignee = self.assignee.as_ref().map(|name| name.trim().to_lowercase());
        let exact = [
            ("class", &self.class),
            ("payload", &self.payload),
            ("task", &self.task),
            ("owner", &self.owner),
            ("assignee", &assignee),
        ];
        let (phases, is_accepted) = self.state.unwrap_or_default().covers();
        let phases = Vec::from_iter(phases.iter().map(ToString::to_string));
        let mut query = QueryBuilder::new(format!("SELECT {columns} FROM failures f"));
        query.push(" WHERE project_id = ").push_bind(access.project_id);
        query.push(" AND phase = ANY(").push_bind(phases).push(")");
        if let Some(is_accepted) = is_accepted {
            query.push(" AND (accepted_until >= ").push_bind(now.date_naive());
            query.push(if is_accepted { ") IS TRUE" } else { ") IS NOT TRUE" });
        }
        for (column, value) in exact {
            if let Some(value) = value {
                query.push(format!(" AND {column} = ")).push_bind(value.clone());
            }
        }
        if let Some(is_unassigned) = self.unassigned {
            query.push(if is_unassigned {
                " AND assignee IS NULL"
            } else {
                " AND assignee IS NOT NULL"
            });
        }
        if let Some(flaky) = self.flaky {
            query.push(" AND flaky = ").push_bind(flaky);
        }
        if let Some(text) = &self.q {
            query.push(r#" AND strpos(lower(concat_ws(E'\n', case_id, title, ticket) COLLATE "default"), lower("#);
            query.push_bind(text.trim().to_owned()).push(")) > 0");
        }
        query
    }
}
