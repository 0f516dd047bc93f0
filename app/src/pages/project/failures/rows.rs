//! The tables of failures and of their groups.

use holdpoint_domain::ledger::failures::{Listed, State};
use holdpoint_domain::wording::{count, excerpt, number};
use holdpoint_store::failures::{FailureFilter, Group, Grouping};
use leptos::prelude::*;

use super::list_url;
use crate::ui::{Badge, Table, fine_print, link, text, use_typed};
use crate::visit::ProjectScope;

/// A failure of the project at `project`.
pub fn failure_url(project: &str, id: i32) -> String {
    format!("{project}/failure?id={id}")
}

pub fn badge(state: State) -> AnyView {
    let (tone, shape) = match state {
        State::Open => ("block", "✕"),
        State::BackAgain => ("block", "↺"),
        State::Accepted => ("hold", "◆"),
        State::Fixed => ("pass", "✓"),
        _ => ("plain", "–"),
    };
    view! { <Badge tone shape word=text::spaced(state) /> }.into_any()
}

pub fn failures(scope: &ProjectScope, failures: &[Listed], may_tick: bool) -> AnyView {
    let rows = failures.iter().map(|it| row(scope, it, may_tick)).collect();
    let headings = ["State", "Case", "Class", "Breached in", "First failed", "Assignee", "Ticket"];
    view! { <Table name="Failures" headings rows stacked=true /> }.into_any()
}

fn row(scope: &ProjectScope, listed: &Listed, may_tick: bool) -> AnyView {
    let Listed { failure: it, state, .. } = listed;
    let remark = match state {
        State::Accepted => it.accepted_until.map(|day| format!("until {day}")),
        State::Fixed => it.fixed_build.as_ref().map(|build| format!("in {}", text::build(build))),
        _ => None,
    };
    let remark = [remark, it.flaky.then(|| "flaky".to_owned())].into_iter().flatten();
    let remark = remark.reduce(|one, other| format!("{one}, {other}"));
    let state = match may_tick {
        false => badge(*state),
        true => {
            let is_ticked = use_typed().is_some_and(|typed| typed.has("id", &it.id.to_string()));
            let label = format!("Choose {} of {}", it.case_id, it.class);
            view! {
                <label class="check">
                    <input
                        type="checkbox"
                        name="id"
                        value=it.id
                        checked=is_ticked
                        aria-label=label
                    />
                    {badge(*state)}
                </label>
            }
            .into_any()
        }
    };
    let owner = it.owner.clone().map(|owner| {
        let filter = FailureFilter { owner: Some(owner.clone()), ..FailureFilter::default() };
        view! { <small>"owned by "{link(list_url(&scope.url, &filter), excerpt(&owner, 60))}</small> }
    });
    let clean = (it.clean_builds > 0)
        .then(|| format!("none in {}", count(it.clean_builds as u64, "build")));
    let assignee = match &it.assignee {
        Some(name) => name.clone().into_any(),
        None => view! { <span class="muted">"unassigned"</span> }.into_any(),
    };
    view! {
        <tr id=format!("failure-{}", it.id)>
            <td>{state}{remark.map(fine_print)}</td>
            <td class="name case">
                {link(failure_url(&scope.url, it.id), &*it.case_id)}
                {it.title.as_deref().map(|title| fine_print(excerpt(title, 100)))}
            </td>
            <td class="name">{it.class.clone()}{owner}</td>
            <td>
                {format!("{} of {}", number(it.breaches as u64), count(it.trials as u64, "trial"))}
                {clean.map(fine_print)}
            </td>
            <td>
                {link(
                    scope.release_url(it.first_release),
                    excerpt(&text::build(&it.first_build), 30),
                )} <small>{text::ago(it.first_failed_at)}</small>
            </td>
            <td>{assignee}</td>
            <td class="name">{it.ticket.as_deref().map(text::ticket)}</td>
        </tr>
    }
    .into_any()
}

pub fn groups(url: &str, filter: &FailureFilter, by: Grouping, groups: &[Group]) -> AnyView {
    let row = |group: &Group| {
        let mut filter = filter.clone();
        let part = match by {
            Grouping::Payload => &mut filter.payload,
            Grouping::Task => &mut filter.task,
            Grouping::Class => &mut filter.class,
            Grouping::Assignee => &mut filter.assignee,
        };
        part.clone_from(&group.key);
        let name = match &group.key {
            Some(key) => link(list_url(url, &filter), &**key),
            None if by == Grouping::Assignee => {
                link(list_url(url, &FailureFilter { unassigned: Some(true), ..filter }), "Nobody")
            }
            None => view! { <span class="muted">"No task_id given"</span> }.into_any(),
        };
        view! {
            <tr>
                <td class="name case">{name}</td>
                <td>{count(group.failures as u64, "failure")}</td>
                <td>{format!("in {}", count(group.classes as u64, "class"))}</td>
                <td>{format!("{} unassigned", number(group.unassigned as u64))}</td>
                <td>{text::ago(group.first_failed_at)}</td>
            </tr>
        }
        .into_any()
    };
    let shared = text::capitalised(by);
    let headings = [&*shared, "Failures", "Classes", "Unassigned", "First failed"];
    let rows = groups.iter().map(row).collect();
    view! {
        <Table name="Groups of failures" headings rows stacked=true />
        <p class="muted">
            "The largest groups come first, and at most 200 are shown. Open one to assign all its failures at once."
        </p>
    }
    .into_any()
}
