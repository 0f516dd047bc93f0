//! The outbox: several servers, slow targets, crashes and giving up.

use std::collections::BTreeSet;

use holdpoint_domain::ledger::target_kind::Kind::{Slack, Webhook};

use super::mailbox::Mailbox;
use super::service::Mood;
use super::{connect, deliveries, drain, hurry, log, logs};
use crate::harness::{BLOCKED, Database, HELD, Server, cases, trials, until};

#[test]
fn two_servers_on_one_database_send_each_notification_once() {
    let (database, mailbox) = (Database::seeded(), Mailbox::start());
    let servers = [(); 2].map(|()| mailbox.server_on(&database).started());
    let hooks = [(); 4].map(|()| connect(&servers[0], Webhook));
    for (index, server) in servers.iter().cycle().take(20).enumerate() {
        server.token("ci").submit(&format!("v{index}"), &cases("email", 100, 50)).is(201);
    }
    servers[1].token("ci").submit("held", &trials("web", HELD)).is(201);
    database.execute("UPDATE reminders SET due_at = now()");
    until("the reminder", || database.count("reminders") == 0);
    drain(&servers[0]);
    for hook in &hooks {
        let record = hook.record();
        let ids: BTreeSet<_> =
            record.requests.iter().map(|it| it.headers["webhook-id"].as_bytes()).collect();
        assert_eq!((record.requests.len(), ids.len()), (22, 22));
    }
    assert_eq!(mailbox.readers("Blocked"), ["owner"; 20]);
    assert_eq!(mailbox.readers("Hold about to expire"), ["approver", "lead", "owner"]);
}

#[test]
fn a_stalled_target_delays_neither_a_decision_nor_other_targets() {
    let server =
        Server::on(&Database::seeded()).with(&[("HOLDPOINT_DELIVERY_TIMEOUT", "10m")]).started();
    let (stalled, hook) = (connect(&server, Slack), connect(&server, Webhook));
    stalled.set(Mood::Stalls);
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    until("the request", || !stalled.record().requests.is_empty());
    server.token("approver").approve(1).is(201);
    until("the other target", || hook.accepted("type") == ["hold.opened", "hold.approved"]);

    stalled.set(Mood::Answers(404, vec![], "no_service"));
    drain(&server);
    assert_eq!(log(&server, Slack), ["failed: HTTP 404: no_service"; 2]);
    assert_eq!(server.token("ci").status(1), "approved");
}

#[test]
fn what_a_killed_server_was_sending_is_sent_when_its_lease_ends() {
    let mut server = Server::seeded();
    let hook = connect(&server, Webhook);
    hook.set(Mood::Stalls);
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    until("the request", || !hook.record().requests.is_empty());
    server.kill();
    server.database.execute("UPDATE targets SET free_at = free_at - interval '1 minute'");
    server.database.execute("UPDATE deliveries SET due_at = due_at - interval '1 minute'");
    hook.set(Mood::Normal);
    server.start();
    logs(&server, Webhook, "delivered");
    let requests = hook.record().requests.clone();
    assert_eq!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
}

#[test]
fn a_change_that_is_rolled_back_announces_nothing() {
    let server = Server::seeded();
    connect(&server, Webhook);
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    server.token("ci").submit("v2", &trials("email", HELD)).is(201);
    // The approval of the second hold fails at its last step, which is to supersede the first.
    server.database.execute("ALTER TABLE releases ADD CHECK (status <> 'superseded')");
    server.token("approver").approve(2).is(500);
    assert_eq!(server.database.count(&deliveries(Webhook)), 2);
}

#[test]
fn a_delivery_fails_after_ten_attempts_and_can_be_replayed() {
    let server = Server::seeded();
    let hook = connect(&server, Webhook);
    hook.set(Mood::Answers(500, vec![], ""));
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    hurry(&server);
    assert_eq!(hook.record().requests.len(), 10);
    let owner = server.browser("owner");
    owner.get("notifications").says("10 attempts").says("Send again");

    hook.set(Mood::Normal);
    let id: String =
        server.database.value(&format!("SELECT d.id::text FROM {}", deliveries(Webhook)));
    owner.post("notifications/replay", &[("id", &id)]).is(303);
    drain(&server);
    assert_eq!(log(&server, Webhook), ["failed: HTTP 500", "delivered: HTTP 200"]);
    let requests = hook.record().requests.clone();
    assert_eq!(requests[0].headers["webhook-id"], requests[10].headers["webhook-id"]);
}

#[test]
fn people_are_not_asked_again_to_decide_a_hold_that_has_ended() {
    let server = Server::seeded();
    let slack = connect(&server, Slack);
    slack.set(Mood::Answers(429, vec![("retry-after", "3600".into())], ""));
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    logs(&server, Slack, "waiting: HTTP 429");
    server.token("approver").reject(1).is(201);
    slack.set(Mood::Normal);
    server.database.execute("UPDATE targets SET free_at = now() WHERE kind = 'slack'");
    hurry(&server);
    assert_eq!(slack.accepted("text"), ["Rejected: agent release 1"]);
}

#[test]
fn finished_deliveries_are_forgotten_after_thirty_days() {
    let mut server = Server::seeded();
    for build in ["v1", "v2"] {
        server.token("ci").submit(build, &trials("email", BLOCKED)).is(201);
    }
    drain(&server);
    server.kill();
    server
        .database
        .execute("UPDATE deliveries SET queued_at = now() - interval '1 day' * (33 - 2 * release)");
    server.start();
    until("the tidying", || server.database.count("deliveries WHERE release = 1") == 0);
    assert_eq!(server.database.count("deliveries"), 1);
}
