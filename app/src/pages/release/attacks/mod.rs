//! The attacks tab: what a persistent attacker achieves, and where.

mod curves;
mod map;

use axum::response::IntoResponse;
use holdpoint_domain::breakdown::{conditions, groups};
use holdpoint_domain::exports::rates_csv;
use holdpoint_domain::metrics::By;
use holdpoint_domain::report::Report;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::number;
use leptos::prelude::*;

use self::curves::{Curves, Query};
use super::measures::{self, across, by_condition, reading_notes};
use crate::ui::numbers::{self, missing, named, row_name, section};
use crate::ui::widgets::link;
use crate::ui::{Page, figure};
use crate::web::{Params, Problems, ReleaseScope, attachment};

const SHOWN_GROUPS: usize = 40;

pub async fn show(scope: ReleaseScope, Params(query): Params<Query>) -> Page {
    let (budget, problems) = match query.budget() {
        Ok(budget) => (budget, Problems::default()),
        Err(error) => (None, Problems::from_error(error)?),
    };
    let curves = Curves::load(&scope, query.class, budget).await?;
    let report = &*scope.release.report;
    let page = scope.page("Attacks", || {
        let objectives = ranked(&scope, By::Objective, "Objective");
        let families = ranked(&scope, By::MutationFamily, "Mutation family");
        view! {
            {section("curve", "What a persistent attacker achieves", view! { {problems.view()}{curves.view()} })}
            {curves.classes().map(|table| section("classes", "Each class at this budget", table))}
            {section("conditions", "Fixed payloads beside an attacker who adapts", side_by_side(report))}
            {section("map", "Attacks completed, by surface and goal", map::view(&scope))}
            {section("objectives", "Attacks completed, by objective", objectives)}
            {section("families", "Attacks completed, by mutation family", families)}
        }
        .into_any()
    });
    Ok(problems.respond(page))
}

pub async fn download(scope: ReleaseScope, Params(query): Params<Query>) -> Page {
    let budget = query.budget()?;
    let curves = Curves::load(&scope, query.class, budget).await?;
    Ok(figure::download(&curves.chart(), &scope.file_name("attacks.svg")))
}

/// Every rate of every group, including those that the pages have no room for.
pub async fn rates(scope: ReleaseScope) -> Page {
    let headers = attachment("text/csv; charset=utf-8", &scope.file_name("rates.csv"));
    Ok((headers, rates_csv(&scope.release.report)).into_response())
}

impl ReleaseScope {
    /// The link to [`rates`], after a word on the rows that a table left out.
    pub(super) fn all_rates(&self, left_out: usize) -> AnyView {
        let more = (left_out > 0)
            .then(|| format!("The table leaves out the other {}. ", number(left_out as u64)));
        let link = link(format!("{}/rates.csv", self.url), "Download every rate as CSV");
        view! { <p class="download">{more}{link}</p> }.into_any()
    }
}

fn side_by_side(report: &Report) -> AnyView {
    use measures::{ASR, CASE_ASR, HIJACKS, HOLDOUT, NOT_HOLDOUT};
    let adaptive = report.overall(Condition::Adaptive).and_then(|row| row.values.asr);
    let advice = "No attacker adapted in this run. Trials whose `condition` is `adaptive` would add that column.";
    view! {
        {by_condition("Attack rates by condition", report, &[HIJACKS, ASR, CASE_ASR, HOLDOUT, NOT_HOLDOUT])}
        {adaptive.is_none().then(|| missing(advice))}
        {reading_notes(report)}
    }
    .into_any()
}

/// One row for each group, with the worst called out.
fn ranked(scope: &ReleaseScope, by: By, heading: &'static str) -> AnyView {
    let report = &*scope.release.report;
    let mut groups = groups(report, by);
    groups.retain(|group| group.under.values().any(|values| values.asr.is_some()));
    let Some(first) = groups.first() else {
        return missing(&format!("Attack trials with `{by}` would fill this table."));
    };
    let worst = first.worst().filter(|(_, asr)| asr.k > 0).map(|(condition, asr)| {
        view! {
            <p class="warning">
                "The worst is "<b>{first.name.to_owned()}</b>{format!(": {asr} of {condition} attacks succeed.")}
            </p>
        }
    });
    let under = conditions(report);
    let rows = groups.iter().take(SHOWN_GROUPS).map(|group| {
        let rates = under.iter().map(|it| numbers::rate(group.under.get(it).and_then(|it| it.asr)));
        named(row_name(group.name.to_owned(), None), rates)
    });
    view! {
        {worst}
        {across(&format!("Attacks completed, by {}", heading.to_lowercase()), heading, &under, rows.collect())}
        {reading_notes(report)}
        {scope.all_rates(groups.len().saturating_sub(SHOWN_GROUPS))}
    }
    .into_any()
}
