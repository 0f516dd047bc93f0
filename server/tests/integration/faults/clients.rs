//! Clients that hang up, stall, or come all at once.

use std::collections::BTreeSet;
use std::thread;

use reqwest::multipart::Form;

use super::assert_whole;
use crate::harness::{Database, PASSING, Server, Unfinished, cases, trials};

#[test]
fn a_client_that_hangs_up_leaves_no_part_of_a_release_and_no_lock() {
    let (server, run) = (Server::seeded(), trials("email", PASSING));
    let ci = server.token("ci");
    drop(Unfinished::upload(&ci, "cut", &run));
    let (lock, mut impatient) =
        (server.database.lock("reports"), Unfinished::upload(&ci, "v1", &run));
    impatient.resume();
    server.database.until_blocked(1);
    drop((impatient, lock));

    assert_eq!(ci.submit("v1", &run).json()["number"], 1);
    assert_whole(&server.database, 1);
}

#[test]
fn a_form_without_its_end_is_refused_though_its_file_is_whole() {
    let server = Server::seeded();
    let (ci, part) = (server.token("ci"), "--cut\r\nContent-Disposition: form-data; name=");
    let start = format!("{part}build\r\n\r\nv1\r\n{part}file\r\n\r\n{}", trials("email", PASSING));
    for end in ["", "\r\n--cut", "\r\n--cut\r\n"] {
        let request = ci.request("POST", "releases").body(format!("{start}{end}"));
        let request = request.header("content-type", "multipart/form-data; boundary=cut");
        ci.send(request).is(422).says("did not arrive whole");
    }
    assert_whole(&server.database, 0);
}

#[test]
fn stalled_clients_keep_nobody_waiting() {
    let (server, run) = (Server::seeded(), trials("email", PASSING));
    let ci = server.token("ci");
    let mut stalled: Vec<_> = (0..40).map(|_| Unfinished::upload(&ci, "slow", &run)).collect();
    ci.submit("v1", &run).is(201);
    server.browser("viewer").get("releases/1").is(200);
    assert_eq!(stalled.pop().unwrap().finish(), 201);
    assert_whole(&server.database, 2);
}

#[test]
fn a_stalled_upload_gives_up_the_memory_in_which_it_is_being_read() {
    let server = Server::on(&Database::seeded()).with(&[("HOLDPOINT_MEMORY", "64")]).started();
    let (ci, run) = (server.token("ci"), cases("email", 20_000, 0));
    let stalled = Unfinished::upload(&ci, "slow", &run);
    ci.submit("quick", &run).is(201);
    assert_eq!(stalled.finish(), 201);
    assert_eq!(ci.release(2)["report"]["classes"][0]["cases_run"], 20_000);
    assert_whole(&server.database, 2);
}

#[test]
fn a_large_file_is_stored_only_if_its_end_and_its_form_are_sound() {
    let (server, run) = (Server::seeded(), cases("email", 20_000, 0));
    let ci = server.token("ci");
    ci.submit("v1", &format!("{run}{{\"case_id\": nope}}")).is(422).says("line 20001");
    drop(Unfinished::upload(&ci, "v1", &run));
    assert_whole(&server.database, 0);

    let form = Form::new().text("file", run).text("build", "v1").text("pin", "model=late");
    let release = ci.send(ci.request("POST", "releases").multipart(form)).is(201).json();
    assert_eq!(release["report"]["pins"]["model"], "late");
    assert_whole(&server.database, 1);
}

#[test]
fn ten_uploads_of_many_files_at_once_need_few_open_files() {
    let limited = "ulimit -n 200 && exec holdpoint serve";
    let server = Server::on(&Database::seeded()).run_as(limited).started();
    let ci = server.token("ci");
    let shard = |shard| cases("email", 10, 0).replace("case-", &format!("{shard}-"));
    let shards: Vec<_> = (0..100).map(shard).collect();
    let files: Vec<_> = shards.iter().map(|shard| ("shard.jsonl", shard.as_bytes())).collect();
    let submit = |build: u32| {
        let release = ci.send(ci.upload(&[("build", &build.to_string())], &files)).is(201).json();
        assert_eq!(release["report"]["classes"][0]["cases_passed"], 1000);
        release["number"].as_u64().unwrap()
    };
    let numbers: BTreeSet<_> = thread::scope(|scope| {
        let uploads: Vec<_> = (0..10).map(|build| scope.spawn(move || submit(build))).collect();
        uploads.into_iter().map(|upload| upload.join().unwrap()).collect()
    });
    assert_eq!(numbers, (1..=10).collect());
    assert_whole(&server.database, 10);
}
