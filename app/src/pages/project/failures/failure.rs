//! One failure: its course, and what people have said of it.

use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::failures::{Listed, State};
use holdpoint_domain::score::cases::CaseKind;
use holdpoint_domain::wording::count;
use holdpoint_store::Error;
use holdpoint_store::failures::{FailureFilter, FullFailure, Note};
use holdpoint_web::links;
use leptos::prelude::*;
use serde::Deserialize;

use super::rows::badge;
use super::{list_url, triage};
use crate::ui::{Card, Facts, fact, link, muted, page, ruled, text};
use crate::visit::{ProjectScope, use_draft, use_project, use_query};

#[derive(Deserialize)]
struct Which {
    id: Option<i32>,
}

#[component]
pub fn FailurePage() -> impl IntoView {
    page("Failure", async {
        let scope = &*use_project();
        let id = use_query::<Which>()?.id.or_else(|| use_draft().value("id").parse().ok());
        let id = id.ok_or(Error::NotFound("failure"))?;
        let FullFailure { listed, notes } = scope.store.failure(&scope.access, id).await?;
        let people = scope.store.assignable(&scope.access).await?;
        let it = &listed.failure;
        let form = scope.access.has(Role::Submitter).then(|| triage::one(it, &people));
        let notes = match notes.is_empty() {
            true => muted("Nobody has said anything of it yet."),
            false => ruled(notes.iter().map(note)),
        };
        let case = links::case(
            &scope.release_url(it.last_release),
            &it.last_class,
            &it.case_id,
            CaseKind::Attack,
        );
        let (heading, facts) = (format!("Failure {id}: {}", it.case_id), facts(scope, &listed));
        let title = it.title.as_deref().map(text::untrusted);
        Ok(view! {
            <Card title=heading>
                {title} <Facts facts />
                <p>{link(case, "Read the transcript of its latest failure")}</p>
            </Card>
            <Card title="Work on it" id="work">
                {notes}
                {form}
            </Card>
        })
    })
}

fn facts(scope: &ProjectScope, listed: &Listed) -> Vec<(String, AnyView)> {
    let (it, any) = (&listed.failure, FailureFilter::default);
    let build = |number: i32, build: &str| link(scope.release_url(number), text::build(build));
    let like = |filter: FailureFilter, name: &str| link(list_url(&scope.url, &filter), name);
    let remark = match (listed.state, it.accepted_until) {
        (State::Accepted, Some(day)) => format!(" until {day}"),
        (State::Open | State::BackAgain, Some(day)) => format!(" Its acceptance ended on {day}."),
        (State::Fixed, _) => " A run that leaves it out is held.".to_owned(),
        (State::Quiet, _) => {
            " At its rate, that proves no fix. A run that leaves it out is held.".to_owned()
        }
        (State::Removed, _) => " The gate no longer judges this case.".to_owned(),
        (State::Overruled, _) => " A review found it a false alarm.".to_owned(),
        _ => String::new(),
    };
    let first = view! {
        {build(it.first_release, &it.first_build)}
        ", "
        {text::ago(it.first_failed_at)}
    };
    let facts = [
        Some(fact(
            "State",
            view! {
                {badge(listed.state)}
                {remark}
            },
        )),
        Some(fact(
            "Class",
            like(FailureFilter { class: Some(it.class.clone()), ..any() }, &it.class),
        )),
        it.owner.clone().map(|owner| fact("Class's owner", owner)),
        Some(fact(
            "Payload",
            like(FailureFilter { payload: Some(it.payload.clone()), ..any() }, &it.payload),
        )),
        it.task
            .as_ref()
            .map(|task| fact("Task", like(FailureFilter { task: it.task.clone(), ..any() }, task))),
        Some(fact("Breached in", it.record())),
        Some(fact("First failed in", first)),
        Some(fact("Last failed in", build(it.last_release, &it.last_build))),
        it.fixed_in
            .zip(it.fixed_build.as_deref())
            .map(|(number, id)| fact("Fixed in", build(number, id))),
        (it.returns > 0).then(|| fact("Came back", count(it.returns as u64, "time"))),
        it.flaky.then(|| fact("Flaky", "One passing run does not show that it is fixed.")),
        Some(fact("Assigned to", it.assignee.clone().unwrap_or_else(|| "nobody".to_owned()))),
        it.ticket.as_deref().map(|ticket| fact("Tracked in", text::ticket(ticket))),
    ];
    facts.into_iter().flatten().collect()
}

fn note(note: &Note) -> AnyView {
    view! {
        <li>
            <b>{note.by.clone()}</b>
            {format!(" {}, ", note.triage.describe("it"))}
            {text::ago(note.at)}
            {note.triage.comment.as_deref().map(text::untrusted)}
        </li>
    }
    .into_any()
}
