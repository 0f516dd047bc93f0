//! The status badge.

use crate::harness::{HELD, PASSING, Server, trials};

#[test]
fn the_badge_is_public_only_while_an_owner_has_it_on() {
    let server = Server::seeded();
    let (anyone, owner) = (server.anonymous(), server.browser("owner"));
    let unknown = anyone.get("/projects/nothing/badge.svg").is(404).text();
    assert_eq!(anyone.get("badge.svg").is(404).text(), unknown);

    owner.post("notifications/badge", &[("on", "true")]).is(303);
    let badge = anyone.get("badge.svg").is(200).says("holdpoint: no release");
    assert_eq!(
        [badge.header("content-type"), badge.header("cache-control")],
        ["image/svg+xml", "no-store"]
    );
    anyone.get("/projects/other/badge.svg").is(404);
    owner.get("notifications").says(&format!("({}/projects/agent/badge.svg)", server.url));

    owner.post("notifications/badge", &[("on", "false")]).is(303);
    anyone.get("badge.svg").is(404);
    owner.get("audit").says("turned on the public status badge");
}

#[test]
fn the_badge_follows_the_newest_build_of_the_main_branch() {
    let server = Server::seeded();
    let (ci, shows) = (server.token("ci"), |word: &str| {
        server.anonymous().get("badge.svg").says(&format!("holdpoint: {word}"));
    });
    server.browser("owner").post("notifications/badge", &[("on", "true")]).is(303);
    ci.submit("v1", &trials("email", HELD)).is(201);
    ci.submit("v2", &trials("email", HELD)).is(201);
    ci.submit_with(&[("build", "v3"), ("branch", "topic")], &trials("email", PASSING)).is(201);
    shows("held");
    server.database.execute("UPDATE holds SET expires_at = now()");
    shows("expired");
    ci.submit("v1", &trials("email", PASSING)).is(201);
    shows("expired");
    ci.submit("v4", &trials("email", PASSING)).is(201);
    shows("passed");
}
