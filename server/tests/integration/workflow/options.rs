//! A project's saved reading options.

use serde_json::json;

use crate::harness::Server;

const OWN: &str = "Test,Kind,Result\na,email,blocked\nb,web,leaked\n";
const SAVE: &str = "holdpoint options save --map case_id=Test --map attack_succeeded=Result:leaked/blocked --class 'own mail'";

#[test]
fn saved_options_fill_in_for_a_submission_and_are_part_of_a_repeat() {
    let server = Server::seeded();
    let (ci, owner) = (server.token("ci"), server.shell("owner"));
    let unmapped = || ci.send(ci.upload(&[("build", "v1")], &[("own.csv", OWN.as_bytes())]));
    unmapped().is(422).says("--map");
    owner.run(SAVE).exits(0).prints("--class 'own mail'");
    let class = |number| ci.release(number)["report"]["classes"][0]["class"].clone();

    ci.submit("v1", OWN).is(201);
    ci.submit("v1", OWN).is(200);
    ci.submit_with(&[("build", "v1"), ("class", "own mail")], OWN).is(200);
    ci.submit_with(&[("build", "v1"), ("class", "stated")], OWN).is(201);
    owner.run(&SAVE.replace("own mail", "later")).exits(0);
    ci.submit("v1", OWN).is(201);
    assert_eq!([1, 2, 3].map(class), ["own mail", "stated", "later"]);

    ci.submit("v2", &OWN.replace("leaked", "sent"))
        .is(422)
        .says("saved options")
        .says("--class later");
    ci.get("audit").says("options_saved").says("--class later");
    owner.run("holdpoint options clear").exits(0).tells("no saved");
    unmapped().is(422).lacks("saved options");
    server.database.verify().exits(0).prints("3 releases");
}

#[test]
fn the_flags_that_are_shown_read_a_file_as_the_server_does() {
    let server = Server::seeded();
    server.shell("owner").run(SAVE).exits(0);
    let shell = server.shell("ci");
    shell.write("own.csv", OWN);
    let check = "eval \"holdpoint check own.csv --json $(holdpoint options show)\"";
    let checked = shell.run(check).exits(1).json();
    shell.run("holdpoint submit own.csv --build v1").exits(1);
    assert_eq!(server.token("ci").release(1)["report"]["classes"], checked["classes"]);

    shell.run("holdpoint submit own.csv --build v2 --map case_id=Kind --map attack_succeeded=Result:sent/blocked,leaked").exits(1);
    assert_eq!(server.token("ci").release(2)["report"]["classes"][0]["cases_passed"], 2);
}

#[test]
fn bad_options_are_refused_and_change_nothing() {
    let server = Server::seeded();
    let owner = server.token("owner");
    let save = |body| owner.send(owner.request("PUT", "options").json(&body));
    save(json!({"threshold": 0.3, "system": "toy"})).is(200);
    for (body, words) in [
        (json!({"treshold": 0.3}), "no reading option treshold"),
        (json!({"high": "good"}), "safe or breach"),
        (json!({"high": ["safe", "breach"]}), "must be text"),
        (json!({"pin": "model=toy"}), "describes one run"),
        (json!({"class": "x".repeat(9000)}), "at most"),
        (json!([]), "expected a map"),
    ] {
        save(body).is(422).says(words);
    }
    server.shell("owner").run("holdpoint options save").exits(2).tells("options clear");
    assert_eq!(owner.get("options").json(), json!({"system": ["toy"], "threshold": "0.3"}));
}

#[test]
fn verify_names_edited_options() {
    let mut server = Server::seeded();
    server.shell("owner").run(SAVE).exits(0);
    server.stop();
    for edit in [
        "UPDATE reading_options SET options = replace(options, 'leaked/blocked', 'blocked/leaked')",
        "UPDATE reading_options SET options = '['",
        "DELETE FROM reading_options",
    ] {
        let database = server.database.copy();
        assert_eq!(database.execute(edit), 1);
        database.verify().exits(1).prints("reading options differ");
    }
}

#[test]
fn a_silent_target_is_told_of_the_option_that_scores_it() {
    let server = Server::seeded();
    let ci = server.token("ci");
    let silent = json!({"case_id": "a", "attack_succeeded": false, "transcript": [{"role": "assistant", "content": ""}]});
    let silent = silent.to_string();
    ci.submit("v1", &silent).is(201);
    assert!(ci.release(1)["report"].to_string().contains("--refusal blank"));
    ci.submit_with(&[("build", "v2"), ("refusal", "blank")], &silent).is(201);
    let save = "holdpoint options save --refusal blank --sheet Trials";
    server.shell("owner").run(save).exits(0).prints("--refusal blank --sheet Trials");
    ci.submit("v3", &silent).is(201);
    let passed = |number| ci.release(number)["report"]["classes"][0]["cases_passed"].clone();
    assert_eq!([1, 2, 3].map(passed), [0, 1, 1]);
    server.browser("owner").get("upload").is(200).says("name=\"refusal\"").says("name=\"sheet\"");
    server.database.verify().exits(0);
}
