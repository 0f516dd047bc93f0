//! Releases in brief, newest first.

use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};
use holdpoint_domain::workflow::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::word::Word;
use crate::{Access, Error, Result, Store};

/// Part of a list.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor for the next page; null on the last.
    pub next: Option<i64>,
}

impl<T> Page<T> {
    /// `items` has one more than `size` if there is a next page.
    pub(crate) fn new(mut items: Vec<T>, size: usize, cursor: impl Fn(&T) -> i64) -> Self {
        let has_more = items.len() > size;
        items.truncate(size);
        Self { next: items.last().filter(|_| has_more).map(cursor), items }
    }
}

/// A release without its report.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Summary {
    pub number: i32,
    pub build: String,
    pub branch: String,
    pub status: Status,
    /// It is accepted, and so is the latest release of its build.
    pub may_ship: bool,
    /// The number of its build's latest release.
    pub latest: i32,
    pub superseded_by: Option<i32>,
    /// The number of the release that it was compared with.
    pub baseline: Option<i32>,
    pub policy_version: i32,
    pub submitted_by: String,
    pub submitted_at: DateTime<Utc>,
    pub author: Option<String>,
    pub pull_request: Option<i32>,
    /// The rules that blocked or held it.
    pub stopped_by: Vec<String>,
}

impl Summary {
    /// What its status means for the build, as a clause.
    pub fn meaning(&self) -> String {
        match self.superseded_by {
            Some(by) => format!("release {by} took the place of this hold"),
            None if self.status.is_accepted() && !self.may_ship => format!(
                "but this build was submitted again, and may not ship unless release {} is accepted",
                self.latest
            ),
            None => self.status.meaning().to_owned(),
        }
    }
}

/// Which releases to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReleaseFilter {
    pub branch: Option<String>,
    pub status: Option<Status>,
    /// A build id, or the start of one.
    pub build: Option<String>,
    /// The cursor: only releases with a smaller number.
    pub before: Option<i32>,
}

async fn select(
    database: &mut PgConnection,
    project_id: i64,
    numbers: RangeInclusive<i32>,
    filter: &ReleaseFilter,
    most: usize,
) -> Result<Vec<Summary>> {
    let summaries = sqlx::query_as!(
        Summary,
        r#"SELECT r.number, build, branch, status AS "status: Word<Status>",
             r.accepted_at IS NOT NULL AND latest.accepted_at IS NOT NULL AS "may_ship!",
             latest.number AS "latest!", superseded_by, baseline, policy_version, submitted_by,
             submitted_at, author, pull_request, stopped_by
           FROM releases r, LATERAL (
             SELECT number, accepted_at FROM releases
             WHERE project_id = r.project_id AND build = r.build ORDER BY number DESC LIMIT 1
           ) latest
           WHERE project_id = $1 AND r.number BETWEEN $2 AND $3
             AND ($4::text IS NULL OR branch = $4) AND ($5::text IS NULL OR status = $5)
             AND ($6::text IS NULL OR starts_with(build, $6))
           ORDER BY r.number DESC LIMIT $7"#,
        project_id,
        numbers.start(),
        numbers.end(),
        filter.branch.as_deref().map(str::trim),
        filter.status.map(Status::as_str),
        filter.build.as_deref().map(str::trim),
        most as i64,
    );
    Ok(summaries.fetch_all(database).await?)
}

pub(super) async fn one(
    database: &mut PgConnection,
    project_id: i64,
    number: i32,
) -> Result<Summary> {
    let mut found =
        select(database, project_id, number..=number, &ReleaseFilter::default(), 1).await?;
    found.pop().ok_or(Error::NotFound("release"))
}

impl Store {
    pub async fn releases(
        &self,
        access: &Access,
        filter: &ReleaseFilter,
        size: usize,
    ) -> Result<Page<Summary>> {
        let numbers = 1..=filter.before.map_or(i32::MAX, |before| before.saturating_sub(1));
        let mut database = self.pool.acquire().await?;
        let items = select(&mut database, access.project_id, numbers, filter, size + 1).await?;
        Ok(Page::new(items, size, |release| release.number.into()))
    }
}
