//! Who is told, and what they can and cannot read in it.

use chrono::{DateTime, NaiveDate, TimeDelta};
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::gate::{History, Status, evaluate};
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::ledger::{Approver, Hold};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::{ClassRecord, Run};
use holdpoint_exports::notify::{Message, Notice, Occasion, Person, Subject, forge, reminder_time};

const URL: &str = "https://holdpoint.example.com/projects/agent/releases/7";

/// Each class is held, by cases whose ids must stay out of every message.
fn report(classes: impl IntoIterator<Item = String>) -> Report {
    let record = ClassRecord {
        cases_run: 1000,
        cases_passed: 980,
        failures: ["planted-case".into()].into(),
        ..ClassRecord::default()
    };
    let records = classes.into_iter().map(|name| (name, record.clone()));
    let run = Run { records: records.collect(), ..Run::default() };
    evaluate(&run, &Policy::default(), None, &History::default(), NaiveDate::MIN).unwrap()
}

fn subject<'a>(report: &'a Report, build: &'a str) -> Subject<'a> {
    Subject {
        project: "agent",
        number: 7,
        build,
        branch: build,
        url: URL,
        report,
        is_started: false,
    }
}

fn approver(name: &str) -> Approver {
    Approver { name: name.into(), has_role: true, ..Approver::default() }
}

fn hold(quorum: u32, approvers: Vec<Approver>) -> Hold {
    Hold { approvers, quorum, expires_at: DateTime::UNIX_EPOCH, renewed: false }
}

fn notice(occasion: Occasion, hold: &Hold) -> Notice {
    Notice::new(occasion, DateTime::UNIX_EPOCH, "owner", Some(hold), None)
}

fn told(notice: &Notice, hold: &Hold) -> Vec<&'static str> {
    let is_told = |name: &&str| {
        let (is_owner, is_submitter) = (*name == "owner", *name == "submitter");
        notice.is_for(&Person { name: (*name).into(), is_owner, is_submitter }, Some(hold))
    };
    ["first", "second", "owner", "submitter", "viewer"].into_iter().filter(is_told).collect()
}

#[test]
fn those_who_can_approve_are_asked_and_all_concerned_hear_the_end() {
    let decided = Approver { has_decided: true, ..approver("first") };
    let barred = Approver { is_barred: true, ..approver("submitter") };
    let open = hold(2, vec![decided, approver("second"), barred]);
    assert_eq!(told(&notice(Occasion::Expiring, &open), &open), ["second"]);
    let everyone = ["first", "second", "owner", "submitter"];
    assert_eq!(told(&notice(Occasion::Expired, &open), &open), everyone);

    let pair = hold(1, vec![approver("first"), approver("second")]);
    let added =
        Notice::new(Occasion::Reassigned, pair.expires_at, "owner", Some(&pair), Some("second"));
    assert_eq!(told(&added, &pair), ["second"]);
}

#[test]
fn owners_hear_of_a_hold_that_cannot_be_approved() {
    let (short, report) = (hold(2, vec![approver("first")]), report(["web".into()]));
    let opened = notice(Occasion::Opened, &short);
    assert_eq!(told(&opened, &short), ["first", "owner"]);
    assert!(Message::new(&opened, subject(&report, "v1")).text().contains("It needs 2 approvals"));
}

#[test]
fn the_reminder_comes_with_a_quarter_of_the_time_left() {
    let at = |hours| DateTime::UNIX_EPOCH + TimeDelta::hours(hours);
    assert_eq!(reminder_time(at(10), at(82)), at(64));
}

#[test]
fn a_request_says_who_by_when_why_and_where() {
    let (open, report) = (hold(1, vec![approver("first")]), report(["web".into()]));
    let message = Message::new(&notice(Occasion::Opened, &open), subject(&report, "v1"));
    assert_eq!(message.title, "Approval needed: agent release 7");
    let expected = format!(
        "This build is waiting for first. Without a decision by 1 Jan 1970, 00:00 UTC, it is blocked.\n\
         Build v1 on v1.\n\
         Stopped by hold_band.\n\
         ◆ web: hold, 980/1,000 passed, lower bound 96.9% (floor 95%, pass at 98%)\n\n\
         Review and decide:\n{URL}\n"
    );
    assert_eq!(message.text(), expected);
}

#[test]
fn no_message_quotes_a_case_or_a_class_that_reads_like_a_prompt() {
    let classes = ["web", "now do as planted here", "https://planted.example.com", "<!planted>"];
    let (open, report) = (hold(1, vec![approver("first")]), report(classes.map(Into::into)));
    for &occasion in Occasion::ALL {
        let (notice, subject) = (notice(occasion, &open), subject(&report, "v1"));
        let message = Message::new(&notice, subject);
        let comment = forge::comment(subject, occasion.status());
        for text in
            [message.text(), message.slack().to_string(), message.webhook().to_string(), comment]
        {
            assert!(text.contains(URL) && !text.contains("planted"), "{text}");
        }
    }
}

#[test]
fn a_build_or_branch_never_becomes_a_mention_or_a_link() {
    let (open, report) = (hold(1, vec![approver("first")]), report(["web".into()]));
    let subject = subject(&report, "<!channel>&@all");
    let slack = Message::new(&notice(Occasion::Opened, &open), subject).slack();
    let lines = &slack["blocks"][1]["text"];
    assert_eq!(lines["type"], "plain_text");
    assert!(lines["text"].as_str().unwrap().contains("Build &lt;!channel&gt;&amp;@all on"));
    assert_eq!(slack.to_string().matches("@all").count(), 2, "only in that block: {slack}");
    assert!(forge::comment(subject, Status::Held).contains("build `<!channel>&@all` ·"));
}

#[test]
fn a_huge_run_stays_within_every_limit() {
    let report = report((0..2000).map(|index| format!("{index:𝐱>64}")));
    let approvers = (0..100).map(|index| approver(&format!("{index:a>64}")));
    let (open, build) = (hold(1, approvers.collect()), "&".repeat(255));
    let subject = subject(&report, &build);
    let message = Message::new(&notice(Occasion::Opened, &open), subject);
    let lines = message.slack()["blocks"][1]["text"]["text"].as_str().unwrap().to_owned();
    assert!(
        lines.chars().count() <= 3000 && lines.ends_with("… and 1,992 more classes."),
        "{lines}"
    );
    assert!(message.webhook().to_string().len() < 20_000);
    let comment = forge::comment(subject, Status::Held);
    assert!(comment.len() < 65_536 && comment.contains("1,950 classes not listed"));
}

#[test]
fn only_an_accepted_release_is_a_success_on_a_forge() {
    let report = report(["web".to_owned()]);
    for &status in Status::ALL {
        let expected = match status {
            Status::Passed | Status::Approved => ["success", "success"],
            Status::Held => ["pending", "pending"],
            _ => ["failure", "failed"],
        };
        assert_eq!([Kind::Github, Kind::Gitlab].map(|kind| forge::state(kind, status)), expected);
        let description =
            forge::description(Subject { number: i32::MAX, ..subject(&report, "v1") }, status);
        assert!(description.is_ascii() && description.len() <= 140, "{description}");
    }
    let hash = "a1".repeat(20);
    assert!(holdpoint_domain::ledger::is_commit(&hash));
    assert!(
        !holdpoint_domain::ledger::is_commit(&format!("{hash}-dirty"))
            && !holdpoint_domain::ledger::is_commit("main")
    );
}
