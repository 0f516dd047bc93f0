//! The project's failures: a list that the address filters and groups.

mod failure;
mod rows;
mod triage;
mod yours;

use std::collections::BTreeMap;

use axum::response::IntoResponse;
use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::failures::State;
use holdpoint_domain::wording::{count, list, number};
use holdpoint_store::failures::{FailureFilter, Format, Grouping};
use holdpoint_web::{Routes, attachment, links, parse_fields};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::pages::serving::Mount;
use crate::ui::{
    Card, Checkbox, Field, Filters, Follow, Pager, Reply, Select, Terms, link, page, text,
};
use crate::visit::{Params, ProjectScope, use_draft, use_project, use_visit};

pub use self::failure::FailurePage;
pub use self::rows::failure_url;
pub use self::yours::yours;

const PAGE_SIZE: usize = 50;
const TERMS: [(&str, &str); 3] = [
    ("Back again", "A later build passed it, and now it fails again."),
    ("Accepted", "An approver let it wait until a date. That changes no verdict."),
    ("Flaky", "One build has both failed and passed it, or it has come back twice."),
];

/// How the failures that match are shown.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Showing {
    by: Option<Grouping>,
    after: Option<i32>,
}

#[derive(Serialize, Deserialize)]
pub struct Download {
    format: Option<Format>,
}

pub fn routes() -> Routes {
    Routes::default()
        .action::<triage::TriageMany>("/projects/{project}/failures")
        .action::<triage::TriageOne>("/projects/{project}/failure")
        .get("/projects/{project}/failures/export", export)
}

/// The list of the project at `project`.
fn list_url(project: &str, filter: &FailureFilter) -> String {
    links::with_query(&format!("{project}/failures"), filter)
}

/// What the list shows. A form that was posted from it brings that along.
fn use_choice() -> Result<(FailureFilter, Showing), Refusal> {
    let (visit, draft) = (use_visit(), use_draft());
    let query = draft.values("_list").next().unwrap_or(&visit.query).as_bytes();
    Ok((parse_fields("address's query", query)?, parse_fields("address's query", query)?))
}

#[component]
pub fn Failures() -> impl IntoView {
    page("Failures", async {
        let (scope, (filter, showing)) = (&*use_project(), use_choice()?);
        let (ProjectScope { store, access, url, .. }, filter) = (scope, &filter);
        let (classes, people) =
            (store.failure_classes(access).await?, store.assignable(access).await?);
        if classes.is_empty() {
            return Ok(view! {
                <Card title="No failures">
                    <p>
                        "A case that fails on the main branch is listed here, from its first failing build until after its fix."
                    </p>
                </Card>
            }
            .into_any());
        }
        let counts = store.failure_counts(access, filter).await?;
        let (total, here) = (counts.values().sum::<u64>(), list_url(url, filter));
        let results = match showing.by {
            _ if total == 0 => {
                let all = FailureFilter { state: Some(State::Any), ..FailureFilter::default() };
                view! { <p>"No failure matches. "{link(list_url(url, &all), "Show them all, fixed ones too")}</p> }.into_any()
            }
            Some(by) => {
                rows::groups(url, filter, by, &store.failure_groups(access, filter, by).await?)
            }
            None => {
                let found = store.failures(access, filter, showing.after, PAGE_SIZE).await?;
                let from = |after| links::with_query(&here, &Showing { by: None, after });
                let previous = showing.after.map(|_| (from(None), "Oldest"));
                let next = found.next.map(|id| (from(Some(id as i32)), "Newer"));
                let may_tick = access.has(Role::Submitter);
                let table = || {
                    view! {
                        {rows::failures(scope, &found.items, may_tick)}
                        <Pager previous next />
                    }
                    .into_any()
                };
                match may_tick {
                    true => triage::many(&from(showing.after), total, &people, table),
                    false => table(),
                }
            }
        };
        let summary = (total > 0).then(|| summary(url, filter, &counts));
        let filters = filters(filter, showing.by, &classes, &people);
        Ok(view! {
            <Follow />
            <Card id="failures">{filters}{summary}{results}<Terms terms=TERMS /></Card>
        }
        .into_any())
    })
}

fn summary(url: &str, filter: &FailureFilter, counts: &BTreeMap<State, u64>) -> AnyView {
    let states = counts.iter().map(|(state, n)| format!("{} {}", number(*n), text::spaced(state)));
    let total = count(counts.values().sum(), "failure");
    let download = |format, label: &str| {
        let address = links::with_query(&format!("{url}/failures/export"), filter);
        link(links::with_query(&address, &Download { format: Some(format) }), label)
    };
    view! {
        <p class="spread">
            <span>
                <b>{total}</b>
                {format!(" on the main branch: {}.", list(states, 8))}
            </span>
            <span>
                "Download as "{download(Format::Csv, "CSV")}" or "
                {download(Format::Jsonl, "regression cases")}
            </span>
        </p>
    }
    .into_any()
}

fn filters(
    filter: &FailureFilter,
    by: Option<Grouping>,
    classes: &[String],
    people: &[String],
) -> AnyView {
    let chosen = |value: &Option<String>| value.clone().unwrap_or_default();
    let with = |known: &[String], value: &Option<String>| {
        Vec::from_iter(known.iter().chain(value.iter().filter(|it| !known.contains(it))).cloned())
    };
    let states = &State::ALL[1..];
    // These are chosen by a link, and shown only then.
    let linked = [
        ("Payload", "payload", &filter.payload),
        ("Task", "task", &filter.task),
        ("Owner", "owner", &filter.owner),
    ];
    let linked = linked.map(|(label, name, value)| {
        value.clone().map(|value| view! { <Field label name value /> })
    });
    view! {
        <Filters search=true button="Filter">
            <Field
                label="Search cases and tickets"
                name="q"
                value=chosen(&filter.q)
                kind="search"
            />
            <Select
                label="State"
                name="state"
                blank="failing"
                options=states
                spaced=true
                value=filter.state.map_or("", State::as_str)
            />
            <Select
                label="Class"
                name="class"
                blank="all"
                options=with(classes, &filter.class)
                value=chosen(&filter.class)
            />
            <Select
                label="Assigned to"
                name="assignee"
                blank="anyone"
                options=with(people, &filter.assignee)
                value=chosen(&filter.assignee)
            />
            {Vec::from(linked)}
            <Select
                label="Group by"
                name="by"
                blank="nothing"
                options=["payload", "task", "class", "assignee"]
                value=by.map(|by| by.to_string()).unwrap_or_default()
            />
            <Checkbox
                label="Unassigned"
                name="unassigned"
                checked=filter.unassigned == Some(true)
            />
            <Checkbox label="Flaky" name="flaky" checked=filter.flaky == Some(true) />
        </Filters>
    }
    .into_any()
}

async fn export(
    scope: ProjectScope,
    Params(filter): Params<FailureFilter>,
    Params(Download { format }): Params<Download>,
) -> Reply {
    let format = format.unwrap_or_default();
    let (media_type, name) = format.file();
    let file = scope.store.export_failures(&scope.access, &filter, format).await?;
    let name = format!("{}-{name}", scope.access.project());
    Ok((attachment(media_type, &name), file).into_response())
}
