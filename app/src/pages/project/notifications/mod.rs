//! A project's notifications: its targets, their delivery log, and the status badge.

mod adding;
mod badge;
mod log;
mod targets;

use std::time::Duration;

use axum::response::{IntoResponse, Redirect};
use holdpoint_domain::notify::DeliveryState;
use leptos::prelude::*;
use secrecy::SecretString;
use serde::Deserialize;

use self::adding::TargetForm;
use super::audit::Cursor;
use crate::ui::Page;
use crate::ui::forms::hidden;
use crate::web::{Params, Problems, ProjectScope, Routes, Typed};

/// How long a test or a replay is given before the page shows it as still waiting.
const PATIENCE: Duration = Duration::from_secs(4);
const POLL: Duration = Duration::from_millis(200);

pub fn routes() -> Routes {
    Routes::default()
        .get("/badge.svg", badge::image)
        .get("/notifications", show)
        .post("/notifications", adding::add)
        .post("/notifications/switch", switch)
        .post("/notifications/remove", remove)
        .post("/notifications/test", test)
        .post("/notifications/replay", replay)
        .post("/notifications/badge", switch_badge)
}

/// What a button posts: the target or delivery that it is for, and what a switch should become.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Button {
    id: i64,
    on: bool,
}

/// What a request adds to the page.
#[derive(Default)]
struct Extras {
    before: Option<i64>,
    typed: Option<TargetForm>,
    secret: Option<SecretString>,
    problems: Problems,
}

async fn show(scope: ProjectScope, Params(cursor): Params<Cursor>) -> Page {
    page(&scope, Extras { before: cursor.before, ..Extras::default() }).await
}

async fn switch(scope: ProjectScope, Typed(button): Typed<Button>) -> Page {
    scope.store.switch_target(&scope.access, button.id, button.on).await?;
    back(&scope, "")
}

async fn remove(scope: ProjectScope, Typed(button): Typed<Button>) -> Page {
    scope.store.remove_target(&scope.access, button.id).await?;
    back(&scope, "")
}

async fn switch_badge(scope: ProjectScope, Typed(button): Typed<Button>) -> Page {
    scope.store.switch_badge(&scope.access, button.on).await?;
    back(&scope, "#badge")
}

async fn test(scope: ProjectScope, Typed(button): Typed<Button>) -> Page {
    follow(&scope, scope.store.send_test(&scope.access, button.id).await).await
}

async fn replay(scope: ProjectScope, Typed(button): Typed<Button>) -> Page {
    follow(&scope, scope.store.replay_delivery(&scope.access, button.id).await).await
}

/// Gives a queued delivery a moment, so that the log usually has its answer without a reload.
async fn follow(scope: &ProjectScope, queued: holdpoint_store::Result<i64>) -> Page {
    let id = match queued {
        Ok(id) => id,
        Err(error) => {
            return page(
                scope,
                Extras { problems: Problems::from_error(error)?, ..Extras::default() },
            )
            .await;
        }
    };
    let settled = async {
        while let Ok(log) = scope.store.deliveries(&scope.access, Some(id + 1)).await
            && log.items.first().is_some_and(|it| it.state == DeliveryState::Waiting)
        {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::time::timeout(PATIENCE, settled).await.ok();
    back(scope, "#log")
}

fn address(scope: &ProjectScope, rest: &str) -> String {
    format!("{}/notifications{rest}", scope.url)
}

fn back(scope: &ProjectScope, fragment: &str) -> Page {
    Ok(Redirect::to(&address(scope, fragment)).into_response())
}

async fn page(scope: &ProjectScope, extras: Extras) -> Page {
    let targets = scope.store.targets(&scope.access).await?;
    let deliveries = scope.store.deliveries(&scope.access, extras.before).await?;
    let shows_badge = scope.store.shows_badge(&scope.access).await?;
    Ok(extras.problems.respond(scope.page("Notifications", || {
        view! {
            {extras.problems.view()}
            {extras.secret.as_ref().map(adding::new_secret)}
            <section class="card">
                <h2>"Targets"</h2>
                {targets::list(scope, &targets)}
                {adding::forms(scope, extras.typed.as_ref())}
            </section>
            {badge::card(scope, shows_badge)}
            {log::card(scope, &deliveries, extras.before.is_some())}
        }
        .into_any()
    })))
}

/// A row's button, which posts to `action`. `about` tells it from its neighbours' when read aloud.
fn row_button(
    scope: &ProjectScope,
    action: &str,
    button: Button,
    text: &str,
    about: &str,
) -> AnyView {
    let class = if action == "/remove" { "link danger" } else { "link" };
    view! {
        <form method="post" action=address(scope, action)>
            {hidden("id", &button.id.to_string())}
            {hidden("on", &button.on.to_string())}
            <button class=class aria-label=format!("{text}: {about}")>{text.to_owned()}</button>
        </form>
    }
    .into_any()
}
