//! A release's page is made from earlier lookups, but never from stale ones.

use super::{held, manage};
use crate::harness::{PASSING, Server, trials};

#[test]
fn a_scorecard_that_was_shown_before_reads_none_of_its_tables_again() {
    let server = held("");
    let viewer = server.browser("viewer");
    viewer.get("releases/1").is(200);
    for table in
        ["audit_entries", "class_tickets", "contributors", "decisions", "policies", "reports"]
    {
        server.database.execute(&format!("ALTER TABLE {table} RENAME TO hidden_{table}"));
    }
    viewer.get("releases/1").is(200).says("held");
}

#[test]
fn it_follows_at_once_whatever_another_server_changes() {
    let server = held("[hold]\napprovers = ['lead']");
    let other = Server::on(&server.database).started();
    let (owner, ci) = (other.browser("owner"), server.token("ci"));
    let page = || owner.get("releases/1").is(200).text();
    let changes = |what: &str, act: &dyn Fn()| {
        let before = page().matches(what).count();
        act();
        assert_ne!(page().matches(what).count(), before, "{what}");
    };
    for disabled in [&[("disabled", "true")][..], &[]] {
        let (admin, form) = (server.browser("admin"), [&[("name", "lead")], disabled].concat());
        changes("cannot be approved", &|| drop(admin.post("/admin/users/update", &form).is(303)));
    }
    server.database.execute("UPDATE tokens SET revoked_at = NULL");
    changes("approved", &|| drop(server.token("lead").approve(1).is(201)));
    let shard = [("build", "v1"), ("shard", "1/2")];
    changes("missing", &|| drop(ci.submit_with(&shard, &trials("email", PASSING)).is(202)));
    changes("revoked", &|| drop(manage(&server, 1, "revoke").is(303)));
}

#[test]
fn it_follows_a_change_that_logs_nothing() {
    let server = held("");
    let (viewer, owner) = (server.browser("viewer"), server.token("owner"));
    viewer.get("releases/1").is(200);
    let entries = server.database.count("audit_entries");
    // The edit stands for what such a change writes, and the request for its lock.
    server.database.execute("UPDATE releases SET submitted_by = 'someone else'");
    viewer.get("releases/1").lacks("someone else");
    owner.send(owner.request("PUT", "badge").json(&serde_json::json!({ "is_on": false }))).is(200);
    assert_eq!(server.database.count("audit_entries"), entries);
    viewer.get("releases/1").says("someone else");
}
