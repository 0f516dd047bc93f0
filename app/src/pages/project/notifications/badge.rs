//! The status badge, and its switch.

use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use holdpoint_exports::notify::badge::svg;
use holdpoint_web::{App, path_value};
use leptos::prelude::*;

use super::SwitchBadge;
use crate::ui::{Card, CodeBlock, Form, Reply};
use crate::visit::{Address, ProjectScope};

/// For anyone, signed in or not.
pub async fn image(State(app): State<App>, request: Request) -> Reply {
    let project: String = path_value(&mut request.into_parts().0, "project", "badge").await?;
    let status = app.store.badge_status(&project).await?;
    Ok(([(CONTENT_TYPE, "image/svg+xml")], svg(status.as_ref())).into_response())
}

pub fn card(scope: &ProjectScope, is_on: bool) -> AnyView {
    let project = format!("{}{}", scope.visitor.app.site.public_url, scope.url);
    let sample = is_on.then(|| {
        view! {
            <p>
                <img src=format!("{}/badge.svg", scope.url) alt="The badge as it looks now" />
            </p>
            <CodeBlock text=format!("[![Holdpoint]({project}/badge.svg)]({project})") />
        }
    });
    view! {
        <Card id="badge" title="Status badge">
            <p class="muted">
                "The status of the main branch's newest build, in one word. While it is on, anyone can read it without signing in."
            </p>
            {sample}
            <Form
                class="actions"
                action=SwitchBadge::address()
                about=[("on", (!is_on).to_string())]
            >
                <button>{if is_on { "Turn the badge off" } else { "Turn the badge on" }}</button>
            </Form>
        </Card>
    }
    .into_any()
}
