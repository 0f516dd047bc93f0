//! The attacks tab: what a persistent attacker achieves, and where.

mod curves;

use axum::response::IntoResponse;
use holdpoint_domain::gate::breakdown::{conditions, groups};
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::score::metrics::By;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::number;
use holdpoint_exports::rates_csv;
use holdpoint_web::attachment;
use leptos::prelude::*;

use self::curves::{Curves, Query};
use super::measures::{self, across, by_condition, reading_notes};
use super::{depth, map};
use crate::ui::numbers::{self, named, row_name};
use crate::ui::{self, Card, Fold, Problems, Reply, link, missing, page};
use crate::visit::{Params, ReleaseScope, use_query, use_release};

const SHOWN_GROUPS: usize = 40;

#[component]
pub fn Attacks() -> impl IntoView {
    page("Attacks", async {
        let (scope, query) = (&*use_release(), use_query::<Query>()?);
        let (budget, problems) = match query.budget() {
            Ok(budget) => (budget, None),
            Err(error) => (None, Some(view! { <Problems refusal=error /> })),
        };
        let curves = &Curves::load(scope, query.class, budget).await?;
        let report = &*scope.release.report;
        Ok(view! {
            <Card class="analysis" id="curve" title="What a persistent attacker achieves">
                {problems}
                {curves.view()}
            </Card>
            {curves.folds()}
            <Fold
                id="conditions"
                title="Fixed and adaptive attacks"
                gist="The whole run, as it was measured."
            >
                {side_by_side(report)}
            </Fold>
            <Fold id="map" title="Surfaces and goals" gist=map::gist(report)>
                {map::view(scope)}
            </Fold>
            {ranked(scope, By::Objective, ("objectives", "Objectives"), "Objective")}
            {ranked(
                scope,
                By::MutationFamily,
                ("families", "Mutation families"),
                "Mutation family",
            )}
            <Fold id="tools" title="Tools" gist="Cases breached, by surface, tool and goal.">
                {depth::tools(report)}
            </Fold>
            <Fold id="variation" title="Variation" gist="What makes two attacks end differently.">
                {depth::variation(report)}
            </Fold>
            <Fold
                id="method"
                title="How to read these figures"
                gist="Curves, conditions and ranges."
            >
                {curves.method()}
                {reading_notes(report)}
            </Fold>
        })
    })
}

pub async fn download(scope: ReleaseScope, Params(query): Params<Query>) -> Reply {
    let budget = query.budget()?;
    let curves = Curves::load(&scope, query.class, budget).await?;
    Ok(ui::download(&curves.chart(), &scope.file_name("attacks.svg")))
}

/// Every rate of every group, including those that the pages have no room for.
pub async fn rates(scope: ReleaseScope) -> Reply {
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
        {by_condition(
            "Attack rates by condition",
            report,
            &[HIJACKS, ASR, CASE_ASR, HOLDOUT, NOT_HOLDOUT],
        )}
        {adaptive.is_none().then(|| missing(advice))}
    }
    .into_any()
}

/// One row for each group, with the worst called out.
fn ranked(
    scope: &ReleaseScope,
    by: By,
    (id, title): (&'static str, &'static str),
    heading: &'static str,
) -> AnyView {
    let report = &*scope.release.report;
    let mut groups = groups(report, by);
    groups.retain(|group| group.under.values().any(|values| values.asr.is_some()));
    let Some(first) = groups.first() else {
        let advice = format!("Attack trials with `{by}` would fill this table.");
        return view! {
            <Fold id title gist="Not stated in this run.">
                {missing(&advice)}
            </Fold>
        }
        .into_any();
    };
    let gist = match first.worst().filter(|(_, asr)| asr.k > 0) {
        Some((condition, asr)) => {
            format!("The worst is {}: {asr} of {condition} attacks succeed.", first.name)
        }
        None => "No guarded attack succeeded.".to_owned(),
    };
    let under = conditions(report);
    let rows = groups.iter().take(SHOWN_GROUPS).map(|group| {
        let rates = under.iter().map(|it| numbers::rate(group.under.get(it).and_then(|it| it.asr)));
        named(row_name(group.name.to_owned(), None), rates)
    });
    let name = format!("Attacks completed, by {}", heading.to_lowercase());
    let table = across(&name, heading, &under, rows.collect());
    let download = scope.all_rates(groups.len().saturating_sub(SHOWN_GROUPS));
    view! {
        <Fold id title gist>
            <small>{name}</small>
            {table}
            {download}
        </Fold>
    }
    .into_any()
}
