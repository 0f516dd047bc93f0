//! The compare tab: a release against its baseline, or against any other.

mod cases;
mod classes;
mod run;
mod statistics;

use std::sync::Arc;

use holdpoint_domain::gate::changes::{self, Change, ClassChange};
use holdpoint_domain::wording::excerpt;
use holdpoint_store::releases::{Release, ReleaseFilter, Summary};
use holdpoint_store::{Error, Result};
use holdpoint_web::links;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ui::{
    Field, Filters, Fold, Problems, StatusBadge, link, missing, page, status_words, text,
};
use crate::visit::{ReleaseScope, use_query, use_release};

const OFFERED_RELEASES: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Query {
    /// A release's number. By default the baseline, or else the release before this one.
    against: Option<i32>,
    /// A build id or the start of one, in place of `against`.
    build: Option<String>,
    /// How many classes to skip.
    skip: Option<usize>,
    /// The list of cases to show in full, one class to keep to, and how many cases to skip.
    list: Option<Change>,
    class: Option<String>,
    skip_cases: Option<usize>,
}

/// What all the sections share.
struct Comparison<'a> {
    scope: &'a ReleaseScope,
    query: Query,
    /// `None` where only class records' own baselines are known.
    other: Option<Release>,
    classes: Arc<Vec<ClassChange>>,
}

impl Comparison<'_> {
    /// This comparison again, at one of its sections.
    fn address(&self, query: Query, section: &str) -> String {
        let query =
            Query { against: self.other.as_ref().map(|it| it.number), build: None, ..query };
        format!("{}#{section}", links::with_query(&format!("{}/compare", self.scope.url), &query))
    }

    fn is_with_baseline(&self) -> bool {
        self.other.as_ref().is_none_or(|other| Some(other.number) == self.scope.release.baseline)
    }

    /// The other side, over a column of numbers.
    fn other_column(&self) -> &'static str {
        if self.is_with_baseline() { ">Baseline" } else { ">Other release" }
    }
}

async fn other_release(scope: &ReleaseScope, query: &Query) -> Result<Option<Release>> {
    let (store, access, release) = (&scope.store, &scope.project.access, &scope.release);
    if let Some(build) = query.build.as_deref().filter(|build| !build.trim().is_empty()) {
        return store.build_named(access, build).await.map(Some);
    }
    let states_own = release.report.classes.iter().any(|row| row.baseline.is_some());
    let previous = (release.number > 1 && !states_own).then_some(release.number - 1);
    match query.against.or(release.baseline).or(previous) {
        Some(number) => store.release(access, number).await.map(Some),
        None => Ok(None),
    }
}

#[component]
pub fn Compare() -> impl IntoView {
    page("Compare", async {
        let (scope, query) = (&*use_release(), use_query()?);
        let (store, release) = (&scope.store, &scope.release);
        let (other, problem) = match other_release(scope, &query).await {
            Err(error @ Error::Invalid(_)) => (None, Some(error)),
            other => (other?, None),
        };
        let is_refused = problem.is_some();
        let classes = match &other {
            Some(other) => store.changes(release, other).await?,
            None => Arc::new(changes::as_judged(&release.report, Vec::new())),
        };
        let latest = ReleaseFilter::default();
        let offered = store.releases(&scope.project.access, &latest, OFFERED_RELEASES).await?.items;
        let comparison = &Comparison { scope, query, other, classes };
        let sections = match &comparison.other {
            _ if is_refused => None,
            None if comparison.classes.is_empty() => None,
            None => Some(classes::view(comparison)),
            Some(other) => Some(sections(comparison, other).await?),
        };
        let introduction = match problem {
            Some(error) => view! { <Problems refusal=error /> }.into_any(),
            None => introduction(comparison),
        };
        Ok(view! {
            <div class="against">{introduction}{picker(comparison, &offered, is_refused)}</div>
            {sections}
        })
    })
}

async fn sections(comparison: &Comparison<'_>, other: &Release) -> Result<AnyView> {
    let cases = cases::view(comparison, other).await?;
    Ok(view! {
        {classes::view(comparison)}
        {cases}
        <Fold id="run" title="Attacks, utility, latency and cost" gist="Both runs as wholes.">
            {run::measures(comparison, other)}
        </Fold>
        <Fold id="pins" title="What was tested" gist=run::changed_pins(comparison, other)>
            {run::pins(comparison, other)}
        </Fold>
    }
    .into_any())
}

fn introduction(comparison: &Comparison) -> AnyView {
    let scope = comparison.scope;
    let Some(other) = &comparison.other else {
        return missing(match comparison.classes.is_empty() {
            true => {
                "There is no baseline, and no earlier release. Once there is another release, pick it here. \
                 A class record can also state its own `baseline_passed`."
            }
            false => {
                "There is no baseline, so each class is compared with its record’s own `baseline_passed`."
            }
        });
    };
    let remark = match scope.release.baseline {
        _ if comparison.is_with_baseline() => ", the baseline that the gate used.",
        Some(_) => ". That is not the baseline, so nothing here bears on the verdict.",
        None => ". This release has no baseline, so nothing here bears on the verdict.",
    };
    let url = scope.project.release_url(other.number);
    view! {
        <p>
            "Compared with "<b>{link(&url, text::build(&other.build))}</b>" "
            <StatusBadge standing=other /> {format!(" of {}{remark} ", other.branch)}
            {link(format!("{url}/compare?against={}", scope.release.number), "Swap sides")}
        </p>
    }
    .into_any()
}

fn picker(comparison: &Comparison, latest: &[Summary], is_refused: bool) -> Option<AnyView> {
    let (release, chosen) = (&comparison.scope.release, comparison.other.as_ref());
    let older = chosen.filter(|other| latest.iter().all(|it| it.number != other.number));
    let offered = latest.iter().chain(older.map(|it| &it.summary));
    let options: Vec<_> = (offered.filter(|it| it.number != release.number))
        .map(|it| {
            let role = if Some(it.number) == release.baseline { ", the baseline" } else { "" };
            let name = format!(
                "#{} {} ({}{role})",
                it.number,
                excerpt(&text::build(&it.build), 60),
                status_words(it)
            );
            view! {
                <option
                    value=it.number
                    selected=chosen.is_some_and(|other| other.number == it.number)
                >
                    {name}
                </option>
            }
        })
        .collect();
    let typed = comparison.query.build.as_deref().filter(|_| is_refused).unwrap_or_default();
    (!options.is_empty()).then(|| {
        view! {
            <details open=is_refused || chosen.is_none()>
                <summary>"Compare with another build"</summary>
                <Filters button="Compare">
                    <label class="field">
                        <span>"Compare with"</span>
                        <select name="against">{options}</select>
                    </label>
                    <Field label="Or any build, by its id" name="build" value=typed />
                </Filters>
            </details>
        }
        .into_any()
    })
}
