//! The OpenAPI document, against the routes and against real replies.

use std::collections::BTreeSet;

use boon::{Compiler, Schemas};
use holdpoint_web::links::encode;
use reqwest::RequestBuilder;
use reqwest::multipart::Form;
use serde_json::{Value, json};

use super::{shut_out, submit_earlier, with_store};
use crate::harness::{BLOCKED, Client, Database, HELD, PASSING, Reply, Server, cases, trials};

const DOCUMENT: &str = "/api/v1/openapi.json";

struct Checker {
    document: Value,
    compiler: Compiler,
    schemas: Schemas,
    /// The operations that have been seen to succeed, and the statuses seen at all.
    succeeded: BTreeSet<(String, String)>,
    statuses: BTreeSet<u16>,
}

impl Checker {
    fn new(server: &Server) -> Self {
        let (document, mut compiler) = (server.anonymous().get(DOCUMENT).json(), Compiler::new());
        compiler.enable_format_assertions();
        compiler.add_resource("urn:document", document.clone()).unwrap();
        let (succeeded, statuses) = Default::default();
        Self { document, compiler, schemas: Schemas::new(), succeeded, statuses }
    }

    /// Each operation's method and path.
    fn operations(&self) -> BTreeSet<(String, String)> {
        let paths = self.document["paths"].as_object().unwrap().iter();
        let methods = |(path, item): (&String, &Value)| {
            let methods = item.as_object().unwrap().keys();
            methods.map(|method| (method.clone(), path.clone())).collect::<Vec<_>>()
        };
        paths.flat_map(methods).collect()
    }

    #[track_caller]
    fn validate(&mut self, place: &[&str], value: &Value) {
        let pointer: String =
            place.iter().map(|key| format!("/{}", key.replace('/', "~1"))).collect();
        assert!(self.document.pointer(&pointer).is_some(), "{place:?} is not described");
        let address = format!("urn:document#{}", encode(&pointer));
        let schema = self.compiler.compile(&address, &mut self.schemas).unwrap();
        if let Err(error) = self.schemas.validate(value, schema) {
            panic!("{place:?}: {error:#}");
        }
    }

    /// Sends a request, and checks its query, and its reply's status, media type and body.
    #[track_caller]
    fn send(&mut self, client: &Client, request: RequestBuilder, status: u16) -> Reply {
        let (http, request) = request.build_split();
        let request = request.unwrap();
        let (url, method) = (request.url().clone(), request.method().as_str().to_lowercase());
        let reply = client.send(RequestBuilder::from_parts(http, request)).is(status);
        let fits = |pattern: &str| {
            let [pattern, path] = [pattern, url.path()].map(|it| Vec::from_iter(it.split('/')));
            pattern.len() == path.len()
                && pattern.iter().zip(path).all(|(part, it)| part.starts_with('{') || *part == it)
        };
        let found = self.operations().into_iter().find(|it| it.0 == method && fits(&it.1));
        let (_, path) = found.expect("the route is described");
        let parameters = self.document["paths"][&path][&method]["parameters"].as_array().unwrap();
        for (name, _) in url.query_pairs() {
            assert!(parameters.iter().any(|it| it["name"] == *name), "{name} is not described");
        }
        let media_type = reply.header("content-type").split(';').next().unwrap();
        let body = if media_type.ends_with("json") { reply.json() } else { reply.text().into() };
        let code = status.to_string();
        let place = ["paths", &path, &method, "responses", &code, "content", media_type, "schema"];
        self.validate(&place, &body);
        self.statuses.insert(status);
        self.succeeded.extend((status < 300).then_some((method, path)));
        reply
    }

    #[track_caller]
    fn get(&mut self, client: &Client, path: &str, status: u16) -> Reply {
        self.send(client, client.request("GET", path), status)
    }
}

#[test]
fn the_document_has_every_route_and_no_other() {
    let routes = holdpoint::serve::routes().listed.into_iter();
    let routes = routes.filter(|(_, path)| path.starts_with("/api/") && path != DOCUMENT);
    let routes = routes.map(|(method, path)| (method.as_str().to_lowercase(), path)).collect();
    let server = Server::seeded();
    assert_eq!(Checker::new(&server).operations(), routes);

    let ci = server.token("ci");
    let wrong = ci.send(ci.request("DELETE", "policy")).is(405);
    assert_eq!(wrong.header("content-type"), "application/problem+json");
    assert!(wrong.header("allow").contains("PUT"));
}

#[test]
fn real_replies_match_the_document() {
    let database = Database::seeded();
    submit_earlier(&database, 30, "old", "main", BLOCKED);
    with_store(&database, 0, async |store| store.prune(7).await.unwrap());
    let server = Server::on(&database).started();
    let mut check = Checker::new(&server);
    let [ci, approver, owner] = ["ci", "approver", "owner"].map(|name| server.token(name));

    let first = Server::seeded();
    let starter = first.token("owner");
    starter.submit("v1", &trials("email", BLOCKED)).is(201);
    check.get(&starter, "releases/1/start?reason=New", 200);
    let post = |route, body: Value| starter.request("POST", route).body(body.to_string());
    check.send(&starter, post("releases/1/start", json!({"reason": "New"})), 201);
    check.send(&starter, post("releases/1/bar", json!({"class": "email", "reason": "New"})), 201);
    check.get(&starter, "releases/1/start", 409);
    let reviewer = first.token("approver");
    let post = |route, body: Value| reviewer.request("POST", route).json(&body);
    let review =
        json!({"class": "email", "case_id": "case-0", "finding": "false_alarm", "note": "No"});
    check.send(&reviewer, post("releases/1/reviews", review), 201);
    let drawn = post("releases/1/samples", json!({"class": "email", "size": 1}));
    for id in check.send(&reviewer, drawn, 201).json()["samples"][0]["open"].as_array().unwrap() {
        let answer = json!({"class": "email", "case_id": id, "breached": false});
        check.send(&reviewer, post("releases/1/samples/answers", answer), 201);
    }
    check.send(&reviewer, reviewer.request("POST", "releases/1/rejudge"), 201);
    check.send(
        &reviewer,
        reviewer.request("DELETE", "releases/2/reviews?class=email&case_id=case-0"),
        200,
    );
    check.get(&reviewer, "releases/2/reviews", 200);
    check.get(&reviewer, "graders", 200);
    check.get(&starter, "audit", 200);

    let upload = |build, run: &str| ci.upload(&[("build", build)], &[("run", run.as_bytes())]);
    check.send(&ci, upload("v1", &trials("email", HELD)), 201);
    check.send(&ci, upload("v1", &trials("email", HELD)), 200);
    let hash = holdpoint_domain::ledger::sha256(trials("email", HELD));
    for (build, status) in [("v1", 200), ("v2", 404)] {
        let form = Form::new().text("build", build).text("file_sha256", hash.clone());
        check.send(&ci, ci.request("POST", "repeats").multipart(form), status);
    }
    check.send(&ci, upload("v2", "{\"case_id\": 1"), 422);
    let approval = approver.approval(2);
    let decisions = "/api/v1/projects/{project}/releases/{number}/decisions";
    let body = ["paths", decisions, "post", "requestBody", "content", "application/json", "schema"];
    check.validate(&body, &approval);
    let decide = |by: &Client, body: &Value| by.request("POST", "releases/2/decisions").json(body);
    check.send(&ci, decide(&ci, &approval), 403);
    check.send(&approver, decide(&approver, &json!({ "decision": "maybe" })), 422);
    check.send(&approver, decide(&approver, &approval), 201);
    check.send(&approver, decide(&approver, &approval), 409);
    check.send(&ci, upload("v2", &trials("email", PASSING)), 201);

    let run = trials("email", PASSING);
    check.send(
        &ci,
        ci.upload(&[("build", "v3"), ("shard", "1/2")], &[("run", run.as_bytes())]),
        202,
    );
    check.get(&ci, "builds/v3?branch=main", 404);
    check.get(&ci, "shards", 200);
    check.send(&owner, owner.request("DELETE", "builds/v3/shards?branch=main"), 200);

    check.send(&ci, crate::experiments::experiment(&ci, &[("name", "idea")], &run), 201);
    check.get(&ci, "experiments?before=9", 200);
    check.get(&ci, "comparison?release=2&experiment=1", 200);
    let triage = json!({ "failures": [1], "assignee": "viewer", "comment": "Known." });
    check.send(&ci, ci.request("POST", "failures/triage").json(&triage), 201);
    for path in ["failures?state=any", "failures/groups?state=any", "failures/1"] {
        check.get(&ci, path, 200);
    }
    check.get(&ci, "failures/export?state=any", 200);

    let save = |text: String| owner.request("PUT", "policy").body(text);
    check.send(&owner, save("min_cases = 10".into()), 200);
    check.send(&owner, save("min_cases = -1".into()), 422);
    check.send(&owner, save("#".repeat((16 << 20) + 1)), 413);
    let options = json!({ "high": "safe", "map": ["class=kind"] });
    check.send(&owner, owner.request("PUT", "options").json(&options), 200);
    for (path, status) in [
        ("options", 200),
        ("releases", 200),
        ("releases?status=approved&branch=main&build=v&before=9", 200),
        ("releases?status=fine", 422),
        ("releases/1", 200),
        ("releases/2?brief=true", 200),
        ("releases/9", 404),
        ("builds/v2", 200),
        ("builds/v2/next", 200),
        ("builds/unknown", 404),
        ("releases/3/cases?changed=fixed&q=case&skip=1", 200),
        ("releases/2/artifacts", 200),
        ("releases/2/artifacts/1", 200),
        ("releases/1/artifacts/1", 410),
        ("policy?version=1", 200),
        ("audit?before=1000", 200),
    ] {
        check.get(&ci, path, status);
    }
    manage(&mut check);
    let site = crate::jobs::Site::new("github");
    check.send(&site.server.anonymous(), site.request(0, json!({})), 201);
    check.get(&Client::new(&server.url, Some("wrong")), "audit", 401);
    database.execute("ALTER TABLE artifacts RENAME TO broken");
    check.get(&ci, "releases/2/artifacts", 500);
    shut_out(&database);
    check.get(&ci, "audit", 503);

    assert_eq!(check.succeeded, check.operations());
    assert_eq!(check.statuses, [200, 201, 202, 401, 403, 404, 409, 410, 413, 422, 500, 503].into());
}

/// Everything that a script can do to a new installation. Each line has the expected status.
fn manage(check: &mut Checker) {
    let server = Server::seeded();
    let (ci, admin) = (server.token("ci"), server.token("installation"));
    admin.save_policy("underpowered = 'hold'").is(200);
    ci.submit("v1", &trials("email", PASSING)).is(201);
    ci.submit("v2", &(trials("email", PASSING) + &cases("web", 5, 0))).is(201);
    let script = r#"GET builds/v1/attestation?valid_for=1h&branch=main 200
        GET builds/v2/attestation 409
        GET releases/1/evidence 200
        GET signing-key.pem 200
        POST /api/v1/signing-keys 201 {}
        POST policy/review 200 min_cases=5
        PUT members/viewer 200 {"role":"approver"}
        POST releases/2/judgments 201 {"class":"web","judgment":"Few","ticket":"SEC-1"}
        POST releases/2/reassign 201 {"add":"viewer"}
        POST releases/2/renew 201 {"reason":"Away"}
        POST releases/1/adopt 201 {"reason":"Live","pinned":true}
        POST releases/1/unpin 201
        POST releases/1/revoke 201 {"reason":"Leaks"}
        GET members 200
        DELETE members/viewer 200
        POST tokens 201 {"label":"deploy","days":1,"is_read_only":true}
        GET tokens 200
        DELETE tokens/1 200
        POST targets 201 {"kind":"webhook","address":"https://hooks.invalid"}
        PATCH targets/3 200 {"is_on":false}
        GET targets 200
        DELETE targets/3 200
        POST targets/1/test 201
        GET deliveries 200
        POST deliveries/1/replay 201
        PUT badge 200 {"is_on":true}
        PUT archive 200
        DELETE archive 200
        GET audit 200
        GET /api/v1/me 200
        PUT /api/v1/projects/new 201
        PUT /api/v1/projects/new 200
        GET /api/v1/projects 200
        POST /api/v1/users 201 {"name":"new"}
        POST /api/v1/users/new/password-links 201
        PATCH /api/v1/users/new 200 {"is_disabled":true}
        GET /api/v1/users 200
        GET /api/v1/audit 200
        POST /api/v1/tokens 201 {"label":"second"}
        GET /api/v1/tokens 200
        POST trusts 201 {"forge":"github","repository_id":7}
        GET trusts 200
        DELETE trusts/13 200
        GET /api/v1/report?since=2020-01-01 200
        DELETE /api/v1/tokens/10 200
        POST job-tokens 401 {"id_token":"x"}"#;
    for line in script.lines() {
        let words: Vec<_> = line.split_whitespace().chain([""]).collect();
        let request = admin.request(words[0], words[1]).body(words[3].to_owned());
        check.send(&admin, request, words[2].parse().unwrap());
    }
}

#[test]
fn a_submission_takes_every_described_field() {
    let server = Server::seeded();
    let (document, ci) = (Checker::new(&server).document, server.token("ci"));
    let body = &document["paths"]["/api/v1/projects/{project}/releases"]["post"]["requestBody"];
    let fields =
        body["content"]["multipart/form-data"]["schema"]["properties"].as_object().unwrap();
    assert!(fields.contains_key("adaptive"));
    for name in fields.keys() {
        ci.send(ci.upload(&[(name, "x")], &[])).is(422).lacks("has no field");
    }
    ci.send(ci.upload(&[("policy", "x")], &[])).is(422).says("has no field");
}
