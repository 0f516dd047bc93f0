//! A project's notification targets, their deliveries, and its badge.

use axum::Json;
use axum::http::request::Parts;
use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_exports::notify::TypedTarget;
use holdpoint_store::notify::{Delivery, Target};
use holdpoint_store::releases::Page;
use holdpoint_web::path_value;
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::caller::Caller;
use super::openapi::Api;
use super::projects::Cursor;
use super::replies::{Created, Done, Made, Reply, With, all, done};
use super::requests::{Content, Query};

pub fn add(api: &mut Api) {
    api.add("GET targets", list).named("listTargets", "List the notification targets");
    api.add("POST targets", create).named("addTarget", "Add a target");
    api.add("PATCH targets/{id}", switch).named("switchTarget", "Turn a target on or off");
    api.add("DELETE targets/{id}", remove).named("removeTarget", "Remove a target");
    api.add("POST targets/{id}/test", test).named("testTarget", "Queue a test delivery");
    api.add("GET deliveries", deliveries).named("listDeliveries", "List deliveries, newest first");
    api.add("POST deliveries/{id}/replay", replay).named("replayDelivery", "Send a delivery again");
    api.add("PUT badge", badge).named("switchBadge", "Turn the public status badge on or off");
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewTarget {
    kind: Kind,
    /// By default the name of its kind.
    #[serde(default)]
    label: String,
    /// A webhook's URL, or the API of a self-hosted forge.
    #[serde(default)]
    address: String,
    /// A forge's, such as `team/agent`.
    #[serde(default)]
    repository: String,
    /// A forge's.
    #[serde(default)]
    token: String,
    /// Allow private addresses and plain http. It takes a token for the whole installation.
    #[serde(default)]
    allows_private: bool,
    /// False keeps the targets of this kind and label, which it otherwise replaces.
    replace: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Switch {
    is_on: bool,
}

impl Switch {
    fn word(&self) -> &'static str {
        if self.is_on { "on" } else { "off" }
    }
}

fn queued(id: i64) -> Created<Made> {
    let summary = format!("Queued delivery {id}. `holdpoint target log` shows what comes of it.");
    Ok(With(Made { id, summary, secret: None }))
}

async fn list(Caller { app, access }: Caller) -> Reply<Page<Target>> {
    all(app.store.targets(&access).await?)
}

async fn create(caller: Caller, body: Content<NewTarget>) -> Created<Made> {
    let new = caller.read(Role::Owner, &body)?;
    let NewTarget { label, address, repository, token, .. } = &new;
    let (kind, allows_private) = (new.kind, new.allows_private);
    let typed = TypedTarget { kind, label, address, repository, token, allows_private };
    let replaces = new.replace.unwrap_or(true);
    let (id, secret) = caller.app.store.add_target(&caller.access, typed, replaces).await?;
    let summary = format!("Added target {id}. `holdpoint target test {id}` tries it.");
    Ok(With(Made { id, summary, secret: secret.map(|it| it.expose_secret().to_owned()) }))
}

async fn switch(caller: Caller, mut parts: Parts, body: Content<Switch>) -> Reply<Done> {
    let (switch, id) =
        (caller.read(Role::Owner, &body)?, path_value(&mut parts, "id", "target").await?);
    caller.app.store.switch_target(&caller.access, id, switch.is_on).await?;
    done(format!("The target is {}.", switch.word()))
}

async fn remove(Caller { app, access }: Caller, mut parts: Parts) -> Reply<Done> {
    app.store.remove_target(&access, path_value(&mut parts, "id", "target").await?).await?;
    done("The target is removed.")
}

async fn test(Caller { app, access }: Caller, mut parts: Parts) -> Created<Made> {
    queued(app.store.send_test(&access, path_value(&mut parts, "id", "target").await?).await?)
}

async fn deliveries(caller: Caller, Query(cursor): Query<Cursor>) -> Reply<Page<Delivery>> {
    Ok(Json(caller.app.store.deliveries(&caller.access, cursor.before).await?))
}

async fn replay(Caller { app, access }: Caller, mut parts: Parts) -> Created<Made> {
    queued(
        app.store.replay_delivery(&access, path_value(&mut parts, "id", "delivery").await?).await?,
    )
}

async fn badge(caller: Caller, body: Content<Switch>) -> Reply<Done> {
    let switch = caller.read(Role::Owner, &body)?;
    caller.app.store.switch_badge(&caller.access, switch.is_on).await?;
    done(format!("The badge is {}.", switch.word()))
}
