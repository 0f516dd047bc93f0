//! `submit`, `status` and `policy push`, against a server that is well, unwell or no Holdpoint.

use serde_json::json;

use super::stand_in::{Reply, StandIn, problem, release, release_with};
use crate::harness::{HELD, Server, cases, trials};

const STATUS: &str = "holdpoint status --build v1";
const SUBMIT: &str = "holdpoint submit run.jsonl --build v1";

#[test]
fn only_a_build_that_may_ship_exits_0() {
    let mut replies = vec![(release("passed"), 0), (release("approved"), 0), (release("held"), 3)];
    replies.extend(
        ["blocked", "rejected", "expired", "superseded", "revoked"].map(|it| (release(it), 1)),
    );
    replies.extend([
        (release_with(json!({ "may_ship": false })), 1),
        (release_with(json!({ "may_ship": null })), 4),
        (release_with(json!({ "build": "v2" })), 4),
        (Reply::Http(200, "", "<html>Sign in to the proxy</html>".into()), 4),
        (Reply::Http(302, "Location: /elsewhere\r\n", String::new()), 4),
        (problem(401, "no-token"), 4),
        (problem(403, "forbidden"), 4),
        (problem(404, "not-found"), 4),
        (problem(500, "internal"), 4),
        (problem(413, "too-large"), 2),
        (problem(422, "bad-input"), 2),
    ]);
    for (reply, code) in replies {
        let server = StandIn::answering([reply]);
        server.shell().run(STATUS).exits(code);
        server.shell().run(SUBMIT).exits(code);
        assert_eq!(server.requests().len(), 2, "none of these is worth a retry");
    }
}

#[test]
fn an_unknown_build_may_not_ship() {
    let server = StandIn::answering([problem(404, "unknown-build")]);
    let ran = server.shell().run("holdpoint status --build 'a/b #1?' --json");
    assert_eq!(ran.exits(1).tells("never submitted").json()["may_ship"], false);
    assert_eq!(server.requests()[0].line(), "GET /api/v1/projects/agent/builds/a%2Fb%20%231%3F");
}

#[test]
fn a_missing_setting_is_named() {
    let server = StandIn::answering([release("passed")]);
    let shell = server.shell();
    shell.run(&format!("HOLDPOINT_TOKEN= {STATUS}")).exits(2).tells("HOLDPOINT_TOKEN");
    shell.run(&format!("HOLDPOINT_URL= {STATUS}")).exits(2).tells("HOLDPOINT_URL");
    shell.run("holdpoint status --build ''").exits(2).tells("blank");
    shell.run("holdpoint status").exits(2).tells("--build");
    assert!(server.requests().is_empty());
}

#[test]
fn submit_sends_its_options_and_shows_the_release() {
    let server = StandIn::answering([release("held")]);
    let shell = server.shell();
    shell.write("more.jsonl", trials("web", HELD));
    let options = "--branch dev --author a --system x --system y --high safe --pin k=v=w";
    shell
        .run(&format!("{SUBMIT} {options} --adaptive - --markdown md <more.jsonl"))
        .exits(3)
        .prints("The server's own sentence.")
        .prints("1 approval by 2030-01-02 03:04 UTC. The hold names approver.")
        .prints("/projects/agent/releases/7");
    assert!(shell.read("md").starts_with("## ◆ Held") && shell.read("md").contains("release 7"));

    let request = &server.requests()[0];
    assert_eq!(request.line(), "POST /api/v1/projects/agent/releases");
    assert!(request.0.contains("authorization: Bearer token-1\r\n"));
    let sent = ["build", "branch", "author", "system", "high", "pin", "score"];
    assert_eq!(
        sent.map(|it| request.field(it).join("+")),
        ["v1", "dev", "a", "x+y", "safe", "k=v=w", ""]
    );
    assert_eq!(request.field("file"), [shell.read("run.jsonl")]);
    assert_eq!(request.field("adaptive"), [shell.read("more.jsonl")]);
}

#[test]
fn a_folder_is_packed_the_same_whenever_it_was_written() {
    let server = StandIn::answering([release("passed")]);
    let shell = server.shell();
    shell.write("out/b.jsonl", trials("web", HELD));
    shell.write(&format!("out/{}/a.jsonl", "long".repeat(40)), trials("email", HELD));
    let submit = "holdpoint submit out --build v1";
    shell
        .run(&format!("{submit} && touch -t 200101010000 out/* && chmod 600 out/b* && {submit}"))
        .exits(0);
    let requests = server.requests();
    assert!(requests[0].field("file") == requests[1].field("file"));

    shell.write("sent.tar", requests[0].field("file")[0]);
    let check = |path| shell.run(&format!("holdpoint check --json {path}")).exits(3).out;
    assert_eq!(check("sent.tar"), check("out"));
}

#[test]
fn an_upload_is_repeated_whole_after_a_passing_fault() {
    let limited = Reply::Http(429, "Retry-After: 3\r\n", String::new());
    let server =
        StandIn::answering([Reply::HangUp, limited, problem(503, "away"), release("passed")]);
    let shell = server.shell();
    shell.run("cat run.jsonl | holdpoint submit - --build v1").exits(0).tells("again in 3s");
    assert_eq!(server.requests().len(), 4);
    assert!(server.requests().iter().all(|it| it.field("file") == [shell.read("run.jsonl")]));
}

#[test]
fn large_files_are_compressed_for_a_server_elsewhere() {
    let policy = Reply::Http(200, "", String::new());
    let proxy = StandIn::answering([problem(404, "unknown-build"), policy, release("passed")]);
    let shell = proxy.shell().with(&[("http_proxy", &proxy.url)]);
    shell.write("run.jsonl", cases("email", 20_000, 0));
    shell.run(&format!("{SUBMIT} --url http://holdpoint.invalid")).exits(0);
    assert!(proxy.requests()[2].field("file_zstd")[0].len() < shell.read("run.jsonl").len());
}

#[test]
fn a_server_that_stays_silent_or_busy_is_given_up_on() {
    let silent = StandIn::answering([Reply::Silence]);
    silent.shell().run(&format!("{STATUS} --timeout 1s")).exits(4).tells("timed out");
    let busy = StandIn::answering([Reply::Http(429, "Retry-After: 3600\r\n", String::new())]);
    busy.shell().run(STATUS).exits(4).tells("429");
    assert_eq!(busy.requests().len(), 1);
}

#[test]
fn an_answer_about_another_branch_is_no_answer() {
    let shell = StandIn::answering([release("passed")]).shell();
    shell.run(&format!("{STATUS} --branch main")).exits(0);
    shell.run(&format!("{STATUS} --branch stable")).exits(4).tells("about v1 on main");
}

#[test]
fn waiting_outlasts_a_restart() {
    let decision =
        json!({ "decision": "approve", "by": "approver", "note": "Fine.", "ticket": "T-1" });
    let approved = release_with(json!({ "status": "approved", "decisions": [decision] }));
    let server =
        StandIn::answering([release("held"), Reply::HangUp, problem(503, "away"), approved]);
    server.shell().run(&format!("{SUBMIT} --wait 5m")).exits(0).prints("approver: approve (T-1)");
    assert_eq!(server.requests()[1].line(), "GET /api/v1/projects/agent/releases/7?brief=true");
}

#[test]
fn a_wait_without_an_approval_never_exits_0() {
    for (then, code) in [
        (release("held"), 3),
        (release("expired"), 1),
        (Reply::HangUp, 4),
        (problem(401, "no-token"), 4),
    ] {
        let server = StandIn::answering([release("held"), then]);
        server.shell().run(&format!("{STATUS} --wait 1s")).exits(code);
    }
}

#[test]
fn a_policy_is_pushed_as_utf8_however_it_was_saved() {
    let saved = json!({ "version": 3, "warnings": ["Too few approvers."] });
    let server = StandIn::answering([Reply::Http(200, "", saved.to_string())]);
    let shell = server.shell();
    let utf16 = "\u{feff}min_cases = 50".encode_utf16().flat_map(u16::to_le_bytes);
    shell.write("p.toml", utf16.collect::<Vec<_>>());
    shell.run("holdpoint policy push p.toml").exits(0).prints("version 3").tells("Too few");
    assert_eq!(server.requests()[0].line(), "PUT /api/v1/projects/agent/policy");
    assert!(server.requests()[0].0.ends_with("\r\n\r\nmin_cases = 50"));
}

#[test]
fn asking_more_of_an_unknown_build_is_bad_input() {
    let server = Server::seeded();
    for command in ["next --build v9", "start --build v9 --reason 'In production'"] {
        server.shell("owner").run(&format!("holdpoint {command}")).exits(2).tells("no such build");
    }
}

#[test]
fn the_short_verdict_is_stated_once() {
    let server = Server::seeded();
    server.token("ci").submit("v1", &cases("email", 100, 50)).is(201);
    let ran = server.shell("ci").run("holdpoint status --build v1").exits(1);
    assert_eq!(ran.prints("holdpoint start").out.matches("may not ship").count(), 1);
}
