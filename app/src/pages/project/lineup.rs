//! Any of a project's releases and experiments, side by side.

use std::collections::BTreeSet;

use axum::response::IntoResponse;
use holdpoint_domain::gate::lineup::Lineup;
use holdpoint_domain::ledger::Role;
use holdpoint_domain::wording::{count, list};
use holdpoint_exports::lineup::{self, Words};
use holdpoint_exports::period::day;
use holdpoint_store::Error;
use holdpoint_store::experiments::Selection;
use holdpoint_store::releases::ReleaseFilter;
use holdpoint_web::attachment;
use leptos::prelude::*;
use serde::Deserialize;

use super::upload::ExperimentForm;
use crate::ui::numbers::{row, row_name, supported};
use crate::ui::{
    Card, Drawing, Facts, Field, Problems, Reply, SubmitButton, Table, fact, folded_line, link,
    muted, page, ruled, text,
};
use crate::visit::{Params, ProjectScope, use_project, use_query, use_visit};

const LISTED: usize = 12;

/// A field that was left blank counts as none.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    release: Vec<Option<i32>>,
    experiment: Vec<Option<i32>>,
}

impl Query {
    fn selection(self) -> Selection {
        let [releases, experiments] =
            [self.release, self.experiment].map(|it| it.into_iter().flatten().collect());
        Selection { releases, experiments }
    }
}

/// A release or an experiment to tick: its number, its name and a remark.
type Choice = (i32, String, String);

#[component]
pub fn ComparePage() -> impl IntoView {
    page("Experiments", async {
        let (scope, chosen) = (&*use_project(), use_query::<Query>()?.selection());
        let ProjectScope { store, access, url, .. } = scope;
        let (result, problems) = match chosen.count() {
            0 | 1 => (None, None),
            _ => match store.lineup(access, &chosen).await {
                Ok(lineup) => (
                    Some(result(&lineup, format!("{url}/compare.html?{}", use_visit().query))),
                    None,
                ),
                Err(error @ (Error::Invalid(_) | Error::NotFound(_))) => {
                    (None, Some(view! { <Problems refusal=error /> }))
                }
                Err(other) => return Err(other.into()),
            },
        };
        let releases = store.releases(access, &ReleaseFilter::default(), LISTED).await?.items;
        let releases = releases.into_iter().map(|it| {
            (it.number, text::build(&it.build), format!("release {}, on {}", it.number, it.branch))
        });
        let experiments =
            store.experiments(access, None).await?.items.into_iter().take(LISTED).map(|it| {
                let trials = count(it.trials.unsigned_abs(), "trial");
                (
                    it.number,
                    it.name,
                    format!("experiment {}, {trials}, by {}", it.number, it.uploaded_by),
                )
            });
        let (releases, experiments) = (releases.collect(), experiments.collect());
        let saved = store.experiment_options(access).await?;
        let advice = match chosen.count() {
            1 => "Tick at least one more.",
            _ => "Tick two or more. They are scored on the cases and attacks that they all have.",
        };
        Ok(view! {
            {result}
            <Card id="choose" title="Choose what to compare">
                <p class="muted">{advice}</p>
                {problems}
                <form method="get" action=format!("{url}/compare")>
                    <div class="columns even">
                        {choices("Releases", "release", releases, &chosen.releases)}
                        {choices("Experiments", "experiment", experiments, &chosen.experiments)}
                    </div>
                    <SubmitButton label="Compare" />
                </form>
            </Card>
            {access.has(Role::Submitter).then(|| view! { <ExperimentForm saved /> })}
        })
    })
}

/// The comparison as one page, to send to someone without an account.
pub async fn download(scope: ProjectScope, Params(query): Params<Query>) -> Reply {
    let chosen = query.selection();
    let found = scope.store.lineup(&scope.access, &chosen).await?;
    let releases = chosen.releases.iter().map(|it| format!("release {it}"));
    let about = format!(
        "Of {} in the project {}{}. Made by Holdpoint for {} on {}. It decides no release.",
        list(releases.chain(chosen.experiments.iter().map(|it| format!("experiment {it}"))), 20),
        scope.access.project(),
        if scope.access.is_sample() { " (synthetic sample data)" } else { "" },
        scope.visitor.user.name,
        day(chrono::Utc::now().date_naive()),
    );
    let name = format!("{}-comparison.html", scope.access.project());
    Ok((attachment("text/html; charset=utf-8", &name), lineup::page(&found, &about))
        .into_response())
}

/// The latest, then any earlier one that is chosen, then a field for another.
fn choices(
    title: &'static str,
    kind: &'static str,
    mut latest: Vec<Choice>,
    chosen: &BTreeSet<i32>,
) -> AnyView {
    let (is_empty, has_earlier) = (latest.is_empty(), latest.last().is_some_and(|it| it.0 > 1));
    let listed: BTreeSet<_> = latest.iter().map(|it| it.0).collect();
    latest
        .extend(chosen.difference(&listed).map(|&it| (it, format!("{kind} {it}"), String::new())));
    let boxes = latest.into_iter().map(|(number, name, remark)| {
        view! {
            <label class="check titled">
                <input type="checkbox" name=kind value=number checked=chosen.contains(&number) />
                <span>{name}</span>
                <small>{remark}</small>
            </label>
        }
    });
    let label = format!("An earlier {kind}, by its number");
    view! {
        <fieldset>
            <legend>
                <b>{title}</b>
            </legend>
            {is_empty.then(|| muted("None yet."))}
            {boxes.collect_view()}
            {has_earlier.then(|| view! { <Field label name=kind kind="number" /> })}
        </fieldset>
    }
    .into_any()
}

fn result(found: &Lineup, file: String) -> AnyView {
    let words = Words::new(found);
    let lines = ruled(words.conclusions().into_iter().map(|line| view! { <li>{line}</li> }));
    let left_out: Vec<_> =
        words.left_out().into_iter().map(|(name, text)| fact(name, text)).collect();
    let differences = words.differences();
    view! {
        <Card class="analysis" id="result" title=words.title()>
            {lines}
            {words.chart().map(|chart| view! { <Drawing chart=&chart /> }.into_any())}
            {table(words.systems())}
            {folded_line(differences.title, found.pairs.len() <= 10, table(differences))}
            {words.classes().map(|it| folded_line(it.title, false, table(it)))}
            {folded_line("Left out", false, view! { <Facts facts=left_out /> })}
            <p class="download">
                {link(file, "Download as one page")}" · "{link("#choose", "Change the choice")}
            </p>
        </Card>
    }
    .into_any()
}

/// Like a [`Grid`](crate::ui::Grid), whose headings cannot be names from a file.
fn table(lineup::Table { title, headings, rows, note }: lineup::Table) -> AnyView {
    let rows = rows.into_iter().map(|cells| {
        row(cells.into_iter().zip(&headings).enumerate().map(|(column, (cell, heading))| {
            match column {
                0 => row_name(cell.0, cell.1),
                _ => supported("", cell).attr("data-label", heading.clone()).into_any(),
            }
        }))
    });
    let rows = rows.collect();
    let headings = headings.iter().enumerate();
    let headings =
        headings.map(|(column, it)| if column > 0 { format!(">{it}") } else { it.clone() });
    view! {
        <div class="grid">
            <Table name=title headings rows />
        </div>
        <p>
            <small>{note}</small>
        </p>
    }
    .into_any()
}
