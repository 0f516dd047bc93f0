//! CI jobs that prove who they are, against an issuer on loopback.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::Utc;
use openidconnect::core::{CoreJwsSigningAlgorithm, CoreRsaPrivateSigningKey};
use openidconnect::{JsonWebKeyId, PrivateSigningKey};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::harness::{Client, HELD, PASSING, Reply, Server, Shell, block_on, eventually, trials};

const COMMIT: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";

static KEYS: LazyLock<[CoreRsaPrivateSigningKey; 2]> = LazyLock::new(|| {
    ["one", "two"].map(|id| {
        let pem = Shell::new().run("openssl genrsa -traditional 2048").exits(0).out;
        CoreRsaPrivateSigningKey::from_pem(&pem, Some(JsonWebKeyId::new(id.into()))).unwrap()
    })
});

/// The key that it publishes, or none while it is away.
type Published = Arc<Mutex<Option<usize>>>;

pub struct Site {
    pub server: Server,
    issuer: String,
    published: Published,
}

/// That of a push to main on GitHub, with some claims changed.
fn token(issuer: &str, audience: &str, key: usize, changes: &Value) -> String {
    let now = Utc::now().timestamp();
    let mut claims = json!({
        "iss": issuer, "aud": audience, "sub": "job", "iat": now, "exp": now + 300,
        "repository_id": "7", "repository": "team/agent", "event_name": "push",
        "ref": "refs/heads/main", "sha": COMMIT, "actor": "approver",
    });
    claims.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap_or_default());
    let id = claims["kid"].as_str().unwrap_or(["one", "two"][key]);
    let header = json!({ "alg": "RS256", "typ": "JWT", "kid": id });
    let signed = [header, claims].map(|it| URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
    let signature =
        KEYS[key].sign(&CoreJwsSigningAlgorithm::RsaSsaPkcs1V15Sha256, signed.as_bytes());
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature.unwrap()))
}

impl Site {
    /// Its project trusts the repository 7 there.
    pub fn new(forge: &str) -> Self {
        LazyLock::force(&KEYS);
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (issuer, published) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(Some(0))));
        let (discovery, own) =
            (json!({ "issuer": issuer, "jwks_uri": format!("{issuer}/keys") }), issuer.clone());
        let keys = async |State(it): State<Published>| {
            let key = it.lock().unwrap().map(|it| KEYS[it].as_verification_key());
            key.map(|key| Json(json!({ "keys": [key] }))).ok_or(StatusCode::INTERNAL_SERVER_ERROR)
        };
        let runner = async move |Query(asked): Query<HashMap<String, String>>| {
            let changes = serde_json::from_str(&asked["claims"]).unwrap();
            Json(json!({ "value": token(&own, &asked["audience"], 0, &changes) }))
        };
        let router = Router::new()
            .route("/.well-known/openid-configuration", get(async move || Json(discovery)))
            .route("/keys", get(keys))
            .route("/runner", get(runner))
            .with_state(published.clone());
        block_on(async { drop(tokio::spawn(axum::serve(listener, router).into_future())) });
        let (server, add) =
            (Server::seeded(), format!("holdpoint trust add {forge} 7 --issuer {issuer}"));
        server.shell("owner").run(&add).exits(4).tells("an admin must be the first");
        server.shell("admin").run(&format!("{add} && {add}")).exits(0);
        Self { server, issuer, published }
    }

    fn exchange(&self, key: usize, changes: Value) -> Reply {
        self.server.anonymous().send(self.request(key, changes))
    }

    pub fn request(&self, key: usize, changes: Value) -> reqwest::RequestBuilder {
        let (job, id_token) =
            (self.server.anonymous(), token(&self.issuer, &self.server.url, key, &changes));
        let request = job.request("POST", "/api/v1/projects/agent/job-tokens");
        request.json(&json!({ "id_token": id_token }))
    }

    fn job(&self, changes: Value) -> Client {
        Client::new(&self.server.url, self.exchange(0, changes).is(201).json()["secret"].as_str())
    }

    fn shell(&self, variables: &[(&str, &str)]) -> Shell {
        let usual = [("HOLDPOINT_URL", &*self.server.url), ("HOLDPOINT_PROJECT", "agent")];
        Shell::new().with(&usual).with(variables)
    }

    fn on_github(&self, claims: Value, event: Value) -> Shell {
        let runner = reqwest::Url::parse_with_params(
            &format!("{}/runner", self.issuer),
            [("claims", claims.to_string())],
        );
        let shell = self.shell(&[
            ("ACTIONS_ID_TOKEN_REQUEST_URL", runner.unwrap().as_str()),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "synthetic"),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_REF", "refs/heads/main"),
            ("GITHUB_SHA", COMMIT),
        ]);
        shell.write("event.json", event.to_string());
        shell
    }
}

#[test]
fn a_github_job_submits_and_deploys_with_no_secret_and_its_release_says_what_was_proved() {
    let site = Site::new("github");
    let shell = site.on_github(json!({}), json!({}));
    shell.write("held.jsonl", trials("email", HELD));
    shell.run("holdpoint doctor").exits(0).prints("job of team/agent");
    shell.run("holdpoint submit held.jsonl").exits(3);
    site.server.token("approver").approve(1).is(403).says("wrote this build");
    site.server.token("lead").approve(1).is(201);
    shell.run("holdpoint status && holdpoint attest").exits(0);
    let proved = format!(
        "A job of team/agent ran on main for approver, at commit {COMMIT}, which is this build."
    );
    assert_eq!(site.server.token("viewer").release(1)["provenance"]["proved"], proved);
    shell
        .run("holdpoint submit run.jsonl --branch other")
        .exits(4)
        .tells("limited to the branches main");
    shell
        .run(&format!("holdpoint submit run.jsonl --build {}", "b".repeat(40)))
        .exits(4)
        .tells("ran on the commit");
    shell.run("holdpoint trust add github 8").exits(4);
    site.server.database.verify().exits(0);
}

#[test]
fn a_pull_request_cannot_claim_to_be_main() {
    let (site, run) = (Site::new("github"), trials("email", PASSING));
    let of = |head| json!({ "event_name": "pull_request", "ref": "refs/pull/5/merge", "head_ref": head });
    let job = site.job(of("fix"));
    job.submit_with(&[("build", "v1"), ("branch", "main")], &run).is(403);
    let release = job.submit_with(&[("build", "v1"), ("pull_request", "9")], &run).is(201).json();
    assert_eq!([&release["branch"], &release["pull_request"]], [&json!("fix"), &json!(5)]);
    job.get("/api/v1/projects/other/releases").is(404);

    let head = json!({ "sha": "v2", "ref": "main", "repo": { "full_name": "other/agent" } });
    let shell =
        site.on_github(of("main"), json!({ "pull_request": { "number": 5, "head": head } }));
    assert_eq!(
        shell.run("holdpoint submit run.jsonl --branch main --json").exits(0).json()["branch"],
        "pull:main"
    );
    shell.run("holdpoint status").exits(0);
    site.server.shell("ci").run("holdpoint status --build v2").exits(1);
}

#[test]
fn a_token_that_fails_any_check_gets_nothing() {
    let site = Site::new("github");
    for (key, changes, status, words) in [
        (0, json!({ "aud": "https://other.example.com" }), 403, "another audience"),
        (0, json!({ "repository_id": "8" }), 403, "holdpoint trust add github 8"),
        (0, json!({ "iss": "https://id.invalid" }), 403, "7 --issuer https://id.invalid"),
        (0, json!({ "iss": "https://id.invalid;ls" }), 403, "7 --issuer URL"),
        (0, json!({ "event_name": "pull_request_target" }), 403, "proves nothing"),
        (0, json!({ "event_name": "workflow_run" }), 403, "proves nothing"),
        (0, json!({ "exp": 1 }), 401, "expired"),
        (1, json!({}), 401, "not signed by its issuer"),
        (1, json!({ "kid": "one" }), 401, "not signed by its issuer"),
    ] {
        site.exchange(key, changes).is(status).says(words);
    }
    let (job, owner) = (site.job(json!({})), site.server.shell("owner"));
    job.get("releases").is(200);
    let id = owner.run("holdpoint trust list --json").json()["items"][0]["id"].take();
    owner.run(&format!("holdpoint trust remove {id}")).exits(0);
    job.get("releases").is(401);
    site.exchange(0, json!({})).is(403);
    site.server.database.verify().exits(0);
}

#[test]
fn an_issuer_may_be_away_and_may_change_its_key() {
    let site = Site::new("github");
    let publish = |key| *site.published.lock().unwrap() = key;
    let admitted = |key| {
        eventually("a token", || Some(site.exchange(key, json!({}))).filter(|it| it.status == 201))
    };
    publish(None);
    site.exchange(0, json!({})).is(503).says("issuer");
    publish(Some(0));
    admitted(0);
    publish(None);
    site.exchange(0, json!({})).is(201);
    publish(Some(1));
    admitted(1);
    site.exchange(0, json!({})).is(401);
}

#[test]
fn a_gitlab_job_uses_the_token_in_its_variable() {
    let site = Site::new("gitlab");
    let claims = json!({
        "repository_id": null, "project_id": "7", "project_path": "team/agent", "ref": "main",
        "ref_type": "branch", "pipeline_source": "push", "user_login": "dev",
    });
    let id_token = token(&site.issuer, &format!("{}/", site.server.url), 0, &claims);
    let shell = site.shell(&[("HOLDPOINT_ID_TOKEN", &id_token)]);
    let release = shell.run("holdpoint submit run.jsonl --build v1 --json").exits(0).json();
    assert_eq!([&release["branch"], &release["submitted_by"]], ["main", "job of team/agent"]);
    site.shell(&[]).run("holdpoint status --build v1").exits(2).tells("id-token: write");
}
