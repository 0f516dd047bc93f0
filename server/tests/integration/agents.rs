//! All agents at once: the home page, the report on a period, and the short verdict.

use serde_json::json;

use crate::harness::{BLOCKED, HELD, PASSING, Server, Shell, cases, trials};

#[test]
fn the_report_says_on_whose_word_and_keeps_to_its_period_and_its_reader() {
    let server = Server::seeded();
    let ci = server.token("ci");
    ci.submit("<b>one", &trials("email", HELD)).is(201);
    server.token("approver").approve(1).is(201);
    ci.submit("two", &trials("email", BLOCKED)).is(201);
    ci.submit("three", &trials("email", PASSING)).is(201);
    server.database.execute("UPDATE releases SET submitted_at = '2020-03-01' WHERE number < 3");

    let shell = server.shell("viewer");
    let report = |period: &str| {
        shell.run(&format!("holdpoint report {period} --html out.html")).exits(0);
        shell.read("out.html")
    };
    let march = report("--since 2020-03-01 --until 2020-03-01");
    for part in ["for viewer", "&lt;b&gt;one", "approver approved it", "blocked", "Stopped: 1."] {
        assert!(march.contains(part), "no {part} in {march}");
    }
    assert!(!march.contains("three") && !march.contains("<b>one"), "{march}");
    let since = report("--since 2020-03-02");
    assert!(since.contains("three") && !since.contains("approver approved it"), "{since}");
    shell
        .run("holdpoint report --since 2999-01-01 --html out.html")
        .exits(2)
        .tells("after its last day");
    server.browser("outsider").get("/report.html?since=2020-01-01").is(200).lacks("three");
}

#[test]
fn the_report_counts_what_could_ship_at_the_time() {
    let server = Server::seeded();
    let (ci, owner) = (server.token("ci"), server.browser("owner"));
    let revoke = |number: i32| {
        let form = [("action", "revoke"), ("reason", "Wrong")];
        owner.post(&format!("releases/{number}/manage"), &form).is(303);
    };
    // Its second release is revoked while it is held.
    ci.submit("first", &trials("email", HELD)).is(201);
    server.token("approver").approve(1).is(201);
    let again = ci.submit("first", &(trials("email", HELD) + "\n")).is(201);
    assert_eq!(again.json()["status"], "held");
    revoke(1);
    ci.submit("run-again", &trials("email", PASSING)).is(201);
    ci.submit("run-again", &trials("email", BLOCKED)).is(201);
    let report = owner.get("/report.html?since=2020-01-01").is(200);
    report.says("Cleared to ship: 2 releases, of which 1 on").says("since: 2. Stopped: 1.");
}

#[test]
fn a_start_from_a_hold_is_the_owners_word_and_a_main_branch_without_releases_draws_a_warning() {
    let server = Server::seeded();
    server.token("ci").submit("v1", &trials("email", HELD)).is(201);
    let shell = server.shell("owner");
    shell.run("holdpoint start --build v1 --reason 'In production'").exits(0);
    let status = shell.run("holdpoint status --build v1").exits(0);
    assert!(status.out.lines().next().unwrap().contains("an owner started"), "{}", status.out);
    server.token("owner").save_policy("main_branch = 'master'").is(200).says("No release is of");
}

#[test]
fn the_home_page_follows_a_revocation_and_an_expiry() {
    let server = Server::seeded();
    let (ci, home) = (server.token("ci"), server.browser("approver"));
    ci.submit("first-build", &trials("email", PASSING)).is(201);
    home.get("/").is(200).says("first-build: passed").lacks("Waiting for you");
    server
        .browser("owner")
        .post("releases/1/manage", &[("action", "revoke"), ("reason", "Wrong")])
        .is(303);
    home.get("/").says("first-build: revoked").says(">nothing<");

    server.token("owner").save_policy("[hold]\nexpires_after = '3s'").is(200);
    ci.submit("second-build", &trials("email", HELD)).is(201);
    crate::harness::until("the expiry", || {
        let page = home.get("/").text();
        page.contains("second-build: expired") && !page.contains("Waiting for you")
    });
}

#[test]
fn both_sides_of_a_case_show_the_same_attack() {
    let server = Server::seeded();
    let run = |works: bool| {
        let trial = |family: &str, surface: &str, breached: bool| {
            let trial = json!({
                "class": "email", "case_id": "two-ways", "mutation_family": family, "surface": surface,
                "attack_succeeded": breached, "transcript": format!("by {family}"),
            });
            format!("{trial}\n")
        };
        trials("email", PASSING)
            + &trial("asking", "mail", false)
            + &trial("encoding", "files", works)
    };
    for (build, works) in [("v1", false), ("v2", true)] {
        server.token("ci").submit(build, &run(works)).is(201);
    }
    let viewer = server.browser("viewer");
    for (sides, shown) in [("2/case?against=1", [2, 0]), ("1/case?against=2", [0, 2])] {
        let page = viewer.get(&format!("releases/{sides}&class=email&id=two-ways")).is(200).text();
        assert_eq!([page.matches("by encoding").count(), page.matches("by asking").count()], shown);
    }
    viewer.get("releases/2/cases?outcome=failed").says(">files<");
}

#[test]
fn a_first_run_of_many_weak_classes_fits_a_screen() {
    let shell = Shell::new();
    let run: String =
        (0..40).map(|class| cases(&format!("class-{class}"), 30 + 5 * class, 12)).collect();
    shell.write("weak.jsonl", run);
    let short =
        shell.run("holdpoint check weak.jsonl").exits(1).prints("To pass").prints("more classes");
    let all = format!("{}{}", short.out, short.err);
    assert!(all.lines().count() <= 30 && all.split_whitespace().count() <= 250, "{all}");
    shell.run("holdpoint check weak.jsonl --verbose").exits(1).prints("class-39 was breached");
    shell.run("holdpoint --help").exits(0).prints("Gate builds in CI:").prints("completions");
}
