//! A full disk, made without any privilege.

use super::assert_whole;
use crate::harness::{Database, PASSING, Server, block_on, trials};

#[test]
fn no_room_for_an_upload_is_the_servers_fault_and_passes() {
    let limited = "trap '' XFSZ && ulimit -f 200 && exec holdpoint serve";
    let server = Server::on(&Database::seeded()).run_as(limited).started();
    let (ci, run) = (server.token("ci"), trials("email", PASSING));
    ci.submit("v1", &(run.clone() + &" ".repeat(300_000))).is(503).says("temporary folder");
    server.shell("ci").run("holdpoint doctor").exits(1).prints("✕ the server's temporary folder");
    assert_whole(&server.database, 0);
    ci.submit("v1", &run).is(201);
}

#[test]
fn a_temporary_folder_that_is_missing_is_named_too() {
    let server = Server::on(&Database::seeded()).run_as("TMPDIR=$PWD/gone exec holdpoint serve");
    let server = server.started();
    server.token("ci").submit("v1", &trials("email", PASSING)).is(503).says("temporary folder");
    let shell = server.database.shell();
    shell.run("TMPDIR=$PWD/gone holdpoint doctor").exits(1).prints("✕ temporary folder");
    shell.run("holdpoint doctor").exits(0).prints("✓ temporary folder");
}

#[test]
fn a_backup_that_is_killed_or_has_no_room_leaves_nothing() {
    let database = Database::seeded();
    let shell = database.shell();
    let mut lock = database.lock("users");
    block_on(sqlx::raw_sql("LOCK users IN ACCESS EXCLUSIVE MODE").execute(&mut lock)).unwrap();
    let backup = shell.spawn("mkdir out && exec holdpoint backup out/it");
    database.until_blocked(1);
    drop((backup, lock));
    let limited = "(trap '' XFSZ && ulimit -f 1 && exec holdpoint backup out/it)";
    shell.run(limited).exits(2).tells("File too large");
    assert_eq!(shell.run("ls -A out").exits(0).out, "");
    let listed = shell.run("holdpoint backup out/it && ls -lA out").exits(0).prints("-rw-------");
    assert_eq!(listed.out.lines().filter(|it| it.starts_with('-')).count(), 1);
}

/// PostgreSQL meets the kernel's own "no space left" when an empty table's file is `/dev/full`.
#[cfg(target_os = "linux")]
#[test]
fn no_room_in_the_database_at_any_step_stores_nothing() {
    use std::fs;

    use crate::harness::{HELD, Reply, until};

    let server = Server::seeded();
    let (database, approver) = (&server.database, server.token("approver"));
    let close_files = || {
        let others =
            "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
        until("connections to close", || {
            database.execute(&format!("SELECT pg_terminate_backend(pid) FROM {others}")) == 0
        });
    };
    let fails_without_room_in = |table: &str, request: &dyn Fn() -> Reply| {
        let path =
            format!("current_setting('data_directory') || '/' || pg_relation_filepath('{table}')");
        let file: String = database.value(&format!("SELECT {path}"));
        let kept = format!("{file}.kept");
        fs::rename(&file, &kept).unwrap();
        std::os::unix::fs::symlink("/dev/full", &file).unwrap();
        close_files();
        request().is(503).says("no room");
        fs::rename(&kept, &file).unwrap();
        close_files();
    };

    let submit = || server.token("ci").submit("v1", &trials("email", HELD));
    for table in ["runs", "artifact_blocks", "releases", "reports", "holds"] {
        fails_without_room_in(table, &submit);
    }
    assert_whole(database, 0);
    submit().is(201);
    for table in ["decisions", "class_tickets"] {
        fails_without_room_in(table, &|| approver.approve(1));
    }
    assert_eq!(approver.status(1), "held");
    approver.approve(1).is(201);
    assert!(server.log().contains("No space left on device"), "{}", server.log());
    assert_whole(database, 1);
}
