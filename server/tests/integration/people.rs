//! Accounts, sessions, members and tokens.

use crate::harness::{
    Client, Database, HELD, PASSING, PASSWORD, Reply, Server, Unfinished, trials,
};

const NEW_PASSWORD: &str = "another synthetic one";

/// The first word after `start`.
fn secret(text: &str, start: &str) -> String {
    let rest = text.split_once(start).unwrap().1;
    rest.chars().take_while(char::is_ascii_hexdigit).collect()
}

fn shown_token(server: &Server, page: Reply) -> (Client, String) {
    let token = format!("holdpoint_{}", secret(&page.is(200).text(), ">holdpoint_"));
    (Client::new(&server.url, Some(&token)), token)
}

#[test]
fn the_set_up_link_creates_one_admin_on_servers_that_start_together() {
    let database = Database::empty();
    let mut servers = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| Server::on(&database).started()))
            .map(|it| it.join().unwrap())
    });
    let links = servers.each_ref().map(|server| secret(&server.log(), "/setup?secret="));
    let browser = servers[0].anonymous();
    let set_up = |secret, name, password| {
        browser.post("/setup", &[("secret", secret), ("name", name), ("password", password)])
    };
    browser.get(&format!("/setup?secret={}", links[0])).is(200);
    set_up("", "first", PASSWORD).is(404);
    set_up(&links[0], "first", "short").is(422);
    set_up(&links[0], "first", PASSWORD).is(303);
    browser.get("/admin").is(200);
    for link in &links {
        set_up(link, "second", PASSWORD).is(404);
    }
    servers[0].kill();
    servers[0].start();
    assert!(!servers[0].log().contains("/setup"));
    browser.get("/admin").is(200);
    database.verify().exits(0);
}

#[test]
fn a_new_password_ends_every_other_session_and_every_token() {
    let server = Server::seeded();
    let (here, elsewhere) = (server.browser("viewer"), server.browser("viewer"));
    let change =
        |current, new| here.post("/account/password", &[("current", current), ("new", new)]);
    change("not the password", NEW_PASSWORD).is(422);
    change(PASSWORD, "short").is(422);
    elsewhere.get("/").is(200);
    server.token("viewer").get("releases").is(200);
    change(PASSWORD, NEW_PASSWORD).is(200).says("your tokens are revoked");
    assert_eq!(["viewer", "ci"].map(|it| server.token(it).get("releases").status), [401, 200]);
    here.get("/").is(200);
    elsewhere.get("/").is(303);
    elsewhere.sign_in("viewer", PASSWORD).is(401);
    elsewhere.sign_in(" Viewer ", NEW_PASSWORD).is(303);
}

#[test]
fn a_link_sets_a_password_once_and_no_admin_learns_it() {
    let server = Server::seeded();
    let (admin, newcomer) = (server.browser("admin"), server.anonymous());
    let link = |page: Reply| secret(&page.is(200).text(), "/password?secret=");
    let set = |secret: &str, password| {
        newcomer.post("/password", &[("secret", secret), ("password", password)])
    };
    let first = link(admin.post("/admin/users", &[("name", "new")]));
    let second = link(admin.post("/admin/users/link?name=new", &[("name", "new")]));
    set(&first, PASSWORD).is(403).says("ask an admin");
    newcomer.get(&format!("/password?secret={second}")).is(200).says("<b>new");
    set(&second, "short").is(422);
    set(&second, PASSWORD).is(303);
    newcomer.get("/account").is(200);
    set(&second, NEW_PASSWORD).is(403);

    let printed = |line| secret(&server.shell("installation").run(line).exits(0).out, "?secret=");
    let session = server.browser("viewer");
    set(&printed("holdpoint user invite viewer"), NEW_PASSWORD).is(303);
    assert_eq!(
        [session.get("/").status, server.token("viewer").get("releases").status],
        [303, 401]
    );
    let [disabled, expired] =
        ["holdpoint admin user reset lead", "holdpoint admin user add late"].map(printed);
    admin.post("/admin/users/update", &[("name", "lead"), ("disabled", "true")]).is(303);
    set(&disabled, PASSWORD).is(403);
    server.database.execute("UPDATE password_links SET expires_at = now()");
    set(&expired, PASSWORD).is(403);
    assert!(!server.log().contains(&second));
    server.database.verify().exits(0);
}

#[test]
fn nobody_approves_what_they_wrote_under_any_of_their_names() {
    let server = Server::seeded();
    server
        .shell("installation")
        .run("holdpoint user set approver --github @Synthetic-Dev")
        .exits(0);
    let names =
        ["synthetic-dev", "12+Synthetic-Dev@users.noreply.github.com", "approver@example.com"];
    for (number, name) in (1..).zip(names) {
        let fields = [("build", name), ("author", "merge-queue[bot]"), ("author", name)];
        let release = server.token("ci").submit_with(&fields, &trials("email", HELD)).is(201);
        release.says("Nobody has been told of this hold");
        server.token("approver").approve(number).is(403).says("wrote this build");
    }
    server.token("lead").approve(3).is(201).lacks("Nobody has been told");
    server.database.verify().exits(0);
}

#[test]
fn a_cookie_is_worthless_after_signing_out_or_in_again() {
    let server = Server::seeded();
    let (browser, copier) = (server.anonymous(), server.anonymous());
    let sign_in = |name| browser.sign_in(name, PASSWORD).header("set-cookie").to_owned();
    let opens = |cookie: &str| {
        let cookie = cookie.split(';').next().unwrap();
        copier.send(copier.request("GET", "/").header("cookie", cookie)).status == 200
    };
    let (first, second) = (sign_in("viewer"), sign_in("owner"));
    assert_eq!([opens(&first), opens(&second)], [false, true]);
    browser.post("/logout", &[]).is(303);
    assert!(!opens(&second));
}

#[test]
fn guessing_is_limited_alike_for_every_name_and_a_reset_lets_the_person_in() {
    let server = Server::seeded();
    let (session, guesser) = (server.browser("owner"), server.anonymous());
    let [known, unknown] = ["owner", "ghost"].map(|name| {
        let guess = |password| {
            let reply = guesser.sign_in(name, password);
            let has_wait = !reply.header("retry-after").is_empty();
            (reply.status, has_wait, reply.text().replace(name, ""))
        };
        let wrong: Vec<_> = (0..10).map(|_| guess("a guess")).collect();
        let (status, has_wait, _) = guess(PASSWORD);
        assert_eq!((wrong[9].0, status, has_wait), (401, 429, true));
        wrong
    });
    assert_eq!(known, unknown);
    server.browser("viewer");

    let reset = format!("echo {NEW_PASSWORD} | holdpoint admin user reset --password-stdin");
    server.database.shell().run(&format!("{reset} ghost")).exits(2);
    server.database.shell().run(&format!("{reset} owner")).exits(0);
    session.get("/").is(303);
    session.sign_in("owner", NEW_PASSWORD).is(303);

    server.database.execute("UPDATE sign_in_attempts SET resets_at = now()");
    guesser.sign_in("ghost", "a guess").is(401);
}

#[test]
fn a_removed_member_loses_the_project_at_once_and_their_tokens_for_good() {
    let server = Server::seeded();
    let (owner, browser) = (server.browser("owner"), server.browser("approver"));
    owner.post("members", &[("name", "approver")]).is(303);
    browser.get("").is(404);
    browser.get("/").is(200).lacks("/projects/agent");
    owner.post("members", &[("name", "approver"), ("role", "approver")]).is(303);
    browser.get("").is(200);
    server.token("approver").get("releases").is(401);
    server.database.verify().exits(0);
}

#[test]
fn a_request_kept_open_does_not_outlast_its_senders_rights() {
    let server = Server::seeded();
    let (admin, owner) = (server.browser("admin"), server.token("owner"));
    let run = trials("email", PASSING);
    let policy = Unfinished::send(owner.request("PUT", "policy").body("min_cases = 1"));
    let uploads = ["ci", "submitter"].map(|name| {
        let client = server.token(name);
        Unfinished::upload(&client, "v1", &run)
    });
    admin.post("members", &[("name", "lead"), ("role", "owner")]).is(303);
    admin.post("members", &[("name", "owner"), ("role", "viewer")]).is(303);
    admin.post("tokens/revoke", &[("id", "1")]).is(303);
    admin.post("/admin/users/update", &[("name", "submitter"), ("disabled", "true")]).is(303);

    let entries = server.database.count("audit_entries");
    assert_eq!(policy.finish(), 403);
    assert_eq!(uploads.map(Unfinished::finish), [403; 2]);
    assert_eq!(server.database.count("audit_entries"), entries);
    assert_eq!(server.database.count("runs"), 0);
}

#[test]
fn a_disabled_user_is_shut_out_everywhere_and_nobody_locks_themselves_out() {
    let server = Server::seeded();
    let (admin, browser) = (server.browser("admin"), server.browser("approver"));
    admin.post("/admin/users/update", &[("name", "approver"), ("disabled", "true")]).is(303);
    server.anonymous().sign_in("approver", PASSWORD).is(401);
    server.token("approver").get("releases").is(401);
    admin.post("/admin/users/update", &[("name", "approver")]).is(303);
    browser.get("/").is(303);
    server.token("approver").get("releases").is(401);
    // As an earlier version left it.
    server.database.execute("UPDATE users SET is_disabled = true WHERE name = 'lead'");
    admin.post("/admin/users/update", &[("name", "lead")]).is(303);
    server.token("lead").get("releases").is(401);

    admin.post("/admin/users/update", &[("name", "admin")]).is(422).says("lock yourself out");
    server.browser("owner").post("members", &[("name", "owner")]).is(422).says("last owner");
    admin.post("/admin/users", &[("name", "OWNER"), ("password", PASSWORD)]).is(409);
    server.database.verify().exits(0);
}

#[test]
fn a_token_is_shown_once_stored_hashed_and_ends_by_expiry_or_revocation() {
    let server = Server::seeded();
    let (owner, viewer) = (server.browser("owner"), server.browser("viewer"));
    let (ci, token) = shown_token(
        &server,
        owner.post("tokens", &[("label", "x"), ("days", "1"), ("job", "main")]),
    );
    owner.get("tokens").lacks(&token);
    owner.get("audit.jsonl").lacks(&token);
    assert_eq!(server.database.count(&format!("tokens t WHERE t::text LIKE '%{token}%'")), 0);
    assert_eq!(ci.submit("v1", &trials("email", PASSING)).json()["submitted_by"], "token x");
    server.database.execute("UPDATE tokens SET expires_at = now() WHERE expires_at IS NOT NULL");
    ci.get("releases").is(401);

    let page =
        viewer.post("/account/tokens", &[("project", "agent"), ("label", "y"), ("branches", "*")]);
    let (personal, token) = shown_token(&server, page);
    personal.get("releases").is(200);
    let id: String = server.database.value("SELECT id::text FROM tokens WHERE label = 'y'");
    server.browser("outsider").post("/projects/other/tokens/revoke", &[("id", &id)]).is(404);
    viewer.post("tokens/revoke", &[("id", &id)]).is(303);
    let shell = server.shell("ci").with(&[("HOLDPOINT_TOKEN", &token)]);
    shell.run("holdpoint status --build v1").exits(4).tells("revoked");
}

#[test]
fn an_admins_token_stays_within_its_project() {
    let server = Server::seeded();
    server.token("admin").get("/api/v1/projects/other/releases").is(404);
    server.browser("admin").get("/projects/other").is(200);
}

#[test]
fn the_admin_commands_set_up_a_team_beside_a_running_server() {
    let server = Server::on(&Database::empty()).started();
    let script = format!(
        "set -e
         echo {PASSWORD} | holdpoint admin user add builder --password-stdin
         holdpoint admin project add agent
         holdpoint admin member add agent builder submitter
         export HOLDPOINT_TOKEN=$(holdpoint admin token add agent --user builder --branches main)
         holdpoint submit run.jsonl --build v1 --branch main --json"
    );
    let shell = server.shell("ci");
    assert_eq!(shell.run(&script).exits(0).json()["submitted_by"], "builder");
    server.browser("builder").get("releases/1").is(200);
    shell.run("holdpoint admin project add Agent").exits(2).tells("already taken");
    shell.run("holdpoint admin token add agent --days 0").exits(2).tells("--days");
    shell.run("holdpoint admin member remove agent builder").exits(0);
    shell
        .run("holdpoint admin token add agent --user builder --read-only")
        .exits(2)
        .tells("not a member");
    server.database.verify().exits(0);
}
