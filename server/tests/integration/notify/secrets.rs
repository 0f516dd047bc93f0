//! Stored secrets are encrypted under a key that is kept outside the database.

use holdpoint_domain::ledger::target_kind::Kind::Github;

use super::service::TOKEN;
use super::{COMMIT, connect, hurry, logs};
use crate::harness::{Database, PASSING, SECRET_KEY, Server, data_dir, trials};

#[test]
fn a_backup_needs_the_key_for_its_secrets_and_for_nothing_else() {
    let (server, copy, folder) = (Server::seeded(), Database::empty(), data_dir());
    let github = connect(&server, Github);
    let stored: String =
        server.database.value("SELECT string_agg(address || secret, '') FROM targets");
    assert!(!stored.contains(TOKEN) && !stored.contains("127.0.0.1"), "{stored}");
    let shell = server.database.shell();
    shell.run("holdpoint backup all.backup").exits(0).tells("need the secret key");

    let keyless =
        [("HOLDPOINT_SECRET_KEY", ""), ("HOLDPOINT_DATA_DIR", folder.path().to_str().unwrap())];
    let shell = shell.with(&keyless).with(&[("DATABASE_URL", &copy.url)]);
    shell.run("holdpoint restore all.backup").exits(0).tells("Put it in HOLDPOINT_SECRET_KEY");
    let mut restored = Server::on(&copy).with(&keyless).started();
    assert!(restored.log().contains("the stored secrets need the key"));
    shell.run("holdpoint doctor").exits(1).prints("secret.key");
    let ci = restored.token("ci");
    ci.submit(COMMIT, &trials("email", PASSING)).is(201);
    ci.get(&format!("builds/{COMMIT}/attestation")).is(409).says("lacks the secret key");
    logs(&restored, Github, "waiting: This server lacks the secret key");

    restored.stop();
    std::fs::write(folder.path().join("secret.key"), SECRET_KEY).unwrap();
    restored.start();
    hurry(&restored);
    assert_eq!(github.accepted("state"), ["success"]);
    ci.get(&format!("builds/{COMMIT}/attestation")).is(200);
    shell.run("holdpoint doctor").exits(0);
}

#[test]
fn a_start_encrypts_what_the_first_version_stored() {
    let mut server = Server::seeded();
    let github = connect(&server, Github);
    server.stop();
    server.database.execute(&format!(
        "UPDATE targets SET sealed_with = NULL, secret = '{TOKEN}', address = '{}' WHERE kind = 'github'",
        github.address
    ));
    server.start();
    assert_eq!(server.database.count(&format!("targets WHERE secret = '{TOKEN}'")), 0);
    server.token("ci").submit(COMMIT, &trials("email", PASSING)).is(201);
    logs(&server, Github, "delivered");
}

#[test]
fn a_lost_key_is_replaced_by_a_rotation() {
    let other = "f".repeat(64);
    let lost = [("HOLDPOINT_SECRET_KEY", &*other)];
    let server = Server::on(&Database::seeded()).with(&lost).started();
    let shell = server.shell("ci").with(&lost);
    shell.run("holdpoint submit run.jsonl --build v1 && holdpoint attest --build v1").exits(2);
    shell.run("holdpoint admin key rotate && holdpoint attest --build v1").exits(0);
}
