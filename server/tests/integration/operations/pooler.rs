//! The database behind a real PgBouncer.

use std::net::{TcpListener, TcpStream};

use reqwest::Url;
use tempfile::TempDir;

use crate::harness::{Database, PASSING, Running, Server, data_dir, trials, until};

/// With the address that leads through it.
fn pooler(database: &Database, more: &str) -> (String, Running, TempDir) {
    let folder = data_dir();
    let url = Url::parse(&database.url).unwrap();
    let (name, socket) = (&url.path()[1..], url.query_pairs().next().unwrap().1);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "[databases]\n{name} = host={socket} user=holdpoint\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = {port}\nunix_socket_dir =\nauth_type = any\ndefault_pool_size = 40\n{more}"
    );
    let file = folder.path().join("pgbouncer.ini");
    std::fs::write(&file, settings).unwrap();
    // It refuses to run as root, and the socket is open only to PostgreSQL's own account.
    let line = format!(
        "PATH=$PATH:/usr/sbin; [ $EUID = 0 ] && as=\"-u $(stat -c %U {socket})\"; exec pgbouncer $as {}",
        file.display()
    );
    let mut pooler = database.shell().spawn(&line);
    until("PgBouncer", || {
        assert!(!pooler.has_ended());
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });

    (format!("postgres://holdpoint@127.0.0.1:{port}/{name}"), pooler, folder)
}

#[test]
#[ignore = "it needs PgBouncer, which `./dev test` installs"]
fn the_doctor_says_so_if_a_server_cannot_start_in_transaction_mode() {
    let database = Database::seeded();
    let (pooled, _pooler, _folder) = pooler(&database, "pool_mode = transaction\n");
    let shell = database.shell().with(&[("DATABASE_URL", &pooled)]);
    let doctor = shell.run("holdpoint doctor");
    // From version 1.24 it keeps prepared statements apart by default.
    match doctor.out.contains("session mode") {
        true => {
            _ = shell.run("holdpoint serve --listen 127.0.0.1:0").exits(2).tells("session mode")
        }
        false => _ = Server::on(&database).with(&[("DATABASE_URL", &pooled)]).started(),
    }
}

#[test]
#[ignore = "it needs PgBouncer, which `./dev test` installs"]
fn servers_start_judge_and_back_up_through_pgbouncer() {
    let database = Database::seeded();
    let (pooled, _pooler, _folder) = pooler(&database, "");
    let servers =
        [(); 2].map(|()| Server::on(&database).with(&[("DATABASE_URL", &pooled)]).started());
    servers[0].token("ci").submit("v1", &trials("email", PASSING)).is(201);
    servers[1].browser("viewer").get("releases/1").is(200).says("Passed");
    assert_eq!(database.count("pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"), 0);
    let shell = database.shell().with(&[("DATABASE_URL", &pooled)]);
    shell.run("holdpoint backup pooled.backup && holdpoint verify && holdpoint doctor").exits(0);
}
