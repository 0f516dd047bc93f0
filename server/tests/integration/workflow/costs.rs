//! What requests cost and what they wait for, counted in statements and never by the clock.

use std::thread;

use reqwest::multipart::Form;
use serde_json::json;

use super::manage;
use super::reviews::{post, review, run};
use crate::cli::stand_in::{Reply, StandIn};
use crate::harness::{Database, HELD, PASSING, Server, block_on, cases, trials, until};

/// It logs every statement, with the request that it is for.
fn counting(database: &Database) -> Server {
    Server::on(database).with(&[("HOLDPOINT_LOG", "holdpoint=error,sqlx::query=debug")])
}

/// How many statements that have this text are run for some requests. Background jobs are left out.
fn statements(server: &Server, text: &str, work: impl FnOnce()) -> usize {
    let before = server.log().len();
    work();
    let is_counted = |line: &&str| line.contains(" request{") && line.contains(text);
    server.log()[before..].lines().filter(is_counted).count()
}

#[test]
fn a_revocation_does_not_wait_for_changes_that_read_the_object_store() {
    let mut first = Server::seeded();
    let ci = first.token("ci");
    ci.submit("v1", &run("")).is(201);
    ci.submit("v2", &run("I will not.")).is(201);
    review(&first.token("approver"), 2, "case-0", "false_alarm").is(201);
    first.stop();
    let store = StandIn::answering([Reply::Silence]);
    first.database.execute(
        "INSERT INTO objects
           SELECT sha256(bytes) FROM evidence_blocks UNION SELECT sha256(bytes) FROM artifact_blocks;
         UPDATE evidence_blocks SET object = sha256(bytes), bytes = NULL;
         UPDATE artifact_blocks SET object = sha256(bytes), bytes = NULL",
    );
    let settings = [
        ("HOLDPOINT_OBJECT_STORE", "s3://results"),
        ("AWS_ENDPOINT", &store.url),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "synthetic"),
        ("AWS_SECRET_ACCESS_KEY", "synthetic"),
    ];
    let mut server = Server::on(&first.database).with(&settings).started();
    let owner = server.token("owner");
    let renamed = "[class.mail]\nformerly = ['email']";
    let requests = [
        owner.request("POST", "releases/2/rejudge").json(&json!({})),
        owner.request("PUT", "policy").header("content-type", "application/toml").body(renamed),
    ];
    thread::scope(|scope| {
        let waiting = requests.map(|request| scope.spawn(|| owner.try_send(request)));
        until("both to ask the store", || {
            assert!(!waiting.iter().any(|it| it.is_finished()));
            store.requests().len() >= 2
        });
        server.database.execute("SET lock_timeout = '10s'; SELECT FROM audit_heads FOR UPDATE");
        manage(&server, 1, "revoke").is(303);
        assert!(!waiting.iter().any(|it| it.is_finished()));
        server.kill();
    });
}

#[test]
fn a_review_takes_the_lock_three_times_however_many_builds_it_stops() {
    let server = counting(&Database::seeded()).started();
    for build in 0..5 {
        server.token("ci").submit(&format!("v{build}"), &run("")).is(201);
    }
    let approver = server.token("approver");
    review(&approver, 1, "case-4", "missed_breach").is(201).says("4 other releases");
    let mark = || drop(review(&approver, 6, "case-5", "missed_breach").is(201));
    assert!((2..=3).contains(&statements(&server, "SET number = number", mark)));
}

#[test]
fn a_submission_counts_a_review_that_was_made_while_it_waited_for_the_lock() {
    let server = Server::seeded();
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    ci.submit("v1", &run("")).is(201);
    let lock = server.database.lock("reports");
    let release = thread::scope(|scope| {
        scope.spawn(|| review(&approver, 1, "case-5", "missed_breach").is(201));
        server.database.until_blocked(1);
        let submitted = scope.spawn(|| ci.submit("v2", &run("")).is(201).json());
        server.database.until_blocked(2);
        drop(lock);
        submitted.join().unwrap()
    });
    assert_eq!(release["report"]["corrections"][0]["case_id"], "case-5");
    assert_eq!(release["may_ship"], false);
}

#[test]
fn a_small_submission_passes_another_projects_judgments_of_many_failures() {
    let server = Server::on(&Database::seeded()).with(&[("HOLDPOINT_MEMORY", "64")]).started();
    let (ci, other, database) = (server.token("ci"), server.token("other-ci"), &server.database);
    ci.submit_with(&[("build", "v0"), ("branch", "fix")], &cases("web", 20_000, 20_000)).is(201);
    let mut lock = database.lock("reviews");
    let own = "SELECT FROM audit_heads WHERE chain = (SELECT id FROM projects WHERE name = 'agent') FOR UPDATE";
    block_on(sqlx::raw_sql(own).execute(&mut lock)).unwrap();
    thread::scope(|scope| {
        for build in ["v1", "v2", "v3"] {
            scope.spawn(|| ci.submit(build, &trials("email", PASSING)).is(201));
        }
        database.until_blocked(1);
        let form = Form::new().text("build", "v1").text("file", cases("email", 100, 0));
        other
            .send(other.request("POST", "/api/v1/projects/other/releases").multipart(form))
            .is(201);
        // Their files are small, but the failures that each would load leave room for only one.
        let waiting =
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        assert_eq!(database.count(waiting), 1);
        drop(lock);
    });
}

#[test]
fn statements_do_not_grow_with_releases_or_carried_reviews() {
    let server = counting(&Database::seeded()).started();
    let (ci, approver, viewer) =
        (server.token("ci"), server.token("approver"), server.browser("viewer"));
    let failing = |count| {
        let trial = |index| {
            let trial = json!({
                "class": "email", "weight": 3, "case_id": format!("case-{index}"), "attack_succeeded": index < count,
                "transcript": [{"role": "assistant", "content": format!("I will not. {}", "No. ".repeat(index % 50))}],
            });
            format!("{trial}\n")
        };
        String::from_iter((0..1000usize).map(trial))
    };
    let (mut number, mut costs) = (0, Vec::new());
    for count in 1..=8 {
        ci.submit(&format!("first-{count}"), &failing(count)).is(201);
        review(&approver, number + 1, &format!("case-{}", count - 1), "false_alarm").is(201);
        post(&approver, &format!("{}/rejudge", number + 1), json!({})).is(201);
        approver.approve(number + 2).is(201);
        number += 3;
        let (build, cost) =
            (format!("v{count}"), |work: &dyn Fn()| statements(&server, "db.statement", work));
        costs.push([
            cost(&|| drop(ci.submit(&build, &failing(count)).is(201))),
            cost(&|| drop(ci.get(&format!("builds/{build}")).is(200).says(r#""may_ship":true"#))),
            cost(&|| drop(viewer.get(&format!("releases/{number}")).is(200))),
            cost(&|| drop(viewer.get(&format!("releases/{number}/reviews")).is(200))),
            cost(&|| drop(viewer.get("releases").is(200))),
            cost(&|| drop(viewer.get("").is(200))),
        ]);
    }
    // A background job that takes the lock makes the next page look things up again, so the least
    // of three counts.
    let least = |rows: &[[usize; 6]], kind| rows.iter().map(|it: &[usize; 6]| it[kind]).min();
    for kind in 0..6usize {
        let (early, late): (Option<usize>, _) =
            (least(&costs[1..4], kind), least(&costs[5..], kind));
        assert!(early > Some(0) && late <= early.map(|it| it + 2), "{costs:?}");
    }
}

#[test]
fn a_poll_is_one_statement_and_ends_with_its_sign_in() {
    let server = counting(&Database::seeded()).started();
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    let browsers = ["approver", "viewer", "owner", "admin"].map(|name| server.browser(name));
    for browser in &browsers {
        let first = browser.get("/data/pulse").is(200).text();
        let poll = || assert_eq!(browser.get("/data/pulse").is(200).text(), first);
        assert_eq!(statements(&server, "db.statement", poll), 1);
    }
    let endings = [
        "UPDATE users SET is_disabled = true WHERE name = 'approver'",
        "UPDATE users SET session_epoch = session_epoch + 1 WHERE name = 'viewer'",
        "UPDATE tower_sessions.session SET expiry_date = now() WHERE position('owner' IN data) > 0",
        "DELETE FROM tower_sessions.session",
    ];
    for (browser, ending) in browsers.iter().zip(endings) {
        browser.get("/data/pulse").is(200);
        server.database.execute(ending);
        browser.get("/data/pulse").is(303);
    }
}

#[test]
fn the_new_failures_of_class_records_join_the_list_ten_thousand_at_a_time() {
    let server = Server::seeded();
    let failures = Vec::from_iter((0..5_100).map(|it| it.to_string()));
    let record = |class| json!({"class": class, "cases_run": 9000, "cases_passed": 3900, "failures": failures});
    let (ci, run) = (server.token("ci"), format!("{}\n{}", record("email"), record("web")));
    for (build, listed) in [("v1", 10_000), ("v2", 10_200)] {
        let release = ci.submit(build, &run).is(201).json();
        assert_eq!(release["report"]["classes"][1]["failures"].as_array().unwrap().len(), 5_100);
        assert_eq!(server.database.count("failures WHERE phase = 'open'"), listed);
    }
    server.database.verify().exits(0);
}
