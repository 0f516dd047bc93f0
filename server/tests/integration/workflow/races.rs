//! Two things at once. A lock on a table stages each race, so that it happens on every run.

use std::thread;

use super::held;
use crate::harness::{HELD, PASSING, Reply, Server, trials};

/// Both requests have been let in, and wait for the project's lock, before either gets it.
fn race(
    server: &Server,
    one: impl FnOnce() -> Reply + Send,
    other: impl FnOnce() -> Reply + Send,
) -> [Reply; 2] {
    let lock = server.database.lock("audit_heads");
    thread::scope(|scope| {
        let racers = [scope.spawn(one), scope.spawn(other)];
        server.database.until_blocked(2);
        drop(lock);
        racers.map(|racer| racer.join().unwrap())
    })
}

#[test]
fn an_approval_and_a_rejection_on_two_servers_have_one_outcome() {
    let server = held("");
    let twin = Server::on(&server.database).started();
    let (approver, lead) = (server.token("approver"), twin.token("lead"));
    let replies = race(&server, || approver.approve(1), || lead.reject(1));
    let outcome = (replies.map(|reply| reply.status), lead.status(1));
    assert!(
        outcome == ([201, 409], "approved".into()) || outcome == ([409, 201], "rejected".into()),
        "{outcome:?}"
    );
    assert_eq!(server.database.count("decisions"), 1);
    server.database.verify().exits(0);
}

#[test]
fn one_person_twice_is_no_quorum_and_two_people_are() {
    let server = held("hold.quorum = 3");
    let [approver, lead, owner] = ["approver", "lead", "owner"].map(|name| server.token(name));
    let [one, other] = race(&server, || approver.approve(1), || approver.approve(1));
    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (201, 409));
    for reply in race(&server, || lead.approve(1), || owner.approve(1)) {
        reply.is(201);
    }
    assert_eq!(lead.status(1), "approved");
    server.database.verify().exits(0);
}

#[test]
fn a_decision_that_gets_its_turn_after_the_expiry_loses() {
    let server = held("");
    let (approver, lock) = (server.token("approver"), server.database.lock("audit_heads"));
    thread::scope(|scope| {
        let decision = scope.spawn(|| approver.approve(1));
        server.database.until_blocked(1);
        server.database.execute("UPDATE holds SET expires_at = now()");
        drop(lock);
        decision.join().unwrap().is(409).says("expired");
    });
    assert_eq!(approver.status(1), "expired");
    assert_eq!(server.database.count("decisions"), 0);
    assert_eq!(server.database.count("audit_entries WHERE event LIKE '%expired%'"), 1);
}

#[test]
fn a_decision_that_got_its_turn_in_time_is_never_seen_as_expired() {
    let server = held("");
    let (approver, lock) = (server.token("approver"), server.database.lock("decisions"));
    thread::scope(|scope| {
        let decision = scope.spawn(|| approver.approve(1));
        server.database.until_blocked(1);
        server.database.execute("UPDATE holds SET expires_at = now()");
        let reader = scope.spawn(|| approver.status(1));
        server.database.until_blocked(2);
        drop(lock);
        decision.join().unwrap().is(201);
        assert_eq!(reader.join().unwrap(), "approved");
    });
    assert_eq!(server.database.count("audit_entries WHERE event LIKE '%expired%'"), 0);
}

#[test]
fn the_same_submission_twice_is_one_release() {
    let (server, run) = (Server::seeded(), trials("email", HELD));
    let ci = server.token("ci");
    let [one, other] = race(&server, || ci.submit("v1", &run), || ci.submit("v1", &run));
    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (200, 201));
    assert_eq!(one.json(), other.json());
    assert_eq!(server.database.count("runs"), 1);
    server.database.verify().exits(0);
}

#[test]
fn of_two_builds_at_once_the_second_is_compared_with_the_first() {
    let (server, run) = (Server::seeded(), trials("email", PASSING));
    let ci = server.token("ci");
    race(&server, || ci.submit("a", &run).is(201), || ci.submit("b", &run).is(201));
    assert!(ci.release(1)["baseline"].is_null());
    assert_eq!(ci.release(2)["baseline"], 1);
    server.database.verify().exits(0);
}

#[test]
fn an_approval_never_carries_over_to_a_new_run_of_its_build() {
    let server = held("");
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    race(&server, || approver.approve(1), || ci.submit("v1", &trials("email", HELD + 1)).is(201));
    assert_eq!(ci.release(1)["may_ship"], false);
    assert_eq!(ci.get("builds/v1").json()["may_ship"], false);
    server.database.verify().exits(0);
}
