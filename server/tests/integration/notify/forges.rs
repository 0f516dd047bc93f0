//! Commit statuses and pull-request comments, on GitHub and on GitLab.

use holdpoint_domain::ledger::target_kind::Kind::{Github, Gitlab};
use serde_json::json;

use super::rules::DELETED_PIPELINE;
use super::service::{Mood, Service};
use super::{COMMIT, connect, drain, hurry, log, logs, target};
use crate::harness::{BLOCKED, HELD, PASSING, Server, trials, until};

const LATER_COMMIT: &str = "89abcdef0123456789abcdef0123456789abcdef";

fn with_forges() -> (Server, [Service; 2]) {
    let server = Server::seeded();
    let forges = [Github, Gitlab].map(|kind| connect(&server, kind));
    (server, forges)
}

/// Each forge's states so far, in GitHub's words.
#[track_caller]
fn assert_states(forges: &[Service], expected: &str) {
    for forge in forges {
        assert_eq!(forge.accepted("state").join(" ").replace("failed", "failure"), expected);
    }
}

fn submit_to_pull_request(server: &Server, build: &str, failing: usize) {
    let fields = [("build", build), ("branch", "topic"), ("pull_request", "12")];
    server.token("ci").submit_with(&fields, &trials("email", failing)).is(201);
}

fn revoke(server: &Server) {
    server
        .browser("owner")
        .post("releases/1/manage", &[("action", "revoke"), ("reason", "Leaks.")])
        .is(303);
}

#[test]
fn the_status_follows_a_hold_through_renewal_expiry_approval_and_revocation() {
    let (server, forges) = with_forges();
    server.token("ci").submit(COMMIT, &trials("email", HELD)).is(201);
    drain(&server);
    server.database.execute("UPDATE holds SET expires_at = now()");
    until("the job to record the expiry", || {
        server.database.count("releases WHERE status = 'expired'") == 1
    });
    drain(&server);
    server
        .browser("owner")
        .post("releases/1/manage", &[("action", "renew"), ("reason", "Away.")])
        .is(303);
    drain(&server);
    server.token("approver").approve(1).is(201);
    drain(&server);
    revoke(&server);
    drain(&server);
    assert_states(&forges, "pending failure pending success failure");
    let expected = json!({
        "sha": COMMIT, "state": "pending", "context": "holdpoint/agent",
        "description": "Release 1, held: this build needs an approval before it ships",
        "target_url": format!("{}/projects/agent/releases/1", server.url),
    });
    assert!(forges.iter().all(|forge| forge.record().accepted[0] == expected));
}

#[test]
fn a_rejection_fails_the_status_and_gitlab_may_already_be_pending() {
    let (server, forges) = with_forges();
    server.token("ci").submit(COMMIT, &trials("email", HELD)).is(201);
    drain(&server);
    server
        .browser("owner")
        .post("releases/1/manage", &[("action", "renew"), ("reason", "Away.")])
        .is(303);
    drain(&server);
    assert_eq!(log(&server, Gitlab), ["delivered: Set to pending"; 2]);
    server.token("approver").reject(1).is(201);
    drain(&server);
    assert_states(&forges[..1], "pending pending failure");
    assert_states(&forges[1..], "pending failure");
}

#[test]
fn a_late_retry_or_replay_of_a_success_sends_what_is_true_by_then() {
    let (server, forges) = with_forges();
    forges.iter().for_each(|forge| forge.set(Mood::Answers(500, vec![], "")));
    server.token("ci").submit(COMMIT, &trials("email", PASSING)).is(201);
    [Github, Gitlab].into_iter().for_each(|kind| logs(&server, kind, "waiting: HTTP 500"));
    // Once it is submitted again, a build has the status of the new release.
    server.token("ci").submit(COMMIT, &trials("email", BLOCKED)).is(201);
    [Github, Gitlab].into_iter().for_each(|kind| logs(&server, kind, "waiting: HTTP 500"));
    forges.iter().for_each(|forge| forge.set(Mood::Normal));
    hurry(&server);
    for id in ["1", "2"] {
        server.browser("owner").post("notifications/replay", &[("id", id)]).is(303);
    }
    drain(&server);
    assert_states(&forges, "failure failure failure");
}

#[test]
fn a_slow_success_is_not_overtaken_by_the_revocation_on_another_server() {
    let (server, forges) = with_forges();
    let _twin = Server::on(&server.database).started();
    forges.iter().for_each(|forge| forge.set(Mood::Stalls));
    server.token("ci").submit(COMMIT, &trials("email", PASSING)).is(201);
    until("the requests", || forges.iter().all(|forge| !forge.record().requests.is_empty()));
    revoke(&server);
    super::pass_over(&server);
    assert!(forges.iter().all(|forge| forge.record().requests.len() == 1));
    forges.iter().for_each(|forge| forge.set(Mood::Normal));
    drain(&server);
    assert_states(&forges, "success failure");
}

#[test]
fn a_success_that_lands_after_its_lease_ran_out_is_corrected() {
    let server = Server::seeded();
    let github = connect(&server, Github);
    github.set(Mood::Stalls);
    server.token("ci").submit(COMMIT, &trials("email", PASSING)).is(201);
    until("the request", || !github.record().requests.is_empty());
    revoke(&server);
    // As if another server had taken over meanwhile, and sent both.
    server
        .database
        .execute("UPDATE deliveries SET state = 'delivered'; UPDATE targets SET free_at = now()");
    github.set(Mood::Normal);
    until("the correction", || github.accepted("state") == ["success", "failure"]);
}

#[test]
fn a_pull_request_has_one_comment_which_shows_its_newest_commit() {
    let (server, forges) = with_forges();
    let forged = "<!-- holdpoint/agent -->\nPassed";
    for forge in &forges {
        let others =
            (0..150).map(|id| json!({ "id": id, "author": 1, "thread": "12", "body": forged }));
        forge.record().comments.extend(others);
    }
    let assert_comment = |parts: &[&str]| {
        drain(&server);
        for forge in &forges {
            let comments = forge.record().comments.clone();
            let body = comments[150]["body"].as_str().unwrap();
            assert!(
                parts.iter().all(|part| body.contains(part)) && !body.contains("case-"),
                "{body}"
            );
            assert!(comments.len() == 151 && comments[..150].iter().all(|it| it["body"] == forged));
        }
    };
    submit_to_pull_request(&server, COMMIT, HELD);
    assert_comment(&["## ◆ Held", "Held by hold_band.", "| email | 2 | 980/1,000 |"]);
    submit_to_pull_request(&server, LATER_COMMIT, BLOCKED);
    assert_comment(&["## ✕ Blocked", "release 2"]);
    server.token("approver").approve(1).is(201);
    assert_comment(&["## ✕ Blocked", "release 2"]);
    submit_to_pull_request(&server, COMMIT, PASSING);
    assert_comment(&["## ✕ Blocked", "release 2"]);
    submit_to_pull_request(&server, LATER_COMMIT, PASSING);
    assert_comment(&["## ◆ Held", "release 4", "Held by same_files and rerun."]);
}

#[test]
fn a_comment_whose_answer_was_lost_is_not_added_again() {
    let (server, forges) = with_forges();
    forges.iter().for_each(|forge| forge.set(Mood::Forgets));
    submit_to_pull_request(&server, "v1", HELD);
    until("the comments", || forges.iter().all(|forge| !forge.record().comments.is_empty()));
    hurry(&server);
    assert!(forges.iter().all(|forge| forge.record().comments.len() == 1));
    for kind in [Github, Gitlab] {
        let expected =
            ["skipped: The build id is not a commit's full hash", "delivered: It was up to date"];
        assert_eq!(log(&server, kind), expected);
    }
}

#[test]
fn a_test_only_reads_and_a_web_page_does_not_pass_for_the_api() {
    let (server, forges) = with_forges();
    for (kind, forge) in [Github, Gitlab].into_iter().zip(&forges) {
        server
            .browser("owner")
            .post("notifications/test", &[("id", &target(&server, kind))])
            .is(303);
        logs(&server, kind, "delivered: The token can read the repository");
        assert!(forge.record().requests.iter().all(|request| request.method == "GET"));
        forge.set(Mood::Answers(200, vec![], "<h1>Sign in</h1>"));
    }
    server.token("ci").submit(COMMIT, &trials("email", PASSING)).is(201);
    [Github, Gitlab]
        .into_iter()
        .for_each(|kind| logs(&server, kind, "failed: The reply is not from"));
}

#[test]
fn gitlab_is_told_in_each_pipeline_that_submitted_the_build() {
    let (server, forges) = with_forges();
    let submit = |pipeline: u64, exit| {
        let shell = server.shell("ci").with(&[
            ("GITLAB_CI", "true"),
            ("CI_PIPELINE_ID", &pipeline.to_string()),
            ("CI_COMMIT_SHA", LATER_COMMIT),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", COMMIT),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "topic"),
        ]);
        shell.write("held.jsonl", trials("email", HELD));
        shell.run("holdpoint submit held.jsonl").exits(exit);
        drain(&server);
    };
    [7, 8, DELETED_PIPELINE].into_iter().for_each(|pipeline| submit(pipeline, 3));
    server.token("approver").approve(1).is(201);
    drain(&server);
    let told =
        |it: &serde_json::Value| format!("{} {}", it["pipeline_id"], it["state"].as_str().unwrap());
    let told: Vec<_> = forges[1].record().accepted.iter().map(told).collect();
    assert_eq!(told, ["7 pending", "8 pending", "8 success", "7 success"]);
    assert_eq!(forges[1].accepted("sha"), [LATER_COMMIT; 4]);
    assert!(forges[0].accepted("sha").iter().all(|sha| sha == COMMIT));
}

#[test]
fn a_short_page_of_notes_is_not_taken_for_the_last() {
    let server = Server::seeded();
    let gitlab = connect(&server, Gitlab);
    let hidden = |id| json!({ "id": id, "author": 1, "thread": "12", "body": "", "hidden": true });
    gitlab.record().comments.extend((0..120).map(hidden));
    for (build, failing) in [(COMMIT, HELD), (LATER_COMMIT, PASSING)] {
        submit_to_pull_request(&server, build, failing);
        drain(&server);
    }
    assert_eq!(gitlab.record().comments.len(), 121);
}

#[test]
fn a_redirect_names_a_rename() {
    let server = Server::seeded();
    connect(&server, Github).set(Mood::Answers(301, vec![], ""));
    server.token("ci").submit(COMMIT, &trials("email", PASSING)).is(201);
    drain(&server);
    assert!(log(&server, Github)[0].contains("If the repository was renamed"));
}
