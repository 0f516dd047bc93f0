//! An installation of version 0.1.0, opened by this one. That version made both files, of the same
//! synthetic project. Never make them again: if a test here fails, real installations fail too.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::harness::{Database, Server, cases};

/// Each release's status and `may_ship`, as that version gave them.
const RELEASES: [(&str, bool); 12] = [
    ("passed", true),
    ("approved", true),
    ("superseded", false),
    ("passed", true),
    ("approved", false),
    ("rejected", false),
    ("revoked", false),
    ("held", false),
    ("blocked", false),
    ("expired", false),
    ("held", false),
    ("held", false),
];

fn database() -> Database {
    let dump = zstd::decode_all(&include_bytes!("backups/0.1.0-every-status.sql.zst")[..]).unwrap();
    let database = Database::empty();
    database.execute(&String::from_utf8(dump).unwrap());
    assert_eq!(database.count("_sqlx_migrations"), 3);
    database
}

fn restored() -> Database {
    let database = Database::empty();
    let shell = database.shell();
    shell.write("it", include_bytes!("backups/0.1.0-every-status.backup"));
    shell.run("holdpoint restore it").exits(0);
    database
}

fn expiry(release: &Value) -> Option<DateTime<Utc>> {
    release["hold"]["expires_at"].as_str().map(|at| at.parse().unwrap())
}

#[test]
fn a_database_and_a_backup_open_with_every_status_unchanged() {
    for database in [database(), restored()] {
        let found = database.verify().exits(0).prints("12 releases");
        // The first version passed over its `planned_trials`.
        found
            .prints("would judge 1 earlier release differently")
            .prints("release 1: its files give");
        let server = Server::on(&database).started();
        let (ci, owner) = (server.token("ci"), server.browser("owner"));
        for (number, (status, may_ship)) in (1..).zip(RELEASES) {
            let release = ci.release(number);
            let has_run_out = status == "held" && expiry(&release) <= Some(Utc::now());
            let status = if has_run_out { "expired" } else { status };
            let found = ["status", "may_ship", "rules_version"].map(|key| release[key].clone());
            assert_eq!(found, [json!(status), json!(may_ship), json!(1)], "release {number}");
            owner
                .get(&format!("releases/{number}/case?class=web&id=c1"))
                .says("synthetic transcript");
        }
        let failure = ci.get("failures/1").is(200).json();
        let first = ci.release(failure["first_release"].as_u64().unwrap() as u32);
        assert_eq!(failure["first_failed_at"], first["submitted_at"]);
        assert_eq!(ci.release(7)["revocation"]["reason"], "A synthetic reason");
        database.verify().exits(0);
    }
}

#[test]
fn what_the_first_version_left_open_follows_the_ledgers_rules() {
    let server = Server::on(&database()).started();
    let (ci, lead) = (server.token("ci"), server.token("lead"));
    // Its build was revoked while it was held.
    lead.approve(8).is(409);
    // It was to stay open for a year, though its exception ended on its first day.
    let exception_end = "2026-12-30T00:00:00Z".parse::<DateTime<Utc>>().unwrap();
    assert!(expiry(&ci.release(11)) <= Some(exception_end.max(Utc::now())));

    // Release 2 was unpinned, and c0 failed in release 9.
    let run = cases("web", 12, 0).replace("case-", "c");
    let next = ci.submit("v6", run.split_once('\n').unwrap().1).is(201).json();
    assert_eq!(
        (&next["baseline"], &next["stopped_by"]),
        (&json!(4), &json!(["dropped_failures", "shrunk"]))
    );
    server.database.verify().exits(0);
}

#[test]
fn the_same_files_are_no_repeat_under_other_rules() {
    let server = Server::on(&database()).started();
    let (ci, fields) = (server.token("ci"), [("build", "q1"), ("branch", "q")]);
    let run = ci.get("releases/12/artifacts/1").text();
    assert_eq!(
        ci.submit_with(&fields, &run).is(201).json()["policy_version"],
        ci.release(12)["policy_version"]
    );
    ci.submit_with(&fields, &run).is(200);
}

#[test]
fn verify_still_catches_an_edit_of_an_old_release() {
    let original = restored();
    for (edit, finding) in [
        (
            "UPDATE releases SET verdict = 'pass', status = 'passed', accepted_at = now() WHERE number = 9",
            "release 9: its submission",
        ),
        ("UPDATE reports SET report = report || ' ' WHERE release_id = 1", "release 1: its report"),
        ("DELETE FROM artifact_blocks WHERE run_id = 1", "release 1: the artifact run.jsonl"),
        ("UPDATE releases SET faults = '{}' WHERE number = 9", "release 9: its ledger entry"),
        ("UPDATE revocations SET last_release = 7", "release 7: its revocation"),
        ("UPDATE releases SET is_automatic = true WHERE number = 9", "release 9: its tie to"),
    ] {
        let copy = original.copy();
        assert_ne!(copy.execute(edit), 0, "{edit}");
        copy.verify().exits(1).prints(finding);
    }
}

#[test]
fn only_a_project_that_never_saved_a_policy_gets_new_defaults() {
    let saved = "interval = 'independent'";
    for is_own in [false, true] {
        let database = Database::seeded();
        // As the second version made a project: with its defaults spelt out.
        database.execute("UPDATE policies SET text = 'interval = \"independent\"'");
        if is_own {
            database.execute(&format!(
                "INSERT INTO policies SELECT project_id, 2, $${saved}$$, 'owner', now() FROM policies"
            ));
        }
        for _start in 0..2 {
            let server = Server::on(&database).started();
            let policy = server.token("ci").get("policy").is(200).text();
            assert_eq!(policy.contains("#interval = "), !is_own, "{policy}");
            assert_eq!(database.count("policies WHERE version > 2"), 0);
        }
    }
}
