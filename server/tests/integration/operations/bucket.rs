//! Uploads and transcripts in a real S3 server, SeaweedFS.

use std::net::{TcpListener, TcpStream};

use nix::sys::signal::Signal;
use serde_json::Value;

use super::{TRANSCRIPT, submit_earlier};
use crate::cli::stand_in::{Reply, StandIn};
use crate::harness::{Client, Database, HELD, PASSING, Running, Server, Shell, trials, until};

const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "synthetic"), ("AWS_SECRET_ACCESS_KEY", "a-synthetic-secret")];
const IN_DATABASE: &str = "(SELECT bytes FROM artifact_blocks UNION ALL SELECT bytes FROM evidence_blocks) b WHERE bytes IS NOT NULL";

struct Weed {
    process: Running,
    shell: Shell,
    line: String,
    endpoint: String,
    /// Its own way in, past the S3 gateway.
    filer: Client,
}

impl Weed {
    fn start() -> Self {
        let free = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = free.map(|it| it.local_addr().unwrap().port());
        let parts = ["master", "volume", "filer", "s3"].into_iter().zip(ports.chunks(2));
        let flags =
            parts.map(|(it, own)| format!(" -{it}.port={} -{it}.port.grpc={}", own[0], own[1]));
        let line = format!(
            "exec weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 \
             -s3.port.iceberg=0 -master.volumeSizeLimitMB=64 -volume.max=50 -volume.preStopSeconds=0 \
             -volume.minFreeSpace=0{}",
            String::from_iter(flags)
        );
        let shell = Shell::new().with(&KEYS);
        let mut process = shell.spawn(&line);
        until("SeaweedFS", || {
            assert!(!process.has_ended(), "{:?}", process.output());
            TcpStream::connect(("127.0.0.1", ports[6])).is_ok()
        });
        let filer = Client::new(&format!("http://127.0.0.1:{}", ports[4]), None);
        Self { process, shell, line, endpoint: format!("http://127.0.0.1:{}", ports[6]), filer }
    }

    fn settings(&self) -> Vec<(&str, &str)> {
        let store = ("HOLDPOINT_OBJECT_STORE", "s3://results/gate");
        [store, ("AWS_ENDPOINT", &self.endpoint), ("AWS_ALLOW_HTTP", "true")]
            .into_iter()
            .chain(KEYS)
            .collect()
    }

    fn server(&self, database: &Database) -> Server {
        Server::on(database).with(&self.settings()).started()
    }

    fn run(&self, database: &Database, command: &str) -> crate::harness::Ran {
        database.shell().with(&self.settings()).run(command)
    }

    fn objects(&self, database: &Database) -> Vec<String> {
        let folder: String = database.value("SELECT name FROM object_folder");
        let list = self.filer.request("GET", &format!("/buckets/results/gate/{folder}/"));
        let list = self.filer.send(list.header("accept", "application/json")).json();
        let entries = list["Entries"].as_array().into_iter().flatten();
        entries.map(|it: &Value| it["FullPath"].as_str().unwrap().to_owned()).collect()
    }
}

fn told(failing: usize) -> String {
    trials("email", failing)
        .replace('}', &format!(r#","task_succeeded":true,"transcript":"{TRANSCRIPT}"}}"#))
}

#[test]
#[ignore = "it needs SeaweedFS, which `./dev test` installs"]
fn an_installation_moves_into_weed_and_is_backed_up_pruned_and_verified_there() {
    let (weed, database) = (Weed::start(), Database::seeded());
    submit_earlier(&database, 30, "old", "fix", 1);
    let servers = [(); 2].map(|()| weed.server(&database));
    until("the move", || database.count(IN_DATABASE) == 0);
    assert_eq!(weed.objects(&database).len(), 2);

    // The same file for two builds is stored once, and either server reads it.
    let [first, second] = servers.each_ref().map(|server| server.token("ci"));
    first.submit("v1", &told(PASSING)).is(201);
    second.submit("v2", &told(PASSING)).is(201);
    first.submit_with(&[("build", "v3"), ("shard", "1/2")], &told(PASSING)).is(202);
    second.submit_with(&[("build", "v3"), ("shard", "2/2")], &trials("web", HELD)).is(201);
    assert_eq!(database.count("(SELECT DISTINCT object FROM artifact_blocks) o"), 3);
    assert_eq!(database.count(IN_DATABASE), 0);
    assert_eq!(second.get("releases/2/artifacts/1").text(), told(PASSING));
    first.get("releases/3/cases?q=synthetic+transcript").is(200).says("case-1");
    servers[1].browser("viewer").get("releases/1/cases?q=synthetic").is(200).says("case-0");
    weed.run(&database, "holdpoint verify && holdpoint doctor").exits(0);
    database.verify().exits(2).tells("HOLDPOINT_OBJECT_STORE");
    database.shell().run("holdpoint backup it").exits(2).tells("HOLDPOINT_OBJECT_STORE");

    // A backup needs no bucket, and its copy shares no object.
    let copy = Database::empty();
    let restore =
        format!("holdpoint backup it && holdpoint restore it --database-url '{}'", copy.url);
    weed.run(&database, &restore).exits(0);
    assert_eq!(copy.count("objects"), 0);
    copy.verify().exits(0);
    let _restored = weed.server(&copy);
    until("the second move", || copy.count(IN_DATABASE) == 0);

    drop(servers);
    let before = weed.objects(&database).len();
    super::with_store(&database, 0, async |store| assert_eq!(store.prune(7).await.unwrap(), 1));
    database.execute("UPDATE objects SET written_at = now() - interval '2 days'");
    let _sweeper = weed.server(&database);
    until("the sweep", || weed.objects(&database).len() < before);
    until("its end", || database.count("objects") == weed.objects(&database).len() as i64);
    weed.run(&database, "holdpoint verify").exits(0);
    weed.run(&copy, "holdpoint verify").exits(0);

    let [altered, lost, ..] = &weed.objects(&copy)[..] else { panic!("it has several objects") };
    weed.filer.send(weed.filer.request("PUT", altered).body("other bytes")).is(201);
    weed.run(&copy, "holdpoint verify").exits(1);
    weed.filer.send(weed.filer.request("DELETE", lost)).is(204);
    weed.run(&copy, "holdpoint backup it").exits(2).tells("the object");
}

#[test]
#[ignore = "it needs SeaweedFS, which `./dev test` installs"]
fn while_weed_is_away_nothing_is_half_stored_and_verdicts_are_still_given() {
    let (mut weed, database) = (Weed::start(), Database::seeded());
    let mut server = weed.server(&database);
    let ci = server.token("ci");
    ci.submit("v1", &told(PASSING)).is(201);

    // An upload that fails after its objects are written leaves them behind.
    database.execute("ALTER TABLE releases ADD CONSTRAINT staged CHECK (build <> 'v2')");
    ci.submit("v2", &told(1)).is(500);
    assert!(weed.objects(&database).len() > 2);

    weed.process.signal(Signal::SIGTERM);
    weed.process.wait();
    ci.submit("v3", &told(HELD)).is(503).says("object store");
    assert_eq!(["releases", "runs"].map(|table| database.count(table)), [1; 2]);
    server.shell("ci").run("holdpoint status --build v1").exits(0);
    weed.run(&database, "holdpoint verify").exits(2).tells("object store");
    weed.run(&database, "holdpoint doctor").exits(1).prints("object store");

    weed.process = weed.shell.spawn(&weed.line);
    until("its return", || ci.submit("v4", &told(PASSING)).status != 503);
    database.execute("UPDATE objects SET written_at = now() - interval '2 days'");
    server.stop();
    server.start();
    until("the sweep", || database.count("objects") == 2);
    assert_eq!(weed.objects(&database).len(), 2);
    weed.run(&database, "holdpoint verify").exits(0);
}

#[test]
fn a_sweep_needs_no_bulk_delete() {
    let (store, database) =
        (StandIn::answering([Reply::Http(204, "", String::new())]), Database::seeded());
    database.execute(r"INSERT INTO objects VALUES ('\xab', now() - interval '2 days')");
    let settings = [
        ("HOLDPOINT_OBJECT_STORE", "s3://results"),
        ("AWS_ENDPOINT", &store.url),
        ("AWS_ALLOW_HTTP", "true"),
    ];
    let _server = Server::on(&database).with(&settings).with(&KEYS).started();
    until("a request", || !store.requests().is_empty());
    let folder: String = database.value("SELECT name FROM object_folder");
    assert_eq!(store.requests()[0].line(), format!("DELETE /results/{folder}/ab"));
    until("the sweep", || database.count("objects") == 0);
}
