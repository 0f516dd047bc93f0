//! Single sign-on against a stand-in. The browser tests use a real provider.

use serde_json::{Value, json};

use super::provider::{Provider, SECRET, Trouble};
use crate::harness::tls::{Authority, Opening};
use crate::harness::{Client, Database, HELD, Reply, Server, trials};

const DISCOVERY: &str = "/.well-known/openid-configuration";

struct Site {
    provider: Provider,
    server: Server,
}

fn person(subject: &str, email: &str) -> Value {
    json!({ "sub": subject, "email": email, "email_verified": true })
}

impl Site {
    fn new() -> Self {
        Self::with(Provider::start(), &Database::seeded(), &[])
    }

    fn with(provider: Provider, database: &Database, more: &[(&str, &str)]) -> Self {
        let server = Server::on(database).with(&[
            ("HOLDPOINT_OIDC_ISSUER", &provider.issuer),
            ("HOLDPOINT_OIDC_CLIENT_ID", "holdpoint"),
            ("HOLDPOINT_OIDC_CLIENT_SECRET", SECRET),
            ("HOLDPOINT_OIDC_DOMAINS", "example.org"),
            ("HOLDPOINT_OIDC_TIMEOUT", "2m"),
        ]);
        Self { provider, server: server.with(more).started() }
    }

    /// A browser that has been to the provider, and where it is sent back to.
    fn begin(&self, claims: &Value) -> (Client, String) {
        let browser = self.server.anonymous();
        let sent = browser.get("/login/oidc?next=/account").is(303);
        (browser, self.provider.authorize(sent.header("location"), claims))
    }

    #[track_caller]
    fn admits(&self, claims: &Value, name: &str) -> Client {
        let (browser, callback) = self.begin(claims);
        assert_eq!(browser.get(&callback).is(303).header("location"), "/account");
        browser.get("/account").is(200).says(&format!("<h1>{name}<"));
        browser
    }

    #[track_caller]
    fn refuses(&self, claims: &Value, status: u16) -> Reply {
        let (browser, callback) = self.begin(claims);
        let refusal = browser.get(&callback).is(status);
        browser.get("/account").is(303);
        refusal
    }
}

#[test]
fn an_account_belongs_to_one_issuer_and_subject() {
    let site = Site::new();
    site.admits(&person("s-1", "Approver@Example.com"), "approver");
    site.admits(&person("s-1", "owner@example.com"), "approver");
    site.refuses(&person("s-2", "approver@example.com"), 403).says("linked to someone else");
    site.server.browser("admin").get("/admin/audit").says("linked approver to the subject s-1");

    let elsewhere = Site::with(Provider::start(), &site.server.database, &[]);
    elsewhere.refuses(&person("s-1", "stranger@example.com"), 403).says("No account here");

    site.server.database.execute("UPDATE users SET is_disabled = true");
    site.refuses(&person("s-1", "approver@example.com"), 403).says("disabled");
    site.refuses(&person("s-3", "viewer@example.com"), 403).says("disabled");
    assert_eq!(site.server.database.count("identities"), 1);
}

#[test]
fn only_a_verified_address_finds_an_account() {
    let (site, email) = (Site::new(), "owner@example.com");
    let set_user_info = |info| site.provider.script.lock().unwrap().user_info = info;
    set_user_info(json!({ "sub": "s", "email": email }));
    site.server.database.execute("UPDATE users SET email = 'k@example.com' WHERE name = 'admin'");
    for claims in [
        json!({ "sub": "s", "email": email, "email_verified": false }),
        json!({ "sub": "s", "email": email, "email_verified": "false" }),
        json!({ "sub": "s", "email": "new@example.org", "email_verified": false }),
        json!({ "sub": "s", "email": email, "preferred_username": "owner" }),
        json!({ "sub": "s", "email_verified": true }),
        person("s", "\u{212a}@example.com"),
    ] {
        site.refuses(&claims, 403).says("no verified email address").says("your subject: s");
    }
    set_user_info(person("someone else", email));
    site.refuses(&json!({ "sub": "s" }), 502);
    set_user_info(person("s", email));
    site.admits(&json!({ "sub": "s" }), "owner");
}

#[test]
fn an_admitted_domain_gets_accounts_without_rights() {
    let site = Site::new();
    site.admits(&person("s-1", "new@example.org"), "new").get("/projects/agent").is(404);
    site.admits(&person("s-2", "admin@example.org"), "admin@example.org").get("/admin").is(403);
    let mut unusual = person("s-4", "o'wner@example.org");
    unusual["updated_at"] = "2026-01-02T03:04:05.000Z".into();
    site.admits(&unusual, "owner@example.org");
    for email in ["a@example.org.example.com", "a@not-example.org"] {
        site.refuses(&person("s-3", email), 403);
    }
    site.server.anonymous().sign_in("new", "").is(401);
    site.server.database.verify().exits(0);

    let without_admin = Site::with(Provider::start(), &Database::empty(), &[]);
    without_admin.refuses(&person("s-1", "new@example.org"), 403);
}

#[test]
fn an_operator_links_and_unlinks_by_hand() {
    let site = Site::new();
    let shell =
        site.server.database.shell().with(&[("HOLDPOINT_OIDC_ISSUER", &site.provider.issuer)]);
    let claims = person("s-1", "unknown@example.com");
    shell.run("holdpoint admin user link viewer --subject s-1").exits(0);
    shell.run("holdpoint admin user link owner --subject s-1").exits(2).tells("already linked");
    let browser = site.admits(&claims, "viewer");
    shell.run("holdpoint admin user unlink viewer").exits(0);
    browser.get("/account").is(303);
    site.refuses(&claims, 403);
    shell.run("holdpoint admin user unlink viewer").exits(2).tells("not linked");
}

#[test]
fn a_token_that_fails_a_check_lets_nobody_in() {
    let site = Site::new();
    for (claim, value) in [
        ("key", json!("another key")),
        ("iss", json!("https://id.example.com")),
        ("aud", json!("another client")),
        ("nonce", json!("another nonce")),
        ("exp", json!(1)),
    ] {
        let mut claims = person("s-1", "owner@example.com");
        claims[claim] = value;
        site.refuses(&claims, 502).says("was not accepted");
    }
}

#[test]
fn an_answer_works_once_and_only_in_the_browser_that_asked() {
    let site = Site::with(Provider::start(), &Database::seeded(), &[("HOLDPOINT_LOG", "trace")]);
    let claims = person("s-1", "owner@example.com");
    let [(mut first, callback), (second, _), (third, own)] = [(); 3].map(|()| site.begin(&claims));
    site.server.anonymous().get(&callback).is(401).says("another tab or browser");
    second.get(&callback).is(401);
    // Its own state with another browser's code, for which it lacks the PKCE verifier.
    let (_, foreign) = site.begin(&claims);
    let (code, state) = (foreign.split_once('&').unwrap().0, own.split_once('&').unwrap().1);
    third.get(&format!("{code}&{state}")).is(502);

    // Any server can finish what another began.
    let public_url = [("HOLDPOINT_PUBLIC_URL", &*site.server.url)];
    let other = Site::with(site.provider, &site.server.database, &public_url);
    first.url = other.server.url.clone();
    first.get(&callback).is(303);
    first.get(&callback).is(401);
    let log = site.server.log() + &other.server.log();
    assert!(log.contains("invalid_grant") && log.contains("/login/oidc/callback"));
    for secret in ["code-", "state=", SECRET, "synthetic-access"] {
        assert!(!log.contains(secret), "the log has {secret}");
    }
}

#[test]
fn a_refusal_is_shown_as_text_and_sign_on_leads_only_to_this_site() {
    let (site, claims) = (Site::new(), person("s-1", "owner@example.com"));
    let (browser, callback) = site.begin(&claims);
    browser.get(&format!("{callback}&error=<b>denied")).is(403).says("&lt;b&gt;denied");
    let sent = browser.get("/login/oidc?next=//example.com").is(303);
    let callback = site.provider.authorize(sent.header("location"), &claims);
    let back = browser.get(&callback).is(303);
    assert_eq!(back.header("location"), "/");
    let id = |reply: &Reply| reply.header("set-cookie").split(';').next().unwrap().to_owned();
    assert_ne!(id(&back), id(&sent));
}

#[test]
fn a_busy_provider_is_tried_again_but_not_for_long() {
    let (site, claims) = (Site::new(), person("s-1", "owner@example.com"));
    let busy = [Trouble::Status(429, "1"), Trouble::Status(503, "")];
    site.provider.trouble(DISCOVERY, &busy[1..]);
    site.provider.trouble("/token", &busy);
    site.admits(&claims, "owner");
    for (troubles, words) in [
        (&[Trouble::Status(503, "0"); 3][..], "is busy"),
        (&[Trouble::Status(429, "60")], "is busy"),
        (&[Trouble::Status(401, "")], "was not accepted"),
        (&[Trouble::Flood], "could not be used"),
    ] {
        site.provider.trouble("/token", troubles);
        site.refuses(&claims, 502).says(words);
    }
    site.server.database.execute("UPDATE sign_in_attempts SET attempts = 300");
    site.server.anonymous().get("/login/oidc").is(429).says("Too many attempts");
}

#[test]
fn passwords_work_while_the_provider_is_silent() {
    let site =
        Site::with(Provider::start(), &Database::seeded(), &[("HOLDPOINT_OIDC_TIMEOUT", "200ms")]);
    site.provider.trouble(DISCOVERY, &[Trouble::Silence]);
    site.server.anonymous().get("/login/oidc").is(502).says("did not answer").says("password");
    site.server.browser("viewer").get("/account").is(200);
}

#[test]
fn the_provider_must_be_the_one_named_and_use_tls() {
    let site = Site::new();
    let issuer = json!({ "issuer": "https://id.example.com" });
    let plain = json!({ "authorization_endpoint": "http://id.example.com/authorize" });
    for metadata in [issuer, plain] {
        site.provider.script.lock().unwrap().metadata = metadata;
        site.server.anonymous().get("/login/oidc").is(502);
    }
    let serve = "holdpoint serve --listen 127.0.0.1:0 --oidc-issuer http://id.example.com";
    let shell = site.server.database.shell();
    shell.run(serve).exits(2).tells("--oidc-client-id");
    shell.run(&format!("{serve} --oidc-client-id it")).exits(2).tells("must be an https address");
}

#[test]
fn a_token_for_several_audiences_must_have_been_issued_to_this_client() {
    let (site, mut claims) = (Site::new(), person("s", "viewer@example.com"));
    claims["aud"] = json!(["project-7", "holdpoint"]);
    site.refuses(&claims, 502);
    claims["azp"] = "project-7".into();
    site.refuses(&claims, 502);
    claims["azp"] = "holdpoint".into();
    site.admits(&claims, "viewer");
}

#[test]
fn a_linked_person_gets_in_while_the_user_info_is_away() {
    let site = Site::new();
    site.admits(&person("s", "viewer@example.com"), "viewer");
    site.provider.trouble("/me", &[Trouble::Status(500, "0"); 3]);
    site.admits(&json!({ "sub": "s" }), "viewer");
}

#[test]
fn groups_give_and_take_roles_except_those_set_by_hand() {
    let (authority, database) = (Authority::generate(), Database::seeded());
    let provider =
        Provider::behind(|own| format!("https://{}", authority.front(own, Opening::None)));
    let roles =
        ("HOLDPOINT_OIDC_ROLES", "staff=agent:viewer;security=agent:approver;staff=ghost:owner");
    let site = Site::with(provider, &database, &[roles, authority.trusted()]);
    let role_after = |email: &str, groups: Value| {
        let (mut claims, name) = (person(email, email), email.split('@').next().unwrap());
        claims["groups"] = groups;
        site.admits(&claims, name);
        database.value::<Option<String>>(&format!(
            "SELECT max(role) FROM members JOIN users ON id = user_id WHERE name = '{name}'"
        ))
    };
    assert_eq!(role_after("new@example.org", json!(["staff", "security"])).unwrap(), "approver");
    assert_eq!(role_after("new@example.org", json!("staff")).unwrap(), "viewer");
    let set_user_info = |info| site.provider.script.lock().unwrap().user_info = info;
    set_user_info(json!({ "sub": "new@example.org", "groups": ["security"] }));
    assert_eq!(role_after("new@example.org", Value::Null).unwrap(), "approver");
    let mut crowded = person("new@example.org", "new@example.org");
    crowded["_claim_names"] = json!({ "groups": "elsewhere" });
    site.refuses(&crowded, 403).says("too many groups");
    set_user_info(json!({ "sub": "new@example.org" }));
    assert_eq!(role_after("new@example.org", Value::Null), None);

    assert_eq!(role_after("new@example.org", json!("staff")).unwrap(), "viewer");
    database.shell().run("holdpoint admin member remove agent new").exits(0);
    assert_eq!(role_after("new@example.org", json!("security")), None);
    assert_eq!(role_after("owner@example.com", json!(["staff"])).unwrap(), "owner");
    database.verify().exits(0);
}

#[test]
fn deciding_takes_a_recent_sign_on_and_tokens_lapse_without_one() {
    let (site, claims) = (Site::new(), person("s", "owner@example.com"));
    let (browser, token) = (site.admits(&claims, "owner"), site.server.token("owner"));
    let since = |time: &str| {
        let sql = format!("UPDATE identities SET signed_on_at = now() - interval '{time}'");
        site.server.database.execute(&sql);
    };
    site.server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    since("13 hours");
    let review =
        json!({ "class": "email", "case_id": "case-0", "finding": "confirmed", "note": "So." });
    for refused in [
        token.approve(1),
        token.save_policy("min_cases = 1"),
        token.send(token.request("POST", "releases/1/reviews").json(&review)),
        browser.post("members", &[("name", "viewer"), ("role", "owner")]),
        site.server.browser("owner").post("releases/1/decide", &[("decision", "reject")]),
    ] {
        refused.is(403).says("last twelve hours");
    }
    browser.get("releases/1").is(200).says("/login/oidc?next=");
    since("31 days");
    token.get("releases").is(401).says("30 days");
    site.admits(&claims, "owner");
    token.approve(1).is(201);
}
