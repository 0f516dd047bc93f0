//! The scripts of the GitHub Action and the GitLab templates, as their runners would run them.

use super::stand_in::{StandIn, problem, release};
use crate::harness::{BLOCKED, Ran, Shell, trials};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const ACTION: &str = include_str!("../../../../action.yml");
const GITLAB: &str = include_str!("../../../../integrations/gitlab-ci.yml");

/// Runs the action's step, giving each input the variable that `action.yml` gives it.
fn action(shell: Shell, inputs: &[(&str, &str)]) -> (Ran, Shell) {
    let mut variables = vec![
        ("GITHUB_ACTION_PATH", REPOSITORY),
        ("GITHUB_STEP_SUMMARY", "summary"),
        ("GITHUB_OUTPUT", "output"),
        ("RUNNER_TEMP", "."),
    ];
    variables.extend(inputs.iter().map(|&(input, value)| {
        let expression = format!(": ${{{{ inputs.{input} }}}}");
        (ACTION.lines().find_map(|line| line.trim().strip_suffix(&expression)).unwrap(), value)
    }));
    let shell = shell.with(&variables);
    let script = ACTION.lines().rev().find_map(|line| line.trim().strip_prefix("run: ")).unwrap();
    (shell.run(script), shell)
}

#[test]
fn the_action_passes_its_inputs_on_as_text() {
    let server = StandIn::answering([release("passed")]);
    let shell = Shell::new();
    shell.write("my shards/1.jsonl", "one");
    shell.write("my shards/2.jsonl", "two");
    let branch = "a b\"; $(touch ran) *";
    let inputs = [
        ("url", server.url.as_str()),
        ("token", "token-2"),
        ("project", "agent"),
        ("build", "v1"),
        ("branch", branch),
        ("paths", "my shards/*.jsonl\n\n  run.jsonl\n"),
        ("args", "--system=model one\n"),
    ];
    let (ran, shell) = action(shell, &inputs);
    assert!(!ran.exits(0).out.contains("token-2") && !shell.path("ran").exists());
    assert!(shell.read("summary").starts_with("## ✓ Passed"));
    assert_eq!(shell.read("output"), "result=pass\n");
    let request = &server.requests()[0];
    assert_eq!([request.field("branch"), request.field("system")], [[branch], ["model one"]]);
    assert_eq!(request.field("file"), ["one", "two", &shell.read("run.jsonl")]);
}

#[test]
fn the_action_lets_a_hold_through_the_test_job_and_never_through_the_deploy_job() {
    for (command, allow_hold, reply, code, result) in [
        ("submit", "true", release("held"), 0, "hold"),
        ("submit", "false", release("held"), 3, "hold"),
        ("submit", "true", release("blocked"), 1, "block"),
        ("submit", "true", problem(401, "no-token"), 4, "error"),
        ("status", "true", release("held"), 3, "hold"),
        ("status", "false", release("approved"), 0, "pass"),
    ] {
        let server = StandIn::answering([reply]);
        let paths = if command == "submit" { "run.jsonl" } else { "" };
        let inputs =
            [("command", command), ("allow-hold", allow_hold), ("build", "v1"), ("paths", paths)];
        let (ran, shell) = action(server.shell(), &inputs);
        ran.exits(code);
        assert_eq!(shell.read("output"), format!("result={result}\n"));
        assert!(shell.read("summary").starts_with("## "));
    }
}

#[test]
fn the_action_checks_without_a_server_and_misses_no_shard() {
    let shell = Shell::new();
    shell.write("bad.jsonl", trials("web", BLOCKED));
    let inputs = [("command", "check"), ("paths", "*.jsonl"), ("project", "agent"), ("wait", "1h")];
    action(shell, &inputs).0.exits(1);
    let (ran, _) = action(Shell::new(), &[("command", "check"), ("paths", "run.jsonl\nlost-*")]);
    ran.exits(2).prints("lost-*");
}

#[test]
fn the_client_expands_a_glob_to_any_depth_and_reads_no_file_twice() {
    let server = StandIn::answering([release("passed")]);
    let shell = server.shell();
    for name in
        ["out/1.jsonl", "out/a/2.jsonl", "out/a/b/3.jsonl", "out/a/4.txt", "out/.old/5.jsonl"]
    {
        shell.write(name, name);
    }
    let sent = |pattern: &str| {
        shell.run(&format!("holdpoint submit '{pattern}' --build v1")).exits(0);
        server.requests().last().unwrap().field("file").join(" ")
    };
    assert_eq!(sent("out/**/*.jsonl"), "out/1.jsonl out/a/2.jsonl out/a/b/3.jsonl");
    assert_eq!(sent("**/**/[23].jsonl"), "out/a/2.jsonl out/a/b/3.jsonl");
    assert_eq!(sent("./out/*/?.jsonl"), "out/a/2.jsonl");
    shell.write("out/[1].jsonl", "its own name");
    assert_eq!(sent("out/[1].jsonl"), "its own name");
    shell.run("holdpoint check 'out/**/*.csv'").exits(2).tells("no file matches out/**/*.csv");

    let shell = Shell::new();
    shell.write("a/b/c/bad.jsonl", trials("web", BLOCKED));
    shell.run("holdpoint check 'a/**' run.jsonl").exits(1);
    action(shell, &[("command", "check"), ("paths", "**/*.jsonl")]).0.exits(1);
}

#[test]
fn the_written_workflows_run_wherever_a_merge_is_decided() {
    let (shell, rule) = (Shell::new(), "  rules:\n    - if: $CI_MERGE_REQUEST_IID ||");
    let init = "holdpoint init run.jsonl --project agent --ci";
    shell.run(&format!("{init} github && {init} gitlab")).exits(0);
    assert!(shell.read(".github/workflows/holdpoint.yml").contains("\n  merge_group:\n"));
    let gitlab = shell.read("holdpoint.gitlab-ci.yml");
    assert_eq!(gitlab.matches(rule).count(), gitlab.matches("\n  stage:").count());
    assert!(GITLAB.split_once("\n.holdpoint-submit:").unwrap().1.contains(rule));
}

#[test]
fn the_gitlab_jobs_submit_and_then_wait() {
    let scripts = GITLAB.lines().filter_map(|line| line.strip_prefix("    - "));
    let scripts = scripts.filter(|script| script.contains("holdpoint s"));
    let [submit, status] = scripts.collect::<Vec<_>>()[..] else { panic!("two jobs") };
    let server = StandIn::answering([release("held"), release("held"), release("approved")]);
    let shell = server.shell().with(&[
        ("GITLAB_CI", "true"),
        ("CI_COMMIT_SHA", "v1"),
        ("CI_COMMIT_BRANCH", "main"),
        ("HOLDPOINT_PATHS", "*.jsonl"),
    ]);
    shell.run(submit).exits(3);
    assert!(
        shell.read("holdpoint.xml").contains("<failure") && shell.path("holdpoint.html").exists()
    );
    shell.run(status).exits(0).prints("Approved");
}

#[test]
fn the_action_uploads_a_shard_and_asks_about_one_branch() {
    let server = StandIn::answering([release("blocked"), release("passed")]);
    let inputs = [("command", "upload"), ("shard", "2/8"), ("build", "v1"), ("paths", "run.jsonl")];
    let (ran, shell) = action(server.shell(), &inputs);
    ran.exits(0);
    assert_eq!(shell.read("output"), "result=stored\n");
    assert_eq!(server.requests()[0].field("shard"), ["2/8"]);
    let inputs = [("command", "status"), ("build", "v1"), ("branch", "stable")];
    action(server.shell(), &inputs).0.exits(4).prints("it is about v1 on main");
    assert!(server.requests()[1].line().contains("branch=stable"));
}

#[test]
fn an_archive_is_used_only_with_its_checksum() {
    let shell = Shell::new().with(&[
        ("GITHUB_ACTION_PATH", REPOSITORY),
        ("GITHUB_PATH", "path"),
        ("RUNNER_TEMP", "."),
    ]);
    shell.write("client/holdpoint", "#!/bin/sh\necho from the archive");
    let sum = shell
        .run("chmod +x client/* && tar -czf client.tar.gz client && sha256sum client.tar.gz")
        .out;
    let github =
        ACTION.lines().filter_map(|line| line.trim().strip_prefix("run: ")).nth(1).unwrap();
    let github = format!("{github} && PATH=$(cat path):$PATH");
    let gitlab = GITLAB.split_once("    - |\n").unwrap().1.split_once("\n\n").unwrap().0;
    for install in [&github, gitlab] {
        let run = |sum: &str| {
            let variables =
                format!("HOLDPOINT_ARCHIVE=file://$PWD/client.tar.gz HOLDPOINT_SHA256={sum}");
            shell.run(&format!("export {variables}\n{install} && holdpoint"))
        };
        assert!(!run(&"0".repeat(64)).exits(2).out.contains("from the archive"));
        run(&sum[..64]).exits(0).prints("from the archive");
    }
}

#[test]
fn without_an_archive_only_the_client_is_built_and_only_once() {
    let variables = [("PATH", "tools:/usr/bin:/bin"), ("GITHUB_PATH", "path")];
    let shell = Shell::new().with(&variables);
    shell.write("tools/cargo", "#!/bin/sh\necho \"cargo $*\"; mkdir -p kept/bin");
    let install = |step| {
        shell.run(&format!(
            "chmod +x tools/*; bash {REPOSITORY}/integrations/install.sh {step} kept"
        ))
    };
    install("key").exits(0).prints("key=holdpoint-");
    install("install").exits(0).prints("/client --features program");
    assert_eq!(install("install").exits(0).out, "");
}
