//! Email: who gets it, and a mail server's faults.

use holdpoint_domain::ledger::target_kind::Kind::Email;

use super::mailbox::Mailbox;
use super::{drain, hurry, log, logs, target};
use crate::harness::{BLOCKED, Database, HELD, Server, trials, until};

fn with_mail() -> (Server, Mailbox) {
    let mailbox = Mailbox::start();
    (mailbox.server_on(&Database::seeded()).started(), mailbox)
}

#[test]
fn approvers_are_asked_and_reminded_and_everyone_concerned_hears_the_end() {
    let (server, mailbox) = with_mail();
    server.token("owner").save_policy("[hold]\nquorum = 2");
    let fields = [("build", "v1"), ("author", "Owner@example.com")];
    server.token("submitter").submit_with(&fields, &trials("email", HELD)).is(201);
    drain(&server);
    assert_eq!(mailbox.readers("Approval needed: agent release 1"), ["approver", "lead"]);
    let mail = mailbox.record().mails[0].1.replace("=\r\n", "");
    assert!(mail.contains(&format!("\r\n{}/projects/agent/releases/1\r\n", server.url)), "{mail}");
    assert!(mail.contains("Auto-Submitted: auto-generated") && !mail.contains("case-"), "{mail}");

    server.token("approver").approve(1).is(201);
    server.database.execute("UPDATE reminders SET due_at = now()");
    until("the reminder", || server.database.count("reminders") == 0);
    drain(&server);
    assert_eq!(mailbox.readers("Hold about to expire"), ["lead"]);

    server.token("lead").approve(1).is(201);
    drain(&server);
    assert_eq!(mailbox.readers("Approved"), ["approver", "lead", "owner", "submitter"]);
}

#[test]
fn a_block_goes_to_owners_and_to_an_author_only_if_they_may_read_the_project() {
    let (server, mailbox) = with_mail();
    for author in ["viewer", "outsider"] {
        let fields = [("build", author), ("author", author)];
        server.token("ci").submit_with(&fields, &trials("email", BLOCKED)).is(201);
    }
    drain(&server);
    assert_eq!(mailbox.readers("Blocked"), ["owner", "owner", "viewer"]);
}

#[test]
fn people_hear_of_failures_that_someone_else_assigns_to_them() {
    let (server, mailbox) = with_mail();
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    for assignee in ["submitter", "owner"] {
        server
            .browser("owner")
            .post("failures", &[("id", "1"), ("id", "2"), ("assignee", assignee)])
            .is(303);
    }
    drain(&server);
    assert_eq!(mailbox.readers("Yours to fix: 2 failures in agent"), ["submitter"]);
}

#[test]
fn a_refusal_is_final_and_a_test_goes_to_whoever_asked() {
    let (server, mailbox) = with_mail();
    mailbox.record().refusal = Some((550, "No such mailbox"));
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    logs(&server, Email, "failed: SMTP permanent error (550): No such mailbox");

    mailbox.record().refusal = None;
    server.browser("admin").post("notifications/test", &[("id", &target(&server, Email))]).is(303);
    drain(&server);
    assert_eq!(mailbox.readers(""), ["admin"]);

    server.database.execute("UPDATE users SET email = NULL");
    let asked =
        server.browser("owner").post("notifications/test", &[("id", &target(&server, Email))]);
    asked.is(422).says("your account has no address");
}

#[test]
fn a_rate_limit_is_retried_but_not_for_someone_who_has_left() {
    let (server, mailbox) = with_mail();
    mailbox.record().refusal = Some((450, "Too many messages"));
    server.token("submitter").submit("v1", &trials("email", BLOCKED)).is(201);
    logs(&server, Email, "waiting: SMTP transient error (450)");
    server.database.execute("DELETE FROM members WHERE role = 'submitter'");
    until("a retry", || {
        server
            .database
            .execute("UPDATE deliveries SET due_at = now() WHERE recipient = 'submitter'");
        log(&server, Email)[1].starts_with("skipped")
    });
    mailbox.record().refusal = None;
    hurry(&server);
    assert_eq!(mailbox.readers(""), ["owner"]);
}

#[test]
fn a_silent_mail_server_times_out_and_is_tried_again() {
    let mailbox = Mailbox::start();
    let server =
        mailbox.server_on(&Database::seeded()).with(&[("HOLDPOINT_DELIVERY_TIMEOUT", "2s")]);
    let server = server.started();
    mailbox.record().is_silent = true;
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    logs(&server, Email, "waiting: No answer within 2s");
    mailbox.record().is_silent = false;
    hurry(&server);
    assert_eq!(log(&server, Email), ["delivered: SMTP 250"]);
}

#[test]
fn without_a_mail_server_the_page_says_what_is_missing() {
    let server = Server::seeded();
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    logs(&server, Email, "skipped: No mail server");
    server.browser("owner").get("notifications").is(200).says("--smtp-url");
}

#[test]
fn bad_settings_stop_the_server_without_showing_the_password() {
    let database = Database::seeded();
    let serve = |url: &str, from: &str| {
        let settings = [("HOLDPOINT_SMTP_URL", url), ("HOLDPOINT_MAIL_FROM", from)];
        database.shell().with(&settings).run("holdpoint serve --listen 127.0.0.1:0").exits(2)
    };
    let ran = serve("imap://me:synthetic@localhost", "a@example.com").tells("--smtp-url must");
    assert!(!ran.err.contains("synthetic"));
    serve("smtp://localhost", "nobody").tells("--mail-from must");
}

#[test]
fn one_failing_reader_marks_the_target_and_an_ended_hold_is_not_asked_about_again() {
    let (server, mailbox) = with_mail();
    mailbox.record().refusal = Some((550, "No such mailbox"));
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    drain(&server);
    mailbox.record().refusal = None;
    let owner = server.browser("owner");
    let again = |name: &str| {
        let first = format!("SELECT min(id)::text FROM deliveries WHERE recipient = '{name}'");
        let id: String = server.database.value(&first);
        owner.post("notifications/replay", &[("id", &id)])
    };
    for name in ["lead", "owner"] {
        again(name).is(303);
    }
    drain(&server);
    owner.get("notifications").says("approver: SMTP permanent error");

    server.token("lead").approve(1).is(201);
    again("approver").is(409).says("a hold that has ended");
    owner.get("notifications").says("The hold has ended");
}
