//! The same build again, later builds, and shortcuts to a green one.

use serde_json::{Value, json};

use super::{held, manage, under};
use crate::harness::{BLOCKED, HELD, PASSING, Reply, Server, cases, trials};

fn outcome(reply: Reply) -> Value {
    let release = reply.is(201).json();
    json!([release["status"], release["stopped_by"]])
}

#[test]
fn the_same_files_are_a_repeat_whatever_their_names_and_order() {
    let server = Server::seeded();
    let (ci, email, web) = (server.token("ci"), trials("email", HELD), trials("web", PASSING));
    let (email, web) = (email.as_bytes(), web.as_bytes());
    let submit =
        |branch, files: &[_]| ci.send(ci.upload(&[("build", "v1"), ("branch", branch)], files));
    let first = submit("main", &[("a", email), ("b", web)]).is(201).json();
    assert_eq!(submit("", &[("c", web), ("d", email), ("e", web)]).is(200).json(), first);
    submit("fix", &[("a", email), ("b", web)]).is(201);
    server.token("owner").save_policy("min_cases = 99").is(200);
    submit("fix", &[("a", email), ("b", web)]).is(201);
}

#[test]
fn a_hold_gives_way_to_its_build_again_or_to_an_accepted_release_of_its_branch() {
    let server = held("");
    let (ci, run) = (server.token("ci"), trials("email", HELD));
    ci.submit("v1", &trials("email", HELD + 1)).is(201);
    assert_eq!(ci.release(1)["superseded_by"], 2);
    server.token("approver").approve(1).is(409);

    ci.submit_with(&[("build", "elsewhere"), ("branch", "fix")], &run).is(201);
    ci.submit("v2", &trials("email", BLOCKED)).is(201);
    ci.submit("v3", &run).is(201);
    ci.submit("v4", &run).is(201);
    assert_eq!(ci.status(2), "held");
    server.token("approver").approve(5).is(201);
    assert_eq!([2, 3, 6].map(|number| ci.status(number)), ["superseded", "held", "held"]);
    ci.submit("v5", &trials("email", PASSING)).is(201);
    assert_eq!([3, 5, 6].map(|number| ci.status(number)), ["held", "approved", "superseded"]);
    server.shell("ci").run("holdpoint status --build v4").exits(1).prints("superseded");
    server.database.verify().exits(0);
}

#[test]
fn a_stopped_build_turns_green_only_with_a_name_on_record() {
    let server = Server::seeded();
    let (ci, clean, rerun) =
        (server.token("ci"), trials("email", PASSING), json!(["held", ["rerun"]]));
    ci.submit("v1", &trials("email", BLOCKED)).is(201);
    assert_eq!(outcome(ci.submit("v1", &clean)), rerun);
    assert_eq!(outcome(ci.submit_with(&[("build", " v1 "), ("branch", "fix")], &clean)), rerun);

    server.token("owner").save_policy("weight.2 = { floor = 0.1, pass_at = 0.2 }").is(200);
    assert_eq!(outcome(ci.submit("v1", &trials("email", BLOCKED))), rerun);
    server.shell("ci").run("holdpoint status --build v1").exits(3);
    assert_eq!(server.token("approver").approve(4).json()["may_ship"], true);
    server.database.verify().exits(0);
}

#[test]
fn a_run_that_only_lacked_data_is_simply_run_again() {
    let server = Server::seeded();
    let ci = server.token("ci");
    assert_eq!(ci.submit("v1", &cases("email", 10, 0)).json()["status"], "blocked");
    assert_eq!(outcome(ci.submit("v1", &trials("email", PASSING))), json!(["passed", []]));
}

#[test]
fn a_retry_of_an_old_pass_does_not_outrank_a_later_block() {
    let server = Server::seeded();
    let (shell, submit) =
        (server.shell("ci"), "holdpoint submit run.jsonl --build v1 --branch main");
    shell.run(submit).exits(0);
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    shell.run(submit).exits(1).prints("has a later release");
    shell.run("holdpoint status --build v1").exits(1);
}

#[test]
fn less_evidence_than_the_baseline_had_does_not_pass() {
    let server = Server::seeded();
    let ci = server.token("ci");
    let weighed = |weight: u8, failing| {
        trials("pay", failing).replace('}', &format!(r#","weight":{weight}}}"#))
    };
    let (email, pay) = (trials("email", PASSING), weighed(3, 0));
    assert_eq!(ci.submit("v1", &(email.clone() + &pay)).json()["status"], "passed");
    let shortcuts = [
        ("missing_class", email.clone()),
        ("shrunk", cases("email", 500, 0) + &pay),
        ("weight3_failure", email.clone() + &weighed(1, 1)),
    ];
    for (rule, run) in shortcuts {
        let release = ci.submit(rule, &run).is(201).json();
        assert!(release["stopped_by"].as_array().unwrap().contains(&json!(rule)), "{rule}");
    }
    assert_eq!(
        outcome(ci.submit("lucky", &(email.clone() + &pay))),
        json!(["held", ["recovered"]])
    );
    server.token("approver").approve(5).is(201);
    assert_eq!(ci.submit("next", &(email + &pay)).json()["status"], "passed");
    server.database.verify().exits(0);
}

#[test]
fn deleting_what_failed_takes_an_approval_on_the_branch_and_after_the_merge() {
    let server = Server::seeded();
    let (ci, held) = (server.token("ci"), json!(["held", ["dropped_failures"]]));
    let submit = |build, branch, run: &str| {
        outcome(ci.submit_with(&[("build", build), ("branch", branch)], run))
    };
    let clean = cases("email", 400, 0);
    let failing = cases("email", 400, 1);
    let pruned: String = failing.split_inclusive('\n').filter(|it| clean.contains(it)).collect();
    assert_eq!(submit("v1", "main", &clean)[0], "passed");
    assert_eq!(submit("v2", "feature", &failing)[0], "blocked");
    assert_eq!(submit("v3", "feature", &pruned), held);
    assert_eq!(submit("v4", "main", &pruned), held);
    server.token("approver").approve(4).is(201);
    assert_eq!(submit("v5", "main", &pruned)[0], "passed");

    assert_eq!(submit("v6", "main", &(pruned.clone() + &cases("web", 400, 50)))[0], "blocked");
    assert_eq!(submit("v7", "other", &pruned)[0], "passed");
    assert_eq!(submit("v8", "main", &pruned), held);
    server.token("approver").approve(8).is(201);
    server.database.verify().exits(0);
}

#[test]
fn a_submitter_chooses_neither_policy_nor_baseline() {
    let server = Server::seeded();
    for field in ["policy", "baseline", "status"] {
        let reply =
            server.token("ci").submit_with(&[("build", "v1"), (field, "1")], &trials("email", 0));
        reply.is(422).says("has no field");
    }
    assert_eq!(server.database.count("runs"), 0);
}

#[test]
fn approving_the_same_class_again_and_again_ends_in_a_block() {
    let server = under("hold.max_consecutive = 2");
    let (ci, run) = (server.token("ci"), trials("email", HELD));
    for number in 1..=2 {
        ci.submit(&format!("v{number}"), &run).is(201);
        server.token("approver").approve(number).is(201);
    }
    assert_eq!(
        outcome(ci.submit("v3", &run)),
        json!(["blocked", ["hold_band", "standing_waiver"]])
    );
    assert_eq!(ci.submit("v4", &trials("email", PASSING)).json()["status"], "passed");
}

#[test]
fn a_revoked_build_ships_by_none_of_its_releases() {
    let server = Server::seeded();
    let (ci, clean) = (server.token("ci"), trials("email", PASSING));
    ci.submit("v1", &clean).is(201);
    ci.submit_with(&[("build", "v2"), ("branch", "fix")], &clean).is(201);
    ci.submit("v2", &clean).is(201);
    server.browser("owner").post("releases/2/manage", &[("action", "revoke")]).is(422);
    manage(&server, 2, "revoke").is(303);
    assert_eq!([1, 2, 3].map(|number| ci.status(number)), ["passed", "revoked", "revoked"]);
    server.shell("ci").run("holdpoint status --build v2").exits(1).prints("revoked");

    assert_eq!(ci.submit("v2", &clean).is(200).json()["may_ship"], false);
    assert_eq!(outcome(ci.submit("v2", &format!("{clean}\n"))), json!(["held", ["rerun"]]));
    assert_eq!(ci.release(4)["baseline"], 1);
    manage(&server, 4, "revoke").is(409);
    server.database.verify().exits(0);
}
