//! Which release a new one is compared with.

use super::{manage, under};
use crate::harness::{BLOCKED, HELD, PASSING, Server, trials};

/// Submits a run, and returns its baseline.
fn baseline(server: &Server, build: &str, branch: &str, failing: usize) -> Option<u64> {
    let fields = [("build", build), ("branch", branch)];
    let reply = server.token("ci").submit_with(&fields, &trials("email", failing));
    reply.is(201).json()["baseline"].as_u64()
}

#[test]
fn the_baseline_moves_only_on_acceptance_on_the_main_branch() {
    let server = under("main_branch = 'trunk'");
    assert_eq!(baseline(&server, "v1", "", HELD), None);
    assert_eq!(baseline(&server, "pr-1", "fix", PASSING), None);
    server.token("approver").approve(1).is(201);
    assert_eq!(baseline(&server, "pr-2", "fix", PASSING), Some(1));
    assert_eq!(baseline(&server, "v2", "trunk", BLOCKED), Some(1));
    assert_eq!(baseline(&server, "v3", "trunk", PASSING), Some(1));
    assert_eq!(baseline(&server, "pr-3", "fix", PASSING), Some(5));
}

#[test]
fn running_an_old_build_again_does_not_move_the_baseline() {
    let server = Server::seeded();
    baseline(&server, "old", "main", 2);
    baseline(&server, "new", "main", 1);
    assert_eq!(baseline(&server, "old", "main", 0), None, "nothing came before it");
    assert_eq!(server.token("ci").status(3), "passed");
    assert_eq!(baseline(&server, "next", "main", 0), Some(2));
}

#[test]
fn a_release_branch_keeps_its_own_baseline_once_it_has_one() {
    let server = under("release_branches = ['release/*']");
    baseline(&server, "v1", "main", 2);
    assert_eq!(baseline(&server, "v1.1", "release/1", 2), Some(1));
    assert_eq!(baseline(&server, "v2", "main", 0), Some(1));
    assert_eq!(baseline(&server, "v1.2", "release/1", 2), Some(2));
    assert_eq!(server.token("ci").status(4), "passed");
    assert_eq!(baseline(&server, "v2.1", "release/2", 0), Some(3));
}

#[test]
fn an_adopted_release_is_compared_with_but_never_ships() {
    let server = Server::seeded();
    baseline(&server, "weak", "main", BLOCKED);
    server.browser("owner").post("releases/1/manage", &[("action", "adopt")]).is(422);
    manage(&server, 1, "adopt").is(303);
    server.shell("ci").run("holdpoint status --build weak").exits(1);
    assert_eq!(baseline(&server, "pr", "fix", PASSING), Some(1));
    assert_eq!(baseline(&server, "strong", "main", PASSING), Some(1));
    assert_eq!(baseline(&server, "next", "main", PASSING), Some(3));
    server.database.verify().exits(0);
}

#[test]
fn a_pinned_baseline_stays_until_it_is_unpinned_or_revoked() {
    let server = Server::seeded();
    let pin = |number: u32| {
        let form = [("action", "adopt"), ("reason", "The audited build"), ("pinned", "true")];
        server.browser("owner").post(&format!("releases/{number}/manage"), &form).is(303);
    };
    baseline(&server, "v1", "main", PASSING);
    pin(1);
    baseline(&server, "v2", "main", PASSING);
    assert_eq!(baseline(&server, "v3", "main", PASSING), Some(1));
    manage(&server, 2, "unpin").is(409);
    manage(&server, 1, "unpin").is(303);
    server.database.verify().exits(0);
    assert_eq!(baseline(&server, "v4", "main", PASSING), Some(3));
    pin(2);
    manage(&server, 2, "revoke").is(303);
    assert_eq!(baseline(&server, "v5", "main", PASSING), Some(4));
    server.database.verify().exits(0);
}
