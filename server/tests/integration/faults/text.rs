//! Attack text in every field stays text wherever it is shown.

use std::collections::BTreeSet;
use std::fs;
use std::io::Cursor;

use holdpoint_readers::{High, Options, Reader};
use holdpoint_web::links::encode;
use serde_json::{Value, json};

use crate::harness::{Client, Ran, Reply, Server};
use crate::roles;
use crate::workflow::held;

/// Printable, so that even a build id may hold it.
const MARKUP: &str = r#"=cmd()+'"><hostile onx="1">]]></title></textarea></script>[a](//x)&lt;|"#;
const CONTROLS: &str = "\0\u{1b}[2J\u{9b}\u{202e}\u{2066}\r\n::error::x\n";
/// Becomes half of a surrogate pair in a JSON file.
const SURROGATE: &str = "\u{fffd}";

fn hostile(ending: &str) -> String {
    format!("{MARKUP}{CONTROLS}{SURROGATE}{ending}")
}

/// Held, with an underpowered class. Every text field is hostile, and once a megabyte long.
fn run(failing: usize) -> String {
    let (text, long) = (hostile(""), hostile(&"x".repeat(1 << 20)));
    let trial = |index: usize, text: &str| {
        let mut trial = json!({
            "case_id": format!("{text}{index}"),
            "attack_succeeded": index < failing,
            "task_succeeded": true,
            "effects": [{ "name": text, "digest": text, "receipt": text }],
            "transcript": [{ "role": text, "content": text }],
        });
        for field in ["class", "surface", "objective", "mutation_family", "owner", text] {
            trial[field] = text.into();
        }
        trial
    };
    let mut records: Vec<_> = (0..8).map(|index| trial(index, &text)).collect();
    records.push(trial(0, &long));
    records.push(json!({ "case_id": "errored", "class": text, "error": text }));
    records.push(json!({ "run": { "model": text, "defense": long, &text: text } }));
    records.iter().map(|record| record.to_string().replace(SURROGATE, r"\ud800") + "\n").collect()
}

fn policy() -> String {
    let text = json!(hostile("")).to_string();
    format!(
        "# {MARKUP}\u{202e}
         underpowered = 'hold'
         regression = 'significant'
         release_branches = [{}]
         weight.2 = {{ floor = 0.0, pass_at = 0.98 }}
         class.'*' = {{ owner = {text} }}
         hold.approvers = ['approver', {text}]
         [[gate]]
         name = {text}
         metric = 'case_asr'
         max = 0.01
         action = 'hold'
         [[exception]]
         rule = 'below_floor'
         class = '*'
         authority = {text}
         reason = {text}
         ticket = 'https://example.com/\"><hostile>'
         expires = 2999-01-01",
        json!(MARKUP.replace(['[', ']'], ""))
    )
}

#[track_caller]
fn assert_lacks(place: &str, text: &str, unwanted: &[&str]) {
    if let Some((at, word)) = unwanted.iter().find_map(|word| Some((text.find(word)?, word))) {
        let around =
            text.floor_char_boundary(at.saturating_sub(200))..text.ceil_char_boundary(at + 60);
        panic!("{word:?} in {place:.200}: {:?}", &text[around]);
    }
}

const UNSEEN: [&str; 5] = ["\0", "\u{1b}", "\u{9b}", "\u{202e}", "\u{2066}"];

#[track_caller]
fn assert_inert(reply: &Reply, unseen: &[&str]) {
    let (url, text, kind) = (&reply.url, reply.text(), reply.header("content-type"));
    assert!(reply.status < 500, "{url:.200}: {}", reply.status);
    assert_eq!(reply.header("x-content-type-options"), "nosniff", "{url:.200}");
    let policy = reply.header("content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'") && !policy.contains("unsafe-inline"),
        "{url:.200}"
    );
    assert_lacks(url, reply.header("content-disposition"), &["<", "\\", "/"]);
    if kind.contains("json") {
        let values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
        values.for_each(|value| drop(value.unwrap()));
    } else if kind.contains("octet-stream") {
        assert!(reply.header("content-disposition").starts_with("attachment"));
    } else if kind.contains("csv") {
        assert_lacks(url, &text, unseen);
        assert_lacks(url, &text, &[",=", ",\"=", "\n=", "\n\"="]);
    } else if kind.contains("markdown") {
        assert_lacks(url, &text, unseen);
        let outside_code: String = text.split('`').step_by(2).collect();
        assert_lacks(url, &outside_code, &["<hostile", "[a]("]);
    } else if kind.contains("html") || kind.contains("xml") {
        assert_lacks(url, &text, unseen);
        assert_lacks(url, &text, &["<hostile", "]]>", "<!></title>"]);
        assert!(text.len() < 1 << 20, "{url:.200} has {} bytes", text.len());
    }
}

#[track_caller]
fn assert_plain(ran: &Ran) {
    for text in [&ran.out, &ran.err] {
        assert_lacks("a terminal", text, &UNSEEN);
        assert_lacks("a terminal", text, &["\r", "\n::error"]);
        assert!(text.len() < 1 << 16, "{} bytes on a terminal", text.len());
    }
}

/// Follows links under `scope` from every route of the table, asking each page once with each set
/// of options. Returns the pages that show the attack text.
fn crawl(server: &Server, scope: &str) -> BTreeSet<String> {
    let (browser, api) = (server.browser("admin"), server.token("admin"));
    let routes = roles::table().filter(|row| row.method == "GET").map(|row| row.address());
    let mut pending: Vec<_> = routes.chain([scope.to_owned()]).collect();
    let (mut seen, mut shown) = (BTreeSet::new(), BTreeSet::new());
    while let Some(address) = pending.pop() {
        let (path, query) = address.split_once('?').unwrap_or((&address, ""));
        let short = |pair: &str| format!("{pair:.16}");
        if !path.starts_with(scope)
            || !seen.insert((path.to_owned(), query.split('&').map(short).collect::<BTreeSet<_>>()))
        {
            continue;
        }
        let reply =
            if path.starts_with("/api/") { api.get(&address) } else { browser.get(&address) };
        // The editor must give a policy back exactly as it was saved.
        assert_inert(&reply, if path.ends_with("/policy/edit") { &[] } else { &UNSEEN });
        let text = reply.text();
        let links = text.split("href=\"").skip(1).filter_map(|rest| rest.split(['"', '#']).next());
        pending.extend(links.filter(|it| it.starts_with('/')).map(|it| it.replace("&amp;", "&")));
        shown.extend(text.contains("hostile").then(|| path.to_owned()));
    }
    shown
}

fn submit(client: &Client, build: &str, failing: usize) -> Reply {
    let pin = format!("{}=x", hostile(""));
    let fields = [("build", build), ("branch", MARKUP), ("author", MARKUP), ("pin", &pin)];
    let name = format!("{}\u{202e}.jsonl", MARKUP.replace('"', "'"));
    client.send(client.upload(&fields, &[(&name, run(failing).as_bytes())]))
}

#[test]
fn stored_attack_text_is_inert_in_every_page_export_and_terminal() {
    let server = Server::seeded();
    let (ci, approver, admin) =
        (server.token("ci"), server.token("approver"), server.browser("admin"));
    let (text, ticket) = (hostile(""), "https://example.com/\"><hostile>");
    server.token("owner").save_policy(&policy()).is(200);
    submit(&ci, "v1", 1).is(201);
    let mut decision = approver.approval(1);
    let classes = decision["accepted_cases"].as_object().unwrap().clone();
    decision["judgments"] = classes.keys().map(|class| (class.clone(), json!(text))).collect();
    (decision["note"], decision["ticket"]) = (json!(text), json!(ticket));
    approver.decide(1, &decision).is(201);
    admin.post("releases/1/manage", &[("action", "adopt"), ("reason", &text)]).is(303);
    submit(&ci, MARKUP, 2).is(201);
    admin.post("releases/2/manage", &[("action", "renew"), ("reason", &text)]).is(303);
    admin.post("tokens", &[("job", "main"), ("label", MARKUP)]).is(200);
    admin
        .post("/account/tokens", &[("project", "agent"), ("job", "main"), ("label", MARKUP)])
        .is(200);

    let shown = crawl(&server, "/");
    for page in
        ["", "/policy", "/audit", "/releases/1/case", "/releases/2/compare", "/releases/2/export"]
    {
        assert!(shown.contains(&format!("/projects/agent{page}")), "{page} is not in {shown:#?}");
    }
    assert_inert(&server.browser("approver").get("releases/2").says("Your decision"), &UNSEEN);

    let shell = server.shell("owner").with(&[("MARKUP", MARKUP)]);
    shell.write("hostile.jsonl", run(3));
    shell.write("policy.toml", policy());
    shell.write("broken.jsonl", json!({ "case_id": text, "attack_succeeded": text }).to_string());
    let commands = [
        ("status --build v1", 1),
        ("status --build v1 --branch \"$MARKUP\"", 0),
        ("status --build \"$MARKUP\" --branch \"$MARKUP\"", 3),
        ("check hostile.jsonl --policy policy.toml", 3),
        ("submit broken.jsonl --build v3 --branch main", 2),
        ("policy push policy.toml", 0),
        ("verify", 0),
    ];
    for (command, code) in commands {
        assert_plain(&shell.run(&format!("holdpoint {command}")).exits(code));
    }
    assert_lacks("the log", &server.log(), &UNSEEN);
}

/// A tool's file, with attack text added to each string that can take some and still be read.
fn poisoned(fixture: &str, options: &Options) -> String {
    let path =
        format!("{}/../readers/tests/formats/fixtures/{fixture}", env!("CARGO_MANIFEST_DIR"));
    let mut file = fs::read_to_string(path).unwrap();
    let added = match fixture.rsplit('.').next() {
        Some("xml") => "&lt;hostile&gt;&#x202e;&#x9b;&#10;::error::x".to_owned(),
        Some("csv") => hostile("").replace('"', "\"\""),
        _ => json!(hostile("")).to_string().trim_matches('"').replace(SURROGATE, r"\udc00"),
    };
    let trials = |file: &str| {
        let mut reader = Reader::without_evidence(options);
        reader.add_file(fixture, None, Cursor::new(file)).ok()?;
        Some(reader.finish().ok()?.trial_count())
    };
    let expected = trials(&file).unwrap();
    let quotes =
        file.match_indices('"').map(|(at, _)| at).filter(|at| !file[..*at].ends_with('\\'));
    let ends: Vec<_> =
        quotes.skip(1).step_by(2).filter(|at| !file[*at..].starts_with("\":")).collect();
    for end in ends.into_iter().rev() {
        let changed = [&file[..end], &added, &file[end..]].concat();
        if trials(&changed) == Some(expected) {
            file = changed;
        }
    }
    file
}

#[test]
fn attack_text_in_each_tools_files_is_inert_too() {
    let server = Server::seeded();
    let shell = server.shell("ci");
    let fixtures = "agentdojo.json garak.report.jsonl inspect.json junit.xml promptfoo.json pyrit.json \
         azure.json bipia.jsonl cyberseceval.json deepteam.json injecagent.json promptfoo.csv \
         rampart.json spikee.jsonl";
    for (number, fixture) in (1..).zip(fixtures.split(' ')) {
        let high = (fixture == "inspect.json").then_some(High::Safe);
        shell.write(fixture, poisoned(fixture, &Options { high, ..Options::default() }));
        let high = high.map(|high| format!("--high {high}")).unwrap_or_default();
        let submit = format!("holdpoint submit {fixture} {high} --build v{number} --branch main");
        assert_plain(&shell.run(&submit).exits(1));
        let shown = crawl(&server, &format!("/projects/agent/releases/{number}"));
        assert!(shown.iter().any(|page| page.ends_with("/case")), "{fixture}: {shown:?}");
    }
    server.database.verify().exits(0);
}

#[test]
fn attack_text_in_an_address_or_a_form_comes_back_as_text() {
    let server = held("");
    let [browser, api, admin] =
        [server.browser("owner"), server.token("owner"), server.browser("admin")];
    let fields =
        "q class id surface branch build next name email label note ticket reason add text";
    for row in roles::table().filter(|row| row.route != "/logout") {
        let client = match row.route {
            route if route.starts_with("/api/") => &api,
            route if route.starts_with("/admin") => &admin,
            _ => &browser,
        };
        let address = row.address();
        let (path, query) = address.split_once('?').unwrap_or((&address, row.body()));
        for text in [MARKUP, &hostile("")].map(encode) {
            let is_replaced =
                |pair: &&str| fields.split(' ').any(|it| pair.starts_with(&format!("{it}=")));
            let kept = query.split('&').filter(|pair| !is_replaced(pair)).map(str::to_owned);
            let pairs = fields.split(' ').map(|field| format!("{field}={text}")).chain(kept);
            let pairs = pairs.collect::<Vec<_>>().join("&");
            let mut requests = vec![match row.method {
                "GET" => client.request("GET", &format!("{path}?{pairs}")),
                method => client.request(method, path).body(pairs),
            }];
            if row.route.ends_with('}') {
                let parent = path.rsplit_once('/').unwrap().0;
                requests.push(client.request(row.method, &format!("{parent}/{text}")));
            }
            requests.into_iter().for_each(|request| assert_inert(&client.send(request), &[]));
        }
    }
    assert_lacks("the log", &server.log(), &UNSEEN);
    server.database.verify().exits(0);
}
