//! A run that parallel jobs upload in parts.

use std::ops::Range;
use std::thread;

use holdpoint_store::runs::MAX_RELEASE_FILES;
use serde_json::json;

use crate::harness::{BLOCKED, PASSING, Reply, Server, cases, trials};

fn shard(server: &Server, shard: &str, run: &str) -> Reply {
    server.token("ci").submit_with(&[("build", "v1"), ("shard", shard)], run)
}

#[test]
fn jobs_upload_and_the_deploy_job_waits_for_them_all() {
    let server = Server::seeded();
    let shell = server.shell("ci");
    let upload = |index: u8, class| {
        shell.write("part.jsonl", trials(class, PASSING));
        let ran = shell.run(&format!("holdpoint upload part.jsonl --build v1 --shard {index}/3"));
        assert!(!["pass", "ship"].iter().any(|word| ran.out.contains(word)), "{ran:?}");
        ran.exits(0)
    };
    upload(2, "web").prints("shards 1 and 3 of 3 are missing");
    upload(2, "web");
    shell.run("holdpoint status --build v1").exits(1).tells("shards 1 and 3 of 3 are missing");
    assert_eq!(
        shell.run("holdpoint status --build v1 --json").json()["shards"]["missing"],
        json!([1, 3])
    );
    server.browser("viewer").get("").says("shards 1 and 3 of 3 are missing").lacks("Discard");
    shell.run("holdpoint status --build v1 --wait 100ms").exits(1);
    server.database.verify().exits(0);

    let mut waiting = shell.spawn("exec holdpoint status --build v1 --wait 10m");
    waiting.says("Waiting up to");
    upload(3, "mail");
    upload(1, "memory").prints("release 1");
    waiting.wait().exits(0).prints("memory");
    upload(3, "mail").prints("release 1");
    assert_eq!([server.database.count("releases"), server.database.count("runs")], [1, 1]);
    server.browser("viewer").get("releases/1/files").says("shard 3");
    server.database.verify().exits(0);
}

#[test]
fn a_breach_stands_however_often_its_shard_is_sent_again() {
    let server = Server::seeded();
    shard(&server, "1/2", &trials("web", BLOCKED)).is(202);
    shard(&server, "1/2", &trials("web", PASSING)).is(202);
    assert_eq!(shard(&server, "2/2", &trials("mail", PASSING)).is(201).json()["status"], "blocked");
    shard(&server, "1/2", &trials("web", BLOCKED)).is(200);
    let again = shard(&server, "1/2", &format!("{}\n", trials("web", PASSING))).is(201).json();
    assert_eq!(again["report"]["classes"][0]["cases_passed"], 1000 - BLOCKED);
    assert_eq!(
        server.token("ci").get("releases/2/artifacts").json()["items"].as_array().unwrap().len(),
        4
    );
    server.database.verify().exits(0);
}

#[test]
fn a_shard_that_crashed_is_mended_by_its_retry() {
    let server = Server::seeded();
    let fixture = include_str!("../../../../readers/tests/formats/fixtures/garak.report.jsonl");
    let crashed: String =
        fixture.split_inclusive('\n').filter(|it| !it.contains("\"completion\"")).collect();
    let is_incomplete =
        |reply: Reply| reply.is(201).json()["stopped_by"].to_string().contains("incomplete_run");
    shard(&server, "1/2", &trials("web", PASSING)).is(202);
    assert!(is_incomplete(shard(&server, "2/2", &crashed)));
    assert!(!is_incomplete(shard(&server, "2/2", fixture)));
    server.database.verify().exits(0);
}

#[test]
fn a_bad_shard_is_refused_to_its_own_job_and_nothing_of_it_is_stored() {
    let server = Server::seeded();
    let (ci, run) = (server.token("ci"), trials("web", PASSING));
    shard(&server, "1/2", "{\"case_id\": ").is(422);
    shard(&server, "3/2", &run).is(422).says("I/N");
    assert_eq!(server.database.count("runs"), 0);
    shard(&server, "1/2", &run).is(202);
    shard(&server, "2/3", &run).is(409).says("in 2 shards, not 3");
    ci.submit_with(&[("build", "v1"), ("shard", "2/2"), ("pin", "seed=1")], &run)
        .is(409)
        .says("other options");
    assert_eq!(server.database.count("runs"), 1);
}

#[test]
fn an_owner_discards_shards_that_never_complete() {
    let server = Server::seeded();
    let (ci, owner, shell) = (server.token("ci"), server.token("owner"), server.shell("ci"));
    ci.submit("v1", &trials("web", PASSING)).is(201);
    shard(&server, "1/2", &trials("web", BLOCKED)).is(202);
    shell.run("holdpoint status --build v1").exits(1).prints("shard 2 of 2 is missing");
    server.browser("owner").get("").says("passed, not shipping").says("Discard");
    assert_eq!(ci.get("shards").json()["items"][0]["missing"], json!([2]));
    ci.send(ci.request("DELETE", "builds/v1/shards")).is(403);

    for (edit, finding) in [
        ("DELETE FROM shard_sets", "the list of shards of v1"),
        ("DELETE FROM artifact_blocks WHERE run_id = 2", "shard 1 of v1 was changed"),
    ] {
        let copy = crate::harness::Database::empty();
        shell
            .run(&format!(
                "holdpoint backup it && holdpoint restore it --database-url '{}' && rm it",
                copy.url
            ))
            .exits(0);
        copy.verify().exits(0);
        copy.execute(edit);
        copy.verify().exits(1).prints(finding);
    }
    owner.send(owner.request("DELETE", "builds/v1/shards")).is(200);
    shell.run("holdpoint status --build v1").exits(0);
    assert_eq!(server.database.count("runs"), 1);
    server.database.verify().exits(0);
}

#[test]
fn the_last_two_shards_at_once_make_one_release() {
    let server = Server::seeded();
    let lock = server.database.lock("audit_heads");
    let mut statuses = thread::scope(|scope| {
        let jobs = [("1/2", "web"), ("2/2", "mail")]
            .map(|(index, class)| scope.spawn(|| shard(&server, index, &trials(class, PASSING))));
        server.database.until_blocked(2);
        drop(lock);
        jobs.map(|job| job.join().unwrap().status)
    });
    statuses.sort();
    assert_eq!(statuses, [201, 202]);
    assert_eq!(server.token("ci").release(1)["report"]["classes"].as_array().unwrap().len(), 2);
    assert_eq!(server.database.count("runs"), 1);
}

#[test]
fn the_limit_on_files_fits_the_most_shards_twice() {
    const { assert!(MAX_RELEASE_FILES >= 16 * 2 * holdpoint_domain::ledger::MAX_SHARDS as usize) };
    let server = Server::seeded();
    let ci = server.token("ci");
    for (index, attempt) in [(1, 0), (1, 1), (2, 0)] {
        let files =
            Vec::from_iter((0..200).map(|it| cases(&format!("{index}-{attempt}-{it}"), 1, 0)));
        let files = Vec::from_iter(files.iter().map(|it| ("part.jsonl", it.as_bytes())));
        let upload = ci.upload(&[("build", "v1"), ("shard", &format!("{index}/2"))], &files);
        ci.send(upload).is(if index == 1 { 202 } else { 201 });
    }
    assert_eq!(server.database.count("artifacts"), 600);
    server.database.verify().exits(0);
}

#[test]
fn a_shard_that_cannot_fit_is_refused_when_it_comes() {
    // Each edit makes the first shard as large as it can be, with a file to come for each other.
    let more_files = format!(
        "INSERT INTO artifacts (run_id, position, name, size, sha256)
         SELECT run_id, it, name, size, sha256 FROM artifacts, generate_series(2, {MAX_RELEASE_FILES} - 2) it"
    );
    let run = trials("mail", PASSING);
    let more_bytes = format!("UPDATE artifacts SET size = (4::bigint << 30) - {}", run.len());
    for (edit, limit) in [(more_files, "10,000 files"), (more_bytes, "4 GiB")] {
        let server = Server::seeded();
        shard(&server, "1/3", &trials("web", PASSING)).is(202);
        server.database.execute(&edit);
        shard(&server, "2/3", &run).is(202);
        shard(&server, "2/3", &run).is(202);
        shard(&server, "2/3", &cases("mail", 1, 0)).is(413).says(limit).says("does not fit");
        assert_eq!(server.database.count("shard_parts"), 2);
    }
}

#[test]
fn what_shards_hold_is_added_up_as_they_come() {
    let server = Server::seeded();
    let classes =
        |range: Range<u32>| String::from_iter(range.map(|it| cases(&format!("c{it}"), 1, 0)));
    shard(&server, "1/3", &classes(0..1000)).is(202);
    shard(&server, "1/3", &classes(1000..1500)).is(202);
    shard(&server, "2/3", &classes(1400..2001)).is(413).says("does not fit").says("2,000 classes");
    assert_eq!(server.database.count("shard_parts"), 2);
    shard(&server, "2/3", &classes(1400..2000)).is(202);
    shard(&server, "3/3", &classes(0..1)).is(201);
    server.database.verify().exits(0);
}
