//! What a token may claim, and what a deploy job accepts.

use serde_json::{Value, json};

use crate::harness::{Client, HELD, PASSING, Server, trials};

fn token(server: &Server, options: &str) -> Client {
    let made = server.database.shell().run(&format!("holdpoint admin token add agent {options}"));
    Client::new(&server.url, Some(made.exits(0).out.trim()))
}

#[test]
fn a_pull_requests_token_cannot_claim_to_be_main() {
    let (server, run) = (Server::seeded(), trials("email", PASSING));
    let pull = token(&server, "--label pull --branches '!main'");
    pull.submit("v1", &run).is(403).says("limited to the branches !main");
    pull.submit_with(&[("build", "v1"), ("branch", " main "), ("shard", "1/2")], &run).is(403);
    pull.submit_with(&[("build", "v1"), ("branch", "fix")], &run).is(201);

    let shell = server.shell("ci");
    shell.run("holdpoint status --build v1 --branch fix").exits(0);
    shell.run("holdpoint status --build v1 --branch main").exits(1).tells("on the branch main");
    server.token("ci").submit("v1", &run).is(201);
    pull.submit_with(&[("build", "v1"), ("branch", "other")], &run).is(201);
    shell.run("holdpoint status --build v1 --branch main").exits(0).prints("release 2");
    server.database.verify().exits(0);
    server.database.execute("UPDATE tokens SET branches = '{}'");
    server.database.verify().exits(1).prints("what the token pull may do");
}

#[test]
fn limits_bind_a_personal_token_in_all_that_it_does() {
    let server = Server::seeded();
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    for limit in ["--read-only", "--branches 'pr/*'"] {
        let owner = token(&server, &format!("--user owner {limit}"));
        assert_eq!(owner.release(1)["acts"], json!([]));
        owner.approve(1).is(403);
        owner.save_policy("main_branch = 'pr/1'").is(403);
        owner.submit("v2", &trials("email", PASSING)).is(403);
    }
    let browser = server.browser("owner");
    browser.get("tokens").says("read only").says("branches: pr/*");
    browser.post("tokens", &[("label", "bad"), ("branches", "pr/[")]).is(422).says("not valid");
}

#[test]
fn an_admins_password_reset_revokes_personal_tokens() {
    let server = Server::seeded();
    let reset = "echo 'another password' | holdpoint admin user reset approver --password-stdin";
    server.database.shell().run(reset).exits(0);
    server.database.shell().run(&reset.replace("approver", "lead")).exits(0);
    assert_eq!(
        ["approver", "lead", "owner"].map(|it| server.token(it).get("policy").status),
        [401, 401, 200]
    );
    server.browser("owner").get("audit").says("revoked the token lead");
    server.database.verify().exits(0);
}

#[test]
fn a_build_that_passed_only_in_a_pull_request_may_not_be_deployed() {
    let (server, run) = (Server::seeded(), trials("email", PASSING));
    let (ci, shell, status) =
        (server.token("ci"), server.shell("ci"), "holdpoint status --build v1");
    ci.submit_with(&[("build", "v1"), ("branch", "fix")], &run).is(201);
    shell.run(status).exits(1).tells("only on fix (release 1, passed)");
    let elsewhere = json!([{ "branch": "fix", "release": 1, "shown": "passed" }]);
    assert_eq!(ci.get("builds/v1").is(404).json()["elsewhere"], elsewhere);
    assert_eq!(shell.run(&format!("{status} --json")).json()["elsewhere"], elsewhere);
    shell.run("holdpoint evidence v1.zip --build v1").exits(0);

    let on_github = |event: Value| {
        shell.write("event.json", event.to_string());
        let variables = "GITHUB_ACTIONS=true GITHUB_EVENT_PATH=event.json GITHUB_REPOSITORY=a/b";
        shell.run(&format!("{variables} GITHUB_REF=refs/heads/fix {status}"))
    };
    let pull = json!({ "head": { "ref": "fix", "repo": { "full_name": "a/b" } } });
    on_github(json!({ "action": "opened", "pull_request": pull })).exits(0);
    on_github(json!({ "merge_group": {} })).exits(0);
    on_github(json!({ "action": "closed", "pull_request": pull })).exits(1);
    let followed = json!({ "head_branch": "fix", "head_repository": { "full_name": "a/b" } });
    on_github(json!({ "workflow_run": followed })).exits(1);
    on_github(json!({})).exits(1);
    let request = "CI_MERGE_REQUEST_IID=1 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=fix \
                   CI_MERGE_REQUEST_SOURCE_PROJECT_PATH=a/b CI_MERGE_REQUEST_PROJECT_PATH=a/b";
    shell.run(&format!("GITLAB_CI=true {request} {status}")).exits(0);
    shell.run(&format!("GITLAB_CI=true CI_COMMIT_BRANCH=fix {status}")).exits(1);

    server.token("owner").save_policy("release_branches = ['f*']").is(200);
    shell.run(status).exits(0);
}

#[test]
fn people_still_find_a_pull_requests_release_by_its_build() {
    let server = Server::seeded();
    let fields = [("build", "v1"), ("branch", "fix")];
    server.token("ci").submit_with(&fields, &trials("email", HELD)).is(201);
    server.shell("approver").run("holdpoint release reject --build v1 --note Leaks").exits(0);
    assert_eq!(server.token("ci").release(1)["status"], "rejected");
}

#[test]
fn commas_separate_patterns_even_in_a_token_that_was_stored_with_them() {
    let (server, run) = (Server::seeded(), trials("email", PASSING));
    let pull = token(&server, "--label pull --branches '!main, !release/*'");
    let answers = || {
        ["main", "release/1", "fix"]
            .map(|it| pull.submit_with(&[("build", "v1"), ("branch", it)], &run).status < 400)
    };
    assert_eq!(answers(), [false, false, true]);
    for stored in ["'!main, !release/*'", "'!main,', '!release/*'"] {
        let old = format!("UPDATE tokens SET branches = ARRAY[{stored}] WHERE label = 'pull'");
        server.database.execute(&old);
        assert_eq!(answers(), [false, false, true], "{stored}");
    }
}

#[test]
fn a_new_token_must_say_how_far_it_reaches() {
    let server = Server::seeded();
    let (shell, browser) = (server.shell("owner"), server.browser("owner"));
    for line in ["token add wide", "admin token add agent", "admin token add agent --user owner"] {
        shell.run(&format!("holdpoint {line}")).exits(2).tells("--branches").tells("--read-only");
    }
    browser.post("tokens", &[("label", "wide")]).is(422).says("give its branches");
    browser.post("tokens", &[("label", "both"), ("job", "deploy"), ("branches", "*")]).is(422);

    let everywhere = token(&server, "--user owner --branches '*'");
    everywhere.save_policy("main_branch = 'trunk'\nrelease_branches = ['v/*']").is(200);
    for job in ["main", "pull_requests", "deploy"] {
        browser.post("tokens", &[("label", job), ("job", job)]).is(200);
    }
    let page = browser.get("tokens").says("branches: trunk v/*").says("branches: !trunk !v/*");
    page.says("read only").says("pull requests");
    server.database.verify().exits(0);
}
