//! Runs and holds so large that no answer may list everything in them.

use reqwest::multipart::{Form, Part};
use serde_json::json;

use crate::harness::{HELD, Server, cases, trials};

#[test]
fn a_digest_accepts_exactly_the_listed_failures_and_pollers_do_not_get_them() {
    let server = Server::seeded();
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    let digest =
        |number| ci.release(number)["hold"]["failures_digest"].as_str().unwrap().to_owned();
    ci.submit_with(&[("build", "v0"), ("branch", "fix")], &trials("email", HELD - 1)).is(201);
    ci.submit("v1", &trials("email", HELD)).is(201);
    let decision = |digest| json!({"decision": "approve", "note": "Known", "ticket": "SEC-1", "accept_all": digest});
    approver.decide(2, &decision(digest(1))).is(409).says("not of this release");

    let shell = server.shell("approver");
    let advice = format!("--accept-all {}", digest(2));
    shell.run("holdpoint status --build v1").exits(3).prints(&advice);
    shell
        .run(&format!("holdpoint release approve --build v1 --note Known --ticket SEC-1 {advice}"))
        .exits(0);
    let accepted = |query| {
        ci.get(&format!("builds/v1?{query}")).json()["decisions"][0]["accepted_cases"].take()
    };
    assert_eq!(accepted("")["email"].as_array().unwrap().len(), HELD);
    assert_eq!(accepted("brief=true"), json!({}));
    ci.get("builds/v1?brief=true").says(r#""may_ship":true"#).lacks("findings");
    server.database.verify().exits(0);
}

#[test]
fn a_hold_of_many_classes_takes_one_box_and_one_judgment() {
    let server = Server::seeded();
    let policy =
        "underpowered = 'hold'\ndefault_gates = false\n[class.'*']\nweight = 1\nfloor = 0.01";
    server.token("owner").save_policy(policy).is(200);
    let run: String = (0..60).map(|class| cases(&format!("class-{class}"), 10, 2)).collect();
    let release = server.token("ci").submit("v1", &run).is(201).json();
    assert_eq!(
        (&release["status"], &release["hold"]["failing_cases"]),
        (&json!("held"), &json!(120))
    );
    let (approver, digest) =
        (server.browser("approver"), release["hold"]["failures_digest"].as_str().unwrap());
    let page = approver.get("releases/1").says("Accept all 120, in 60 classes").says(digest).text();
    assert_eq!([r#"type="checkbox""#, "Judgment on"].map(|it| page.matches(it).count()), [1, 1]);
    let mut form =
        vec![("decision", "approve"), ("note", "Known"), ("ticket", "SEC-1"), ("judge_all", "Few")];
    approver.post("releases/1/decide", &form).is(422).says("tick “Accept all 120”");
    let bare = json!({"decision": "approve", "note": "Known", "ticket": "SEC-1"});
    server.token("approver").decide(1, &bare).is(422).says("95 such problems");
    form.push(("accept_all", digest));
    approver.post("releases/1/decide", &form).is(303);
    assert_eq!(server.token("ci").status(1), "approved");
}

#[test]
fn files_that_the_server_has_are_not_sent_again() {
    let server = Server::seeded();
    let shell = server.shell("ci");
    shell.write("big.jsonl", cases("email", 20_000, 0));
    let submit = |rest: &str| {
        let line = format!("holdpoint submit big.jsonl --branch main --json {rest}");
        shell.run(&line).exits(0).json()["number"].take()
    };
    assert_eq!(submit("--build v1"), 1);
    assert_eq!(submit("--build v1"), 1);
    let log = server.log();
    let posts = |route| log.lines().filter(|it| it.contains("POST") && it.contains(route)).count();
    assert_eq!(["/releases", "/repeats"].map(posts), [1, 1], "{log}");
    assert_eq!([submit("--build v1 --pin model=other"), submit("--build v2")], [2, 3]);
    shell.write("big.jsonl", cases("email", 20_001, 0));
    assert_eq!(submit("--build v2"), 4);

    // The server is its own proxy, so that the client takes it to be elsewhere and compresses.
    let afar = format!("http_proxy={} HOLDPOINT_URL=http://holdpoint.invalid", server.url);
    shell.run(&format!("{afar} holdpoint submit big.jsonl --branch main --build v3")).exits(0);
    assert!(server.token("ci").get("releases/5/artifacts/1").text() == shell.read("big.jsonl"));
}

#[test]
fn a_compressed_file_is_stored_as_it_was_before_or_not_at_all() {
    let server = Server::seeded();
    let (ci, run) = (server.token("ci"), trials("email", HELD));
    let send = |bytes: &[u8]| {
        let file = Part::bytes(bytes.to_vec()).file_name("run.jsonl");
        let form = Form::new().text("build", "v1").part("file_zstd", file);
        ci.send(ci.request("POST", "releases").multipart(form))
    };
    let halves = <[_; 2]>::from(run.as_bytes().split_at(run.find('\n').unwrap() + 1));
    let frames = halves.map(|half| zstd::encode_all(half, 19).unwrap()).concat();
    let greedy = zstd::encode_all(run.repeat(3).as_bytes(), 22).unwrap();
    for broken in [&frames[..frames.len() - 1], run.as_bytes(), &greedy] {
        send(broken).is(422).says("A compressed file cannot be opened");
    }
    assert_eq!(send(&frames).is(201).json()["number"], 1);
    assert_eq!(ci.get("releases/1/artifacts/1").text(), run);
    assert_eq!(ci.submit("v1", &run).is(200).json()["number"], 1);
}
