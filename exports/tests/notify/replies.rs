//! What each service's replies mean, and the waits between attempts.

use std::time::Duration;

use chrono::DateTime;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::ledger::target_kind::Kind::{Github, Gitlab, Slack, Webhook};
use holdpoint_exports::notify::{DeliveryState, MAX_ATTEMPTS, Outcome, Reply};

/// Thu, 01 Jan 1970 00:16:40 GMT
const NOW: i64 = 1000;

fn outcome(kind: Kind, reply: Reply) -> Outcome {
    reply.outcome(kind, DateTime::from_timestamp(NOW, 0).unwrap())
}

fn reply(status: u16, body: &str) -> Reply<'_> {
    Reply { status, body, ..Reply::default() }
}

fn pause(kind: Kind, reply: Reply) -> u64 {
    match outcome(kind, reply) {
        Outcome::Limited(_, pause) => pause.as_secs(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn retry_after_is_seconds_or_a_date_and_at_most_a_day() {
    for (header, seconds) in [
        ("120", 120),
        ("Thu, 01 Jan 1970 00:20:00 GMT", 200),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 1),
        ("-5", 1),
        ("9223372036854775807", 86_400),
        ("soon", 60),
    ] {
        let limited = Reply { retry_after: Some(header), ..reply(429, "") };
        assert_eq!(pause(Slack, limited), seconds, "{header}");
    }
    assert_eq!(pause(Webhook, Reply { retry_after: Some("7"), ..reply(503, "") }), 7);
}

#[test]
fn a_403_from_github_is_final_unless_it_is_a_rate_limit() {
    let spent = Reply { remaining: Some("0"), reset: Some("1900"), ..reply(403, "") };
    assert_eq!(pause(Github, spent), 900);
    assert_eq!(pause(Github, Reply { retry_after: Some("30"), ..spent }), 30);
    assert_eq!(pause(Github, reply(403, r#"{"message": "A secondary rate limit"}"#)), 60);
    let denied = Reply { remaining: Some("4999"), body: r#"{"message": "No access"}"#, ..spent };
    assert_eq!(outcome(Github, denied), Outcome::Refused("HTTP 403: No access".into()));
}

#[test]
fn each_service_has_its_own_idea_of_a_final_answer() {
    let twice = r#"{"message": "Cannot transition status via :enqueue from :pending"}"#;
    let other = r#"{"message": "Cannot transition status via :enqueue from :running"}"#;
    assert!(matches!(outcome(Gitlab, reply(400, twice)), Outcome::Delivered(_)));
    assert!(matches!(outcome(Gitlab, reply(400, other)), Outcome::Refused(_)));
    assert!(matches!(outcome(Gitlab, reply(409, "")), Outcome::Faulted(_)));
    assert!(matches!(outcome(Slack, reply(404, "")), Outcome::Refused(_)));
    assert!(matches!(outcome(Webhook, reply(404, "")), Outcome::Faulted(_)));
    assert!(matches!(outcome(Webhook, reply(410, "")), Outcome::Gone(_)));
    assert!(matches!(outcome(Github, reply(410, "")), Outcome::Refused(_)));
}

#[test]
fn a_page_that_echoes_the_address_stays_out_of_the_log() {
    for kind in [Slack, Webhook, Github] {
        assert_eq!(
            outcome(kind, reply(404, "Cannot POST /services/T1/secret")).remark(),
            "HTTP 404"
        );
    }
    assert_eq!(outcome(Slack, reply(404, "no_service")).remark(), "HTTP 404: no_service");
}

#[test]
fn waits_grow_until_the_attempts_are_used_up() {
    let fault = Outcome::Faulted(String::new());
    let waits: Vec<_> = (1..MAX_ATTEMPTS).map(|attempt| fault.settle(attempt, 0.0)).collect();
    assert!(waits.iter().all(|(state, _)| *state == DeliveryState::Waiting));
    assert!(waits.is_sorted() && waits[0].1 == Duration::from_secs(5));
    assert_eq!(fault.settle(2, 1.0).1.as_secs(), 66);

    let limited = Outcome::Limited(String::new(), Duration::from_secs(90));
    assert_eq!([1, 3].map(|attempt| limited.settle(attempt, 0.0).1.as_secs()), [90, 300]);
    for outcome in [fault, limited] {
        assert_eq!(outcome.settle(MAX_ATTEMPTS, 0.0).0, DeliveryState::Failed);
    }
}
