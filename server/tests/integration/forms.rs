//! A form that a page gave out acts once, wherever and however often it is posted.

use crate::harness::{Client, HELD, Reply, Server, trials};

fn token_in(reply: Reply) -> String {
    let text = reply.is(200).text();
    text.split_once(">holdpoint_").unwrap().1.chars().take(64).collect()
}

fn add_token(browser: &Client, key: &str, label: &str) -> Reply {
    browser.post("tokens", &[("_once", key), ("label", label), ("job", "deploy")])
}

#[test]
fn repeats_on_two_servers_make_one_token_and_all_show_it() {
    let first = Server::seeded();
    let second = Server::on(&first.database).started();
    let here = first.browser("owner");
    let mut there = here.clone();
    there.url = second.url.clone();
    let shown = std::thread::scope(|scope| {
        [&here, &there, &here, &there]
            .map(|browser| scope.spawn(|| token_in(add_token(browser, "a", "deploy"))))
            .map(|thread| thread.join().unwrap())
    });
    assert!(shown.iter().all(|token| *token == shown[0]), "{shown:?}");
    assert_eq!(first.database.count("tokens WHERE label = 'deploy'"), 1);
    let readable = format!("form_receipts WHERE position('{}'::bytea IN outcome) > 0", shown[0]);
    assert_eq!([readable.as_str(), "form_receipts"].map(|it| first.database.count(it)), [0, 1]);

    // Another key, other words or another person make another act.
    for (browser, key, label) in
        [(&here, "b", "deploy"), (&here, "a", "other"), (&first.browser("admin"), "a", "deploy")]
    {
        assert_ne!(token_in(add_token(browser, key, label)), shown[0]);
    }
    first.database.verify().exits(0);
}

#[test]
fn a_refused_form_can_be_sent_again_and_a_repeated_decision_is_no_conflict() {
    let server = Server::seeded();
    let (admin, approver) = (server.browser("admin"), server.browser("approver"));
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    let form = [("_once", "a"), ("decision", "reject"), ("note", "It leaks."), ("ticket", "n/a")];
    admin.post("members", &[("name", "approver"), ("role", "viewer")]).is(303);
    approver.post("releases/1/decide", &form).is(403).says("It leaks.");
    admin.post("members", &[("name", "approver"), ("role", "approver")]).is(303);
    for _ in 0..2 {
        approver.post("releases/1/decide", &form).is(303);
    }
    approver.post("releases/1/decide", &form[1..]).is(409).says("It was not recorded");
}

#[test]
fn a_form_posted_after_the_sign_in_has_ended_comes_back_without_its_secrets() {
    let server = Server::seeded();
    let form = [("_once", "a"), ("kind", "github"), ("label", "Checks"), ("token", "synthetic")];
    let reply = server.anonymous().post("notifications", &form).is(401);
    reply.says(r#"value="/projects/agent/notifications""#).says("Checks").lacks("synthetic");
    assert_eq!(server.database.count("targets WHERE kind <> 'email'"), 0);
}

#[test]
fn adopting_from_a_page_that_predates_another_baseline_says_so() {
    let server = Server::seeded();
    let (ci, owner) = (server.token("ci"), server.browser("owner"));
    for build in ["v1", "v2"] {
        ci.submit(build, &trials("email", HELD)).is(201);
    }
    let none = "there is no baseline";
    owner.get("releases/1").says(none);
    let form = [("action", "adopt"), ("reason", "A start."), ("_seen:baseline", none)];
    owner.post("releases/2/manage", &form).is(303);
    owner.post("releases/1/manage", &form).is(409).says("the baseline is release 2");
}

#[test]
fn the_pulse_changes_with_ones_own_projects_and_with_no_other() {
    let server = Server::seeded();
    let browsers = ["viewer", "outsider"].map(|name| server.browser(name));
    let pulses = || browsers.each_ref().map(|browser| browser.get("/data/pulse").is(200).text());
    let before = pulses();
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    let after = pulses();
    assert_eq!([before[0] == after[0], before[1] == after[1]], [false, true]);
}
