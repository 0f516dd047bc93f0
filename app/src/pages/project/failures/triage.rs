//! The forms that assign, accept and comment on failures.

use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::failures::{Tracked, TypedTriage};
use holdpoint_domain::wording::{count, number, short_hash};
use holdpoint_store::failures::Chosen;
use holdpoint_web::links;
use leptos::prelude::*;

use super::rows::failure_url;
use super::{list_url, use_choice};
use crate::Refusal;
use crate::ui::{Checkbox, Field, Form, Hidden, Select, SubmitButton, TextArea};
use crate::visit::{Address, Done, ProjectScope, use_draft, use_project};

/// No user name has brackets.
const NOBODY: &str = "(nobody)";

/// Only the fields that differ from what the form was opened on, so that it undoes nobody's change.
fn use_changes() -> TypedTriage {
    let draft = use_draft();
    let changed = |name: &str| {
        let value =
            Some(draft.value(name)).filter(|it| *it != draft.seen(name).unwrap_or_default());
        value.map(str::to_owned)
    };
    TypedTriage {
        assignee: changed("assignee").map(|name| name.replace(NOBODY, "")),
        ticket: changed("ticket"),
        accepted_until: changed("accepted_until"),
        comment: changed("comment"),
    }
}

#[server(prefix = "/projects/{project}", endpoint = "failures")]
pub async fn triage_many(
    #[server(default)] id: Vec<i32>,
    #[server(default)] all: bool,
) -> Result<Done, Refusal> {
    let (ProjectScope { store, access, url, .. }, (filter, showing)) =
        (&*use_project(), use_choice()?);
    let back = links::with_query(&list_url(url, &filter), &showing);
    let seen = use_draft().value("_count").parse().ok();
    let chosen = if all { Chosen::Matching { filter, seen } } else { Chosen::Ids(id) };
    let changed = store.triage(access, chosen, &use_changes()).await?;
    Ok(Done::saying(format!("Saved for {}.", count(changed as u64, "failure")), back))
}

#[server(prefix = "/projects/{project}", endpoint = "failure")]
pub async fn triage_one(#[server(default)] id: i32) -> Result<Done, Refusal> {
    let ProjectScope { store, access, url, .. } = &*use_project();
    store.triage(access, Chosen::Ids(vec![id]), &use_changes()).await?;
    Ok(Done::saying("Saved.", failure_url(url, id)))
}

/// Around the `table` of the list at `address`, of which `total` failures match.
pub fn many(
    address: &str,
    total: u64,
    people: &[String],
    table: impl FnOnce() -> AnyView,
) -> AnyView {
    let query = address.split_once('?').map_or("", |(_, query)| query);
    let people = people.iter().map(String::as_str).chain([NOBODY]);
    let may_accept = use_project().access.has(Role::Approver);
    let all = format!("Change all {} that match, ticked or not", number(total));
    view! {
        <Form action=TriageMany::address()>
            <div id="listed" data-follows>
                <Hidden name="_list" value=query />
                <Hidden name="_count" value=total.to_string() />
                {table()}
                // Another list makes it another element, so that its tick does not carry over.
                <p id=format!("all-{}", short_hash(format!("{total} {query}").as_bytes()))>
                    <Checkbox label=all name="all" />
                </p>
            </div>
            <fieldset>
                <legend>"Change the ticked failures"</legend>
                <div class="row">
                    <Select label="Assignee" name="assignee" blank="no change" options=people />
                    <Field label="Ticket" name="ticket" hint="SEC-123, or a link" />
                    {may_accept.then(|| accept_until(String::new()))}
                    <Field label="Comment" name="comment" />
                    <button class="primary">"Save"</button>
                </div>
            </fieldset>
        </Form>
    }
    .into_any()
}

pub fn one(failure: &Tracked, people: &[String]) -> AnyView {
    let (assignee, ticket) =
        (failure.assignee.clone().unwrap_or_default(), failure.ticket.clone().unwrap_or_default());
    let has_left = failure.assignee.iter().filter(|name| !people.contains(name));
    let people = Vec::from_iter(people.iter().chain(has_left));
    let may_accept = failure.is_failing() && use_project().access.has(Role::Approver);
    let until =
        may_accept.then(|| failure.accepted_until.map(|day| day.to_string()).unwrap_or_default());
    let seen = [
        ("assignee", Some(&assignee)),
        ("ticket", Some(&ticket)),
        ("accepted_until", until.as_ref()),
    ];
    let seen = Vec::from_iter(
        seen.into_iter().filter_map(|(name, it)| Some((name.to_owned(), it?.clone()))),
    );
    let about = [("id", failure.id.to_string())];
    view! {
        <Form action=TriageOne::address() about seen>
            <div class="row">
                <Select
                    label="Assignee"
                    name="assignee"
                    blank="nobody"
                    options=people
                    value=assignee
                />
                <Field label="Ticket" name="ticket" hint="SEC-123, or a link" value=ticket />
                {until.map(accept_until)}
            </div>
            <TextArea label="Comment" name="comment" rows=3 />
            <SubmitButton label="Save" />
        </Form>
    }
    .into_any()
}

fn accept_until(value: String) -> impl IntoView {
    view! { <Field label="Accept until" name="accepted_until" kind="date" value /> }
}
