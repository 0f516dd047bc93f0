//! Running an installation by script, over the network.

use serde_json::json;

use crate::harness::{Client, Database, HELD, PASSING, Server, Shell, data_dir, trials};

const SET_UP: &str = "set -e
    holdpoint project add new
    export HOLDPOINT_PROJECT=new
    echo 'a synthetic password' | holdpoint user add boss --email boss@example.com --password-stdin
    holdpoint member add boss owner
    holdpoint member add viewer viewer
    holdpoint target add webhook --address https://hooks.example.com/a --label feed >secret
    holdpoint target off $(holdpoint target list | awk '/feed/ { print $1 }')
    holdpoint target badge on
    holdpoint token add ci --branches '*' --replace >token";

/// A shell that can reach the server, and not its database.
fn remote(server: &Server, token: &str) -> Shell {
    server.shell(token).with(&[("DATABASE_URL", "postgres://nobody@127.0.0.1:1/none")])
}

#[test]
fn a_set_up_script_can_be_run_twice() {
    let server = Server::seeded();
    let shell = remote(&server, "installation");
    let tokens = [(); 2].map(|()| {
        shell.run(SET_UP).exits(0);
        Client::new(&server.url, Some(shell.read("token").trim()))
    });
    tokens[0].get("/api/v1/projects/new/policy").is(401);
    tokens[1].get("/api/v1/projects/new/policy").is(200);
    assert!(shell.read("secret").starts_with("whsec_"));
    let listed = |what| {
        shell.run(&format!("holdpoint {what} list --project new --json")).json()["items"].take()
    };
    assert_eq!(
        ["token", "member", "target"].map(|it| listed(it).as_array().unwrap().len()),
        [1, 3, 2]
    );
    assert!(listed("token")[0]["last_used_at"].is_string());
    shell
        .run("holdpoint user list && holdpoint project list")
        .exits(0)
        .prints("boss@example.com")
        .prints("other");
    let log = shell.run("holdpoint api GET audit --project new").json();
    assert_eq!(log["items"][0]["token"]["label"], "installation");
    assert_eq!(log["items"][0]["id"], listed("token")[0]["id"]);

    let local = "holdpoint admin project add new --if-missing && \
                 echo x | holdpoint admin user add boss --password-stdin --if-missing";
    server.database.shell().run(local).exits(0);
    server.database.shell().run("holdpoint admin project add new").exits(2).tells("--if-missing");
    server.database.verify().exits(0);
}

#[test]
fn a_hold_is_managed_and_decided_by_command() {
    let server = Server::seeded();
    let (ci, owner) = (server.token("ci"), remote(&server, "owner"));
    ci.submit("v1", &trials("email", HELD)).is(201);
    let act = |line: &str| owner.run(&format!("holdpoint release {line}"));
    remote(&server, "ci")
        .run("holdpoint release revoke --build v1 --reason No")
        .exits(4)
        .tells("role owner");
    owner.run("holdpoint member add viewer approver").exits(0);
    act("reassign --build v1 --add viewer --remove lead").exits(0);
    act("renew --release 1 --reason Away --period 1y").exits(2).tells("at most");
    act("renew --release 1 --reason Away").exits(0);
    act("renew --release 1 --reason Away").exits(2).tells("renewed");
    assert_eq!(ci.release(1)["hold"]["approvers"], json!(["approver", "owner", "viewer"]));
    let cases: String = (0..HELD).map(|it| format!(" --accept email=case-{it}")).collect();
    act("approve --build v1 --note Known --ticket SEC-1").exits(2).tells("case-0");
    act(&format!("approve --build v1 --note Known --ticket SEC-1{cases}"))
        .exits(0)
        .tells("approved");
    act("adopt --build v1 --reason Production --pin").exits(0);
    act("unpin --build v1").exits(0);
    act("list --status approved").exits(0).prints("v1");
    act("revoke --release 9 --reason Leaks").exits(2).tells("no such release");
    server.database.verify().exits(0);
}

#[test]
fn a_limited_token_changes_no_settings_and_an_admins_ends_with_the_role() {
    let server = Server::seeded();
    let local = server.database.shell();
    for limit in ["--branches 'pr/*'", "--read-only"] {
        let token = local.run(&format!("holdpoint admin token add agent --user owner {limit}")).out;
        let shell = remote(&server, "ci").with(&[("HOLDPOINT_TOKEN", &token)]);
        for line in [
            "token add wide --branches '*'",
            "token revoke 1",
            "member add viewer owner",
            "project archive agent",
            "target off 1",
        ] {
            shell.run(&format!("holdpoint {line}")).exits(4).tells("403");
        }
    }
    remote(&server, "admin").run("holdpoint user list").exits(4).tells("whole installation");
    local.run("holdpoint admin token add --installation --user owner").exits(2).tells("an admin");
    let admin = remote(&server, "installation");
    admin.run("holdpoint user set owner --admin true").exits(0);
    let token = local.run("holdpoint admin token add --installation --user owner").exits(0).out;
    let second = Client::new(&server.url, Some(token.trim()));
    second.get("/api/v1/projects/other/policy").is(200);
    admin.run("holdpoint user set owner --admin false").exits(0);
    second.get("policy").is(401);
    assert_eq!(
        server.database.value::<String>("SELECT email FROM users WHERE name = 'owner'"),
        "owner@example.com"
    );
    server.database.verify().exits(0);
}

#[test]
fn an_archived_project_takes_no_results_and_still_answers() {
    let server = Server::seeded();
    let (ci, owner) = (remote(&server, "ci"), remote(&server, "owner"));
    let submit =
        |build| ci.run(&format!("holdpoint submit run.jsonl --build {build} --branch main"));
    submit("v1").exits(0);
    owner.run("holdpoint project archive agent && holdpoint project archive agent").exits(0);
    submit("v2").exits(2).tells("archived");
    ci.run("holdpoint status --build v1").exits(0);
    ci.run("holdpoint doctor").exits(1).prints("archived");
    server.browser("viewer").get("/").says("Archived");
    server.browser("owner").post("archive", &[("archived", "false")]).is(303);
    submit("v2").exits(0);
}

#[test]
fn nobody_removes_the_last_owner() {
    let database = Database::seeded();
    let local = database.shell();
    for line in ["remove agent owner", "add agent owner viewer"] {
        local.run(&format!("holdpoint admin member {line}")).exits(2).tells("last owner");
    }
    local.run("holdpoint admin member add agent lead owner && holdpoint admin member remove agent owner").exits(0);
}

#[test]
fn a_new_installation_is_announced_once() {
    let folder = data_dir();
    let shell = Shell::new().with(&[("HOLDPOINT_DATA_DIR", folder.path().to_str().unwrap())]);
    shell.run("holdpoint doctor").exits(1).prints("holds no installation");
    shell
        .run("holdpoint admin token add agent --read-only")
        .exits(2)
        .tells("Creating a new installation");
    assert!(!shell.run("holdpoint admin project add agent").exits(0).err.contains("Creating"));
    shell.run("holdpoint doctor").exits(0).prints("up to date");
}

#[test]
fn an_unknown_parameter_is_named() {
    let server = Server::seeded();
    let ci = server.token("ci");
    ci.submit("v1", &trials("email", PASSING)).is(201);
    ci.get("builds/v1/attestation?brnach=fix").is(422).says("no parameter brnach").says("branch");
    for route in
        ["builds/v1?brnach=fix", "builds/v1?report=false", "releases?satus=held", "policy?v=1"]
    {
        ci.get(route).is(422).says("has no parameter").lacks("may_ship");
    }
    ci.get("releases?status=held").is(200);
}

#[test]
fn a_token_that_asks_too_fast_is_told_when_to_come_back() {
    let server = Server::on(&Database::seeded()).with(&[("HOLDPOINT_API_RATE", "10")]).started();
    let owner = server.token("owner");
    let refused =
        std::iter::repeat_with(|| owner.get("policy")).take(200).find(|it| it.status != 200);
    let refused = refused.unwrap().is(429).says("10 requests a minute");
    assert!((1..=7).contains(&refused.header("retry-after").parse().unwrap()));
    server.token("ci").get("policy").is(200);
    remote(&server, "owner")
        .run("holdpoint token add one --read-only && holdpoint token add two --read-only")
        .exits(0);
    assert_eq!(server.database.count("tokens WHERE label IN ('one', 'two')"), 2);
}
