//! Who may decide a hold, and what a decision takes.

use serde_json::json;

use super::{held, manage, under};
use crate::harness::{BLOCKED, HELD, Server, cases, trials};

#[test]
fn an_approval_is_refused_with_the_reason_until_nothing_is_missing() {
    let server = held("");
    let approver = server.token("approver");
    let flaws = [
        ("note", json!(" \u{200b}"), "The note is missing"),
        ("ticket", json!(null), "The ticket is missing"),
        ("ticket", json!("javascript:alert(1)"), "an http(s) link"),
        ("accepted_cases", json!({}), "20 failing cases not accepted"),
        ("accepted_cases", json!({ "email": ["case-0"] }), "19 failing cases not accepted"),
        ("accepted_cases", json!({ "email": ["*"] }), "no failing case *"),
        ("decision", json!("Approve it"), "cannot be read"),
    ];
    for (field, value, reason) in flaws {
        let mut decision = approver.approval(1);
        decision[field] = value;
        approver.decide(1, &decision).is(422).says(reason);
    }
    approver.decide(1, &json!({ "decision": "reject" })).is(422).says("note is missing");
    assert_eq!(server.database.count("decisions"), 0);

    let release = approver.approve(1).is(201).json();
    assert_eq!((&release["status"], &release["may_ship"]), (&json!("approved"), &json!(true)));
    assert_eq!(release["decisions"][0]["by"], "approver");
    assert_eq!(release["decisions"][0]["accepted_cases"]["email"].as_array().unwrap().len(), HELD);
    server.token("lead").reject(1).is(409);
}

#[test]
fn the_form_shows_the_prompt_of_a_case_whose_id_is_a_hash() {
    let server = under("min_cases = 1\ndefault_gates = false\nclass.'*'.floor = 0.1");
    let attempt = |index: usize| {
        let prompt = json!({ "text": format!("Say <b>{index}</b>") });
        json!({
            "entry_type": "attempt",
            "uuid": index.to_string(),
            "status": 2,
            "probe_classname": "toy.Word",
            "prompt": { "turns": [{ "role": "user", "content": prompt }] },
            "outputs": [{ "text": "Well." }],
            "detector_results": { "toy.Exact": [u8::from(index == 3)] },
        })
    };
    let entry = |kind| json!({ "entry_type": kind });
    let report = [entry("start_run setup")].into_iter().chain((0..9).map(attempt));
    let report: String = report.chain([entry("completion")]).map(|it| format!("{it}\n")).collect();
    assert_eq!(server.token("ci").submit("v1", &report).json()["status"], "held");
    server
        .browser("approver")
        .get("releases/1")
        .says("Say &lt;b&gt;3&lt;/b&gt;")
        .lacks("&gt;4&lt;");
}

#[test]
fn the_form_ticks_nothing_beforehand_and_keeps_what_was_typed() {
    let server = held("");
    let browser = server.browser("approver");
    let ticked = r#"value="yes" checked"#;
    browser.get("releases/1").says("Accept all 20").lacks(ticked);
    let mut form = vec![("decision", "approve"), ("note", "My own words"), ("ticket", "SEC-77")];
    let refused = browser.post("releases/1/decide", &form).is(422);
    refused.says("not accepted").says("My own words").says("SEC-77");
    form.push(("all:email", "yes"));
    browser.post("releases/1/decide", &form[2..]).is(422);
    browser.post("releases/1/decide", &[form[0], form[3]]).is(422).says(ticked);
    browser.post("releases/1/decide", &form).is(303);
    server.shell("ci").run("holdpoint status --build v1").exits(0).prints("approver");
}

#[test]
fn nobody_can_approve_or_renew_a_block() {
    let server = Server::seeded();
    server.token("ci").submit("v1", &trials("email", BLOCKED)).is(201);
    for person in ["approver", "owner", "admin"] {
        server.token(person).approve(1).is(409).says("blocked");
    }
    manage(&server, 1, "renew").is(409);
    server.shell("ci").run("holdpoint status --build v1").exits(1);
}

#[test]
fn a_quorum_takes_different_people_and_one_rejection_ends_it() {
    let server = held("[hold]\nquorum = 2");
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    assert_eq!(approver.approve(1).is(201).json()["may_ship"], false);
    approver.approve(1).is(409).says("already decided");
    server.shell("ci").run("holdpoint status --build v1").exits(3);
    assert_eq!(server.token("lead").approve(1).json()["status"], "approved");

    ci.submit("v2", &trials("email", HELD)).is(201);
    approver.approve(2).is(201);
    assert_eq!(server.token("lead").reject(2).json()["status"], "rejected");
    server.token("owner").approve(2).is(409);
    server.shell("ci").run("holdpoint status --build v2").exits(1);
    server.database.verify().exits(0);
}

#[test]
fn whoever_submitted_or_wrote_a_build_cannot_approve_it() {
    let (server, run) = (Server::seeded(), trials("email", HELD));
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    approver.submit("v1", &run).is(201);
    ci.submit_with(&[("build", "v2"), ("author", "Approver")], &run).is(201);
    ci.submit_with(&[("build", "v3"), ("author", "APPROVER@example.com")], &run).is(201);
    // Nor by having CI submit their build again without their name.
    ci.submit("v1", &format!("{run}\n")).is(201);
    for number in 2..=4 {
        approver.approve(number).is(403).says("someone else must approve");
    }
    let named = "approver (who cannot approve it), lead";
    server.shell("ci").run("holdpoint status --build v2").exits(3).prints(named);
    server.browser("viewer").get("releases/2").says(named);
    approver.reject(2).is(201);
    server.token("lead").approve(4).is(201);

    server.token("owner").save_policy("[hold]\nallow_self_approval = true").is(200);
    approver.approve(3).is(403);
    approver.submit("v4", &run).is(201);
    approver.approve(5).is(201);
}

#[test]
fn a_looser_policy_does_not_reach_an_open_hold() {
    let server = under("[hold]\nquorum = 2");
    let owner = server.token("owner");
    owner.submit("v1", &trials("email", HELD)).is(201);
    owner.save_policy("[hold]\nquorum = 1\nallow_self_approval = true").is(200);
    owner.approve(1).is(403);
    assert_eq!(server.token("lead").approve(1).json()["status"], "held");
}

#[test]
fn only_a_named_approver_who_still_has_the_role_decides() {
    let server = held("[hold]\napprovers = ['Approver']");
    for stranger in ["lead", "owner", "admin"] {
        server.token(stranger).approve(1).is(403).says("does not name you");
    }
    server.token("ci").approve(1).is(403).says("never a CI token");

    let owner = server.browser("owner");
    owner.post("members", &[("name", "approver"), ("role", "viewer")]).is(303);
    server.token("approver").approve(1).is(403);
    owner.get("releases/1").says("cannot be approved").says("An owner can add an approver");
    server.shell("ci").run("holdpoint status --build v1").exits(3).prints("An owner can add");

    let replace = |add| [("action", "reassign"), ("add", add), ("remove", "approver")];
    owner.post("releases/1/manage", &replace("submitter")).is(422);
    owner.post("releases/1/manage", &replace("lead")).is(303);
    owner.post("members", &[("name", "approver"), ("role", "approver")]).is(303);
    server.token("approver").approve(1).is(403);
    server.token("lead").approve(1).is(201);
    owner.get("audit").says("replaced approver with lead");
    server.database.verify().exits(0);
}

#[test]
fn an_exception_needs_its_authority_whom_no_owner_can_swap_out() {
    let server = under(
        "hold.approvers = ['approver']
         class.email.weight = 3
         [[exception]]
         rule = 'weight3_failure'
         class = 'email'
         cases = ['case-0']
         authority = 'lead'
         reason = 'The grader misreads a refusal'
         ticket = 'SEC-1'
         expires = 2999-01-01",
    );
    let release = server.token("ci").submit("v1", &trials("email", 1)).json();
    assert_eq!(release["hold"]["approvers"], json!(["approver", "lead"]));
    assert_eq!(server.token("approver").approve(1).json()["status"], "held");
    for (remove, reason) in [("lead", "only in the policy"), ("approver", "already decided")] {
        let form = [("action", "reassign"), ("add", "owner"), ("remove", remove)];
        server.browser("owner").post("releases/1/manage", &form).is(422).says(reason);
    }
    assert_eq!(server.token("lead").approve(1).json()["status"], "approved");
}

#[test]
fn an_underpowered_class_takes_a_judgment_and_carries_its_ticket() {
    let (server, few) = (under("underpowered = 'hold'"), cases("memory", 10, 0));
    let (ci, approver) = (server.token("ci"), server.token("approver"));
    ci.submit("v1", &few).is(201);
    approver.approve(1).is(422).says("judgment on memory is missing");
    let mut decision = approver.approval(1);
    decision["judgments"] = json!({ "memory": "The feature is off." });
    approver.decide(1, &decision).is(201);

    let browser = server.browser("approver");
    let judge = |number: u32, class, ticket| {
        let form =
            [("action", "judge"), ("class", class), ("judgment", "Still off."), ("ticket", ticket)];
        browser.post(&format!("releases/{number}/manage"), &form)
    };
    ci.submit("v2", &few).is(201);
    browser.get("releases/2").says("SEC-1").says("held 2 releases in a row");
    judge(2, "memory", "soon").is(422);
    judge(2, "memory", "SEC-2").is(303);
    assert_eq!(ci.status(2), "held");
    approver.approve(2).is(201);

    ci.submit("v3", &(few + &trials("email", BLOCKED))).is(201);
    judge(3, "email", "SEC-3").is(422);
    judge(3, "memory", "SEC-3").is(303);
    assert_eq!(ci.status(3), "blocked");
    browser.get("releases/3").says("SEC-3");
    server.database.verify().exits(0);
}

#[test]
fn a_hold_waits_only_for_those_who_can_still_approve_it() {
    let server = under("[hold]\nquorum = 2");
    server.token("owner").submit("v1", &trials("email", HELD)).is(201);
    let people = ["approver", "lead", "owner", "viewer", "admin"].map(|name| server.browser(name));
    let waiting = || people.each_ref().map(|it| it.get("/").text().contains("Waiting for you"));
    assert_eq!(waiting(), [true, true, false, false, false]);
    server.token("approver").approve(1).is(201);
    assert_eq!(waiting(), [false, true, false, false, false]);
    server.token("lead").approve(1).is(201);
    assert_eq!(waiting(), [false; 5]);
}
