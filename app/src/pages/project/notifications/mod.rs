//! A project's notifications: its targets, their delivery log, and the status badge.

mod adding;
mod badge;
mod log;
mod targets;

use std::time::Duration;

use holdpoint_exports::notify::DeliveryState;
use holdpoint_web::Routes;
use leptos::prelude::*;

use super::audit::Cursor;
use crate::Refusal;
use crate::pages::serving::Mount;
use crate::ui::{Card, Form, page};
use crate::visit::{Done, ProjectScope, use_project, use_query};

/// How long a test or a replay is given before the page shows it as still waiting.
const PATIENCE: Duration = Duration::from_secs(4);
const POLL: Duration = Duration::from_millis(200);

pub fn routes() -> Routes {
    const PAGE: &str = "/projects/{project}/notifications";
    Routes::default()
        .get("/projects/{project}/badge.svg", badge::image)
        .action::<adding::AddTarget>(PAGE)
        .action::<SwitchTarget>(PAGE)
        .action::<RemoveTarget>(PAGE)
        .action::<TestTarget>(PAGE)
        .action::<ReplayDelivery>(PAGE)
        .action::<SwitchBadge>(PAGE)
}

#[server(prefix = "/projects/{project}", endpoint = "notifications/switch")]
async fn switch_target(
    #[server(default)] id: i64,
    #[server(default)] on: bool,
) -> Result<Done, Refusal> {
    let ProjectScope { store, access, .. } = &*use_project();
    store.switch_target(access, id, on).await?;
    Ok(Done::at(address("")))
}

#[server(prefix = "/projects/{project}", endpoint = "notifications/remove")]
async fn remove_target(#[server(default)] id: i64) -> Result<Done, Refusal> {
    let ProjectScope { store, access, .. } = &*use_project();
    store.remove_target(access, id).await?;
    Ok(Done::saying("The target is removed.", address("")))
}

#[server(prefix = "/projects/{project}", endpoint = "notifications/badge")]
async fn switch_badge(#[server(default)] on: bool) -> Result<Done, Refusal> {
    let ProjectScope { store, access, .. } = &*use_project();
    store.switch_badge(access, on).await?;
    Ok(Done::at(address("#badge")))
}

#[server(prefix = "/projects/{project}", endpoint = "notifications/test")]
async fn test_target(#[server(default)] id: i64) -> Result<Done, Refusal> {
    let ProjectScope { store, access, .. } = &*use_project();
    Ok(follow(store.send_test(access, id).await?).await)
}

#[server(prefix = "/projects/{project}", endpoint = "notifications/replay")]
async fn replay_delivery(#[server(default)] id: i64) -> Result<Done, Refusal> {
    let ProjectScope { store, access, .. } = &*use_project();
    Ok(follow(store.replay_delivery(access, id).await?).await)
}

/// Gives a queued delivery a moment, so that the log usually has its answer without a reload.
async fn follow(id: i64) -> Done {
    let ProjectScope { store, access, .. } = &*use_project();
    let settled = async {
        while let Ok(log) = store.deliveries(access, Some(id + 1)).await
            && log.items.first().is_some_and(|it| it.state == DeliveryState::Waiting)
        {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::time::timeout(PATIENCE, settled).await.ok();
    Done::at(address("#log"))
}

fn address(rest: &str) -> String {
    format!("{}/notifications{rest}", use_project().url)
}

#[component]
pub fn Notifications() -> impl IntoView {
    page("Notifications", async {
        let (scope, Cursor { before }) = (&*use_project(), use_query()?);
        let ProjectScope { store, access, .. } = scope;
        let targets = &store.targets(access).await?;
        let deliveries = &store.deliveries(access, before).await?;
        let shows_badge = store.shows_badge(access).await?;
        Ok(view! {
            <Card title="Targets">{targets::list(scope, targets)}{adding::forms()}</Card>
            {badge::card(scope, shows_badge)}
            {log::card(scope, deliveries, before.is_some())}
        })
    })
}

/// A row's button.
#[component]
fn RowButton<'a>(
    action: String,
    #[prop(into)] about: Vec<(&'static str, String)>,
    text: &'static str,
    /// Tells it from its neighbours' when read aloud.
    row: &'a str,
) -> AnyView {
    view! {
        <Form action about>
            <button class="link" aria-label=format!("{text}: {row}")>
                {text}
            </button>
        </Form>
    }
    .into_any()
}
