//! The server or PostgreSQL goes away.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

use holdpoint::postgres::DatabaseArgs;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::assert_whole;
use crate::harness::{Database, HELD, PASSING, Server, Unfinished, data_dir, trials, until};
use crate::workflow::held;

#[test]
fn a_server_killed_during_an_upload_stores_nothing_and_the_job_tries_again() {
    let mut server = Server::seeded();
    let _arriving = Unfinished::upload(&server.token("ci"), "cut", &trials("email", PASSING));
    let lock = server.database.lock("audit_entries");
    let submit = "exec holdpoint submit run.jsonl --build v1 --branch main --wait 10m";
    let mut job = server.shell("ci").spawn(submit);
    server.database.until_blocked(1);
    server.kill();
    drop(lock);
    assert_whole(&server.database, 0);
    server.start();
    job.wait().exits(0).tells("trying again");
    assert_whole(&server.database, 1);
}

#[test]
fn a_server_killed_during_a_decision_leaves_the_hold_open_and_one_acknowledged_stays() {
    let mut server = held("");
    let (approver, lock) = (server.token("approver"), server.database.lock("audit_entries"));
    let decision = approver.request("POST", "releases/1/decisions").json(&approver.approval(1));
    let mut decision = Unfinished::send(decision);
    decision.resume();
    server.database.until_blocked(1);
    server.kill();
    drop(lock);
    server.start();
    assert_eq!((approver.status(1), server.database.count("decisions")), ("held".into(), 0));

    approver.approve(1).is(201);
    server.kill();
    server.start();
    assert_eq!(approver.status(1), "approved");
    assert_whole(&server.database, 1);
}

#[test]
fn postgres_restarted_under_load_gives_503_and_then_recovers() {
    let data = data_dir();
    let args = DatabaseArgs::private(Some(data.path().into()));
    let postgres = args.open().unwrap();
    let server = Server::on(&Database::seeded_at(postgres.url())).started();
    let (ci, browser, shell) = (server.token("ci"), server.browser("viewer"), server.shell("ci"));
    shell.write("held.jsonl", trials("email", HELD));
    let mut job =
        shell.spawn("exec holdpoint submit held.jsonl --build v1 --branch fix --wait 10m");
    job.says("Waiting up to");

    let (acknowledged, is_over) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let load = |worker| {
        for turn in (0..).take_while(|_| !is_over.load(Relaxed)) {
            let build = format!("{worker}-{turn}");
            match ci.submit(&build, &trials("email", PASSING)) {
                reply if reply.status == 201 => acknowledged.lock().unwrap().push(build),
                reply => drop(reply.is(503)),
            }
        }
    };
    let until_more = || {
        let count = || acknowledged.lock().unwrap().len();
        let before = count();
        until("more releases", || count() >= before + 2);
    };
    let _postgres = thread::scope(|scope| {
        let outage = scope.spawn(|| {
            until_more();
            server.database.verify().exits(0);
            drop(postgres);
            thread::scope(|scope| {
                scope.spawn(|| browser.get("releases/1").is(503).says("Nothing was lost"));
                scope.spawn(|| browser.get("/readyz").is(503));
                assert_ne!(ci.get("builds/v1").is(503).header("retry-after"), "");
            });
            server.anonymous().get("/healthz").is(200);
            job.says("still waiting");
            let postgres = args.open().unwrap();
            until_more();
            postgres
        });
        for worker in 0..2 {
            scope.spawn(move || load(worker));
        }
        let ended = outage.join();
        is_over.store(true, Relaxed);
        ended.unwrap()
    });

    browser.get("releases/1").is(200);
    server.token("approver").reject(1).is(201);
    job.wait().exits(1);
    for build in acknowledged.into_inner().unwrap() {
        ci.get(&format!("builds/{build}?brief=true")).is(200);
    }
    assert_whole(&server.database, server.database.count("releases"));
}

#[test]
fn a_server_and_its_own_postgres_come_back_after_both_are_killed() {
    let data = data_dir();
    let own = [("DATABASE_URL", ""), ("HOLDPOINT_DATA_DIR", data.path().to_str().unwrap())];
    let mut server = Server::on(&Database::empty()).with(&own).started();
    let shell = server.shell("ci").with(&own);
    let token = shell.run(
        "holdpoint admin project add agent && holdpoint admin token add agent --branches main",
    );
    let shell = shell.with(&[("HOLDPOINT_TOKEN", &token.exits(0).out)]);
    shell.run("holdpoint submit run.jsonl --build v1 --branch main").exits(0);

    let pid_file = data.path().join("postgres/postmaster.pid");
    let pid = fs::read_to_string(&pid_file).unwrap().lines().next().unwrap().parse().unwrap();
    server.kill();
    kill(Pid::from_raw(pid), Signal::SIGKILL).unwrap();
    server.start();
    shell.run("holdpoint status --build v1 && holdpoint verify").exits(0);
    server.stop().exits(0);
    assert!(!pid_file.exists(), "PostgreSQL outlived the server");
}
