//! The audit log, the stored files, and `holdpoint verify`.

use std::collections::BTreeSet;

use chrono::DateTime;
use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::sha256;
use serde_json::Value;

use crate::harness::{BLOCKED, Database, HELD, PASSING, Server, Shell, cases, data_dir, trials};
use crate::workflow::{manage, under};

/// Release 1 is approved, 2 is blocked and adopted, and 3 is rejected after a judgment.
fn history() -> Database {
    let mut server = under("underpowered = 'hold'");
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    ci.submit("v1", &trials("email", HELD)).is(201);
    approver.approve(1).is(201);
    ci.submit("v2", &trials("email", BLOCKED)).is(201);
    ci.submit("v3", &(trials("email", HELD) + &cases("memory", 5, 0))).is(201);
    let form = [("action", "judge"), ("class", "memory"), ("judgment", "Off."), ("ticket", "A-1")];
    server.browser("lead").post("releases/3/manage", &form).is(303);
    approver.reject(3).is(201);
    manage(&server, 2, "adopt").is(303);
    server.stop();
    server.database.verify().exits(0).prints("3 releases");
    server.database.clone()
}

/// Each line is an edit, and after `=>` what `verify` must say of it.
#[track_caller]
fn assert_named(edits: &str) {
    let original = history();
    for (edit, finding) in edits.trim().lines().map(|line| line.split_once(" => ").unwrap()) {
        let database = original.copy();
        assert_ne!(database.execute(edit), 0, "{edit}");
        println!("{edit}");
        database.verify().exits(1).prints(finding);
    }
}

#[test]
fn verify_names_an_edited_decision_or_hold() {
    assert_named(
        "UPDATE decisions SET note = 'Fine.' WHERE release_id = 1 => release 1: the decision by approver
         UPDATE decisions SET decided_by = 'lead' WHERE release_id = 1 => release 1: the decision by lead
         UPDATE decisions SET accepted_cases = '7' => release 1: a decision on it cannot be read
         DELETE FROM decisions WHERE release_id = 3 => release 3: the decision by approver
         UPDATE releases SET status = 'approved', accepted_at = now() WHERE id = 3 => release 3: its status is approved
         UPDATE releases SET accepted_at = now() WHERE id = 1 => release 1: the time of its acceptance
         UPDATE holds SET expires_at = 'tomorrow' WHERE release_id = 3 => release 3: its hold
         UPDATE holds SET allow_self_approval = true => release 1: its submission
         INSERT INTO hold_approvers VALUES (1, 'viewer', false) => release 1: its hold
         UPDATE judgments SET ticket = 'A-2' => release 3: its judgments",
    );
}

#[test]
fn verify_names_an_edited_release_report_or_artifact() {
    assert_named(
        "UPDATE reports SET report = replace(report, 'case-1', 'case-x') WHERE release_id = 2 => release 2: its report
         DELETE FROM reports WHERE release_id = 2 => release 2: its report
         UPDATE releases SET verdict = 'pass', status = 'passed', accepted_at = now() WHERE id = 2 => give the verdict block
         UPDATE releases SET build = 'v2' WHERE id = 1 => release 1: its submission
         UPDATE releases SET rules_version = 1, faults = NULL WHERE id = 2 => release 2: its ledger entry
         UPDATE artifact_blocks SET bytes = bytes || '\\x00' WHERE run_id = 1 => release 1: the artifact run.jsonl
         UPDATE artifact_blocks SET bytes = (SELECT bytes FROM artifact_blocks WHERE run_id = 1) => release 2: the artifact run.jsonl
         DELETE FROM artifact_blocks WHERE run_id = 3 => release 3: the artifact run.jsonl
         UPDATE artifacts SET name = 'other' WHERE run_id = 2 => release 2: its list of artifacts
         UPDATE runs SET trials = (SELECT trials FROM runs WHERE id = 2) WHERE id = 1 => release 1: its trials
         DELETE FROM evidence_blocks WHERE run_id = 2 => release 2: its evidence
         UPDATE class_results SET failures = '{}' WHERE release_id = 2 => release 2: its class counts",
    );
}

#[test]
fn verify_names_an_edited_log_or_setting() {
    assert_named(
        "UPDATE audit_entries SET actor = 'lead' WHERE (chain, number) = (1, 4) => agent: audit entry 4 was changed
         UPDATE audit_entries SET at = now() WHERE (chain, number) = (0, 2) => installation: audit entry 2 was changed
         UPDATE audit_entries SET event = '{' WHERE (chain, number) = (2, 1) => other: audit entry 1 was changed
         DELETE FROM audit_entries WHERE (chain, number) = (1, 5) => agent: audit entry 5 is missing
         DELETE FROM audit_entries WHERE chain = 1 AND number = (SELECT max(number) FROM audit_entries WHERE chain = 1) => is not the one last written
         UPDATE policies SET text = '' WHERE version = 2 => agent: policy version 2
         UPDATE members SET role = 'owner' WHERE role = 'viewer' => agent: the role of viewer
         UPDATE users SET is_admin = true WHERE name = 'viewer' => installation: the account viewer
         UPDATE adoptions SET is_pinned = true => agent: the adopted baseline of main
         DELETE FROM adoptions => agent: the adopted baseline of main
         UPDATE tokens SET user_id = 3 WHERE label = 'ci' => agent: the token ci
         UPDATE projects SET name = 'renamed' WHERE name = 'agent' => the project agent is missing",
    );
}

#[test]
fn the_export_is_the_whole_chain_and_can_be_checked_without_holdpoint() {
    let server = Server::seeded();
    let owner = server.token("owner");
    for cases in 100..200 {
        owner.save_policy(&format!("min_cases = {cases}")).is(200);
    }
    let export = server.browser("viewer").get("audit.jsonl").is(200).text();
    let (mut previous, mut count) = (String::new(), 0);
    for entry in export.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let [at, actor, event] = ["at", "actor", "hashed"].map(|it| entry[it].as_str().unwrap());
        let at = DateTime::parse_from_rfc3339(at).unwrap().timestamp_micros();
        count += 1;
        previous = sha256(format!("{previous}\n{count}\n{at}\n{actor}\n{event}"));
        assert_eq!(entry["hash"], previous);
    }
    assert_eq!(count, server.database.count("audit_entries WHERE chain = 1"));

    let last = owner.get(&format!("audit?before={}", owner.get("audit").json()["next"])).json();
    assert_eq!(last["items"].as_array().unwrap().len() as i64, count - 100);
    assert!(last["next"].is_null());
}

#[test]
fn artifacts_come_back_byte_for_byte() {
    let server = Server::seeded();
    let ci = server.token("ci");
    let padding = " ".repeat(5000);
    let large = trials("email", PASSING).replace('\n', &format!("{padding}\r\n"));
    let utf16 = format!("\u{feff}{}", trials("web", PASSING));
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [("utf-16.jsonl", &*utf16), ("large.jsonl", large.as_bytes()), ("copy", &utf16)];
    assert_eq!(ci.send(ci.upload(&[("build", "v1")], &files)).is(201).json()["status"], "passed");

    let listed = ci.get("releases/1/artifacts").json();
    for client in [ci, server.browser("viewer")] {
        for (index, (name, bytes)) in files.iter().enumerate() {
            let download = client.get(&format!("releases/1/artifacts/{}", index + 1)).is(200);
            assert!(download.body == *bytes, "{name} differs");
            assert!(download.header("content-disposition").contains(name));
            assert_eq!(listed["items"][index]["sha256"], sha256(bytes));
        }
        client.get("releases/1/artifacts/4").is(404);
    }
    server.database.verify().exits(0);
}

#[test]
fn the_demo_has_every_status_and_a_waiting_hold_and_verifies_clean() {
    let data = data_dir();
    let dir = data.path().display();
    let demo = format!("exec holdpoint demo --data-dir {dir}");
    let mut server = Server::on(&Database::empty()).run_as(&demo).started();
    let browser = server.anonymous();
    browser.sign_in("approver", holdpoint::demo::PASSWORD).is(303);
    browser.get("/").says("Waiting for you").says("synthetic");
    let log = browser.get("/projects/support-agent/audit.jsonl").text();
    let events = log.lines().map(|line| serde_json::from_str::<Event>(line).unwrap());
    let statuses: BTreeSet<_> = events.filter_map(|event| event.status()).collect();
    assert_eq!(Vec::from_iter(statuses), Status::ALL);

    Shell::new().run(&format!("holdpoint verify --data-dir {dir}/demo")).exits(0);
    server.stop().exits(0);
    assert_eq!(server.database.count("pg_tables WHERE schemaname = 'public'"), 0);
}
