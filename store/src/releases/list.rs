//! Releases in brief, newest first.

use std::collections::BTreeSet;
use std::ops::{Deref, RangeInclusive};

use chrono::{DateTime, Utc};
use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::{Ledger, Standing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::ledger::Fetcher;
use crate::memo::Memo;
use crate::{Access, Error, Result, Store};

/// Part of a list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub number: i32,
    pub build: String,
    pub branch: String,
    #[serde(flatten)]
    pub standing: Standing,
    /// The number of the release that it was compared with.
    pub baseline: Option<i32>,
    pub policy_version: i32,
    /// Of the readers and rules that judged it.
    pub rules_version: i32,
    pub submitted_by: String,
    pub submitted_at: DateTime<Utc>,
    pub pull_request: Option<i32>,
    /// The rules that blocked or held it.
    pub stopped_by: Vec<String>,
}

impl Deref for Summary {
    type Target = Standing;

    fn deref(&self) -> &Standing {
        &self.standing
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

impl Store {
    /// With the fetcher that gave their standings, if there are any.
    async fn summaries(
        &self,
        database: &mut PgConnection,
        memo: &Memo,
        numbers: RangeInclusive<i32>,
        filter: &ReleaseFilter,
        most: usize,
    ) -> Result<Option<(Vec<Summary>, Fetcher)>> {
        let rows = sqlx::query!(
            r#"SELECT number, build, branch, baseline, policy_version, rules_version, submitted_by,
                 submitted_at, pull_request, stopped_by, clock_timestamp() AS "now!"
               FROM releases WHERE project_id = $1 AND number BETWEEN $2 AND $3
                 AND ($4::text IS NULL OR branch = $4) AND ($5::text IS NULL OR status = $5)
                 AND ($6::text IS NULL OR starts_with(build, $6))
               ORDER BY number DESC LIMIT $7"#,
            memo.project_id,
            numbers.start(),
            numbers.end(),
            filter.branch.as_deref().map(str::trim),
            filter.status.map(Status::as_str),
            filter.build.as_deref().map(str::trim),
            most as i64,
        );
        let rows = async { Ok(rows.fetch_all(&mut *database).await?) };
        let rows = memo.get(("summaries", &numbers, filter, most), rows).await?;
        let Some(mut fetcher) = rows.first().map(|row| self.fetcher_from(memo.clone(), row.now))
        else {
            return Ok(None);
        };
        let ids: BTreeSet<_> = rows.iter().map(|row| row.build.clone()).collect();
        let ids = Vec::from_iter(ids);
        let standings = |ledger: &Ledger| {
            ledger.builds(&ids)?;
            rows.iter().map(|row| ledger.standing(row.number)).collect()
        };
        let standings: Vec<_> = fetcher.ask(database, standings).await?;
        let summaries = rows.iter().zip(standings).map(|(row, standing)| Summary {
            number: row.number,
            build: row.build.clone(),
            branch: row.branch.clone(),
            standing,
            baseline: row.baseline,
            policy_version: row.policy_version,
            rules_version: row.rules_version,
            submitted_by: row.submitted_by.clone(),
            submitted_at: row.submitted_at,
            pull_request: row.pull_request,
            stopped_by: row.stopped_by.clone(),
        });
        Ok(Some((summaries.collect(), fetcher)))
    }

    pub(super) async fn summary(
        &self,
        database: &mut PgConnection,
        memo: &Memo,
        number: i32,
    ) -> Result<(Summary, Fetcher)> {
        let any = ReleaseFilter::default();
        let found = self.summaries(database, memo, number..=number, &any, 1).await?;
        let found = found.and_then(|(mut summaries, fetcher)| Some((summaries.pop()?, fetcher)));
        found.ok_or(Error::NotFound("release"))
    }

    pub async fn releases(
        &self,
        access: &Access,
        filter: &ReleaseFilter,
        size: usize,
    ) -> Result<Page<Summary>> {
        let numbers = 1..=filter.before.map_or(i32::MAX, |before| before.saturating_sub(1));
        let (mut database, memo) = (self.pool.acquire().await?, self.no_memo(access.project_id));
        let found = self.summaries(&mut database, &memo, numbers, filter, size + 1);
        let items = found.await?.map(|(items, _)| items).unwrap_or_default();
        Ok(Page::new(items, size, |release| release.number.into()))
    }
}
