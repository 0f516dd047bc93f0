//! A server behind a proxy, beside another, and when it is told to stop.

use std::net::TcpStream;
use std::thread;

use nix::sys::signal::Signal;

use crate::harness::{
    Client, Database, HELD, PASSING, PASSWORD, Reply, Server, Unfinished, trials, until,
};

const PUBLIC_URL: &str = "https://holdpoint.example.com";

fn sign_in(server: &Server, password: &str, header: (&str, &str)) -> Reply {
    let browser = server.anonymous();
    let request = browser.request("POST", "/login").header(header.0, header.1);
    browser.send(request.form(&[("name", "viewer"), ("password", password)]))
}

#[test]
fn the_public_url_sets_links_cookies_and_the_origin_of_forms() {
    let database = Database::seeded();
    let server = Server::on(&database).with(&[("HOLDPOINT_PUBLIC_URL", PUBLIC_URL)]).started();
    let release = server.token("ci").submit("v1", &trials("email", PASSING)).json();
    assert_eq!(release["url"], format!("{PUBLIC_URL}/projects/agent/releases/1"));
    let signed_in = sign_in(&server, PASSWORD, ("origin", PUBLIC_URL)).is(303);
    for attribute in ["; Secure", "; HttpOnly", "; SameSite=Lax"] {
        assert!(signed_in.header("set-cookie").contains(attribute), "{signed_in:?}");
    }
    for origin in ["http://holdpoint.example.com", "https://other.example.com", "null"] {
        sign_in(&server, PASSWORD, ("origin", origin)).is(403);
    }
    let with_path = format!("holdpoint serve --listen 127.0.0.1:0 --public-url {PUBLIC_URL}/gate");
    database.shell().run(&with_path).exits(2).tells("without a path");
}

#[test]
fn only_a_trusted_proxy_tells_clients_apart() {
    for (trusted, status_of_another) in [("10.0.0.0/8,127.0.0.1", 303), ("10.0.0.0/8", 429)] {
        let server = Server::on(&Database::seeded());
        let server = server.with(&[("HOLDPOINT_TRUSTED_PROXIES", trusted)]).started();
        let from = |password, hops: &str| sign_in(&server, password, ("x-forwarded-for", hops));
        for invented in 0..10 {
            from("wrong", &format!("198.51.100.{invented}, 192.0.2.1")).is(401);
        }
        assert_ne!(from(PASSWORD, "192.0.2.1").is(429).header("retry-after"), "");
        from(PASSWORD, "192.0.2.2").is(status_of_another);
    }
}

#[test]
fn replies_are_compressed_but_uploaded_files_keep_their_bytes() {
    let server = Server::seeded();
    let (ci, run) = (server.token("ci"), trials("email", PASSING));
    ci.submit("v1", &run).is(201);
    let get = |path| ci.send(ci.request("GET", path).header("accept-encoding", "gzip")).is(200);
    for path in ["/login", "/assets/style.css", "releases/1/cases"] {
        assert_eq!(get(path).header("content-encoding"), "gzip");
        assert!(get(path).body.len() < ci.get(path).body.len());
    }
    assert_eq!(get("releases/1/artifacts/1").text(), run);
}

#[test]
fn a_request_under_way_is_finished_before_the_server_stops() {
    let mut server = Server::seeded();
    let upload = Unfinished::upload(&server.token("ci"), "v1", &trials("email", PASSING));
    server.process().signal(Signal::SIGTERM);
    until("the port to close", || TcpStream::connect(server.url.replace("http://", "")).is_err());
    assert_eq!(upload.finish(), 201);
    server.process().wait().exits(0);
    server.database.verify().exits(0).prints("1 release");
}

#[test]
fn two_servers_share_sessions_and_holds() {
    // Both migrate the same new database at once.
    let new = Database::empty();
    thread::scope(|scope| {
        let starting = [(); 2].map(|()| scope.spawn(|| Server::on(&new).started()));
        starting.map(|server| server.join().unwrap().anonymous().get("/readyz").is(200))
    });

    let mut one = Server::seeded();
    let other = Server::on(&one.database).started();
    let at = |server: &Server, client: &Client| {
        let mut moved = client.clone();
        moved.url = server.url.clone();
        moved
    };
    one.token("owner").save_policy("[hold]\nquorum = 2").is(200);
    other.token("ci").submit("v1", &trials("email", HELD)).is(201);
    one.token("ci").submit("v1", &trials("email", HELD)).is(200);
    let mut waiting = one.shell("ci").spawn("exec holdpoint status --build v1 --wait 10m");
    let browser = one.browser("approver");
    at(&other, &browser).get("/").is(200).says("Waiting for you");

    one.token("approver").approve(1).is(201);
    other.token("approver").approve(1).is(409);
    other.token("lead").approve(1).is(201);
    waiting.wait().exits(0);

    let second = other.browser("viewer");
    at(&one, &second).post("/logout", &[]).is(303);
    assert_eq!(one.database.count("tower_sessions.session"), 1);
    one.kill();
    at(&other, &browser).get("releases/1").is(200).says("approved");
    other.database.verify().exits(0);
}
