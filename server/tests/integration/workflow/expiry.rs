//! A hold's clock, and waiting for its end.

use serde_json::Value;

use super::{held, manage, under};
use crate::harness::{Database, HELD, PASSING, trials, until};

fn until_due(database: &Database) {
    until("the expiry", || database.count("holds WHERE expires_at > clock_timestamp()") == 0);
}

#[test]
fn a_hold_expires_while_no_server_runs_and_is_dated_then() {
    let mut server = held("hold.expires_after = '2s'");
    server.kill();
    until_due(&server.database);
    server.start();
    server.token("approver").approve(1).is(409).says("expired");
    server.shell("ci").run("holdpoint status --build v1").exits(1).prints("Expired");
    server.browser("approver").get("/").lacks("Waiting for you");

    let ci = server.token("ci");
    let entry: Value = ci.get("audit").json()["items"][0].take();
    assert_eq!(entry["action"], "expired");
    assert_eq!(entry["at"], ci.release(1)["hold"]["expires_at"]);
    server.database.verify().exits(0);
}

#[test]
fn an_expiry_is_recorded_though_nobody_looks() {
    let server = held("hold.expires_after = '1s'");
    until("the job", || server.database.count("releases WHERE status = 'expired'") == 1);
}

#[test]
fn a_retry_restarts_no_clock_and_a_better_rerun_takes_an_approval() {
    let server = held("hold.expires_after = '1s'");
    let ci = server.token("ci");
    until_due(&server.database);
    assert_eq!(ci.submit("v1", &trials("email", HELD)).is(200).json()["status"], "expired");
    let rerun = ci.submit("v1", &trials("email", PASSING)).is(201).json();
    assert_eq!(rerun["stopped_by"][0], "rerun");
    manage(&server, 1, "renew").is(409);
}

#[test]
fn a_hold_is_renewed_once_with_a_reason_for_at_most_its_period() {
    let server = held("hold.expires_after = '1h'");
    let (ci, owner) = (server.token("ci"), server.browser("owner"));
    let renew = |reason, period| {
        let form = [("action", "renew"), ("reason", reason), ("period", period)];
        owner.post("releases/1/manage", &form)
    };
    let first = ci.release(1)["hold"].take();
    server.token("owner").save_policy("hold.expires_after = '30d'").is(200);
    renew("", "").is(422).says("reason is missing");
    renew("Holiday", "2h").is(422).says("at most 1h");
    assert_eq!(ci.release(1)["hold"], first);
    renew("Holiday", "").is(303);
    assert_ne!(ci.release(1)["hold"]["expires_at"], first["expires_at"]);
    renew("Again", "").is(409).says("once");
    server.database.verify().exits(0);
}

#[test]
fn an_expired_hold_can_be_renewed_unless_a_later_build_was_accepted() {
    let server = held("hold.expires_after = '1h'");
    let ci = server.token("ci");
    ci.submit_with(&[("build", "v2"), ("branch", "fix")], &trials("email", HELD)).is(201);
    server.database.execute("UPDATE holds SET expires_at = now()");
    assert_eq!([ci.status(1), ci.status(2)], ["expired"; 2]);
    ci.submit("v3", &trials("email", PASSING)).is(201);
    manage(&server, 1, "renew").is(409);
    manage(&server, 2, "renew").is(303);
    assert_eq!(server.token("approver").approve(2).json()["may_ship"], true);
}

#[test]
fn waiting_commands_outlast_a_server_and_exit_with_the_decision() {
    let mut server = under("");
    let shell = server.shell("ci");
    shell.write("held.jsonl", trials("email", HELD));
    let mut waiting = ["a", "b"].map(|build| {
        let submit = format!("submit held.jsonl --build {build} --branch {build}");
        [submit, format!("status --build {build} --branch {build}")].map(|command| {
            let mut running = shell.spawn(&format!("exec holdpoint {command} --wait 10m"));
            running.says("Waiting up to");
            running
        })
    });
    server.kill();
    waiting.iter_mut().flatten().for_each(|running| running.says("still waiting"));
    server.start();
    server.token("approver").approve(1).is(201);
    server.token("approver").reject(2).is(201);
    for (commands, code) in waiting.iter_mut().zip([0, 1]) {
        for running in commands {
            running.wait().exits(code).prints("Decision by approver");
        }
    }
}

#[test]
fn a_wait_that_runs_out_never_exits_0() {
    let mut server = held("");
    let shell = server.shell("ci");
    shell.run("holdpoint status --build v1 --wait 100ms").exits(3);
    shell.run("holdpoint status --build v9 --wait 100ms").exits(1).tells("never submitted");
    let mut waiting = shell.spawn("exec holdpoint status --build v1 --wait 10m");
    waiting.says("Waiting up to");
    server.stop();
    server.database.execute("UPDATE holds SET expires_at = now()");
    server.start();
    waiting.wait().exits(1).prints("Expired");
}
