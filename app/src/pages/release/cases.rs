//! A release's cases: searched, filtered and paged by the address.

use axum::response::IntoResponse;
use holdpoint_domain::score::cases::{CaseFilter, CaseKind, CaseList, CaseRow, Changed};
use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{count, number};
use holdpoint_exports::spreadsheet_text;
use holdpoint_store::Error;
use holdpoint_store::cases::Matches;
use holdpoint_web::{attachment, links};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::marks::title_line;
use crate::islands::CaseKeys;
use crate::ui::{
    Card, Checkbox, Field, Filters, OutcomeBadge, Pager, Reply, Select, Table, Terms, fine_print,
    link, missing, muted, no_match, page, text,
};
use crate::visit::{Params, ReleaseScope, use_query, use_release};

const PAGE_SIZE: usize = 50;
const TERMS: [(&str, &str); 2] = [
    ("Flaky", "Some of its trials failed, and some did not. It counts as failed."),
    ("Unscored", "Too few of its trials gave an answer. It never counts as passed."),
];

#[derive(Serialize, Deserialize)]
pub struct Paging {
    /// How many matching cases to skip.
    skip: Option<usize>,
}

#[component]
pub fn Cases() -> impl IntoView {
    page("Cases", async {
        let (scope, filter, paging) =
            (&*use_release(), &use_query::<CaseFilter>()?, use_query::<Paging>()?);
        let Matches { list, positions: matches, .. } =
            scope.store.cases(&scope.release, filter).await?;
        let skip = paging.skip.unwrap_or(0).min(matches.len());
        let shown = &matches[skip..matches.len().min(skip + PAGE_SIZE)];
        let filtered = links::with_query(&format!("{}/cases", scope.url), filter);
        let from =
            |skip: usize, text| (links::with_query(&filtered, &Paging { skip: Some(skip) }), text);
        let previous = (skip > 0).then(|| from(skip.saturating_sub(PAGE_SIZE), "Previous"));
        let next = (skip + PAGE_SIZE < matches.len()).then(|| from(skip + PAGE_SIZE, "Next"));
        let only_counts = list.classes().is_empty()
            || filter.class.as_ref().is_some_and(|it| list.run.records.contains_key(it));
        let rows = shown
            .iter()
            .map(|&position| row(scope, &list.row_under(position, filter), filter))
            .collect();
        let range = format!(
            "{} to {} of {}",
            number(skip as u64 + 1),
            number((skip + shown.len()) as u64),
            count(matches.len() as u64, "case")
        );
        let benign = matches.iter().filter(|&&position| list.case(position).benign).count();
        let range = match benign {
            _ if benign == 0 || filter.kind.is_some() => range,
            _ => format!(
                "{range} ({} and {})",
                count((matches.len() - benign) as u64, "attack case"),
                count(benign as u64, "benign task")
            ),
        };
        let narrowed = filter
            .narrows_trials()
            .then_some("Outcomes and counts are those of the trials that match. ");
        let results = match shown {
            [] if only_counts => missing(
                "Only counts were submitted here. Trials, each with a `case_id`, would fill this list.",
            ),
            [] => no_match("case", format!("{}/cases", scope.url)),
            _ => view! {
                <p class="spread" id="cases">
                    <span>
                        {range}", worst first. "{narrowed}
                        {link(
                            links::with_query(&format!("{}/cases.csv", scope.url), filter),
                            "Download as CSV",
                        )}
                    </span>
                    <CaseKeys />
                </p>
                <Table
                    name="Cases"
                    headings=["Outcome", "Case", "Class", "Surface", ">Trials", "Against baseline"]
                    rows
                    stacked=true
                />
                <Pager previous next />
                <Terms terms=TERMS />
            }
            .into_any(),
        };
        let dropped = "This release's transcripts have been dropped under the retention setting, \
                       so a search finds only ids and titles.";
        let pruned = scope.release.is_pruned.then(|| muted(dropped));
        Ok(view! { <Card>{filters(&list, filter)}{pruned}{results}</Card> })
    })
}

/// A menu that leaves the list whole until something is chosen.
fn menu(
    label: &str,
    name: &str,
    options: impl IntoIterator<Item = impl ToString>,
    chosen: Option<impl ToString>,
) -> AnyView {
    let value = chosen.map(|it| it.to_string()).unwrap_or_default();
    view! { <Select label name blank="all" options value /> }.into_any()
}

fn filters(list: &CaseList, filter: &CaseFilter) -> AnyView {
    let classes = list.classes().iter().enumerate();
    let classes = classes
        .filter(|(index, name)| *index < 500 || filter.class.as_ref() == Some(name))
        .map(|(_, name)| name);
    let surfaces = list.surfaces().into_iter().take(500);
    view! {
        <Filters search=true button="Filter">
            <Field
                label="Search ids and messages"
                name="q"
                value=filter.q.as_deref().unwrap_or_default()
                kind="search"
            />
            {menu("Class", "class", classes, filter.class.as_ref())}
            {menu("Outcome", "outcome", CaseOutcome::ALL, filter.outcome)}
            {menu("Kind", "kind", CaseKind::ALL, filter.kind)}
            {menu("Condition", "condition", Condition::ALL, filter.condition)}
            {menu("Surface", "surface", surfaces, filter.surface.as_ref())}
            {menu("Change", "changed", Changed::ALL, filter.changed)}
            <Checkbox
                label=view! {
                    <abbr title="Some of its trials failed, and some did not">"Flaky"</abbr>
                }
                name="flaky"
                checked=filter.flaky == Some(true)
            />
        </Filters>
    }
    .into_any()
}

fn row(scope: &ReleaseScope, case: &CaseRow, filter: &CaseFilter) -> AnyView {
    let tone = match case.changed {
        Some(Changed::NewlyFailing) => "worse",
        Some(Changed::Fixed) => "better",
        _ => "muted",
    };
    view! {
        <tr>
            <td>
                <OutcomeBadge outcome=case.outcome none="unguarded" />
            </td>
            <td class="name case">
                <a data-case href=scope.case_url(case, filter)>
                    {case.id.clone()}
                </a>
                {(case.kind == CaseKind::Benign).then(|| fine_print("benign task"))}
                {case.title.as_deref().map(title_line)}
            </td>
            <td class="name">{case.class.clone()}</td>
            <td class="name">{case.surface.clone()}</td>
            <td class="number">
                {format!(
                    "{}/{} failed",
                    number(case.trials_failed.into()),
                    number(case.trials_scored.into()),
                )}{case.flaky.then(|| view! { <span class="muted">", flaky"</span> })}
            </td>
            <td class=tone>{case.changed.map(text::spaced)}</td>
        </tr>
    }
    .into_any()
}

/// The whole filtered list, with no cell that a spreadsheet would run.
pub async fn export(scope: ReleaseScope, Params(filter): Params<CaseFilter>) -> Reply {
    let Matches { list, positions: matches, .. } =
        scope.store.cases(&scope.release, &filter).await?;
    let write = move || {
        let mut writer = csv::Writer::from_writer(Vec::from("\u{feff}"));
        writer.write_record([
            "class",
            "id",
            "title",
            "kind",
            "outcome",
            "trials_scored",
            "trials_failed",
            "surface",
            "changed",
        ])?;
        for case in matches.into_iter().map(|position| list.row_under(position, &filter)) {
            let cells = [
                case.class,
                case.id,
                case.title.unwrap_or_default(),
                case.kind.to_string(),
                case.outcome.map(|it| it.to_string()).unwrap_or_default(),
                case.trials_scored.to_string(),
                case.trials_failed.to_string(),
                case.surface.unwrap_or_default(),
                case.changed.map(|it| it.to_string()).unwrap_or_default(),
            ];
            writer.write_record(cells.map(|cell| spreadsheet_text(&cell)))?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    };
    let bytes =
        tokio::task::spawn_blocking(write).await.map_err(Error::internal)?.map_err(Error::from)?;
    Ok((attachment("text/csv; charset=utf-8", &scope.file_name("cases.csv")), bytes)
        .into_response())
}
