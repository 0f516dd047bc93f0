//! Every route, asked by every kind of caller, against the table in `roles.txt`.

use std::collections::BTreeSet;

use reqwest::RequestBuilder;

use crate::harness::{Client, Database, HELD, PASSING, PASSWORD, Reply, Server, trials};

const CALLERS: [&str; 12] = [
    "anonymous",
    "outsider",
    "other-ci",
    "ci",
    "pr-ci",
    "pr-owner",
    "read-only",
    "viewer",
    "submitter",
    "approver",
    "owner",
    "admin",
];

pub struct Row {
    pub method: &'static str,
    pub route: &'static str,
    answers: Vec<&'static str>,
    example: Vec<&'static str>,
}

pub fn table() -> impl Iterator<Item = Row> {
    let lines = include_str!("roles.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let words: Vec<_> = line.split_whitespace().collect();
        let (answers, example) = words[2..].split_at(CALLERS.len());
        Row { method: words[0], route: words[1], answers: answers.into(), example: example.into() }
    })
}

impl Row {
    pub fn address(&self) -> String {
        let given = |start| self.example.iter().copied().find(|word| word.starts_with(start));
        let parts = given('/').unwrap_or(self.route).split('/').map(|part| {
            let Some((name, ending)) = part.split_once('}') else { return part.to_owned() };
            let value = match name {
                "{project" => "agent",
                "{build" => "v1",
                "{user" => "new",
                "{name" => "style.css",
                _ => "1",
            };
            format!("{value}{ending}")
        });
        parts.collect::<Vec<_>>().join("/") + given('?').unwrap_or_default()
    }

    pub fn body(&self) -> &'static str {
        self.example.iter().find(|word| !word.starts_with(['/', '?'])).unwrap_or(&"")
    }

    fn request(&self, client: &Client) -> RequestBuilder {
        let request = client.request(self.method, &self.address()).body(self.body());
        request.header("content-type", "application/x-www-form-urlencoded")
    }
}

fn server() -> Server {
    let server = Server::seeded();
    let ci = server.token("ci");
    ci.submit_with(&[("build", "v1"), ("branch", "fix")], &trials("email", HELD)).is(201);
    ci.submit("v2", &trials("email", PASSING)).is(201);
    for (label, limits) in [
        ("pr-ci", "--branches 'pr/*'"),
        ("pr-owner", "--branches 'pr/*' --user owner"),
        ("read-only", "--read-only --user owner"),
    ] {
        let add = format!("holdpoint admin token add agent --label {label} {limits}");
        server.database.shell().run(&add).exits(0);
    }
    server.database.name_tokens();
    server
}

fn answer(reply: &Reply) -> String {
    match reply.header("location").starts_with("/login") {
        true => "in".to_owned(),
        false => reply.status.to_string(),
    }
}

#[test]
fn the_table_has_every_route_and_no_other() {
    let routes = holdpoint::serve::routes().listed;
    let served: BTreeSet<_> = routes.iter().map(|(how, path)| (how.as_str(), &**path)).collect();
    let listed: BTreeSet<_> = table().map(|row| (row.method, row.route)).collect();
    let differing: Vec<_> = served.symmetric_difference(&listed).collect();
    assert!(differing.is_empty(), "roles.txt and the server differ on {differing:#?}");
}

#[test]
fn the_table_has_every_server_function() {
    let listed: BTreeSet<_> = table().map(|row| (row.method, row.route)).collect();
    let functions = holdpoint_app::pages::serving::server_functions();
    assert!(functions.len() > 20, "{functions:?}");
    for (route, method) in functions {
        assert!(listed.contains(&(method.as_str(), route)), "{method} {route} has no route");
    }
}

#[test]
fn every_caller_gets_the_answer_in_the_table() {
    let server = server();
    let browser = |caller| match caller {
        "anonymous" | "other-ci" | "ci" | "pr-ci" | "pr-owner" | "read-only" => server.anonymous(),
        person => server.browser(person),
    };
    let (mut browsers, mut wrong) = (CALLERS.map(browser), Vec::new());
    for row in table() {
        for ((caller, browser), expected) in CALLERS.iter().zip(&browsers).zip(&row.answers) {
            let mut request = row.request(browser);
            if *caller != "anonymous" {
                request = request.bearer_auth(Database::token(caller));
            }
            let is_refusal = expected.starts_with(['4', 'i']) && row.method != "GET";
            let entries = || is_refusal.then(|| server.database.count("audit_entries"));
            let (before, answer) = (entries(), answer(&browser.send(request)));
            let asked = format!("{} {} {} as {caller}", row.method, row.route, row.body());
            if answer != *expected {
                wrong.push(format!("{asked}: {answer}, not {expected}"));
            } else if entries() != before {
                wrong.push(format!("{asked} was refused, yet changed something"));
            }
        }
        if row.route == "/logout" {
            browsers = CALLERS.map(browser);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    server.database.verify().exits(0);
}

#[test]
fn the_table_lets_no_limited_token_change_the_project_or_another_branch() {
    // The first two name their branch in the form, and the others decide nothing.
    let open = ["/releases", "/repeats", "/experiments", "/policy/review"];
    for row in table().filter(|row| row.method != "GET" && row.route.starts_with("/api/")) {
        let of = |caller| row.answers[CALLERS.iter().position(|it| *it == caller).unwrap()];
        assert_eq!(of("read-only"), "403", "{}", row.route);
        if !open.iter().any(|ending| row.route.ends_with(ending)) {
            assert_eq!([of("pr-ci"), of("pr-owner")], ["403"; 2], "{}", row.route);
        }
    }
}

#[test]
fn a_cookie_opens_no_api_route_and_a_token_no_page() {
    let server = server();
    let (cookie, token) = (server.browser("admin"), server.token("admin"));
    for row in table().filter(|row| row.answers[0] != row.answers[CALLERS.len() - 1]) {
        let client = if row.route.starts_with("/api/") { &cookie } else { &token };
        assert_eq!(answer(&client.send(row.request(client))), row.answers[0], "{}", row.route);
    }
}

#[test]
fn a_hidden_project_answers_like_one_that_does_not_exist() {
    let server = server();
    for client in [server.browser("outsider"), server.token("outsider"), server.anonymous()] {
        let rows = table().filter(|row| row.method == "GET" && row.route.contains("{project}"));
        // Every name has a key of its own, whether or not it is a project's.
        for row in rows.filter(|row| !row.route.ends_with("signing-key.pem")) {
            let [hidden, missing] = ["/agent", "/ghost"].map(|project| {
                let reply = client.get(&row.address().replace("/agent", project));
                (reply.status, reply.text())
            });
            assert_eq!(hidden, missing, "{}", row.route);
        }
    }
}

#[test]
fn no_form_can_be_posted_from_another_site() {
    let server = server();
    let (admin, entries) = (server.browser("admin"), server.database.count("audit_entries"));
    let signs = [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://example.com"),
        ("origin", "null"),
    ];
    for row in table().filter(|row| row.method != "GET") {
        for (header, value) in signs {
            admin.send(row.request(&admin).header(header, value)).is(403);
        }
    }
    assert_eq!(server.database.count("audit_entries"), entries);

    let own = admin.request("POST", "/admin/projects").header("origin", &server.url);
    admin.send(own.form(&[("project", "new")])).is(303);
    let signed_in = server.anonymous().sign_in("viewer", PASSWORD);
    let cookie = signed_in.header("set-cookie");
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
}
