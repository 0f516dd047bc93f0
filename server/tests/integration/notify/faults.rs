//! Each HTTP service's refusal, time-out, rate limit and passing fault.

use chrono::Utc;
use holdpoint_domain::ledger::target_kind::Kind::{self, Github, Gitlab, Slack, Webhook};

use super::service::{HOOK, Mood, Service, TOKEN};
use super::{COMMIT, connect, deliveries, hurry, log, logs, pass_over};
use crate::harness::{BLOCKED, Database, Server, trials};

const KINDS: [Kind; 4] = [Slack, Webhook, Github, Gitlab];

/// A stand-in of each kind in the given mood, and one delivery to each.
fn block_with(server: &Server, mood: impl Fn(Kind) -> Mood) -> [Service; 4] {
    let services = KINDS.map(|kind| {
        let service = connect(server, kind);
        service.set(mood(kind));
        service
    });
    server.token("ci").submit(COMMIT, &trials("email", BLOCKED)).is(201);
    services
}

fn recover(server: &Server, services: &[Service]) {
    services.iter().for_each(|service| service.set(Mood::Normal));
    hurry(server);
    for kind in KINDS {
        assert!(log(server, kind).iter().all(|entry| entry.starts_with("delivered")), "{kind}");
    }
}

#[test]
fn a_refusal_is_final_and_the_page_says_why_without_any_secret() {
    let server = Server::seeded();
    let refusals = |kind| match kind {
        Slack => (403, "action_prohibited", "failed: HTTP 403: action_prohibited"),
        Webhook => (410, HOOK, "failed: HTTP 410"),
        Github => (403, r#"{"message": "No access"}"#, "failed: HTTP 403: No access"),
        _ => (401, r#"{"message": "synthetic-token expired"}"#, "failed: HTTP 401: … expired"),
    };
    let services =
        block_with(&server, |kind| Mood::Answers(refusals(kind).0, vec![], refusals(kind).1));
    hurry(&server);
    for (kind, service) in KINDS.into_iter().zip(&services) {
        assert_eq!(log(&server, kind), [refusals(kind).2]);
        assert_eq!(service.record().requests.len(), 1);
    }
    let page = server.browser("owner").get("notifications").is(200);
    page.says("failing").says("action_prohibited").lacks(TOKEN).lacks(HOOK);
    assert!(!server.log().contains(TOKEN) && !server.log().contains(HOOK));
}

#[test]
fn a_server_error_is_retried_with_the_same_message() {
    let server = Server::seeded();
    let services = block_with(&server, |_| Mood::Answers(500, vec![], ""));
    KINDS.into_iter().for_each(|kind| logs(&server, kind, "waiting: HTTP 500"));
    let soon = "deliveries WHERE state = 'waiting' AND due_at < queued_at + interval '5 seconds'";
    assert_eq!(server.database.count(&format!("{soon} AND attempts > 0")), 0);
    recover(&server, &services);
    for service in &services {
        let record = service.record();
        let [first, .., last] = &record.requests[..] else { panic!("one attempt") };
        assert_eq!(first.body, last.body);
        assert_eq!(first.headers.get("webhook-id"), last.headers.get("webhook-id"));
        assert_eq!(record.accepted.len(), 1);
    }
}

#[test]
fn a_service_that_never_answers_times_out_and_is_retried() {
    let server =
        Server::on(&Database::seeded()).with(&[("HOLDPOINT_DELIVERY_TIMEOUT", "2s")]).started();
    let services = block_with(&server, |_| Mood::Stalls);
    KINDS.into_iter().for_each(|kind| logs(&server, kind, "waiting: No answer within 2s"));
    recover(&server, &services);
}

#[test]
fn a_rate_limit_rests_the_whole_target_for_as_long_as_it_asks() {
    let server = Server::seeded();
    let reset = (Utc::now().timestamp() + 3600).to_string();
    let spent = vec![("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", reset)];
    let services = block_with(&server, |kind| match kind {
        Github => Mood::Answers(403, spent.clone(), ""),
        _ => Mood::Answers(429, vec![("retry-after", "3600".to_owned())], ""),
    });
    KINDS.into_iter().for_each(|kind| logs(&server, kind, "waiting: HTTP 4"));
    server.token("ci").submit(&"f".repeat(40), &trials("email", BLOCKED)).is(201);
    pass_over(&server);
    let resting = "free_at - now() BETWEEN interval '50 minutes' AND interval '1 hour'";
    for kind in KINDS {
        let sql = format!(
            "SELECT array(SELECT attempts FROM {} AND {resting} ORDER BY d.id)",
            deliveries(kind)
        );
        assert_eq!(server.database.value::<Vec<i32>>(&sql), [1, 0], "{kind}");
    }
    services.iter().for_each(|service| service.set(Mood::Normal));
    server.database.execute("UPDATE targets SET free_at = now()");
    recover(&server, &services);
    assert!(services.iter().all(|service| service.record().accepted.len() == 2));
}

#[test]
fn a_redirect_is_not_followed() {
    let (server, elsewhere) = (Server::seeded(), Service::start(Webhook));
    block_with(&server, |_| Mood::Answers(307, vec![("location", elsewhere.address.clone())], ""));
    hurry(&server);
    for kind in KINDS {
        let [line] = &log(&server, kind)[..] else { panic!("{kind:?} was tried again") };
        assert!(line.starts_with("failed: HTTP 307: a redirect, which is not followed"), "{line}");
    }
    assert_eq!(elsewhere.record().connections, 0);
}
