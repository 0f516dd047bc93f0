//! Releases, holds and people.

use crate::harness::{HELD, Server, trials};

#[test]
fn a_held_build_ships_once_it_is_approved_on_any_server() {
    let mut server = Server::seeded();
    let twin = Server::on(&server.database).started();
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    server.shell("ci").run("holdpoint status --build v1").exits(3);
    server.kill();
    twin.token("approver").approve(1).is(201);
    server.start();
    server.browser("viewer").get("releases/1").is(200).says("approved");
    server.shell("ci").run("holdpoint status --build v1").exits(0);
    server.stop().exits(0);
    server.database.verify().exits(0).prints("1 release");
}
