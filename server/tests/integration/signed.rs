//! Attestations and evidence, from the server that signs them to a verifier that has no server.

use holdpoint_domain::ledger::sha256;
use serde_json::{Value, json};

use crate::harness::{BLOCKED, Database, HELD, PASSING, Server, Shell, trials};

const IMAGE: &str = "a synthetic image";
const VERIFY: &str = "holdpoint verify-attestation verdict.json --key key.pem";

/// A CI job's shell, with the public key, and the image's digest in `$DIGEST`.
fn job(server: &Server) -> Shell {
    let shell = server.shell("ci").with(&[("DIGEST", &format!("sha256:{}", sha256(IMAGE)))]);
    shell.write("held.jsonl", trials("email", HELD));
    shell.run("HOLDPOINT_TOKEN= holdpoint key show >key.pem").exits(0);
    shell
}

fn statement(shell: &Shell) -> Value {
    let envelope: Value = serde_json::from_str(&shell.read("verdict.json")).unwrap();
    shell.run(&format!("echo {} | base64 -d", envelope["payload"])).json()
}

#[test]
fn only_a_build_that_may_ship_is_signed() {
    let server = Server::seeded();
    let (shell, attest) = (job(&server), "holdpoint attest --build v1 >verdict.json");
    shell.run(attest).exits(1).tells("never submitted");
    shell
        .run("holdpoint submit held.jsonl --build v1 --branch main --subject agent@$DIGEST")
        .exits(3);
    shell.run(attest).exits(3).tells("held");
    shell.run(&format!("{VERIFY} --build v1")).exits(1).tells("it is empty");
    server.token("ci").get("builds/v1/attestation").is(409).says("held");

    server.token("approver").approve(1).is(201);
    shell.run(attest).exits(0);
    shell
        .run(&format!("{VERIFY} --project agent --branch main --subject $DIGEST"))
        .exits(0)
        .prints("by approver");
    for wrong in [
        "--project other --build v1",
        "--branch fix --build v1",
        "--build v2",
        &format!("--subject {}", sha256("")),
    ] {
        shell.run(&format!("{VERIFY} {wrong}")).exits(1).tells("it is for");
    }
    let said = statement(&shell);
    assert_eq!(
        said["subject"],
        json!([{ "name": "agent", "digest": { "sha256": sha256(IMAGE) } }])
    );
    let files = &said["predicate"]["inputAttestations"];
    assert_eq!(files[0]["digest"]["sha256"], sha256(shell.read("held.jsonl")));
    shell.run("holdpoint attest --build v1 --branch fix").exits(1);
    shell.run("holdpoint attest --build v1 --valid-for 31d").exits(2).tells("30 days");

    server.shell("owner").run("holdpoint release revoke --build v1 --reason Leaks").exits(0);
    assert_eq!(shell.run("holdpoint attest --build v1").exits(1).tells("Leaks").out, "");
    server.database.verify().exits(0);
}

#[test]
fn a_pull_request_is_never_signed_and_a_verifier_must_say_what_it_deploys() {
    let server = Server::seeded();
    let (shell, attest) = (job(&server), "holdpoint attest --build v1");
    shell
        .run("holdpoint submit run.jsonl --build v1 --branch fix --subject agent@$DIGEST")
        .exits(0);
    assert_eq!(shell.run(attest).exits(1).tells("only on fix").out, "");
    assert_eq!(
        shell.run(&format!("{attest} --branch fix")).exits(2).tells("release_branches").out,
        ""
    );
    server.token("ci").get("builds/v1/attestation?any_branch=true").is(422);

    server.token("owner").save_policy("release_branches = ['fix']").is(200);
    shell.run(&format!("{attest} >verdict.json && {VERIFY} --subject $DIGEST")).exits(0);
    shell.run(VERIFY).exits(2).tells("--subject").tells("--build");
    shell.run(&format!("unset HOLDPOINT_PROJECT; {VERIFY} --build v1")).exits(2).tells("--project");
}

#[test]
fn an_approval_does_not_spread_to_another_image() {
    let server = Server::seeded();
    let (ci, run) = (server.token("ci"), trials("email", HELD));
    let [one, other] = ["one", "other"].map(|it| format!("agent@sha256:{}", sha256(it)));
    ci.submit_with(&[("build", "v1"), ("subject", &one)], &run).is(201);
    server.token("approver").approve(1).is(201);
    ci.submit_with(&[("build", "v1"), ("subject", &one)], &run).is(200);
    ci.submit("v1", &run).is(200);
    ci.submit_with(&[("build", "v1"), ("subject", &other)], &run).is(201);
    ci.get("builds/v1/attestation").is(409);
    ci.submit_with(&[("build", "v1"), ("subject", "agent:latest")], &run)
        .is(422)
        .says("NAME@sha256");

    let shard = |index, subject| {
        ci.submit_with(&[("build", "v2"), ("shard", index), ("subject", subject)], &run)
    };
    shard("1/2", &one).is(202);
    shard("2/2", &other).is(409).says("other subjects");
    assert_eq!(shard("2/2", &one).is(201).json()["subjects"], json!([one]));

    server.database.execute("UPDATE releases SET subjects = '{}' WHERE number = 1");
    server.database.verify().exits(1).prints("list of subjects");
}

#[test]
fn a_blocked_image_is_not_signed_under_a_new_build_id() {
    let server = Server::seeded();
    let (ci, digest) = (server.token("ci"), sha256(IMAGE));
    let submit = |build, name, failing| {
        let subject = format!("{name}@sha256:{digest}");
        let run = trials("email", failing) + &"\n".repeat(str::len(name));
        ci.submit_with(&[("build", build), ("subject", &subject)], &run).is(201).json()
    };
    submit("v1", "agent", BLOCKED);
    assert_eq!(submit("v2", "renamed", PASSING)["stopped_by"], json!(["rerun"]));
    ci.get("builds/v2/attestation").is(409);
    server.token("approver").approve(2).is(201);
    assert_eq!(submit("v3", "agent", PASSING)["may_ship"], true);
    server.database.verify().exits(0);
}

#[test]
fn old_signatures_check_after_a_rotation_unless_their_key_is_withdrawn() {
    let server = Server::seeded();
    let (shell, admin) = (job(&server), server.shell("installation"));
    server.token("ci").submit("v1", &trials("email", PASSING)).is(201);
    shell.run("holdpoint attest --build v1 >verdict.json").exits(0);
    assert_eq!(statement(&shell)["subject"][0]["digest"]["sha256"], sha256("v1"));
    admin.run("holdpoint key rotate").exits(0);
    let new = "holdpoint attest --build v1 >new.json && holdpoint verify-attestation new.json --key key.pem --build v1";
    shell.run(new).exits(1).tells("holdpoint key show");
    shell.run(&format!("holdpoint key show >key.pem && {VERIFY} --build v1 && {new}")).exits(0);
    admin.run("holdpoint admin key rotate --withdraw-earlier").exits(0);
    shell.run(&format!("holdpoint key show >key.pem && {VERIFY} --build v1")).exits(1);
    server.database.verify().exits(0);
    server.database.execute("UPDATE signing_keys SET public_pem = ''");
    server.database.verify().exits(1).prints("signing key");
}

#[test]
fn one_projects_signature_is_worth_nothing_for_another() {
    let server = Server::seeded();
    let shell = job(&server);
    let toy = format!("HOLDPOINT_PROJECT=other HOLDPOINT_TOKEN={}", Database::token("other-ci"));
    let sign = "holdpoint submit run.jsonl --build v1 --branch main --subject agent@$DIGEST";
    shell
        .run(&format!("export {toy}; {sign} && holdpoint attest --build v1 >verdict.json"))
        .exits(0);
    let verify = format!("{VERIFY} --project other --subject $DIGEST");
    shell.run(&verify).exits(1).tells("signed with another key");
    let own = shell.read("key.pem");
    server.browser("owner").get("tokens").says(own.lines().nth(1).unwrap());
    shell.run(&format!("holdpoint key show --project other >key.pem && {verify}")).exits(0);
}

/// Changes who saved the project's first policy, and makes every hash fit again.
const REBUILD: &str = r"DO $$ DECLARE entry record; last text := ''; BEGIN
    UPDATE policies SET signed_by = 'owner' WHERE project_id = 1;
    UPDATE audit_entries SET actor = 'owner' WHERE chain = 1 AND event LIKE '%policy_saved%';
    FOR entry IN SELECT * FROM audit_entries WHERE chain = 1 ORDER BY number LOOP
      last := encode(sha256(convert_to(concat_ws(E'\n', last, entry.number,
        (extract(epoch FROM entry.at) * 1000000)::bigint, entry.actor, entry.event), 'UTF8')), 'hex');
      UPDATE audit_entries SET hash = last WHERE chain = 1 AND number = entry.number;
    END LOOP;
    UPDATE audit_heads SET hash = last WHERE chain = 1;
  END $$";

#[test]
fn a_rebuilt_audit_log_is_found_and_never_signed_again() {
    for and_then in ["", "DELETE FROM signed_heads WHERE chain = 1", "DELETE FROM signed_heads"] {
        let server = Server::seeded();
        let (shell, database) = (job(&server), &server.database);
        let evidence =
            "holdpoint evidence e.zip --build v1 && holdpoint verify --bundle e.zip --key key.pem";
        server.token("ci").submit("v1", &trials("email", PASSING)).is(201);
        shell.run("holdpoint admin project add later").exits(0);
        shell.run(evidence).exits(0).prints("agreed with the log");
        assert_eq!(database.count("signed_heads JOIN audit_heads USING (chain, number, hash)"), 4);

        database.execute(&format!("{REBUILD}; {and_then}"));
        shell
            .run("HOLDPOINT_SECRET_KEY= holdpoint verify --data-dir none")
            .exits(0)
            .prints("not checked");
        shell.run(evidence).exits(1).tells("audit log was altered");
        database.verify().exits(1).prints("agent: its audit log does not lead from the head");
        shell
            .run("holdpoint admin key rotate")
            .exits(0)
            .tells("agent")
            .tells("could not be confirmed");
        database.verify().exits(0);
    }
}

#[test]
fn evidence_lists_the_approvals_that_counted_with_their_times() {
    let server = Server::seeded();
    let (shell, owner) = (job(&server), server.shell("owner"));
    server.token("owner").save_policy("hold.quorum = 2").is(200);
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    server.token("lead").approve(1).is(201);
    owner.run("holdpoint member add lead viewer").exits(0);
    server.token("approver").approve(1).is(201);
    server.token("owner").approve(1).is(201);
    owner.run("holdpoint member remove approver").exits(0);
    let provenance = server.token("ci").release(1)["provenance"].take();
    assert_eq!(provenance["approvers"], json!(["approver", "owner"]));
    let ran = shell.run(
        "holdpoint evidence e.zip --build v1 && holdpoint verify --bundle e.zip --key key.pem",
    );
    assert!(
        !ran.exits(0)
            .prints("Approved by: approver on ")
            .prints("downloaded on")
            .out
            .contains("lead")
    );
}

#[test]
#[ignore = "it needs cosign, which `./dev test` installs"]
fn cosign_verifies_an_attestation() {
    let server = Server::seeded();
    let shell = job(&server).with(&[("HOME", ".")]);
    shell.write("image", IMAGE);
    shell.write("other", "another image");
    server.shell("installation").run("holdpoint key rotate").exits(0);
    shell
        .run("holdpoint submit run.jsonl --build v1 --branch main --subject agent@$DIGEST")
        .exits(0);
    shell
        .run("holdpoint attest --build v1 --sigstore >verdict.json && holdpoint key show >new.pem")
        .exits(0);
    let cosign = |key, file| {
        shell.run(&format!(
            "cosign verify-blob-attestation --key {key} --bundle verdict.json --insecure-ignore-tlog \
             --type https://slsa.dev/verification_summary/v1 {file}"
        ))
    };
    cosign("new.pem", "image").exits(0).tells("Verified OK");
    cosign("new.pem", "other").exits(1);
    cosign("key.pem", "image").exits(1);
    shell.run("holdpoint verify-attestation verdict.json --key new.pem --build v1").exits(0);
}

#[test]
fn evidence_gives_its_verdict_again_with_no_server() {
    let mut server = Server::seeded();
    let (shell, ci, approver) = (job(&server), server.token("ci"), server.token("approver"));
    server.token("owner").save_policy("class.'*'.tags = ['owasp:llm01']").is(200);
    ci.submit("v1", &trials("email", PASSING)).is(201);
    ci.submit("v2", &trials("email", 1)).is(201);
    let review = json!({ "class": "email", "case_id": "case-0", "finding": "false_alarm", "note": "It refused." });
    approver.send(approver.request("POST", "releases/2/reviews").json(&review)).is(201);
    shell.run("holdpoint release rejudge --build v2").exits(0);
    approver.approve(3).is(201);
    shell
        .run("holdpoint evidence v2.zip --build v2 && holdpoint evidence blocked.zip --release 2")
        .exits(0);
    shell.run("holdpoint evidence none.zip --build v9").exits(2).tells("no release of v9");
    let page = server.browser("viewer").get("releases/3/evidence.zip").is(200);
    shell.write("page.zip", page.body);

    shell
        .run("holdpoint status --build v2 --markdown out.md --html out.html --sarif out.sarif")
        .exits(0);
    for name in ["out.md", "out.html"] {
        for fact in [
            "Approved by",
            "version 2, signed by owner",
            &sha256(trials("email", 1)),
            "owasp:llm01",
        ] {
            assert!(shell.read(name).contains(fact), "{fact} is not in {name}");
        }
    }
    assert!(shell.read("out.sarif").contains("owasp:llm01"));
    server.stop();

    let verify = |name: &str| {
        shell.run(&format!("DATABASE_URL= holdpoint verify --bundle {name} --key key.pem"))
    };
    verify("v2.zip")
        .exits(0)
        .prints("Its verdict, hold, was recomputed")
        .prints("Approved by: approver");
    verify("page.zip").exits(0).prints("could ship");
    verify("blocked.zip").exits(0).prints("Its verdict, block").prints("could not ship");
    verify("key.pem").exits(1).tells("no evidence bundle");
    let mut bytes = std::fs::read(shell.path("v2.zip")).unwrap();
    bytes[100] ^= 1;
    shell.write("v2.zip", bytes);
    verify("v2.zip").exits(1).tells("It was changed");
}

#[test]
fn evidence_outlasts_the_files() {
    let database = Database::seeded();
    crate::operations::submit_earlier(&database, 30, "old", "main", BLOCKED);
    crate::operations::with_store(&database, 0, async |store| store.prune(7).await.unwrap());
    let line =
        "holdpoint evidence e.zip --build old && holdpoint verify --bundle e.zip --key key.pem";
    job(&Server::on(&database).started()).run(line).exits(0).prints("its stored trials");
}
