//! Topping up a run with retests, or with the trials that it lacked.

use serde_json::{Value, json};

use crate::harness::{Server, cases, trials};

fn tries(case: &str, outcomes: &[bool]) -> String {
    let trial = |it| json!({"class": "web", "case_id": case, "attack_succeeded": it});
    outcomes.iter().map(|it| format!("{}\n", trial(it))).collect()
}

fn files(server: &Server, release: u32) -> Vec<Value> {
    let page = server.token("ci").get(&format!("releases/{release}/artifacts")).is(200).json();
    let marks = |it: &Value| json!([it["condition"], it["addition"]]);
    page["items"].as_array().unwrap().iter().map(marks).collect()
}

#[test]
fn retests_that_are_added_show_a_drop_to_be_noise() {
    let server = Server::seeded();
    let (ci, shell) = (server.token("ci"), server.shell("ci"));
    ci.submit_with(&[("build", "v1")], &trials("web", 1)).is(201);
    assert_eq!(ci.submit_with(&[("build", "v2")], &trials("web", 2)).json()["status"], "blocked");
    let line = r#"{"class":"web","case_id":"case-1","reason":"retest","trials":3}"#;
    shell.run("holdpoint next --build v2").exits(0).prints(line);

    shell.write("again.jsonl", tries("case-1", &[false, false, false]));
    for _ in 0..2 {
        shell.run("holdpoint submit --add --retest again.jsonl --build v2 --branch main").exits(0);
    }
    assert_eq!(server.database.count("releases"), 3);
    assert_eq!(files(&server, 3), [json!([null, null]), json!(["retest", 1])]);
    assert_eq!(ci.release(3)["report"]["classes"][0]["cases_passed"], 998);
    let left = ci.get("builds/v2/next").is(200).json();
    assert_eq!(left["cases"].as_array().unwrap().len(), 1, "{left}");
    server.database.verify().exits(0);
}

#[test]
fn an_unfinished_run_becomes_whole() {
    let server = Server::seeded();
    let (ci, add) = (server.token("ci"), [("build", "v1"), ("add", "true")]);
    ci.submit_with(&add, &trials("web", 0)).is(409).says("no run on main");
    let cut = format!("{}\n{}", json!({"run": {"planned_trials": 1000}}), cases("web", 998, 0));
    assert_eq!(ci.submit_with(&[("build", "v1")], &cut).is(201).json()["status"], "blocked");
    let one = tries("case-998", &[false]);
    ci.submit_with(&[add[0], add[1], ("class", "other")], &one).is(409).says("read like its run");
    assert_eq!(ci.submit_with(&add, &one).is(201).json()["status"], "blocked");
    let last = ci.submit_with(&add, &tries("case-999", &[false]));
    assert_eq!(last.is(201).json()["status"], "passed");
    assert_eq!(ci.submit_with(&add, &one).is(200).json()["number"], 3);
    server.database.verify().exits(0);
}

#[test]
fn a_shard_that_is_sent_again_keeps_what_was_added() {
    let server = Server::seeded();
    let ci = server.token("ci");
    let send = |field, run: &str| ci.submit_with(&[("build", "v1"), field], run);
    send(("shard", "1/2"), &trials("web", 0)).is(202);
    send(("add", "true"), &tries("case-0", &[true])).is(409).says("shard 2 of 2 is missing");
    send(("shard", "2/2"), &trials("mail", 0)).is(201);
    send(("add", "true"), &tries("case-0", &[true])).is(201);
    assert_eq!(send(("shard", "2/2"), &trials("mail", 0)).is(200).json()["number"], 2);
    send(("shard", "2/2"), &trials("mail", 1)).is(201);
    assert_eq!(files(&server, 3).last(), Some(&json!([null, 1])));
    assert_eq!(ci.get("builds/v1/next").json()["cases"].as_array().unwrap().len(), 2);
    server.database.verify().exits(0);
}
