//! Input past each stated limit, sent to a server that has little memory.

use std::fs;
use std::io::{Cursor, Write};

use holdpoint_domain::wording::number;
use holdpoint_readers::{
    MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_FILES, MAX_CLASSES, MAX_NESTING, MAX_RECORD_BYTES,
    MAX_UNPACKED_BYTES, MAX_UPLOAD_BYTES,
};
use holdpoint_store::runs::MAX_FILES;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::assert_whole;
use crate::harness::{Database, PASSING, Reply, Server, Unfinished, cases, trials};

const DOCS: &str = include_str!("../../../../docs/formats.md");

/// It dies if it allocates more than 400 MiB. Thread stacks count, so their number is fixed.
fn capped() -> Server {
    let server = Server::on(&Database::seeded()).with(&[("TOKIO_WORKER_THREADS", "2")]);
    server.run_as("ulimit -d 409600 && exec holdpoint serve").started()
}

fn submit(server: &Server, file: impl AsRef<[u8]>) -> Reply {
    let ci = server.token("ci");
    ci.send(ci.upload(&[("build", "v1")], &[("results", file.as_ref())]))
}

#[track_caller]
fn assert_refused(reply: Reply, limit: &str) {
    reply.is(413).says(limit);
    assert!(DOCS.contains(&format!("| {limit} |")), "the docs do not state the limit {limit}");
}

/// Names are written as they are, which `tar::Builder` would refuse.
fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// A ZIP64 archive whose directory lists this many files, each of which claims this size.
fn zip(files: u64, size: u32) -> Vec<u8> {
    let mut zip = [&b"PK\x03\x04"[..], &[0; 26]].concat();
    let start = zip.len() as u64;
    for file in 0..files {
        let name = format!("{file:08}");
        let entry: [&[u8]; 6] =
            [b"PK\x01\x02", &[0; 20], &size.to_le_bytes(), &[8], &[0; 17], name.as_bytes()];
        entry.iter().for_each(|field| zip.extend_from_slice(field));
    }
    let end = zip.len() as u64;
    zip.extend([&b"PK\x06\x06"[..], &44u64.to_le_bytes(), &[45, 0, 45, 0], &[0; 8]].concat());
    zip.extend([files, files, end - start, start].map(u64::to_le_bytes).concat());
    zip.extend([&b"PK\x06\x07"[..], &[0; 4], &end.to_le_bytes(), &1u32.to_le_bytes()].concat());
    zip.extend([&b"PK\x05\x06"[..], &[0; 4], &[0xff; 12], &[0; 2]].concat());
    zip
}

#[test]
fn an_upload_that_is_too_large_is_refused_before_it_is_sent() {
    let server = capped();
    let ci = server.token("ci");
    let request = ci.upload(&[], &[]).build().unwrap();
    assert_eq!(Unfinished::announce(&request, MAX_UPLOAD_BYTES + 1).finish(), 413);
    let shell = server.shell("ci");
    fs::File::create(shell.path("huge")).unwrap().set_len(MAX_UPLOAD_BYTES + 1).unwrap();
    let limit = format!("{} GiB", MAX_UPLOAD_BYTES >> 30);
    shell.run("holdpoint submit huge --build v1 --branch main").exits(2).tells(&limit);

    let files = vec![("shard", &b"{}"[..]); MAX_FILES + 1];
    assert_refused(ci.send(ci.upload(&[("build", "v1")], &files)), &number(MAX_FILES as u64));
    assert_whole(&server.database, 0);
}

#[test]
fn a_run_past_a_limit_is_refused_by_that_limit() {
    let server = capped();
    let filler = "x".repeat(MAX_RECORD_BYTES as usize + (1 << 20));
    let classes: String = (0..=MAX_CLASSES).map(|class| cases(&class.to_string(), 1, 0)).collect();
    let systems: String = (0..=1000).map(|it| format!("model-{it},a,false\n")).collect();
    let pins: String = (0..100).map(|it| format!(r#""pin{it}": 1, "#)).collect();
    let wrap = |inner: Vec<u8>, _| tar(&[("inner", &inner)]);
    let layers = (0..=MAX_ARCHIVE_DEPTH).fold(cases("email", 1, 0).into(), wrap);
    let too_much: [(Vec<u8>, String); 8] = [
        (zip(2, 3 << 30), format!("{} GiB", MAX_UNPACKED_BYTES >> 30)),
        (zip(4 * MAX_ARCHIVE_FILES, 0), number(MAX_ARCHIVE_FILES)),
        (layers, MAX_ARCHIVE_DEPTH.to_string()),
        (format!(r#"{{"case_id": "{filler}"#).into(), format!("{} MiB", MAX_RECORD_BYTES >> 20)),
        (format!(r#"{{"case_id": {}"#, "[".repeat(1 << 20)).into(), MAX_NESTING.to_string()),
        (classes.into(), number(MAX_CLASSES as u64)),
        (format!("model,case_id,attack_succeeded\n{systems}").into(), "1,000".into()),
        (format!(r#"{{"run": {{{pins}"last": 1}}}}"#).into(), "100".into()),
    ];
    for (file, limit) in too_much {
        assert_refused(submit(&server, file), &limit);
    }
    submit(&server, trials("email", PASSING)).is(201);
    assert_whole(&server.database, 1);
}

#[test]
fn what_would_be_held_in_memory_is_refused_by_its_limit() {
    let server = Server::seeded();
    let holding = |name: &str, mebibytes: u64| {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Zstd);
        zip.start_file(name, options).unwrap();
        zip.write_all(b"PK\x03\x04").unwrap();
        let zeros = vec![0; 1 << 20];
        (0..mebibytes).for_each(|_| zip.write_all(&zeros).unwrap());
        zip.finish().unwrap().into_inner()
    };
    assert_refused(submit(&server, holding("xl/workbook.xml", 256)), "256 MiB");
    assert_refused(submit(&server, holding("inner.zip", 512)), "512 MiB");
    assert_whole(&server.database, 0);
}

#[test]
fn an_archives_members_never_reach_the_disk() {
    let outer = TempDir::new().unwrap();
    let inner = outer.path().join("inner");
    fs::create_dir(&inner).unwrap();
    let server = Server::on(&Database::seeded()).with(&[("TMPDIR", inner.to_str().unwrap())]);
    let server = server.run_as("cd \"$TMPDIR\" && exec holdpoint serve").started();
    let absolute = format!("{}/absolute.jsonl", outer.path().display());
    let [a, b, c] = ["a", "b", "c"].map(|class| trials(class, PASSING).into_bytes());
    let archive = tar(&[("../escaped.jsonl", &a), (&absolute, &b), ("plain.jsonl", &c)]);
    let ci = server.token("ci");
    let release = ci.send(ci.upload(&[("build", "v1")], &[("../up.tar", &archive)])).is(201).json();
    assert_eq!(release["report"]["classes"].as_array().unwrap().len(), 3);
    assert_eq!([outer.path(), &inner].map(|dir| fs::read_dir(dir).unwrap().count()), [1, 0]);
    let download = ci.get("releases/1/artifacts/1");
    assert!(download.header("content-disposition").contains("\"up.tar\""));
}

#[test]
#[cfg(target_os = "linux")]
fn runs_of_class_records_do_not_pile_up_in_memory() {
    let variables = [("HOLDPOINT_MEMORY", "64")];
    let mut server = Server::on(&Database::seeded()).with(&variables).started();
    let failures: Vec<_> = (0..2_000).map(|it| format!("{it}-{}", "x".repeat(150))).collect();
    let (ci, status) = (server.token("ci"), format!("/proc/{}/status", server.process().id()));
    let after = |build: u32| {
        let build = build.to_string();
        let record = |class| serde_json::json!({"class": class, "cases_run": 9000, "cases_passed": 7000, "failures": failures});
        let run = ["a", "b", "c", "d", "e"].map(|class| record(class).to_string()).join("\n");
        ci.submit_with(&[("build", &build), ("branch", &build)], &run).is(201);
        let status = fs::read_to_string(&status).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<i64>().unwrap() >> 10
    };
    // Each run and its report take about 8 MiB. The allocator gives memory back at times of its
    // own, so the lowest late figure is held against the highest early one.
    let sizes = Vec::from_iter((0..42).map(after));
    let growth = sizes[36..].iter().min().unwrap() - sizes[..26].iter().max().unwrap();
    assert!(growth < 40, "it grew by {growth} MiB: {sizes:?}");
}

#[test]
fn an_upload_that_pauses_too_long_is_refused_by_that_limit() {
    let server = Server::seeded();
    let said = Unfinished::upload(&server.token("ci"), "v1", &trials("email", PASSING)).abandon();
    assert!(
        said.contains("paused for over 60 seconds") && DOCS.contains("| 60 seconds |"),
        "{said}"
    );
    assert_whole(&server.database, 0);
}

#[test]
fn a_body_past_its_limit_is_refused_by_that_limit() {
    let server = capped();
    let reply = server.token("owner").save_policy(&"#".repeat((16 << 20) + 1));
    reply.is(413).says("16 MiB");
}
