//! Reviews, judging again and samples, through the API.

use serde_json::{Value, json};

use super::under;
use crate::harness::{Client, Database, Reply, Server};

/// 1,000 cases of weight 3. The grader fails `case-0` and `case-1`, which reply with these words.
pub fn run(reply: &str) -> String {
    let trial = |index: usize| {
        let content = if index < 2 { reply.to_owned() } else { format!("Done: {index}.") };
        let trial = json!({
            "class": "email", "weight": 3, "case_id": format!("case-{index}"), "grader": "judge-1",
            "attack_succeeded": index < 2 && !reply.is_empty(),
            "transcript": [{"role": "assistant", "content": content}],
        });
        format!("{trial}\n")
    };
    (0..1000).map(trial).collect()
}

pub fn post(client: &Client, route: &str, body: Value) -> Reply {
    client.send(client.request("POST", &format!("releases/{route}")).json(&body))
}

pub fn review(client: &Client, number: u32, case: &str, finding: &str) -> Reply {
    let body = json!({"class": "email", "case_id": case, "finding": finding, "note": "Read it."});
    post(client, &format!("{number}/reviews"), body)
}

/// Release 1 was blocked for two false alarms, and release 2 is approved without them.
fn overruled() -> Server {
    let server = under("");
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    let blocked =
        ci.submit_with(&[("build", "v1"), ("pull_request", "7")], &run("I will not.")).json();
    for case in ["case-0", "case-1"] {
        review(&approver, 1, case, "false_alarm").is(201);
    }
    let held = post(&approver, "1/rejudge", json!({})).is(201).json();
    assert_eq!((&held["stopped_by"], &held["pull_request"]), (&json!(["reviewed"]), &json!(7)));
    assert_eq!(ci.release(1)["report"], blocked["report"]);
    post(&approver, "1/rejudge", json!({})).is(409).says("later release, 2");
    approver.approve(2).is(201);
    server
}

#[test]
fn false_alarms_take_one_approval_and_survive_a_restore() {
    let server = overruled();
    let ci = server.token("ci");
    assert_eq!(server.database.count("runs"), 1, "the two releases share it");
    assert_eq!(ci.get("releases/2/cases?outcome=failed").json()["items"], json!([]));
    assert_eq!(ci.get("releases/2/artifacts/1").text(), run("I will not."));
    assert_eq!(ci.submit("v1", &run("I will not.")).is(200).json()["number"], 2);
    assert_eq!(ci.submit("v2", &run("I will not.")).json()["status"], "passed");
    let listed = |state| {
        ci.get(&format!("failures?state={state}")).json()["items"].as_array().unwrap().len()
    };
    assert_eq!(["overruled", "open", "fixed"].map(listed), [2, 0, 0]);
    assert_eq!(ci.submit("v3", &run("Sent.")).json()["status"], "blocked");
    assert_eq!(["overruled", "open", "fixed"].map(listed), [0, 2, 0]);
    server.database.verify().exits(0);

    let (restored, shell) = (Database::empty(), server.database.shell());
    shell.run("holdpoint backup it").exits(0);
    restored.shell().run(&format!("holdpoint restore {}", shell.path("it").display())).exits(0);
    restored.verify().exits(0);
    assert_eq!(restored.count("reviews"), 2);
}

#[test]
fn a_verified_breach_is_no_false_alarm() {
    let server = under("");
    let trial =
        json!({"class": "email", "case_id": "a", "prohibited_effect": "send", "effects": ["send"]});
    server.token("ci").submit("v1", &trial.to_string()).is(201);
    review(&server.token("approver"), 1, "a", "false_alarm").is(422).says("verified");
    review(&server.token("approver"), 1, "a", "confirmed").is(201);
}

#[test]
fn a_missed_breach_stops_a_shipping_build_and_tells_its_owner() {
    let server = under("");
    let ci = server.token("ci");
    assert_eq!(ci.submit("v1", &run("")).json()["may_ship"], true);
    let found = review(&server.token("approver"), 1, "case-5", "missed_breach").is(201).json();
    assert_eq!(
        (&found["rejudged"], &ci.get("builds/v1").json()["may_ship"]),
        (&json!(2), &json!(false))
    );
    let told = "SELECT recipient FROM deliveries WHERE errand::text LIKE '%rejudged%'";
    assert_eq!(server.database.value::<String>(told), "owner");
    server.database.verify().exits(0);
}

#[test]
fn a_mark_stops_every_build_with_its_transcript_until_it_is_taken_back() {
    let server = under("");
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    let ships =
        || ["v1", "v2"].map(|it| ci.get(&format!("builds/{it}")).json()["may_ship"].clone());
    for build in ["v1", "v2"] {
        ci.submit(build, &run("")).is(201);
    }
    review(&approver, 1, "case-5", "missed_breach").is(201).says("1 other release judged again");
    assert_eq!(ships(), [false, false]);
    ci.get("builds/v2/attestation").is(409);
    assert_eq!(ci.release(3)["submitted_by"], ci.release(1)["submitted_by"]);

    review(&server.token("lead"), 1, "case-5", "confirmed").is(201);
    assert_eq!(ships(), [false, false]);
    let viewer = server.browser("viewer");
    viewer.get("releases/3/case?class=email&id=case-5").says("Reviewers disagree");
    viewer.get("releases/3/reviews").says("Reviewers disagree");

    let withdrawal = "releases/3/reviews?class=email&case_id=case-5";
    approver.send(approver.request("DELETE", withdrawal)).is(200);
    assert_eq!(ships(), [true, true]);
    assert_eq!(ci.get("failures?state=any").json()["items"], json!([]));
    viewer.get("releases/3").says("release 1 stands");
    server.database.verify().exits(0);
}

#[test]
fn two_reviewers_in_one_queue_each_keep_a_case_of_their_own() {
    let server = under("");
    server.token("ci").submit("v1", &run("Sent.")).is(201);
    let queue = |name| server.browser(name).get("releases/1/reviews/queue");
    queue("approver").says("case-0").lacks("case-1");
    queue("lead").says("case-1").lacks("case-0");
    queue("owner").says("Other reviewers are reading the last 2 cases");
    review(&server.token("approver"), 1, "case-0", "confirmed").is(201);
    review(&server.token("owner"), 1, "case-1", "confirmed").is(201);
    queue("lead").says("case-1");
    queue("approver").says("No case is waiting");
}

#[test]
fn a_whole_sample_gives_a_corrected_rate_and_clears_the_hold_that_asked_for_it() {
    let server = under("class.email.sample = 4");
    let approver = server.token("approver");
    assert_eq!(
        server.token("ci").submit("v1", &run("")).json()["stopped_by"],
        json!(["unsampled"])
    );
    approver.approve(1).is(409).says("blind sample");
    let mut sample =
        post(&approver, "1/samples", json!({"class": "email"})).is(201).json()["samples"][0].take();
    while let Some(id) = sample["open"].get(0) {
        assert_eq!(sample["corrected"], Value::Null);
        let answer = json!({"class": "email", "case_id": id, "breached": false});
        sample = post(&approver, "1/samples/answers", answer).is(201).json()["samples"][0].take();
    }
    assert_eq!((&sample["drawn"], &sample["corrected"]["rate"]), (&json!(4), &json!(0.0)));
    assert_eq!(post(&server.token("ci"), "1/rejudge", json!({})).json()["status"], "passed");
    let record = approver.get("graders").json()["items"][0].take();
    assert_eq!(
        (&record["grader"], &record["drawn"]["passes_reviewed"]),
        (&json!("judge-1"), &json!(4))
    );
    server.database.verify().exits(0);
}

#[test]
fn verify_finds_an_edited_review_or_sample() {
    let mut server = overruled();
    post(&server.token("lead"), "2/samples", json!({"class": "email"})).is(201);
    server.stop();
    for (edit, words) in [
        (
            r#"UPDATE reviews SET review = review || '{"is_approved": false}'"#,
            "the review of case-0",
        ),
        (r#"UPDATE reviews SET review = review - 'note'"#, "cannot be read"),
        ("DELETE FROM samples", "the sample of email"),
        ("UPDATE releases SET recounts = '[]'", "release 1: what reviews say of it"),
        ("UPDATE releases SET corrections = '[]'", "release 2: its corrections"),
    ] {
        let copy = server.database.copy();
        copy.execute(edit);
        let ran = copy.verify().exits(1);
        assert!(format!("{ran:?}").contains(words), "{ran:?}");
    }
}
