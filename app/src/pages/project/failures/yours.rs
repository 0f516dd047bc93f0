//! The failures that are assigned to the visitor, for the home page.

use holdpoint_domain::ledger::failures::{Listed, State};
use holdpoint_domain::wording::count;
use holdpoint_store::failures::FailureFilter;
use holdpoint_web::links;
use leptos::prelude::*;

use super::list_url;
use super::rows::{badge, failure_url};
use crate::Refusal;
use crate::ui::{Card, link, ruled, text};
use crate::visit::{Visitor, use_visitor};

/// Of each project.
const SHOWN: usize = 5;

/// Those that have come back, then the oldest open ones. Nothing if there are none.
pub async fn yours() -> Result<Option<AnyView>, Refusal> {
    let (Visitor { app, principal, user, .. }, mut projects) = (&*use_visitor(), Vec::new());
    for name in app.store.projects_with_failures_of(user).await? {
        let (access, url) = (app.store.access(principal, &name).await?, links::project(&name));
        let own = FailureFilter { assignee: Some(user.name.clone()), ..FailureFilter::default() };
        let mut shown = Vec::new();
        for state in [State::BackAgain, State::Open, State::Accepted] {
            let filter = FailureFilter { state: Some(state), ..own.clone() };
            shown.extend(app.store.failures(&access, &filter, None, SHOWN).await?.items);
        }
        let total = app.store.failure_counts(&access, &own).await?.values().sum();
        let all = link(list_url(&url, &own), format!("{} in {name}", count(total, "failure")));
        let lines = ruled(shown.iter().take(SHOWN).map(|it| line(&url, it)));
        projects.extend([view! { <p>{all}</p> }.into_any(), lines]);
    }
    Ok((!projects.is_empty())
        .then(|| view! { <Card title="Yours to fix">{projects}</Card> }.into_any()))
}

fn line(project: &str, listed: &Listed) -> AnyView {
    let it = &listed.failure;
    view! {
        <li>
            {badge(listed.state)} " " {link(failure_url(project, it.id), &*it.case_id)}
            <span class="muted">
                {format!(" in {}, first failed ", it.class)}{text::ago(it.first_failed_at)}
            </span>
        </li>
    }
    .into_any()
}
