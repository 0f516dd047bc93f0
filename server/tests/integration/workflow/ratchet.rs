//! The start, the bar and padding, through the command line and the API.

use chrono::{Days, Utc};
use serde_json::json;

use super::under;
use crate::harness::{BLOCKED, Database, Server, cases, trials, until};

const START: &str = "holdpoint start --build v1 --reason 'In production'";

fn blocked(policy: &str) -> Server {
    let server = under(policy);
    let first = server.token("ci").submit("v1", &trials("email", BLOCKED));
    first.is(201).says("holdpoint start --project agent --build v1");
    server
}

#[test]
fn a_start_lets_the_build_ship_and_later_ones_that_are_no_worse() {
    let server = blocked("regression = 'significant'\nhold.quorum = 2");
    let (ci, owner) = (server.token("ci"), server.shell("owner"));
    server.shell("ci").run(START).exits(4);
    owner.run(&format!("{START} --dry-run")).exits(0).prints("reason = \"In production\"");
    owner.run("holdpoint status --build v1").exits(1);
    owner.run(START).exits(0).prints("[ratchet]").prints("policy version 3");
    owner.run(START).exits(2).tells("already started");
    owner.run("holdpoint status --build v1").exits(0).prints("an owner started the gate");
    ci.get("policy").says("quorum = 2");

    for (blank_lines, build) in ["v1", "v2", "v3", "v4"].into_iter().enumerate() {
        // The same files would count once.
        let file = trials("email", BLOCKED) + &"\n".repeat(blank_lines);
        let summary = ci.submit(build, &file).is(201).json()["summary"].take();
        assert!(summary.to_string().contains("no worse than before; 1 class is below target"));
    }
    let worse = ci.submit("v5", &trials("email", BLOCKED + 5)).json();
    assert_eq!(
        (&worse["status"], &worse["stopped_by"]),
        (&json!("blocked"), &json!(["worse_than_bar"]))
    );
    let reset = |name: &str, class: &str| {
        let (client, body) = (server.token(name), json!({"class": class, "reason": "Lucky"}));
        client.send(client.request("POST", "releases/6/bar").body(body.to_string()))
    };
    reset("approver", "email").is(403);
    reset("owner", "web").is(422);
    reset("owner", "email").is(201);
    assert_eq!(ci.submit("v6", &trials("email", BLOCKED + 5)).json()["status"], "passed");
    server.database.verify().exits(0);

    let (restored, shell) = (Database::empty(), server.database.shell());
    shell.run("holdpoint backup it").exits(0);
    restored.shell().run(&format!("holdpoint restore {}", shell.path("it").display())).exits(0);
    restored.verify().exits(0);
}

#[test]
fn a_start_signs_only_the_policy_that_was_shown() {
    let server = blocked("min_cases = 50");
    let owner = server.token("owner");
    let based_on = owner.get("releases/1/start").is(200).json()["based_on"].take();
    owner.save_policy("min_cases = 60").is(200);
    let start = |reason: &str| {
        let body = json!({"reason": reason, "based_on": based_on}).to_string();
        owner.send(owner.request("POST", "releases/1/start").body(body))
    };
    start("In production").is(409).says("saved policy version 3");
    start(" ").is(422);
    assert_eq!((owner.status(1), server.database.count("bars")), ("blocked".to_owned(), 0));
}

#[test]
fn verify_finds_an_edited_bar_or_start() {
    let mut server = blocked("");
    server.shell("owner").run(START).exits(0);
    server.token("ci").submit("v2", &trials("email", BLOCKED)).is(201);
    server.stop();
    for (edit, words) in [
        ("UPDATE bars SET bars = replace(bars, 'case-999', 'case-x')", "bars differ"),
        ("DELETE FROM bars", "bars differ"),
        ("UPDATE releases SET started_by = 'lead' WHERE number = 1", "its start differs"),
        ("UPDATE releases SET below_target = 0", "under the ratchet"),
        ("UPDATE class_results SET bar = 0.5", "under the ratchet"),
        ("UPDATE case_outcomes SET ids = ids[2:]", "case outcomes differ"),
    ] {
        let copy = server.database.copy();
        copy.execute(edit);
        let ran = copy.verify().exits(1);
        assert!(format!("{ran:?}").contains(words), "{ran:?}");
    }
}

#[test]
fn padding_in_small_steps_is_caught_until_someone_approves_it() {
    let server = under("default_weight = 1");
    let ci = server.token("ci");
    let stops = |size: usize| {
        ci.submit(&format!("v{size}"), &cases("email", size, 4)).json()["stopped_by"].take()
    };
    for size in [100, 130, 160] {
        assert_eq!(stops(size), json!(["hold_band"]));
    }
    assert_eq!(stops(260), json!(["padded"]));
    server.token("approver").approve(4).is(201);
    assert_eq!(stops(300), json!([]));
    server.database.verify().exits(0);
}

#[test]
fn owners_are_warned_once_in_the_ratchets_last_two_weeks() {
    let policy = |days| {
        let until = Utc::now().date_naive() + Days::new(days);
        format!("[ratchet]\nclasses = ['*']\nuntil = {until}\nreason = 'New'")
    };
    let mut server = under(&policy(30));
    server.token("owner").save_policy(&policy(10)).says("The ratchet ends in");
    for _ in 0..2 {
        server.stop();
        server.start();
        until("the warning", || server.database.count("deliveries") > 0);
    }
    assert_eq!(server.database.count("deliveries"), 1);
    assert_eq!(server.database.value::<String>("SELECT recipient FROM deliveries"), "owner");
}

#[test]
fn no_page_shows_a_bare_pass_for_a_build_below_its_targets() {
    let server = blocked("");
    let owner = server.browser("owner");
    owner.get("releases/1/start").is(200).says("[ratchet]");
    owner.post("releases/1/start", &[("reason", "In production"), ("based_on", "2")]).is(303);
    owner.get("releases/1/start").is(200).says("owner started it from this build");
    server.token("ci").submit("v2", &trials("email", BLOCKED)).is(201);
    for page in ["/", "/projects/agent", "releases/2", "releases/2/export?format=html"] {
        owner.get(page).is(200).says("no worse than before; 1 class is below target");
    }
    owner.post("notifications/badge", &[("on", "true")]).is(303);
    owner.get("badge.svg").says("no worse").lacks("passed");
}

#[test]
fn compare_shows_differently_attacked_runs_on_the_attacks_that_both_have() {
    let server = Server::seeded();
    let family = |name: &str, failing| {
        trials("email", failing)
            .replace("\"class\"", &format!("\"mutation_family\":\"{name}\",\"class\""))
    };
    server.token("ci").submit("v1", &family("mild", 3)).is(201);
    server.token("ci").submit("v2", &(family("mild", 2) + &family("strong", 90))).is(201);
    let page = server.browser("viewer").get("releases/2/compare");
    page.says("not like for like").says("2/1,000").says("3/1,000");
}
