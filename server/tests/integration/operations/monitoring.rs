//! Metrics and logs.

use serde_json::Value;

use super::shut_out;
use crate::harness::{Client, Database, HELD, PASSWORD, Server, trials};

#[test]
fn metrics_take_their_own_token() {
    let database = Database::seeded();
    let off = Server::on(&database).with(&[("HOLDPOINT_METRICS_TOKEN", "")]).started();
    Client::new(&off.url, Some("")).get("/metrics").is(404);

    let server = Server::on(&database).with(&[("HOLDPOINT_METRICS_TOKEN", "scraper")]).started();
    let (ci, scraper) = (server.token("ci"), Client::new(&server.url, Some("scraper")));
    ci.submit("v1", &trials("email", HELD)).is(201);
    ci.send(ci.request("BREW", "/made-up")).is(404);
    for stranger in [server.anonymous(), server.browser("admin"), server.token("admin")] {
        stranger.get("/metrics").is(401).lacks("agent");
    }
    scraper.get("releases").is(401);
    let submitted = r#"method="POST",route="/api/v1/projects/{project}/releases""#;
    (scraper.get("/metrics").is(200))
        .says(&format!("holdpoint_http_requests_total{{{submitted},status=\"201\"}} 1\n"))
        .says(&format!("holdpoint_http_request_duration_seconds_count{{{submitted}}} 1\n"))
        .says("holdpoint_releases{project=\"agent\",status=\"held\"} 1\n")
        .says("holdpoint_next_hold_expiry_seconds{project=\"agent\"} 25")
        .says("holdpoint_database_up 1\n")
        .lacks("made-up")
        .lacks("BREW");

    shut_out(&database);
    scraper.get("/metrics").is(200).says("holdpoint_database_up 0\n").says("http_requests_total");
}

#[test]
fn the_log_has_each_request_and_no_secret_at_any_level() {
    let settings = [("HOLDPOINT_LOG_FORMAT", "json"), ("HOLDPOINT_LOG", "trace")];
    let mut server = Server::on(&Database::empty()).with(&settings).started();
    let [greeting, _] = server.process().output();
    let (secret, browser) = (greeting.split("secret=").nth(1).unwrap().trim(), server.anonymous());
    browser.get(&format!("/setup?secret={secret}")).is(200);
    browser.get(&format!("/setup%3Fsecret={secret}")).is(404);
    let form = [("secret", secret), ("name", "admin"), ("password", PASSWORD)];
    let signed_in = browser.post("/setup", &form).is(303);
    let session = signed_in.header("set-cookie").split(['=', ';']).nth(1).unwrap();
    browser.post("/admin/projects", &[("project", "agent")]).is(303);
    let token = server.database.shell().run("holdpoint admin token add agent --read-only").out;
    Client::new(&server.url, Some(token.trim())).get("builds/v1%0Aforged").is(404);

    let log = server.stop().exits(0).err;
    for secret in [secret, PASSWORD, session, token.trim()] {
        assert!(!log.contains(secret), "the log has {secret}");
    }
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    let answers: Vec<_> = lines.filter(|line| line["message"] == "answered").collect();
    let last = answers.last().unwrap();
    assert_eq!(last["status"], 404);
    assert_eq!(last["span"]["path"], "/api/v1/projects/agent/builds/v1%0Aforged");
    assert_eq!(last["span"]["client"], "127.0.0.1");
}
