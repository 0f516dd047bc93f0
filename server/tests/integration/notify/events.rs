//! What Slack and webhooks hear of a release's life.

use holdpoint_domain::ledger::target_kind::Kind::{Slack, Webhook};
use serde_json::json;

use super::{connect, drain};
use crate::harness::{BLOCKED, HELD, PASSING, Server, trials, until};

#[test]
fn a_webhook_hears_each_event_once_and_in_order() {
    let server = Server::seeded();
    let (hook, ci, owner) =
        (connect(&server, Webhook), server.token("ci"), server.browser("owner"));
    server.token("owner").save_policy("[hold]\napprovers = ['approver']\nmax_consecutive = 9");
    let held = trials("email", HELD);
    ci.submit("v1", &held).is(201);
    ci.submit("v1", &held).is(200);
    owner.post("releases/1/manage", &[("action", "reassign"), ("add", "lead")]).is(303);
    server.token("lead").reject(1).is(201);

    ci.submit("v2", &held).is(201);
    server.database.execute("UPDATE holds SET expires_at = now()");
    assert_eq!(ci.status(2), "expired");
    owner.post("releases/2/manage", &[("action", "renew"), ("reason", "Away.")]).is(303);
    server.database.execute("UPDATE reminders SET due_at = now()");
    until("the reminder", || server.database.count("reminders") == 0);
    server.token("approver").approve(2).is(201);
    owner.post("releases/2/manage", &[("action", "revoke"), ("reason", "Leaks.")]).is(303);

    ci.submit("v3", &trials("email", BLOCKED)).is(201);
    ci.submit("v4", &held).is(201);
    ci.submit("v5", &trials("email", PASSING)).is(201);
    drain(&server);
    let expected = "hold.opened hold.reassigned hold.rejected \
        hold.opened hold.expired hold.renewed hold.expiring hold.approved release.revoked \
        release.blocked hold.opened hold.superseded";
    assert_eq!(hook.accepted("type").join(" "), expected);

    let mut opened = hook.record().accepted[0]["data"].clone();
    assert!(opened["expires_at"].take().is_string());
    let class =
        json!({ "class": "email", "verdict": "hold", "cases_run": 1000, "cases_passed": 980 });
    let expected = json!({
        "project": "agent", "number": 1, "build": "v1", "branch": "main", "status": "held",
        "url": format!("{}/projects/agent/releases/1", server.url), "actor": "token ci",
        "approvers": ["approver"], "expires_at": null, "rules": ["hold_band"], "classes": [class],
    });
    assert_eq!(opened, expected);
}

#[test]
fn a_reminder_is_due_with_a_quarter_of_the_hold_left() {
    let server = Server::seeded();
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    let due =
        "reminders JOIN holds USING (release_id) WHERE expires_at - due_at = interval '18 hours'";
    assert_eq!(server.database.count(due), 1);
}

#[test]
fn slack_gets_a_link_and_neither_cases_nor_notes_nor_another_projects_news() {
    let server = Server::seeded();
    let slack = connect(&server, Slack);
    let other = server.shell("other-ci");
    other.write("run.jsonl", trials("email", HELD));
    other.run("holdpoint submit run.jsonl --project other --build v1").exits(3);
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    server.token("approver").reject(1).is(201);
    drain(&server);
    assert_eq!(
        slack.accepted("text"),
        ["Approval needed: agent release 1", "Rejected: agent release 1"]
    );
    let sent = json!(slack.record().accepted).to_string();
    assert!(
        sent.contains(&format!("<{}/projects/agent/releases/1|Review and decide>", server.url))
    );
    assert!(!sent.contains("case-") && !sent.contains("leaks"), "{sent}");
}
