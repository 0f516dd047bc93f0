//! One page about every project that a token opens.

use holdpoint_web::PeriodQuery;

use super::caller::Bearer;
use super::openapi::Api;
use super::replies::{Answer, Download, Media};
use super::requests::Query;

pub fn add(api: &mut Api) {
    api.add("GET /report", report).named(
        "getReport",
        "Get one printable page on what shipped, and what was stopped, in a period",
    );
}

struct Html;

impl Media for Html {
    const TYPES: &[&str] = &["text/html"];
}

async fn report(
    Bearer { app, principal }: Bearer,
    Query(period): Query<PeriodQuery>,
) -> Answer<Download<Html>> {
    Download::of(period.respond(&app.store, &principal).await?)
}
