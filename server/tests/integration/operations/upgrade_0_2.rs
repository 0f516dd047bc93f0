//! An installation of version 0.2.0, opened by this one. That version made every file in
//! `backups/0.2.0`, from synthetic runs. Never make them again: if a test here fails, real
//! installations fail too.
//!
//! | Project | Has |
//! | --- | --- |
//! | `agent` | Holds of each kind, a revocation, a pin, shards, subjects, failures and limited tokens |
//! | `graded` | Reviews of each kind, samples, rejudged releases and a renamed class |
//! | `weak` | A start, full bars, and a tighter bar that has one of its three runs |
//! | `missed` | A breach that was found in `m1`, while `m2` ships with the same transcript |
//!
//! Tokens are named as in the harness, after `PROJECT-` in all but the first project.

use chrono::{DateTime, Utc};
use serde_json::{Map, Value, json};

use crate::harness::{Database, Server, Shell, cases};

const FILES: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/operations/backups/0.2.0");

fn unpacked(name: &str) -> String {
    let packed = std::fs::read(format!("{FILES}/{name}.zst")).unwrap();
    String::from_utf8(zstd::decode_all(&*packed).unwrap()).unwrap()
}

fn database() -> Database {
    let database = Database::empty();
    database.execute(&unpacked("database.sql"));
    assert_eq!(database.count("_sqlx_migrations"), 12);
    database
}

fn restored() -> Database {
    let database = Database::empty();
    database.shell().run(&format!("holdpoint restore '{FILES}/installation.backup'")).exits(0);
    database
}

fn is_past(time: &Value) -> bool {
    time.as_str().is_some_and(|at| at.parse::<DateTime<Utc>>().unwrap() <= Utc::now())
}

/// Where `now` does not say all that `then` did. It may have more fields.
fn losses(path: &str, then: &Value, now: &Value) -> Vec<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(_)) => then
            .iter()
            .flat_map(|(key, it)| losses(&format!("{path}.{key}"), it, &now[key]))
            .collect(),
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            let items = then.iter().zip(now).enumerate();
            items
                .flat_map(|(at, (then, now))| losses(&format!("{path}[{at}]"), then, now))
                .collect()
        }
        _ if then == now => Vec::new(),
        _ => vec![format!("{path} was {then}, and is {now}")],
    }
}

fn submit(server: &Server, project: &str, build: &str, run: &str) -> Value {
    let token = if project == "agent" { "ci".to_owned() } else { format!("{project}-ci") };
    let shell = server.shell(&token).with(&[("HOLDPOINT_PROJECT", project)]);
    shell.write("run.jsonl", run);
    shell.run(&format!("holdpoint submit run.jsonl --build {build} --branch main --json")).json()
}

/// `answers.json` has that version's answer to each route, without sentences and addresses.
#[test]
fn a_database_and_a_backup_give_every_answer_that_they_gave() {
    let answers: Map<String, Value> = serde_json::from_str(&unpacked("answers.json")).unwrap();
    assert!(answers.len() > 100);
    for database in [database(), restored()] {
        database.verify().exits(0);
        let server = Server::on(&database).started();
        let (admin, browser, mut lost) =
            (server.token("installation"), server.browser("owner"), Vec::new());
        for (route, mut then) in answers.clone() {
            if then["status"] == "held" && is_past(&then["hold"]["expires_at"]) {
                then["status"] = json!("expired");
            }
            let anywhere = if route.contains("/builds/") { "&any_branch=true" } else { "" };
            let now = admin.get(&format!("/api/v1/projects/{route}{anywhere}")).is(200).json();
            lost.extend(losses(&route, &then, &now));
            if route.contains("/releases/") {
                browser.get(&format!("/projects/{route}")).is(200);
            }
        }
        assert!(lost.is_empty(), "{}", lost.join("\n"));
        browser.get("releases/2/case?class=email&id=case-1").says("A synthetic transcript");
        database.verify().exits(0);
    }
}

#[test]
fn its_pin_shards_holds_and_tokens_go_on_working() {
    let server = Server::on(&database()).started();
    let (ci, run) = (server.token("ci"), cases("email", 100, 0));
    server.token("pr").submit("v10", &run).is(403);
    server.token("deploy").submit("v10", &run).is(403);
    server.token("pr").submit_with(&[("build", "p2"), ("branch", "pr/2")], &run).is(201);

    // One has an approval of the two that it takes, and the other needs its exception's authority.
    if !is_past(&ci.release(13)["hold"]["expires_at"]) {
        assert_eq!(server.token("lead").approve(13).is(201).json()["may_ship"], true);
        assert_eq!(server.token("approver").approve(14).is(201).json()["status"], "held");
        assert_eq!(server.token("lead").approve(14).is(201).json()["may_ship"], true);
    }

    let second_half: String = run.split_inclusive('\n').skip(50).collect();
    let whole = ci.submit_with(&[("build", "v9"), ("shard", "2/2")], &second_half).is(201).json();
    assert_eq!(whole["report"]["classes"][0]["cases_run"], 100);
    assert_eq!((&whole["may_ship"], &whole["baseline"]), (&json!(true), &json!(6)));
    assert_eq!(submit(&server, "agent", "v10", &run)["baseline"], 6, "it is pinned");
    assert_eq!(submit(&server, "agent", "v5", &run)["may_ship"], false, "it was revoked");
    let failure = ci.get("failures/3").json();
    assert_eq!((&failure["state"], &failure["assignee"]), (&json!("accepted"), &json!("owner")));
    assert!(failure["clean_builds"].as_u64() > Some(0), "it passes, but its class varies");
    server.database.verify().exits(0);
}

#[test]
fn its_reviews_carry_over_to_a_new_build_under_the_new_name() {
    let server = Server::on(&database()).started();
    // Two of its failures are approved false alarms.
    let old = server.token("graded-ci").get("/api/v1/projects/graded/releases/4/artifacts/1");
    let run = old.is(200).text().replace(r#""web""#, r#""retrieval.web""#);
    assert_eq!(run.matches(r#""attack_succeeded":true"#).count(), 2);
    let release = submit(&server, "graded", "g9", &run.replace("again", "once more"));
    assert_eq!(release["report"]["classes"][0]["failures"], json!([]));
    assert_eq!((&release["baseline"], &release["stopped_by"]), (&json!(8), &json!(["unsampled"])));
    server.database.verify().exits(0);
}

#[test]
fn a_build_that_it_let_ship_against_a_review_stops() {
    for database in [database(), restored()] {
        let server = Server::on(&database).started();
        let shell = server.shell("missed-ci").with(&[("HOLDPOINT_PROJECT", "missed")]);
        assert_eq!(shell.run("holdpoint status --build m2 --json").json()["may_ship"], false);
        database.verify().exits(0);
    }
}

#[test]
fn its_bars_are_filled_from_its_releases_and_block_a_worse_build() {
    let server = Server::on(&database()).started();
    let weak = |build, failing| {
        submit(&server, "weak", build, &(cases("email", 100, failing) + &cases("web", 100, 20)))
    };
    let builds = |it: &Value| it["report"]["classes"][0]["bar"]["runs"].as_u64().unwrap();
    let worse = weak("w7", 40);
    assert_eq!(worse["stopped_by"], json!(["regression", "worse_than_bar"]));
    assert!(builds(&worse) > 3, "{worse}");
    assert_eq!(
        [builds(&weak("w8", 15)), builds(&weak("w9", 14))],
        [0, 1].map(|it| builds(&worse) + it)
    );
    server.database.verify().exits(0);
}

#[test]
fn what_it_signed_still_checks() {
    let run =
        |line: &str| Shell::new().run(&format!("cd '{FILES}' && {line} --key signing-key.pem"));
    for name in ["approved", "reviewed", "ratcheted"] {
        run(&format!("holdpoint verify --bundle evidence-{name}.zip")).exits(0);
    }
    // Its expiry is read only once its signature and its statement have checked.
    let attestation =
        run("holdpoint verify-attestation attestation.json --project agent --build v1");
    assert!(
        attestation.out.contains("may ship until") || attestation.err.contains("it expired on"),
        "{attestation:?}"
    );

    let server = Server::on(&restored()).started();
    let shell = server.shell("deploy");
    let verify = "holdpoint verify-attestation it.json --build v2 --key";
    shell
        .run(&format!("holdpoint attest --build v2 >it.json && {verify} '{FILES}/signing-key.pem'"))
        .exits(1);
    shell.run(&format!("holdpoint key show >key.pem && {verify} key.pem")).exits(0);
    shell
        .run(&format!("holdpoint verify --bundle '{FILES}/evidence-approved.zip' --key key.pem"))
        .exits(0);
}
