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
fn everyone_who_wrote_a_merged_change_is_an_author() {
    let github =
        [("GITHUB_ACTIONS", "true"), ("GITHUB_EVENT_PATH", "event.json"), ("GITHUB_SHA", "own")];
    let variables =
        [&github[..], &[("GITHUB_REF", "refs/heads/main"), ("GITHUB_ACTOR", "queue")]].concat();
    let author = json!({ "username": "writer", "email": "writer@example.com" });
    let commit = json!({ "author": author, "message": "Fix <it>\n\nCo-authored-by: Pair <pair@example.com>" });
    assert_eq!(
        sent(&variables, &json!({ "commits": [commit] }), ""),
        "own main queue writer writer@example.com pair@example.com"
    );
    let merged = "as() { git -c user.name=$1 -c user.email=$1@example.com \"${@:2}\" -q; }
        git init -qb main && as old commit --allow-empty -m one && git checkout -qb fix &&
        as writer commit --allow-empty -m two && git checkout -q main && as merger merge --no-ff --no-edit fix;";
    assert_eq!(
        sent(&variables, &json!({}), merged),
        "own main queue merger@example.com writer@example.com"
    );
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

#[test]
fn pull_request_target_counts_only_with_the_request_checked_out() {
    let variables = [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_EVENT_NAME", "pull_request_target"),
        ("GITHUB_EVENT_PATH", "event.json"),
    ];
    let event = json!({ "pull_request": { "number": 5, "head": { "sha": "HEAD", "ref": "fix" } } });
    let after = |step| {
        let setup = format!(
            "git() {{ command git -c user.name=dev -c user.email=dev@example.com \"$@\" --quiet; }}
             git init -b main && git commit --allow-empty -m one && git checkout -b fix &&
             git commit --allow-empty -m two && sed -i s/HEAD/$(command git rev-parse HEAD)/ event.json {step};"
        );
        sent(&variables, &event, &setup)
    };
    assert_eq!(&after("")[40..], " fork::fix dev@example.com 5");
    assert_eq!(
        &after("&& git checkout main && git merge --no-ff --no-edit fix")[40..],
        " fork::fix dev@example.com 5"
    );
    assert!(after("&& git checkout main").contains("may not be the pull request's"));
}

#[test]
fn a_workflow_run_belongs_only_to_its_one_pull_request() {
    let number = |event, bases: &[u32]| {
        let listed =
            bases.iter().map(|id| json!({ "number": id, "base": { "repo": { "id": id % 2 } } }));
        let run = json!({
            "head_sha": "head", "head_branch": "fix", "event": event, "repository": { "id": 1 },
            "pull_requests": Vec::from_iter(listed),
        });
        let variables = [("GITHUB_ACTIONS", "true"), ("GITHUB_EVENT_PATH", "event.json")];
        sent(&variables, &json!({ "workflow_run": run }), "").replace("head fork::fix", "")
    };
    assert_eq!(number("pull_request", &[2, 3]), " 3");
    assert_eq!([number("pull_request", &[3, 5]), number("push", &[3])], ["", ""]);
}
