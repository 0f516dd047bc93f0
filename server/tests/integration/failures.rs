//! The list of failures, and renamed classes.

use serde_json::{Value, json};

use crate::harness::{Client, Reply, Server, cases};
use crate::workflow::under;

const LENIENT: &str = "weight.2 = { floor = 0.5, pass_at = 0.6 }\n";

/// Four cases share each payload, and every other one a task.
fn run(class: &str, all: std::ops::Range<usize>, failing: &[usize]) -> String {
    let trial = |index: usize| {
        let trial = json!({
            "class": class,
            "case_id": format!("c{index}"),
            "parent_id": format!("p{}", index / 4),
            "task_id": format!("t{}", index % 2),
            "owner": "web-team",
            "attack_succeeded": failing.contains(&index),
            "transcript": [
                { "role": "tool", "content": format!("Synthetic attack {index}") },
                { "role": "assistant", "content": format!("Synthetic reply {index}") },
            ],
        });
        format!("{trial}\n")
    };
    all.map(trial).collect()
}

fn column(client: &Client, path: &str, field: &str) -> Value {
    let items = client.get(path).is(200).json()["items"].take();
    items.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

fn triage(client: &Client, body: Value) -> Reply {
    client.send(client.request("POST", "failures/triage").json(&body))
}

fn with_failures(policy: &str) -> (Server, Client) {
    let server = under(&format!("{LENIENT}{policy}"));
    let ci = server.token("ci");
    ci.submit("v1", &run("web", 0..200, &[0, 1, 2, 4])).is(201);
    (server, ci)
}

#[test]
fn counts_leave_a_fixed_failure_alone_until_it_fails_again() {
    let server = under(LENIENT);
    let ci = server.token("ci");
    let submit = |build: &str, failure: &str| {
        let counts = json!({
            "class": "web", "cases_run": 200, "cases_passed": 199, "failures": [failure], "owner": build,
        });
        ci.submit(build, &counts.to_string()).is(201);
        server.database.verify().exits(0);
        ["state", "owner"].map(|field| column(&ci, "failures?state=any", field))
    };
    submit("v1", "a");
    submit("v2", "b");
    assert_eq!(submit("v3", "c"), [json!(["fixed", "fixed", "open"]), json!(["v2", "v3", "v3"])]);
    assert_eq!(submit("v4", "a")[0], json!(["back_again", "fixed", "fixed"]));
}

#[test]
fn counts_leave_a_quiet_failure_alone_too() {
    let server = under("regression = 'significant'");
    let ci = server.token("ci");
    let submit = |build: u32, failure: u32| {
        let failures = [format!("case-{failure}")];
        let counts =
            json!({"class": "web", "cases_run": 2000, "cases_passed": 1999, "failures": failures});
        ci.submit(&format!("v{build}"), &counts.to_string()).is(201);
    };
    (1..=14).for_each(|build| submit(build, build));
    assert_eq!(column(&ci, "failures?state=quiet", "clean_builds"), json!([10, 10, 10, 10]));
    submit(15, 1);
    assert_eq!(ci.get("failures/1").json()["state"], "open");
    server.database.verify().exits(0);
}

#[test]
fn failures_given_as_counts_do_not_weigh_on_later_runs_but_are_not_forgotten() {
    let server = Server::seeded();
    let ci = server.token("ci");
    for build in ["v1", "v2", "v3"] {
        let counts = json!({
            "class": "web", "cases_run": 200, "cases_passed": 100, "failures": [format!("old-{build}")], "owner": build,
        });
        assert_eq!(ci.submit(build, &counts.to_string()).is(201).json()["status"], "blocked");
    }
    assert_eq!(server.database.count("reports WHERE history LIKE '%old-%'"), 0);
    assert_eq!(column(&ci, "failures?state=open", "owner"), json!(["v1", "v2", "v3"]));
    let release = ci.submit("v4", &cases("web", 1000, 0)).is(201).json();
    let findings = release["report"]["findings"].as_array().unwrap();
    let dropped = findings.iter().find(|it| it["rule"] == "dropped_failures").unwrap();
    assert_eq!(dropped["cases"], json!(["old-v1", "old-v2", "old-v3"]));
    server.database.verify().exits(0);
}

#[test]
fn failures_are_listed_grouped_assigned_and_announced_when_they_return() {
    let (server, ci) = with_failures("");
    assert_eq!(column(&ci, "failures", "case_id"), json!(["c0", "c1", "c2", "c4"]));
    assert_eq!(column(&ci, "failures/groups", "failures"), json!([3, 1]));
    assert_eq!(column(&ci, "failures/groups?by=task", "key"), json!(["t0", "t1"]));
    assert_eq!(column(&ci, "failures?q=C4&owner=web-team&after=1", "id"), json!([4]));

    let assignment =
        json!({ "matching": { "payload": "p0" }, "assignee": "Viewer", "ticket": "SEC-7" });
    triage(&server.token("viewer"), assignment.clone()).is(403);
    triage(&ci, json!({ "matching": { "payloads": "p0" }, "assignee": "viewer" })).is(422);
    assert_eq!(triage(&ci, assignment).is(201).json()["failures"], 3);
    assert_eq!(column(&ci, "failures?unassigned=true", "id"), json!([4]));
    let until = (chrono::Utc::now() + chrono::TimeDelta::days(9)).date_naive();
    let acceptance = json!({ "failures": [2], "accepted_until": until, "comment": "Harmless." });
    triage(&ci, acceptance.clone()).is(403);
    triage(&server.token("approver"), acceptance).is(201);
    assert_eq!(ci.get("failures/2").json()["notes"][1]["comment"], "Harmless.");

    ci.submit("v2", &run("web", 0..200, &[1, 4])).is(201);
    ci.submit("v3", &run("web", 0..200, &[0, 1, 4])).is(201);
    let states = ["back_again", "accepted", "fixed", "open"];
    assert_eq!(column(&ci, "failures?state=any", "state"), json!(states));
    for (id, state) in (1..).zip(states) {
        assert_eq!(column(&ci, &format!("failures?state={state}"), "id"), json!([id]));
    }
    let told =
        "deliveries WHERE errand ->> 'errand' = 'failures_returned' AND recipient = 'viewer'";
    assert_eq!(server.database.count(told), 1);
    server.browser("viewer").get("/").says("2 failures in agent").says("back again");
    server.browser("owner").get("/").lacks("Yours to fix");

    server.database.verify().exits(0);
    for (edit, finding) in [
        ("UPDATE failures SET phase = 'removed' WHERE id = 3", "audit log: 3"),
        ("UPDATE failures SET assignee = NULL WHERE id = 1", "audit log: 1"),
        ("DELETE FROM triages WHERE id = 2", "what was said"),
        ("UPDATE failure_lists SET build_order = 9", "does not end"),
    ] {
        assert_eq!(server.database.execute(edit), 1);
        server.database.verify().exits(1).prints(finding);
    }
}

#[test]
fn a_fixed_failure_is_exported_and_a_run_without_it_is_held() {
    let (server, ci) = with_failures("");
    ci.submit("v2", &run("web", 0..200, &[])).is(201);
    ci.get("failures/export?state=fixed&format=csv").says("1,fixed,web,c0,,t0,p0,v1,1,0,1,2,");
    let exported = ci.get("failures/export?state=fixed").says("Synthetic attack 4").text();
    let shell = server.shell("ci");
    shell.write("cases.jsonl", exported);
    let report = shell.run("holdpoint check cases.jsonl --json").exits(1).json();
    assert_eq!(report["classes"][0]["failures"], json!(["c0", "c1", "c2", "c4"]));

    let dropped = ci.submit("v3", &run("web", 4..200, &[])).says("3 cases that once failed").json();
    assert_eq!(dropped["stopped_by"], json!(["dropped_failures"]));
    server.token("approver").approve(3).is(201);
    assert_eq!(ci.submit("v4", &run("web", 4..200, &[])).json()["status"], "passed");
    assert_eq!(column(&ci, "failures?state=fixed", "case_id"), json!(["c4"]));
    server.database.verify().exits(0);
}

#[test]
fn a_renamed_class_keeps_its_baseline_bar_ticket_and_failures() {
    let server = Server::seeded();
    let (ci, owner) = (server.token("ci"), server.token("owner"));
    let policy = "[ratchet]\nclasses = ['*']\nuntil = 2999-01-01\nreason = 'New'\n";
    owner.save_policy(&format!("{LENIENT}{policy}")).is(200);
    ci.submit("v1", &cases("old", 200, 3)).is(201);
    ci.submit("v2", &cases("old", 200, 2)).is(201);
    server.database.execute("INSERT INTO class_tickets VALUES (1, 'old', 'SEC-9')");
    triage(&ci, json!({ "failures": [1], "assignee": "lead" })).is(201);
    owner.save_policy(&format!("{LENIENT}class.new.formerly = ['old']\n{policy}")).is(200);

    let without_fixed = cases("new", 200, 2).replace("\"case-2\"", "\"other\"");
    ci.submit_with(&[("build", "pr"), ("branch", "fix")], &without_fixed)
        .says("1 case that once failed");
    for (build, runs) in [("v3", 2), ("v4", 3)] {
        // The same files would count once.
        let release = ci.submit(build, &(cases("new", 200, 2) + &"\n".repeat(runs))).json();
        let row = &release["report"]["classes"][0];
        assert_eq!((&release["status"], &row["ratchet"]["runs"]), (&json!("passed"), &json!(runs)));
        assert_eq!(row["baseline"]["shared_cases"], 200);
    }
    assert_eq!(column(&ci, "failures?state=any", "class"), json!(["new", "new", "new"]));
    assert_eq!(column(&ci, "failures?assignee=lead", "first_build"), json!(["v1"]));
    let browser = server.browser("viewer");
    browser.get("releases/4").says("SEC-9");
    browser.get("failure?id=3").says("releases/1/case?class=old");
    server.database.verify().exits(0);
}

#[test]
fn the_forms_change_only_what_was_filled_in_and_keep_the_filter() {
    let (server, ci) = with_failures("");
    let browser = server.browser("submitter");
    server.browser("viewer").get("failures").says("4 failures").lacks("Change the ticked");
    browser.get("failures?by=payload").says("failures?payload=p0");
    let all =
        |count| [("_list", "payload=p0"), ("_count", count), ("all", "true"), ("assignee", "lead")];
    browser.post("failures", &all("2")).is(409).says("3 failures");
    let saved = browser.post("failures", &all("3")).is(303);
    assert!(saved.header("location").ends_with("/failures?payload=p0"));
    browser
        .post("failures", &[("id", "1"), ("id", "4"), ("assignee", ""), ("ticket", "SEC-1")])
        .is(303);
    browser.post("failure", &[("id", "2"), ("_seen:assignee", "lead"), ("assignee", "")]).is(303);
    browser.post("failure", &[("id", "2"), ("ticket", "later")]).is(422).says("Failure 2");
    assert_eq!(column(&ci, "failures", "assignee"), json!(["lead", null, "lead", null]));
    assert_eq!(column(&ci, "failures", "ticket"), json!(["SEC-1", null, null, "SEC-1"]));
    browser.post("failure", &[("id", "1"), ("comment", "<b>\u{202e}")]).is(303);
    browser.get("failure?id=1").says("&lt;b&gt;⟨U+202E⟩");
}
