//! The Notifications page: adding, trying and removing targets, and who may aim them where.

use holdpoint_domain::ledger::target_kind::Kind::{Email, Github, Slack, Webhook};

use super::service::{HOOK, Mood, Service, TOKEN};
use super::{add, add_as, connect, drain, log, logs, target};
use crate::harness::{BLOCKED, Database, Server, trials, until};

#[test]
fn only_an_admin_can_allow_a_private_address() {
    let (server, service) = (Server::seeded(), Service::start(Slack));
    let (owner, address) = (server.browser("owner"), service.address.replace("http:", "https:"));
    owner.get("notifications").lacks("Allow private");
    add(&owner, Slack, &address, false).is(422).says("Only an admin").lacks(HOOK);
    add(&owner, Slack, &address, true).is(403);
    let admin = server.browser("admin");
    admin.get("notifications").says("Allow private");
    add(&admin, Slack, &address, false).is(422);
    assert_eq!(server.database.count("targets WHERE kind <> 'email'"), 0);
}

#[test]
fn a_name_that_leads_to_a_private_address_is_never_connected_to() {
    let (server, service) = (Server::seeded(), Service::start(Slack));
    let (owner, address) =
        (server.browser("owner"), service.address.replace("127.0.0.1", "localhost"));
    for kind in [Slack, Webhook, Github] {
        add(&owner, kind, &address.replace("http:", "https:"), false);
        owner.post("notifications/test", &[("id", &target(&server, kind))]).is(303);
        logs(&server, kind, "failed: The host has a private address");
    }
    assert_eq!(service.record().connections, 0);

    add(&server.browser("admin"), Slack, &address, true).is(303);
    owner.post("notifications/test", &[("id", &target(&server, Slack))]).is(303);
    logs(&server, Slack, "delivered");
    assert_eq!(service.accepted("text"), ["Test: agent"]);
}

#[test]
fn changes_are_audited_and_no_secret_is_shown_again_or_logged() {
    let server = Server::on(&Database::seeded()).with(&[("HOLDPOINT_LOG", "debug")]).started();
    let (hook, _github) = (connect(&server, Webhook), connect(&server, Github));
    let (owner, id) = (server.browser("owner"), target(&server, Webhook));
    for id in [&id, &target(&server, Github)] {
        owner.post("notifications/test", &[("id", id)]).is(303);
    }
    drain(&server);
    assert_eq!(hook.accepted("type"), ["target.test"]);
    let page = owner.get("notifications").is(200).says("team/agent at http://127.0.0.1:").text();

    owner.post("notifications/remove", &[("id", &id)]).is(303);
    owner.post("notifications/remove", &[("id", &target(&server, Email))]).is(404);
    let audit = server.browser("viewer").get("audit").says("removed the target Webhook");
    audit.says("added the target GitHub").says("allowing private addresses");
    let shown = [page, owner.get("audit.jsonl").text(), server.log()].concat();
    for secret in [TOKEN, HOOK, &hook.record().signing_secret] {
        assert!(!shown.contains(secret), "{secret}");
    }
    server.database.verify().exits(0);
}

#[test]
fn a_target_that_is_gone_is_turned_off_until_an_owner_turns_it_on() {
    let server = Server::seeded();
    let (hook, owner) = (connect(&server, Webhook), server.browser("owner"));
    let id = target(&server, Webhook);
    hook.set(Mood::Answers(410, vec![], ""));
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    until("the audit entry", || {
        owner.get("audit").text().contains("turned off the target Webhook")
    });
    server.token("ci").submit("v2", &trials("email", BLOCKED)).is(201);
    owner.post("notifications/test", &[("id", &id)]).is(409).says("Turn it on first");

    hook.set(Mood::Normal);
    owner.post("notifications/switch", &[("id", &id), ("on", "true")]).is(303);
    server.token("ci").submit("v3", &trials("email", BLOCKED)).is(201);
    drain(&server);
    assert_eq!(log(&server, Webhook), ["failed: HTTP 410", "delivered: HTTP 200"]);
}

#[test]
fn a_waiting_delivery_can_be_tried_now_or_dropped_with_its_target() {
    let server = Server::seeded();
    let (hook, owner) = (connect(&server, Webhook), server.browser("owner"));
    let switch = |on| {
        owner.post("notifications/switch", &[("id", &target(&server, Webhook)), ("on", on)]).is(303)
    };
    server
        .database
        .execute("UPDATE targets SET free_at = now() + interval '1 hour' WHERE kind = 'webhook'");
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    for on in ["false", "true"] {
        switch(on);
    }
    server.token("ci").submit("v2", &trials("email", BLOCKED)).is(201);
    let id: String =
        server.database.value("SELECT max(id)::text FROM deliveries WHERE recipient IS NULL");
    server.database.execute(&format!(
        "UPDATE deliveries SET due_at = now() + interval '1 hour' WHERE id = {id}"
    ));
    server.database.execute("UPDATE targets SET free_at = now() WHERE kind = 'webhook'");
    owner.get("notifications").says("Try now");
    owner.post("notifications/replay", &[("id", &id)]).is(303);
    drain(&server);
    assert_eq!(
        log(&server, Webhook),
        ["skipped: The target was turned off", "delivered: HTTP 200"]
    );
    assert_eq!(hook.record().requests.len(), 1);
}

#[test]
fn another_projects_owner_cannot_reach_a_target_or_a_delivery_by_its_id() {
    let server = Server::seeded();
    connect(&server, Slack);
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    let (outsider, slack) = (server.browser("outsider"), target(&server, Slack));
    for (action, id) in [("switch", &*slack), ("remove", &slack), ("test", &slack), ("replay", "1")]
    {
        outsider.post(&format!("/projects/other/notifications/{action}"), &[("id", id)]).is(404);
    }
    outsider.get("/projects/other/notifications").is(200).says("There are none yet");
}

#[test]
fn a_refused_form_keeps_what_was_typed_but_for_the_token_and_targets_are_limited() {
    let server = Server::seeded();
    let owner = server.browser("owner");
    let fields =
        [("kind", "github"), ("label", "<b>Forge"), ("repository", "agent"), ("token", TOKEN)];
    let refused = owner.post("notifications", &fields).is(422).says("such as team/agent");
    refused.says("&lt;b&gt;Forge").lacks(TOKEN);

    let address = Service::start(Slack).address.replace("http://127.0.0.1", "https://localhost");
    (1..20).for_each(|it| _ = add_as(&owner, &it.to_string(), Slack, &address, false).is(303));
    add(&owner, Slack, &address, false).is(409).says("20 targets");
}

#[test]
fn a_target_that_is_added_again_under_its_label_replaces_the_old_one() {
    let server = Server::seeded();
    let (old, other, new) =
        (connect(&server, Slack), connect(&server, Slack), Service::start(Slack));
    add(&server.browser("admin"), Slack, &new.address, true).is(303);
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    drain(&server);
    assert_eq!([&old, &other, &new].map(|it| it.accepted("text").len()), [0, 1, 1]);

    let (admin, body) = (
        server.token("installation"),
        serde_json::json!({ "kind": "slack", "address": old.address, "allows_private": true }),
    );
    admin.send(admin.request("POST", "targets").json(&body)).is(201);
    assert_eq!(server.database.count("targets WHERE kind = 'slack'"), 2);
    server.database.verify().exits(0);
}
