//! The status badge, and its switch.

use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use holdpoint_domain::notify::badge::svg;
use leptos::prelude::*;

use super::address;
use crate::ui::Page;
use crate::ui::forms::hidden;
use crate::ui::widgets::code_block;
use crate::web::{App, ProjectScope, path_value};

/// For anyone, signed in or not.
pub async fn image(State(app): State<App>, request: Request) -> Page {
    let project: String = path_value(&mut request.into_parts().0, "project", "badge").await?;
    let status = app.store.badge_status(&project).await?;
    Ok(([(CONTENT_TYPE, "image/svg+xml")], svg(status)).into_response())
}

pub fn card(scope: &ProjectScope, is_on: bool) -> AnyView {
    let project = format!("{}{}", scope.visitor.app.site.public_url, scope.url);
    let sample = is_on.then(|| {
        view! {
            <p><img src=format!("{}/badge.svg", scope.url) alt="The badge as it looks now" /></p>
            {code_block(format!("[![Holdpoint]({project}/badge.svg)]({project})"))}
        }
    });
    view! {
        <section class="card" id="badge">
            <h2>"Status badge"</h2>
            <p class="muted">
                "The status of the main branch's newest build, in one word. While it is on, anyone can read it without signing in."
            </p>
            {sample}
            <form class="actions" method="post" action=address(scope, "/badge")>
                {hidden("on", &(!is_on).to_string())}
                <button>{if is_on { "Turn the badge off" } else { "Turn the badge on" }}</button>
            </form>
        </section>
    }
    .into_any()
}
