//! `holdpoint init`, the file that it writes, and `holdpoint doctor`.

use super::stand_in::{Reply, StandIn};
use crate::harness::{Server, Shell};

fn table(shell: &Shell) {
    let rows: String = (0..400).map(|index| format!("t{index},no\n")).collect();
    shell.write("out/results.csv", format!("Test,Leaked\n{rows}"));
}

#[test]
fn later_commands_need_no_flags() {
    let server = Server::seeded();
    let shell = server.shell("ci");
    table(&shell);
    let init = "unset HOLDPOINT_PROJECT; holdpoint init out --project agent";
    shell.run(init).exits(2).tells("give its own path");
    shell.run("holdpoint init out/results.csv --project agent").exits(2).tells("--map");
    assert!(!shell.path("holdpoint.toml").exists());
    let init = format!("{init} --map case_id=Test --map attack_succeeded=Leaked --class mail");
    shell.run(&format!("{init} && {init}")).exits(0);
    let bare = |line: &str| shell.run(&format!("unset HOLDPOINT_PROJECT; holdpoint {line}"));
    assert_eq!(bare("check --json").exits(0).json()["classes"][0]["class"], "mail");
    assert_eq!(bare("check --class web --json").json()["classes"][0]["class"], "web");
    bare("submit --build v1 && holdpoint status --build v1 && holdpoint member list")
        .exits(0)
        .prints("owner");
    shell.run("HOLDPOINT_PROJECT=other holdpoint status --build v1").exits(4);
    bare("init run.jsonl --project agent").exits(2).tells("--force");

    shell.write("holdpoint.toml", "project = 'agent'\nurl = 'https://example.com'");
    bare("check run.jsonl").exits(2).tells("holdpoint.toml").tells("url");
    bare("init run.jsonl --project agent --force && holdpoint check").exits(0);
}

#[test]
fn a_policy_of_that_name_stays_a_policy() {
    let shell = Shell::new();
    shell.run("holdpoint policy init >holdpoint.toml && holdpoint check run.jsonl --policy holdpoint.toml").exits(0);
    shell.run("holdpoint init run.jsonl --project agent --force").exits(2).tells("rename it");
    shell.write("policy.toml", "min_cases = 5000");
    let line = "rm holdpoint.toml; holdpoint init run.jsonl --project agent --policy policy.toml; holdpoint check";
    shell.run(line).exits(1);
}

#[test]
fn a_workflow_has_its_shards() {
    let shell = Shell::new();
    for (system, file) in
        [("github", ".github/workflows/holdpoint.yml"), ("gitlab", "holdpoint.gitlab-ci.yml")]
    {
        shell
            .run(&format!("holdpoint init run.jsonl --project agent --ci {system} --shards 3"))
            .exits(0);
        let text = shell.read(file);
        let total = if system == "github" { "&& 1 || 3" } else { "SHARDS: \"3\"" };
        assert!(text.contains("[1, 2, 3]") && text.contains(total), "{text}");
        assert!(text.contains("next-run/retests") && !text.contains("--command"), "{text}");
        assert!(!text.contains("#list") && !text.contains("#script"), "{text}");
    }
}

#[test]
fn the_doctor_names_the_part_that_is_wrong() {
    let mut server = Server::seeded();
    let shell = server.shell("ci").with(&[("DATABASE_URL", "")]);
    let doctor = |variables: &str| shell.run(&format!("{variables} holdpoint doctor"));
    doctor("").exits(0).prints("✓ project");
    doctor("HOLDPOINT_URL=").exits(1).prints("✕ address: set HOLDPOINT_URL");
    doctor("HOLDPOINT_URL=$HOLDPOINT_URL/projects/agent").exits(1).prints("without a path");
    doctor("HOLDPOINT_TOKEN=wrong")
        .exits(1)
        .prints("✕ token")
        .prints("unknown, expired or revoked");
    doctor("HOLDPOINT_PROJECT=other").exits(1).prints("opens agent, not other");
    doctor("DATABASE_URL=postgres://nobody@127.0.0.1:1/none").exits(1).prints("✕ database");
    crate::operations::shut_out(&server.database);
    doctor("").exits(1).prints("✕ the server's database");
    server.stop();
    doctor("").exits(1).prints("✕ address: the server did not answer");

    let about = r#"{"info": {"title": "Holdpoint", "version": "9"}}"#.to_owned();
    let early =
        StandIn::answering([Reply::Http(200, "Date: Mon, 01 Jan 2024 00:00:00 GMT\r\n", about)]);
    early.shell().run("holdpoint doctor").exits(1).prints("✕ clock").prints("ahead of the server");
}
