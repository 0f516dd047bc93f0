//! Notifications, commit statuses and the badge, against stand-ins on loopback.

mod badge;
mod email;
mod events;
mod faults;
mod forges;
mod mailbox;
mod outbox;
mod page;
mod rules;
mod secrets;
mod service;
mod transport;

use holdpoint_domain::ledger::target_kind::Kind;

use self::service::{REPOSITORY, Service, TOKEN};
use crate::harness::{Client, Reply, Server, until};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// Has the admin add a new stand-in as a target.
fn connect(server: &Server, kind: Kind) -> Service {
    let service = Service::start(kind);
    let label = match server.database.count(&format!("targets WHERE kind = '{kind}'")) {
        0 => String::new(),
        others => format!("Another {others}"),
    };
    let reply = add_as(&server.browser("admin"), &label, kind, &service.address, true);
    if kind == Kind::Webhook {
        let page = reply.is(200).text();
        service.trust(&page[page.find("whsec_").unwrap()..][..70]);
    } else {
        reply.is(303);
    }
    service
}

fn add(browser: &Client, kind: Kind, address: &str, allows_private: bool) -> Reply {
    add_as(browser, "", kind, address, allows_private)
}

fn add_as(browser: &Client, label: &str, kind: Kind, address: &str, allows_private: bool) -> Reply {
    let fields = [
        ("label", label),
        ("kind", kind.as_str()),
        ("address", address),
        ("repository", REPOSITORY),
        ("token", TOKEN),
        ("allows_private", &allows_private.to_string()),
    ];
    browser.post("notifications", &fields)
}

/// The id of the newest target of a kind in the project `agent`.
fn target(server: &Server, kind: Kind) -> String {
    let sql = format!("SELECT max(id)::text FROM targets WHERE project_id = 1 AND kind = '{kind}'");
    server.database.value(&sql)
}

/// The deliveries to a kind of target, for SQL's `FROM`.
fn deliveries(kind: Kind) -> String {
    format!("deliveries d JOIN targets t ON t.id = target_id WHERE kind = '{kind}'")
}

/// Each delivery to a kind of target as "state: remark", oldest first.
fn log(server: &Server, kind: Kind) -> Vec<String> {
    let sql = format!(
        "SELECT array(SELECT state || ': ' || remark FROM {} ORDER BY d.id)",
        deliveries(kind)
    );
    server.database.value(&sql)
}

/// Waits until the newest delivery to a kind of target reads like this.
#[track_caller]
fn logs(server: &Server, kind: Kind, start: &str) {
    until(start, || log(server, kind).last().is_some_and(|entry| entry.starts_with(start)));
}

/// Waits until the outbox is empty.
#[track_caller]
fn drain(server: &Server) {
    until("the outbox to empty", || {
        server.database.count("deliveries WHERE state = 'waiting'") == 0
    });
}

/// Like [`drain`], as if every wait between attempts had passed.
#[track_caller]
fn hurry(server: &Server) {
    let due = "UPDATE deliveries SET due_at = now() WHERE state = 'waiting'";
    until("the outbox to empty", || server.database.execute(due) == 0);
}

/// Returns once a server has looked past every delivery that is in the outbox now.
fn pass_over(server: &Server) {
    let email = target(server, Kind::Email);
    server.browser("owner").post("notifications/test", &[("id", &email)]).is(303);
    let waiting = format!("deliveries WHERE target_id = {email} AND state = 'waiting'");
    until("a later delivery", || server.database.count(&waiting) == 0);
}
