//! Where `submit` finds the build, the branch and the author.

use serde_json::{Value, json};

use super::stand_in::{StandIn, release};

/// What is sent after `setup`, as "build branch author pull_request", or else the error.
fn sent(variables: &[(&str, &str)], event: &Value, setup: &str) -> String {
    let server = StandIn::answering([release("passed")]);
    let shell = server.shell().with(variables);
    shell.write("event.json", event.to_string());
    let ran = shell.run(&format!("{setup} holdpoint submit run.jsonl"));
    server.requests().first().map_or(ran.err, |request| {
        ["build", "branch", "author", "pull_request"].map(|it| request.field(it)).concat().join(" ")
    })
}

#[test]
fn on_github() {
    let github = |reference, event: Value| {
        let variables = [
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_REPOSITORY", "team/agent"),
            ("GITHUB_SHA", "own"),
            ("GITHUB_REF", reference),
            ("GITHUB_HEAD_REF", ""),
            ("GITHUB_ACTOR", "actor"),
        ];
        sent(&variables, &event, "")
    };
    let pull = |branch, repository| {
        let head = json!({ "sha": "head", "ref": branch, "repo": { "full_name": repository } });
        json!({ "pull_request": { "number": 5, "head": head, "user": { "login": "opener" } } })
    };
    let main = "refs/heads/main";
    assert_eq!(github(main, json!({})), "own main actor");
    assert_eq!(github("refs/tags/main", json!({})), "own tag:main actor");
    assert_eq!(github("refs/pull/5/merge", pull("fix", "team/agent")), "head fix opener 5");
    assert_eq!(github(main, pull("main", "other/agent")), "head fork:other/agent:main opener 5");
    let run = json!({ "head_sha": "head", "head_branch": "main", "head_repository": null });
    assert_eq!(github(main, json!({ "workflow_run": run })), "head fork::main");
    assert!(github(main, json!({ "issue": { "pull_request": {} } })).contains("pass --build"));
}

#[test]
fn on_gitlab() {
    let gitlab = |more: &[(&str, &str)]| {
        let always =
            [("GITLAB_CI", "true"), ("CI_COMMIT_SHA", "own"), ("GITLAB_USER_EMAIL", "a@b")];
        sent(&[&always, more].concat(), &Value::Null, "")
    };
    let request = |head, source| {
        gitlab(&[
            ("CI_MERGE_REQUEST_IID", "5"),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "main"),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", head),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_PATH", source),
            ("CI_MERGE_REQUEST_PROJECT_PATH", "team/agent"),
        ])
    };
    assert_eq!(gitlab(&[("CI_COMMIT_BRANCH", "main")]), "own main a@b");
    assert_eq!(gitlab(&[("CI_COMMIT_TAG", "main")]), "own tag:main a@b");
    assert_eq!(request("", "team/agent"), "own main a@b 5");
    assert_eq!(request("head", "other/agent"), "head fork:other/agent:main a@b 5");
}

#[test]
fn in_a_checkout() {
    let after = |step| {
        let commit = "git -c user.name=dev -c user.email=dev@example.com commit -qm one";
        sent(&[], &Value::Null, &format!("git init -qb fix && git add *.json && {commit} {step};"))
    };
    assert_eq!(&after("")[40..], " fix dev@example.com");
    assert_eq!(&after("&& echo >>event.json")[40..], "-dirty fix dev@example.com");
    assert!(after("&& git checkout -q --detach").contains("pass --branch"));
}
