//! The report on a period, for the pages and the API alike.

use axum::response::{IntoResponse, Response};
use chrono::NaiveDate;
use holdpoint_exports::period::page;
use holdpoint_store::{Principal, Result, Store};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::attachment;

#[derive(Deserialize, JsonSchema)]
pub struct PeriodQuery {
    /// The first day, in UTC.
    since: NaiveDate,
    /// The last day. By default today.
    until: Option<NaiveDate>,
}

impl PeriodQuery {
    pub async fn respond(self, store: &Store, principal: &Principal) -> Result<Response> {
        let period = store.period(principal, self.since, self.until).await?;
        let name = format!("agents-{}-to-{}.html", period.since, period.until);
        Ok((attachment("text/html; charset=utf-8", &name), page(&period)).into_response())
    }
}
