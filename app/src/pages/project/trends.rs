//! Each class's pass rate and lower bound from release to release, against its floor.

use std::collections::HashMap;

use holdpoint_domain::gate::report::ClassVerdict;
use holdpoint_domain::wording::{count, limit, number, percent};
use holdpoint_store::Result;
use holdpoint_store::analysis::LatestVerdict;
use holdpoint_store::releases::ReleaseFilter;
use holdpoint_web::links;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::releases::filters;
use crate::ui::numbers::{figure, named, row, row_name};
use crate::ui::{
    self, Card, Legend, Pager, Reply, Table, Terms, VerdictBadge, its_numbers, link, missing,
    no_match, page, text, tile,
};
use crate::visit::{Params, ProjectScope, use_project, use_query};
use holdpoint_exports::charts::{Chart, Landmark, Standing, TrendChart};

const RELEASES: usize = 30;
const CLASSES: u32 = 12;

const TERMS: [(&str, &str); 4] = [
    ("Target", "The lower bound from which a class passes, under the policy in force."),
    (
        "Lower bound",
        "The lowest pass rate that a release’s cases leave plausible (95% Wilson). It is what the gate judges, and cases with new payloads raise it.",
    ),
    (
        "Floor",
        "A class with enough cases is blocked if its lower bound is under it. Each release is shown with the floor that it was judged by.",
    ),
    (
        "Bar",
        "While the ratchet lasts, a class need only be no worse than its bar: the pass rate of its cases’ earlier results. It rises once five builds together show an improvement.",
    ),
];

#[derive(Serialize, Deserialize)]
pub struct Paging {
    /// How many classes to skip.
    skip: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Chosen {
    class: String,
}

impl ProjectScope {
    /// A release, for a chart.
    pub(crate) fn landmark(&self, number: i32, build: &str) -> Landmark {
        Landmark { number, build: text::build(build), url: self.release_url(number) }
    }
}

/// The latest releases of one branch that match a filter. A line through two branches means nothing.
pub(super) struct Window {
    /// With the project's leading branch, if it named none.
    filter: ReleaseFilter,
    /// Oldest first.
    releases: Vec<Landmark>,
    older: Option<i32>,
}

impl Window {
    pub async fn load(scope: &ProjectScope, filter: &ReleaseFilter) -> Result<Self> {
        let mut filter = filter.clone();
        if filter.branch.is_none() {
            filter.branch = Some(scope.store.leading_branch(&scope.access).await?);
        }
        let page = scope.store.releases(&scope.access, &filter, RELEASES).await?;
        let releases = page.items.iter().rev().map(|it| scope.landmark(it.number, &it.build));
        Ok(Self {
            filter,
            releases: releases.collect(),
            older: page.next.and_then(|it| it.try_into().ok()),
        })
    }

    pub fn branch(&self) -> &str {
        self.filter.branch.as_deref().unwrap_or_default()
    }

    pub fn numbers(&self) -> Vec<i32> {
        self.releases.iter().map(|release| release.number).collect()
    }

    pub async fn charts<'a>(
        &'a self,
        scope: &ProjectScope,
        classes: &'a [LatestVerdict],
    ) -> Result<Vec<TrendChart<'a>>> {
        let names: Vec<_> = classes.iter().map(|it| it.class.clone()).collect();
        let results = scope.store.class_results(&scope.access, &self.numbers(), &names).await?;
        let standings: HashMap<_, _> = (results.iter())
            .filter_map(|it| {
                Some((
                    (&*it.class, it.number),
                    Standing { passed: it.passed?, floor: it.floor, bar: it.bar },
                ))
            })
            .collect();
        let chart = |LatestVerdict { class, target, .. }: &'a LatestVerdict| {
            let standing = |it: &'a Landmark| (it, standings.get(&(&**class, it.number)).copied());
            TrendChart {
                class,
                target: Some(*target),
                releases: self.releases.iter().map(standing).collect(),
            }
        };
        Ok(classes.iter().map(chart).collect())
    }
}

#[component]
pub fn Trends() -> impl IntoView {
    page("Trends", async {
        let (scope, filter, Paging { skip }) =
            (&*use_project(), &use_query::<ReleaseFilter>()?, use_query()?);
        let (window, skip) = (Window::load(scope, filter).await?, skip.unwrap_or(0));
        let numbers = window.numbers();
        let mut latest =
            scope.store.latest_verdicts(&scope.access, &numbers, skip, CLASSES + 1).await?;
        let has_more = latest.len() > CLASSES as usize;
        latest.truncate(CLASSES as usize);
        let charts = window.charts(scope, &latest).await?;
        let keys: Vec<_> = charts.iter().flat_map(|chart| chart.legend()).collect();

        let plain = format!("{}/trends", scope.url);
        let address = |before, skip: u32| {
            let releases = links::with_query(&plain, &ReleaseFilter { before, ..filter.clone() });
            links::with_query(&releases, &Paging { skip: (skip > 0).then_some(skip) })
        };
        let from = |skip, text| (address(filter.before, skip), text);
        let file = links::with_query(&format!("{plain}.svg"), filter);
        let figures = charts.iter().zip(&latest).map(|(chart, latest)| one(chart, latest, &file));
        let body = match &*charts {
            [] if address(filter.before, skip) == plain => {
                missing("Once there is a release, each of its classes gets a chart here.")
            }
            [] => view! {
                {filters(&window.filter)}
                {no_match("release", &plain)}
            }
            .into_any(),
            _ => view! {
                {filters(&window.filter)}
                <p class="spread">
                    <span>
                        {format!(
                            "{} of {}, with the latest one’s worst classes first.",
                            count(numbers.len() as u64, "release"),
                            window.branch(),
                        )}
                    </span>
                    <span>
                        {window
                            .older
                            .map(|before| link(address(Some(before), skip), "Older releases"))}" "
                        {filter.before.map(|_| link(address(None, skip), "Newest releases"))}
                    </span>
                </p>
                <Legend keys />
                <div class="gallery">{figures.collect_view()}</div>
                <Pager
                    previous=(skip > 0)
                        .then(|| from(skip.saturating_sub(CLASSES), "Previous classes"))
                    next=has_more.then(|| from(skip + CLASSES, "More classes"))
                />
                <Terms terms=TERMS />
            }
            .into_any(),
        };
        Ok(view! {
            <Card class="analysis" id="trends" title="Pass rates from release to release">
                {body}
            </Card>
        })
    })
}

pub async fn download(
    scope: ProjectScope,
    Params(filter): Params<ReleaseFilter>,
    Params(Chosen { class }): Params<Chosen>,
) -> Reply {
    let window = Window::load(&scope, &filter).await?;
    let numbers = window.numbers();
    let mut classes = scope.store.latest_verdicts(&scope.access, &numbers, 0, u32::MAX).await?;
    classes.retain(|it| it.class == class);
    let charts = window.charts(&scope, &classes).await?;
    let empty = TrendChart { class: &class, target: None, releases: Vec::new() };
    let chart = charts.first().unwrap_or(&empty);
    Ok(ui::download(chart, &format!("{}-trend.svg", scope.access.project())))
}

/// The class's verdict, which is no bare pass while it is below its target.
pub(super) fn word(chart: &TrendChart, latest: &LatestVerdict) -> &'static str {
    let newest = chart.releases.iter().rev().find_map(|(_, standing)| *standing);
    let is_by_bar = newest.is_some_and(|it| it.bar.is_some() && it.passed.lower < latest.target);
    if is_by_bar && latest.verdict == ClassVerdict::Pass {
        "no worse"
    } else {
        latest.verdict.as_str()
    }
}

fn one(chart: &TrendChart, latest: &LatestVerdict, file: &str) -> AnyView {
    let has_bar = chart.has_bar();
    let rows = chart.releases.iter().rev().filter_map(|&(release, standing)| {
        let standing = standing?;
        let passed = format!("{}/{}", number(standing.passed.k), number(standing.passed.n));
        let cells = [passed, standing.lower_bound(), limit(standing.floor)];
        let bar = has_bar.then(|| standing.bar.map_or("–".to_owned(), percent));
        let cells = cells.into_iter().chain(bar).map(figure);
        let name = row_name(link(&release.url, &release.build), format!("#{}", release.number));
        Some(row(named(name, cells)))
    });
    let mut headings = vec!["Release", ">Passed", ">Lower bound", ">Floor"];
    headings.extend(has_bar.then_some(">Bar"));
    let numbers = view! { <Table name=format!("The numbers of {}", chart.class) headings rows=rows.collect() /> }.into_any();
    let word = word(chart, latest);
    let verdict = view! {
        " "
        <VerdictBadge verdict=latest.verdict word=word />
        <span class="aside">{format!(" in #{}", latest.number)}</span>
    };
    let file = links::with_query(file, &Chosen { class: chart.class.to_owned() });
    tile(chart, chart.class, verdict, its_numbers(numbers), file)
}
