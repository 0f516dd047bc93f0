//! The retention setting: what it drops, what it spares, and what `verify` makes of it.

use super::{TRANSCRIPT, submit_earlier, with_store};
use crate::harness::{BLOCKED, Database, HELD, PASSING, Server, cases};

const CASE: &str = "case?class=email&id=case-0";

/// Prunes after `days`, and returns the numbers of all the releases without transcripts or files.
fn prune(database: &Database, days: u16) -> Vec<i32> {
    with_store(database, 0, async |store| store.prune(days).await.unwrap());
    database.value(
        "SELECT array(SELECT number FROM releases r
           WHERE NOT EXISTS (SELECT FROM evidence_blocks WHERE run_id = r.run_id)
             AND NOT EXISTS (SELECT FROM artifact_blocks WHERE run_id = r.run_id) ORDER BY number)",
    )
}

#[test]
fn an_old_release_keeps_its_report_and_decision_and_says_what_it_lost() {
    let mut server = Server::seeded();
    let (database, ci, owner) =
        (server.database.clone(), server.token("ci"), server.token("owner"));
    owner.save_policy("[hold]\nexpires_after = \"100d\"").is(200);
    submit_earlier(&database, 50, "v1", "main", HELD);
    server.token("approver").approve(1).is(201);
    submit_earlier(&database, 40, "v2", "main", PASSING);
    let (mut before, viewer) = (ci.release(1), server.browser("viewer"));
    viewer.get(&format!("releases/1/{CASE}")).says(TRANSCRIPT);

    server.stop();
    let mut server = server.with(&[("HOLDPOINT_RETENTION_DAYS", "30")]).started();
    server.process().says("pruned old releases");
    before["pruned"] = true.into();
    assert_eq!(ci.release(1), before);
    let dropped = "dropped under the retention setting";
    for page in [CASE, "cases?q=synthetic", "files", "artifacts/1"] {
        viewer.get(&format!("releases/1/{page}")).says(dropped).lacks(TRANSCRIPT);
    }
    viewer.get(&format!("releases/2/{CASE}")).says(TRANSCRIPT);
    viewer.get("audit").says("dropped its transcripts and uploaded files");
    database.verify().exits(0).prints("uploaded files of 1 release, as the audit log records");
    database.shell().run("holdpoint serve --retention-days 0").exits(2);
}

#[test]
fn baselines_and_open_holds_are_spared() {
    let server = Server::seeded();
    let (database, owner) = (&server.database, server.browser("owner"));
    let policy = "release_branches = [\"release/*\"]\nregression = \"significant\"\n\
                  [hold]\nexpires_after = \"100d\"";
    server.token("owner").save_policy(policy).is(200);
    for (number, branch, failing) in [
        (1, "main", HELD),
        (2, "held", HELD),
        (3, "main", PASSING),
        (4, "release/1", PASSING),
        (5, "merged", PASSING),
        (6, "adopted", BLOCKED),
        (7, "main", PASSING),
    ] {
        submit_earlier(database, 60 - number, &format!("v{number}"), branch, failing);
        if number == 1 {
            server.token("approver").approve(1).is(201);
        }
    }
    owner.post("releases/6/manage", &[("action", "adopt"), ("reason", "A start.")]).is(303);
    assert_eq!(server.token("ci").status(2), "held");
    assert_eq!(prune(database, 100), [0; 0]);
    assert_eq!(prune(database, 30), [3, 5]);

    server.token("approver").reject(2).is(201);
    submit_earlier(database, 0, "v8", "main", PASSING);
    assert_eq!(prune(database, 30), [1, 2, 3, 5], "7 is what the recent 8 was compared with");
    database.verify().exits(0);
}

#[test]
fn an_expired_hold_is_aged_from_its_expiry_and_is_not_renewed_once_pruned() {
    let server = Server::seeded();
    submit_earlier(&server.database, 10, "v1", "main", HELD);
    assert_eq!(prune(&server.database, 8), [0; 0]);
    assert_eq!(prune(&server.database, 6), [1]);
    let renewal = server
        .browser("owner")
        .post("releases/1/manage", &[("action", "renew"), ("reason", "Back again.")]);
    renewal.is(409).says("has its transcripts");
}

#[test]
fn a_backlog_is_pruned_in_one_go() {
    let server = Server::seeded();
    for build in 0..25 {
        server.token("ci").submit(&build.to_string(), &cases("email", 1, 1)).is(201);
    }
    let pruned = with_store(&server.database, -2, async |store| store.prune(1).await.unwrap());
    assert_eq!(pruned, 25);
}

#[test]
fn a_mark_made_in_sql_hides_nothing() {
    let database = Database::seeded();
    submit_earlier(&database, 50, "v1", "main", BLOCKED);
    submit_earlier(&database, 0, "v2", "main", BLOCKED);
    assert_eq!(prune(&database, 30), [1]);
    let mark = "its mark as pruned differs from the audit log";
    for (sql, complaints) in [
        (
            "UPDATE runs SET pruned_at = now() WHERE pruned_at IS NULL;
             DELETE FROM evidence_blocks; DELETE FROM artifact_blocks",
            &[mark, "release 2: its evidence no longer", "release 2: the artifact run.jsonl"][..],
        ),
        ("UPDATE runs SET pruned_at = NULL", &[mark]),
        (
            "INSERT INTO evidence_blocks SELECT 1, start, bytes FROM evidence_blocks",
            &["release 1: its evidence no longer"],
        ),
        ("UPDATE runs SET trials = trials || '\\x00' WHERE id = 1", &["release 1: its trials no"]),
    ] {
        let copy = database.copy();
        copy.execute(sql);
        complaints.iter().fold(copy.verify().exits(1), |ran, complaint| ran.prints(complaint));
    }
}
