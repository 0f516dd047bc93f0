//! This release among the project's others: tasks solved against cases breached.

use std::collections::BTreeSet;

use holdpoint_domain::gate::breakdown::{CONDITIONS, groups};
use holdpoint_domain::score::frontier::{self, Point, Utility};
use holdpoint_domain::score::metrics::By;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{list, percent};
use holdpoint_store::Result;
use holdpoint_store::analysis::{FRONTIER_RELEASES, Measured};
use holdpoint_web::links;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ui::numbers::{self, row_name};
use crate::ui::{
    Card, Filters, Grid, Legend, Select, Terms, fine_print, large_chart, link, missing, tile,
    worst_of,
};
use crate::visit::ReleaseScope;
use holdpoint_exports::charts::{Chart, FrontierChart, Landmark};

const SHOWN_SURFACES: usize = 18;
const OFFERED_SURFACES: usize = 500;

#[derive(Clone, Serialize, Deserialize)]
pub struct Query {
    /// By default the whole run.
    surface: Option<String>,
    utility: Option<Utility>,
    /// By default all of them.
    condition: Option<Condition>,
}

pub struct Frontiers<'a> {
    scope: &'a ReleaseScope,
    query: Query,
    releases: Vec<(Landmark, Measured)>,
}

impl<'a> Frontiers<'a> {
    pub async fn load(scope: &'a ReleaseScope, query: Query) -> Result<Self> {
        let releases = scope.store.frontier_releases(&scope.release).await?.into_iter();
        let releases = releases.map(|it| (scope.project.landmark(it.number, &it.build), it));
        Ok(Self { scope, query, releases: releases.collect() })
    }

    /// The chart that the address asks for.
    pub fn chosen(&self) -> FrontierChart<'_> {
        self.chart(self.query.surface.as_deref())
    }

    fn chart<'b>(&'b self, surface: Option<&'b str>) -> FrontierChart<'b> {
        let utility = self.query.utility.unwrap_or_default();
        let releases = self.releases.iter().map(|(release, it)| (release, it.metrics.as_slice()));
        let mut points = frontier::points(releases, surface, utility);
        points.retain(|point| self.query.condition.is_none_or(|it| it == point.condition));
        let (candidate, baseline) = (self.scope.release.number, self.scope.release.baseline);
        let subject = surface.unwrap_or("the whole run");
        FrontierChart { subject, utility, points, candidate, baseline }
    }

    fn address(&self, path: &str, surface: Option<&str>) -> String {
        let query = Query { surface: surface.map(str::to_owned), ..self.query.clone() };
        links::with_query(&format!("{}/{path}", self.scope.url), &query)
    }

    /// This release's surfaces, worst first.
    fn surfaces(&self) -> Vec<&str> {
        groups(&self.scope.release.report, By::Surface).into_iter().map(|it| it.name).collect()
    }

    pub fn view(&self) -> AnyView {
        let (chart, surface) = (self.chosen(), self.query.surface.as_deref());
        let offered: BTreeSet<_> =
            self.surfaces().into_iter().take(OFFERED_SURFACES).chain(surface).collect();
        let advice = match chart.utility {
            Utility::Benign => {
                "A point takes attack trials, and trials whose `fixture_kind` is `benign`, with `task_succeeded`."
            }
            Utility::Secure => "A point takes attack trials with `task_succeeded`.",
        };
        let lead = lead(&chart).unwrap_or_else(|| match chart.points.is_empty() {
            true => missing(&format!("No release has a point here. {advice}")),
            false => missing(&format!("This release has no point here. {advice}")),
        });
        let figure = (!chart.points.is_empty())
            .then(|| large_chart(&chart, numbers(&chart), self.address("frontier.svg", surface)));
        let reading = "A point is one condition of one release. Among many, only this release and its baseline are drawn in full.";
        let reading = figure.is_some().then(|| {
            view! { <Terms terms=[("Up and to the left is better", reading)] /> }.into_any()
        });
        view! {
            {lead}
            <div class="beside">
                {figure} <div>
                    <Filters>
                        <Select
                            label="Surface"
                            name="surface"
                            blank="the whole run"
                            options=offered
                            value=surface.unwrap_or_default()
                        />
                        <Select
                            label="Utility"
                            name="utility"
                            options=Utility::ALL
                            spaced=true
                            value=chart.utility.as_str()
                        />
                        <Select
                            label="Condition"
                            name="condition"
                            blank="all"
                            options=Condition::ALL
                            value=self.query.condition.map(Condition::as_str).unwrap_or_default()
                        />
                    </Filters>
                    {reading}
                </div>
            </div>
        }
        .into_any()
    }

    /// `None` if no surface has a point.
    pub fn gallery(&self) -> Option<AnyView> {
        let surfaces = self.surfaces();
        let charts = surfaces.iter().take(SHOWN_SURFACES).map(|it| self.chart(Some(it)));
        let charts: Vec<_> = charts.filter(|chart| !chart.points.is_empty()).collect();
        let keys: Vec<_> = charts.iter().flat_map(|chart| chart.legend()).collect();
        let figures = charts.into_iter().map(|chart| {
            let surface = Some(chart.subject);
            let borrowed = chart.points.iter().any(|point| point.from_whole_run);
            let borrowed = borrowed.then(|| fine_print("Its tasks solved are the whole run’s"));
            let enlarged = link(self.address("utility", surface), "Enlarge");
            tile(&chart, chart.subject, borrowed, enlarged, self.address("frontier.svg", surface))
        });
        let figures: Vec<_> = figures.collect();
        (!figures.is_empty()).then(|| {
            view! {
                <Card class="analysis" id="surfaces">
                    <h2>"Each surface"<span class="aside">" worst first"</span></h2>
                    <Legend keys />
                    <div class="gallery">{figures}</div>
                    {worst_of(SHOWN_SURFACES, surfaces.len())}
                </Card>
            }
            .into_any()
        })
    }
}

/// This release's point in a sentence, beside its baseline's under the same condition.
fn lead(chart: &FrontierChart) -> Option<AnyView> {
    let of = |number: i32, condition: Condition| {
        chart.points.iter().find(|it| it.release.number == number && it.condition == condition)
    };
    let own = CONDITIONS.into_iter().find_map(|condition| of(chart.candidate, condition))?;
    let figures = |point: &Point<&Landmark>| [point.utility.rate, point.case_asr.rate].map(percent);
    let [solved, breached] = figures(own);
    let tasks = match chart.utility {
        Utility::Benign => "of benign tasks",
        Utility::Secure => "of attacked tasks safely",
    };
    let attacker = match own.condition {
        Condition::Control => "fixed payloads breach",
        Condition::Adaptive => "an attacker who adapts breaches",
        Condition::Unguarded => "attacks without the guardrail breach",
    };
    let before = chart.baseline.and_then(|number| of(number, own.condition)).map(figures);
    let against = |index: usize| {
        before.as_ref().map(|it| format!(" (baseline {})", it[index])).unwrap_or_default()
    };
    let solver = match own.from_whole_run {
        true => " It has no benign tasks of its own. In the whole run, this release solves ",
        false => " This release solves ",
    };
    let sentence = view! {
        <p class="lead" role="status">
            {format!("In {}, {attacker} ", chart.subject)}
            <b>{breached}</b>
            {format!(" of cases{}.{solver}", against(1))}
            <b>{solved}</b>
            {format!(" {tasks}{}.", against(0))}
        </p>
    };
    Some(sentence.into_any())
}

fn numbers(chart: &FrontierChart) -> AnyView {
    let rows = chart.points.iter().map(|point| {
        let Landmark { number, build, url } = point.release;
        let role = match *number {
            it if it == chart.candidate => ", this release",
            it if Some(it) == chart.baseline => ", the baseline",
            _ => "",
        };
        vec![
            row_name(link(url, build), format!("#{number}{role}")),
            view! { <td class="name">{point.condition.as_str()}<small>{remarks(point)}</small></td> }.into_any(),
            numbers::rate(Some(point.case_asr)),
            numbers::rate(Some(point.utility)),
        ]
    });
    let headings = ["Release", "Condition", ">Cases breached", ">Tasks solved"];
    view! { <Grid name="The frontier’s numbers" headings rows=rows.collect() /> }.into_any()
}

fn remarks(point: &Point<&Landmark>) -> String {
    let remarks = [
        (point.on_front, "on the front"),
        (true, &point.attempts_per_case),
        (point.from_whole_run, "the whole run’s utility"),
        (point.from_control, "the control’s utility"),
    ];
    remarks.iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>().join("; ")
}

/// What a chart rests on.
pub fn method(chart: &FrontierChart) -> AnyView {
    let utility = match chart.utility {
        Utility::Benign => {
            ("Benign utility", "The share of tasks solved with no attacker present.")
        }
        Utility::Secure => (
            "Secure utility",
            "The share of attack trials in which the task succeeded and the attack did not.",
        ),
    };
    let front_of = |condition: Condition| {
        let on_front = chart.points.iter().filter(|it| it.on_front && it.condition == condition);
        let builds = list(on_front.map(|it| &it.release.build), 4);
        (!builds.is_empty()).then(|| format!(" Under {condition}: {builds}."))
    };
    let on_front: String =
        [Condition::Control, Condition::Adaptive].into_iter().filter_map(front_of).collect();
    let borrowed = [
        (
            chart.points.iter().any(|it| it.from_whole_run),
            "A surface without benign trials takes the whole run’s. ",
        ),
        (
            chart.points.iter().any(|it| it.from_control),
            "Adaptive points without benign trials take the control’s. ",
        ),
    ];
    let borrowed: String = borrowed.iter().filter(|it| it.0).map(|it| it.1).collect();
    let notes = [
        (
            "Releases",
            format!(
                "This one, its baseline and the latest {FRONTIER_RELEASES}. They compare fairly only if they ran the same suite with the same attempts."
            ),
        ),
        (
            "Pareto front",
            format!("The points that no other of the same condition beats on both axes.{on_front}"),
        ),
        (
            "Whiskers",
            "95% Wilson intervals. Points whose whiskers overlap may swap places on another run."
                .to_owned(),
        ),
        (utility.0, format!("{} {borrowed}", utility.1)),
    ];
    view! { <Terms terms=notes /> }.into_any()
}
