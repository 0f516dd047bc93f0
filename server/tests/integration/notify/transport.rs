//! TLS under a private authority, and a proxy.

use holdpoint_domain::ledger::target_kind::Kind::{self, Email, Slack};

use super::mailbox::Mailbox;
use super::service::{HOOK, Service};
use super::{add, logs, target};
use crate::harness::tls::{Authority, Opening, PROXIED_HOST};
use crate::harness::{Database, Server};

fn test(server: &Server, kind: Kind, outcome: &str) {
    server.shell("owner").run(&format!("holdpoint target test {}", target(server, kind))).exits(0);
    logs(server, kind, outcome);
}

#[test]
fn mail_goes_over_tls_only_to_a_server_that_is_trusted() {
    let (authority, mailbox, database) =
        (Authority::generate(), Mailbox::start(), Database::seeded());
    let wrapped = format!("smtps://{}", authority.front(&mailbox.url, Opening::None));
    let started =
        format!("smtp://{}?tls=required", authority.front(&mailbox.url, Opening::StartTls));
    for url in [wrapped, started] {
        let server = || mailbox.server_on(&database).with(&[("HOLDPOINT_SMTP_URL", &url)]);
        test(&server().started(), Email, "failed");
        test(&server().with(&[authority.trusted()]).started(), Email, "delivered");
    }
    assert_eq!(mailbox.record().mails.len(), 2);
}

#[test]
fn a_mail_password_never_goes_in_the_clear() {
    let database = Database::seeded();
    for (rest, reason) in [
        ("", "in the clear"),
        ("?tls=opportunistic", "in the clear"),
        ("?starttls=required", "not tls"),
    ] {
        let url = format!("smtp://user:synthetic@mail.invalid{rest}");
        let line = format!(
            "holdpoint serve --listen 127.0.0.1:0 --mail-from a@example.com --smtp-url '{url}'"
        );
        assert!(!database.shell().run(&line).exits(2).tells(reason).err.contains("synthetic"));
    }
}

#[test]
fn a_webhook_and_the_command_line_trust_a_private_authority() {
    let (authority, slack, database) =
        (Authority::generate(), Service::start(Slack), Database::seeded());
    let address = format!("https://{}{HOOK}", authority.front(&slack.address, Opening::None));
    let wary = Server::on(&database).started();
    add(&wary.browser("admin"), Slack, &address, true).is(303);
    test(&wary, Slack, "failed: The request failed: invalid peer certificate");
    drop(wary);
    let server = Server::on(&database).with(&[authority.trusted()]).started();
    test(&server, Slack, "delivered");

    let url = format!("https://{}", authority.front(&server.url, Opening::None));
    let shell = server.shell("ci").with(&[("HOLDPOINT_URL", &url), ("DATABASE_URL", "")]);
    shell.run("holdpoint doctor").exits(1).prints("set HOLDPOINT_CA_FILE");
    shell.with(&[authority.trusted()]).run("holdpoint doctor").exits(0);
}

#[test]
fn the_proxy_carries_all_but_what_no_proxy_names() {
    let (authority, slack) = (Authority::generate(), Service::start(Slack));
    let proxy = |behind: &str| format!("http://{}", authority.front(behind, Opening::Connect));
    let variables =
        [authority.trusted(), ("HTTPS_PROXY", &proxy(&slack.address)), ("NO_PROXY", "127.0.0.1")];
    let server = Server::on(&Database::seeded()).with(&variables).started();
    add(&server.browser("owner"), Slack, &format!("https://{PROXIED_HOST}{HOOK}"), false).is(303);
    test(&server, Slack, "delivered");
    let direct = format!("https://{}{HOOK}", authority.front(&slack.address, Opening::None));
    add(&server.browser("admin"), Slack, &direct, true).is(303);
    test(&server, Slack, "delivered");
    assert_eq!(slack.record().accepted.len(), 2);

    let url = format!("https://{PROXIED_HOST}");
    let variables =
        [authority.trusted(), ("HTTPS_PROXY", &proxy(&server.url)), ("HOLDPOINT_URL", &url)];
    server.shell("ci").with(&variables).run("holdpoint submit run.jsonl --build v1").exits(0);
}
