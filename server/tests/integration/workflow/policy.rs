//! The policy's versions, and the editor's review.

use holdpoint_domain::ledger::sha256;

use super::held;
use crate::harness::{BLOCKED, Server, trials};

const LOOSER: &str = "[weight.2]\npass_at = 0.96\n";

#[test]
fn versions_are_numbered_signed_and_kept() {
    let server = Server::seeded();
    let shell = server.shell("owner");
    shell.write("looser.toml", LOOSER);
    shell.write("broken.toml", "\nmin_casse = 1");
    shell.run("holdpoint policy push broken.toml").exits(2).tells("line 2");
    shell.run("holdpoint policy push looser.toml").exits(0);
    let owner = server.token("owner");
    assert_eq!(owner.save_policy(LOOSER).json()["version"], 2);
    owner.save_policy("min_cases = 10").is(200).says("min_cases is 10, but a floor");
    owner.save_policy("min_casse = 1").is(422).says("line 1");
    assert_eq!(owner.get("policy?version=2").text(), LOOSER);
    assert_eq!(owner.get("policy").header("holdpoint-policy-version"), "3");
    assert_eq!(server.database.count("policies WHERE signed_by = 'owner'"), 2);
    assert_eq!(owner.submit("v1", &trials("email", 0)).json()["policy_version"], 3);
}

#[test]
fn the_editor_saves_only_a_draft_whose_replay_was_shown() {
    let server = held("");
    let (ci, owner) = (server.token("ci"), server.browser("owner"));
    ci.submit("v2", &trials("email", BLOCKED)).is(201);
    let version = || ci.get("policy").header("holdpoint-policy-version").to_owned();
    let edit = |text: &str, reviewed: &str| {
        owner.post("policy/edit", &[("text", text), ("based_on", "2"), ("reviewed", reviewed)])
    };
    let review = edit(LOOSER, "").is(200).says("+ pass_at = 0.96").says(&sha256(LOOSER));
    review.says("1 verdict would change in the last 2 releases");
    edit("min_cases = 10", &sha256(LOOSER)).is(200).says("Warning");
    edit("\n\nmin_cases = -1", "").is(422).says("line 3");
    assert_eq!(version(), "2");

    edit(LOOSER, &sha256(LOOSER)).is(303);
    edit("min_cases = 10", &sha256("min_cases = 10")).is(409).says("while you were editing");
    assert_eq!((version(), ci.status(1)), ("3".into(), "held".into()));
    server.database.verify().exits(0);
}

#[test]
fn the_review_compares_a_draft_with_the_version_in_force() {
    let server = held("");
    server.token("owner").save_policy(LOOSER).is(200);
    let review = |addition: &str| {
        let text = format!("{LOOSER}{addition}");
        server.browser("owner").post("policy/edit", &[("text", &text), ("based_on", "3")]).is(200)
    };
    review("# A comment\n").says("No verdict would change").lacks("Warning");
    review("[class.emial]\nweight = 3\n").says("emial matches nothing");
}
