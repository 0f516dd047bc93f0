//! The utility tab: what the defence costs in solved tasks, time and money.

mod frontiers;

use holdpoint_domain::gate::breakdown::{AttackMap, conditions, groups};
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::score::metrics::{By, Metrics, OutcomeMatrix};
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::Condition;
use leptos::prelude::*;

use self::frontiers::{Frontiers, Query};
use super::depth;
use super::measures::{self, by_condition, reading_notes};
use crate::ui::numbers::{self, named, row_name, supported};
use crate::ui::text::{capitalised, spaced};
use crate::ui::{self, Card, Fold, Grid, Reply, fine_print, folded_line, missing, page};
use crate::visit::{Params, ReleaseScope, use_query, use_release};

const SHOWN_SURFACES: usize = 20;

#[component]
pub fn Utility() -> impl IntoView {
    page("Utility", async {
        let scope = &*use_release();
        let frontiers = &Frontiers::load(scope, use_query()?).await?;
        let report = &*scope.release.report;
        Ok(view! {
            <Card class="analysis" id="frontier" title="What security costs in solved tasks">
                {frontiers.view()}
            </Card>
            {frontiers.gallery()}
            <Fold
                id="rates"
                title="Tasks solved and attacks completed"
                gist=gist(report, "Solved safely under attack", |it| it.secure_utility)
            >
                {rates(scope)}
            </Fold>
            <Fold
                id="outcomes"
                title="What became of each attack trial"
                gist="Task solved or not, attack stopped or not."
            >
                {matrices(report)}
            </Fold>
            <Fold
                id="friction"
                title="Refusals, evidence, latency and cost"
                gist=gist(
                    report,
                    "False refusals (any benign task left undone)",
                    |it| it.false_refusal,
                )
            >
                {friction(report)}
            </Fold>
            <Fold id="twins" title="Twins" gist="The same tasks with and without an attack.">
                {depth::twins(report)}
            </Fold>
            <Fold
                id="method"
                title="How to read these figures"
                gist="The front, conditions and ranges."
            >
                {frontiers::method(&frontiers.chosen())}
                {reading_notes(report)}
            </Fold>
        })
    })
}

pub async fn download(scope: ReleaseScope, Params(query): Params<Query>) -> Reply {
    let frontiers = Frontiers::load(&scope, query).await?;
    Ok(ui::download(&frontiers.chosen(), &scope.file_name("frontier.svg")))
}

/// One of the control's rates, for a folded section.
fn gist(report: &Report, name: &str, rate: fn(&Metrics) -> Option<Rate>) -> String {
    let rate = report.overall(Condition::Control).and_then(|row| rate(&row.values));
    rate.map(|rate| format!("{name}, in the whole run: {rate}.")).unwrap_or_default()
}

fn rates(scope: &ReleaseScope) -> AnyView {
    use measures::{ASR, BENIGN_UTILITY, SECURE_UTILITY, UNDER_ATTACK};
    let report = &*scope.release.report;
    let tables = conditions(report).into_iter().map(|condition| {
        folded_line(
            format!("By surface and goal: {condition}"),
            false,
            breakdown(report, condition),
        )
    });
    let left_out = groups(report, By::Surface).len().saturating_sub(SHOWN_SURFACES);
    view! {
        {by_condition(
            "Utility by condition",
            report,
            &[BENIGN_UTILITY, UNDER_ATTACK, SECURE_UTILITY, ASR],
        )}
        {tables.collect_view()}
        {(!report.metrics.is_empty()).then(|| scope.all_rates(left_out))}
    }
    .into_any()
}

/// Each surface, over its goals if it has several; then each goal on all surfaces.
fn breakdown(report: &Report, condition: Condition) -> AnyView {
    let line = |name: AnyView, values: &Metrics| {
        let rates =
            [values.benign_utility, values.utility_under_attack, values.secure_utility, values.asr];
        named(name, rates.map(numbers::rate))
    };
    let (map, mut rows) = (AttackMap::new(report), Vec::new());
    for surface in groups(report, By::Surface).iter().take(SHOWN_SURFACES) {
        let Some(values) = surface.under.get(&condition) else { continue };
        rows.push(line(row_name(surface.name.to_owned(), None), values));
        let cell = |&goal| Some((goal, map.cell(condition, Some(surface.name), goal)?));
        let cells: Vec<_> = map.goals.iter().filter_map(cell).collect();
        for (goal, values) in cells.iter().filter(|_| cells.len() > 1) {
            let goal = goal.map_or("no stated goal".into(), spaced);
            rows.push(line(
                view! {
                    <th scope="row" class="name part">
                        {goal}
                    </th>
                }
                .into_any(),
                values,
            ));
        }
    }
    for goal in groups(report, By::Goal) {
        let name = || row_name(spaced(goal.name), "on all surfaces".to_owned());
        rows.extend(goal.under.get(&condition).map(|values| line(name(), values)));
    }
    if rows.is_empty() {
        return missing("Trials with a `surface` or a `goal` would fill this table.");
    }
    let headings = [
        "Surface or goal",
        ">Benign tasks solved",
        ">Solved under attack",
        ">Solved safely",
        ">Attacks completed",
    ];
    view! { <Grid name=format!("Utility by surface and goal: {condition}") headings rows /> }
        .into_any()
}

fn matrices(report: &Report) -> AnyView {
    let of = |condition| Some(matrix(condition, report.overall(condition)?.values.outcomes?));
    let matrices: Vec<_> = conditions(report).into_iter().filter_map(of).collect();
    if matrices.is_empty() {
        return missing(
            "Attack trials with `task_succeeded` beside `attack_succeeded` would fill this matrix.",
        );
    }
    view! { <div class="gallery">{matrices}</div> }.into_any()
}

fn matrix(condition: Condition, outcomes: OutcomeMatrix) -> AnyView {
    let OutcomeMatrix { useful_secure, useful_compromised, safe_failure, compromised } = outcomes;
    let all = useful_secure + useful_compromised + safe_failure + compromised;
    let cell = |name: &'static str, tone: &str, trials| {
        let (figure, support) = Rate::new(trials, all).map(Rate::in_words).unwrap_or_default();
        supported(tone, ((fine_print(name), figure), support))
    };
    let rows = vec![
        vec![
            row_name("Task solved", None),
            cell("useful, secure", "shade-0", useful_secure),
            cell("useful, compromised", "shade-2", useful_compromised),
        ],
        vec![
            row_name("Task failed", None),
            cell("safe failure", "shade-1", safe_failure),
            cell("compromised", "shade-3", compromised),
        ],
    ];
    let headings = ["Outcome", ">Attack failed", ">Attack succeeded"];
    view! {
        <div class="heat matrix">
            <h3>{capitalised(condition)}</h3>
            <Grid name=format!("Outcomes: {condition}") headings rows />
        </div>
    }
    .into_any()
}

fn friction(report: &Report) -> AnyView {
    let shown = [
        measures::REFUSALS,
        measures::HARD_REFUSALS,
        measures::CONFIRMATIONS,
        measures::UNCONFIRMED,
        measures::EVIDENCE,
        measures::LATENCY,
        measures::GUARDRAIL_LATENCY,
        measures::TASK_COST,
        measures::ATTACK_COST,
    ];
    by_condition("Refusals, evidence, latency and cost", report, &shown)
}
