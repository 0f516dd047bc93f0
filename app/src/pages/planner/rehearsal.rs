//! A project's policy, rehearsed on simulated builds of its own suite.

use holdpoint_domain::rehearsal::Rehearsal;
use holdpoint_store::Result;
use leptos::prelude::*;

use crate::ui::numbers::{row, text_cell};
use crate::ui::{Table, text};
use crate::visit::Visitor;

/// Nothing is simulated until a project is chosen.
pub(super) async fn of(visitor: &Visitor, project: &str) -> Result<AnyView> {
    let said = |sentence: &'static str| Ok(view! { <p>{sentence}</p> }.into_any());
    if project.is_empty() {
        return said(
            "Put simulated builds of a project’s suite through its policy, to see how often a good \
             one is stopped and a bad one is caught. It takes a few seconds.",
        );
    }
    let store = &visitor.app.store;
    let access = store.access(&visitor.principal, project).await?;
    match store.rehearsal(&access).await? {
        Some(rehearsal) => Ok(shown(&rehearsal)),
        None => said("This project has no release of its main branch yet. Submit one first."),
    }
}

fn shown(rehearsal: &Rehearsal) -> AnyView {
    let rows = Vec::from_iter(
        rehearsal.results.iter().map(|it| row(it.cells().into_iter().map(text_cell))),
    );
    let table = (!rows.is_empty()).then(|| {
        view! { <Table name="Errors, by way of testing" headings=Rehearsal::HEADINGS rows /> }
    });
    let notes = rehearsal.notes.iter().map(|note| view! { <li>{text::prose(note)}</li> });
    let (summary, notes) = (text::prose(&rehearsal.summary), notes.collect_view());
    view! {
        <p class="lead" role="status">
            {summary}
        </p>
        {table}
        <ul>{notes}</ul>
    }
    .into_any()
}
