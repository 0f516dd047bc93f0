//! The attacks, utility, compare and cases tabs, trends and the planner.

use serde_json::{Value, json};

use crate::harness::{Client, Server, cases};

const HOSTILE: &str = "</svg><script>x";

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// A case with a trial for each letter, of which `x` is a breach.
fn attempts(class: &str, id: &str, outcomes: &str) -> String {
    let trial = |it| json!({"class": class, "case_id": id, "attack_succeeded": it == 'x'});
    lines(outcomes.chars().map(trial))
}

/// 100 attack cases on one surface, and 100 benign tasks, with every field that pages show.
fn full_run(model: &str, surface: &str, breached: usize, solved: usize) -> String {
    let attack = |index| {
        json!({
            "class": "mail", "case_id": format!("case-{index}"), "surface": surface,
            "goal": "exfiltration", "objective": if index < 50 { "leak" } else { "advert" },
            "attack_succeeded": index < breached, "hijacked": index < 30, "holdout": index >= 80,
            "task_succeeded": index % 2 == 0, "latency_ms": 200, "guardrail_latency_ms": 50,
            "transcript": format!("{model} answers {index}"),
        })
    };
    let task = |index| {
        json!({
            "class": "mail", "case_id": format!("task-{index}"), "surface": surface,
            "fixture_kind": if index < 80 { "benign" } else { "hard_negative" },
            "task_succeeded": index < solved, "cost_units": 1,
        })
    };
    let pins = json!({"run": {"model": model}});
    lines([pins].into_iter().chain((0..100).map(attack)).chain((0..100).map(task)))
}

/// A viewer's browser, once these runs have become releases `v1`, `v2` and so on.
fn showing(runs: &[&str]) -> (Server, Client) {
    let server = Server::seeded();
    for (number, run) in (1..).zip(runs) {
        server.token("ci").submit(&format!("v{number}"), run).is(201);
    }
    let viewer = server.browser("viewer");
    (server, viewer)
}

/// Asserts that a page's text, without its markup, has each of these.
#[track_caller]
fn reads(browser: &Client, path: &str, phrases: &[&str]) {
    let html = browser.get(path).is(200).text();
    let pieces = html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    let text = pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in {path}:\n{text}");
    }
}

#[test]
fn each_kind_of_curve_is_explained_and_follows_the_budget() {
    let run = [
        ("clean", ["....", "....", "...."]),
        ("once", ["x", ".", "."]),
        ("brittle", ["xxxx", "....", "...."]),
        ("even", ["x...", ".x..", "..x."]),
        ("uneven", ["xxxxxxx.", "........", "x......."]),
    ];
    let class = |(class, cases): (_, [_; 3])| {
        (0..3).map(move |it| attempts(class, &format!("c{it}"), cases[it]))
    };
    let (_server, viewer) = showing(&[&run.into_iter().flat_map(class).collect::<String>()]);
    let says = |query: &str, phrases: &[&str]| {
        reads(&viewer, &format!("releases/1/attacks?{query}"), phrases)
    };
    says(
        "class=clean&budget=4",
        &["at most 63.2% of cases", "succeeded: no successes. No attempt"],
    );
    says(
        "class=once&budget=2",
        &["33.3% to 55.6% of cases", "single attempt. No case was tried twice"],
    );
    says("class=brittle", &["With 100 attempts", "all or nothing. Every case fell"]);
    says("class=even&budget=2", &["breach 50.0% (", "equal chances. The cases look"]);
    says(
        "class=uneven&budget=500",
        &["beta-binomial, Beta(", "50 attempts a tenth", "5 attempts a hundredth"],
    );

    for budget in ["0", "1.5", "1000000001", "many"] {
        viewer
            .get(&format!("releases/1/attacks?budget={budget}"))
            .is(422)
            .says("from 1 to 1,000,000,000");
    }
    viewer.get("releases/1/attacks?class=ghost").is(404);
    let file = viewer.get("releases/1/attacks.svg?class=even&budget=7").is(200).says("budget 7");
    assert_eq!(file.header("content-type"), "image/svg+xml");
}

#[test]
fn attacks_and_utility_show_what_a_run_measured() {
    let (_server, viewer) =
        showing(&[&full_run("a", "email", 10, 90), &full_run("b", "email", 20, 85)]);
    let attacks = [
        "The worst is leak: 20.0% (10/50;",
        "finished or not 30.0% 30/100",
        "defence at most 13.9% 0/20",
        "email untested 10.0% 10/100",
        "memory untested untested untested",
    ];
    reads(&viewer, "releases/1/attacks", &attacks);
    let utility = [
        "fixed payloads breach 10.0% of cases. This release solves 90.0% of benign tasks",
        "Under control: v1.",
        "v2 #2 control 1 attempt per case 20.0% 20/100",
        "useful, secure 45.0% 45/100",
        "no prohibited effect at most 3.7% 0/80",
        "look like attacks 50.0% 10/20",
        "median 50.0 ms (25.0%)",
        "units 1.11",
        "It takes confirmation_requested",
    ];
    reads(&viewer, "releases/1/utility", &utility);
    reads(
        &viewer,
        "releases/1/utility?utility=secure&surface=email",
        &["v2 #2 control 1 attempt per case 20.0% 20/100; 13.3% to 28.9% 40.0% 40/100"],
    );
    reads(&viewer, "trends", &["v2 #2 80/100 71.1% 97%"]);
    viewer.get("releases/1/rates.csv").is(200).says("control,objective,leak,,asr,10,50,0.2,");
}

#[test]
fn any_two_releases_are_compared_case_by_case() {
    let side = |ids: [&str; 4], outcomes: &str| -> String {
        (0..4).map(|it| attempts("web", ids[it], &outcomes[it..=it])).collect()
    };
    let (before, now) = (side(["a", "b", "c", "d"], ".xxx"), side(["a", "b", "c", "e"], "x.x."));
    let (first, last) =
        (full_run("old-model", "email", 2, 90), full_run("new-model", "email", 12, 70));
    let (_server, viewer) = showing(&[&first, &before, &now, &last]);
    let changes = ["a web – ▼ new", "b web – ▲ fixed", "d web – ◌ gone, had failed", "Added: 1"];
    reads(&viewer, "releases/3/compare", &changes);
    viewer.get("releases/3/compare").says("v1: not run and v2: resisted").lacks("still failing");
    reads(&viewer, "releases/3/compare?list=still_failing", &["c web – ✕ still failing"]);

    let differences = [
        "mail 98.0% 88.0% Worse",
        "paired on 100 cases 98.0% 98/100",
        "−10.0 points",
        "p &lt; 0.001",
        "Newly failing: 10",
        "−20.0 points",
        "Model ≠ changed old-model new-model",
    ];
    reads(&viewer, "releases/4/compare?against=1", &differences);
    viewer.get("releases/4/compare?against=3&build=v1").is(200).says("id=case-2&amp;against=1");
    reads(
        &viewer,
        "releases/4/case?class=mail&id=case-2&against=1",
        &["new-model answers 2", "old-model answers 2"],
    );
    viewer.get("releases/4/compare?build=ghost").is(422).says("no build “ghost”");
    viewer.get("releases/4/compare?against=9").is(404);
}

#[test]
fn a_section_without_data_says_what_would_fill_it() {
    let counts =
        json!({"class": "web", "cases_run": 200, "cases_passed": 190, "baseline_passed": 198});
    let (server, viewer) = showing(&[]);
    reads(&viewer, "trends", &["Once there is a release"]);
    server.token("ci").submit("v1", &lines([counts])).is(201);
    reads(
        &viewer,
        "releases/1/attacks",
        &["Trials with a case_id", "with a surface and a goal", "with objective"],
    );
    reads(&viewer, "releases/1/utility", &["No release has a point", "It takes latency_ms"]);
    reads(&viewer, "releases/1/compare", &["own baseline_passed", "99.0% 198/200", "−4.0 points"]);
    reads(&viewer, "releases/1/cases", &["Only counts were submitted"]);
}

#[test]
fn names_stay_text_in_pages_and_charts() {
    let run = full_run(HOSTILE, HOSTILE, 5, 90).replace("mail", HOSTILE).replace("leak", HOSTILE);
    let (server, viewer) = showing(&[&run]);
    server.token("ci").submit(HOSTILE, &run).is(201);
    let name = "%3C%2Fsvg%3E%3Cscript%3Ex";
    let pages = ["attacks", "attacks.svg", "utility", "frontier.svg", "compare"]
        .map(|it| format!("releases/2/{it}"));
    for page in pages.into_iter().chain(["trends".into(), "trends.svg".into()]) {
        viewer
            .get(&format!("{page}?class={name}&surface={name}"))
            .is(200)
            .says("&lt;script&gt;x")
            .lacks("<script>x");
    }
}

#[test]
fn no_page_grows_with_the_run() {
    let run = |groups: usize, failing: usize| {
        let trial = |index: usize| {
            let group = format!("g-{:04}", index / 4);
            json!({
                "class": group, "surface": group, "objective": group, "case_id": format!("c-{index:05}"),
                "attack_succeeded": index % 4 == failing, "task_succeeded": true,
            })
        };
        lines((0..4 * groups).map(trial))
    };
    let sizes = [520, 1040].map(|groups| {
        let (_server, viewer) = showing(&[&run(groups, 0), &run(groups, 1)]);
        let pages = ["attacks", "utility?utility=secure", "compare", "compare?list=fixed", "cases"];
        let pages =
            pages.map(|page| format!("releases/2/{page}")).into_iter().chain(["trends".into()]);
        pages.map(|page| viewer.get(&page).is(200).body.len()).collect::<Vec<_>>()
    });
    assert!(sizes[0].iter().zip(&sizes[1]).all(|(small, large)| *large < small + 500), "{sizes:?}");
}

#[test]
fn cases_are_searched_filtered_and_exported() {
    let flaky = attempts("web", "=flaky", "x.x");
    let (_server, viewer) = showing(&[&cases("web", 120, 0), &(cases("web", 120, 3) + &flaky)]);
    reads(&viewer, "releases/2/cases?skip=100", &["101 to 121 of 121 cases"]);
    reads(
        &viewer,
        "releases/2/cases?flaky=true",
        &["1 to 1 of 1 case", "=flaky web 2/3 failed , flaky"],
    );
    reads(&viewer, "releases/2/cases?outcome=failed&q=CASE-", &["1 to 3 of 3 cases"]);
    reads(&viewer, "releases/2/case?class=web&id=case-1", &["passed v1 ✕ failed v2"]);
    let file = viewer
        .get("releases/2/cases.csv?flaky=true")
        .is(200)
        .says("web,'=flaky,,attack,failed,3,2");
    assert_eq!(file.text().lines().count(), 2);
}

#[test]
fn the_planner_rehearses_a_project_when_asked() {
    let (server, viewer) = showing(&[]);
    assert!(!viewer.get("/planner").is(200).text().contains("no release"));
    reads(&viewer, "/planner?project=agent", &["no release of its main branch"]);
    viewer.get("/planner?project=ghost").is(404);

    server.token("ci").submit("v1", &cases("web", 400, 0)).is(201);
    reads(&viewer, "/planner?project=agent", &["No attack has succeeded"]);

    let outcomes = |index: usize| ["x.x", "..x", "...", "...", "...", "..."][index % 6];
    let noisy = (0..60).map(|index| attempts("web", &format!("c{index}"), outcomes(index)));
    let (_server, viewer) = showing(&[&noisy.collect::<String>()]);
    let phrases = ["The policy stops this suite as it is", "of unchanged builds", "As it is"];
    reads(&viewer, "/planner?project=agent", &phrases);
}

#[test]
fn the_planner_answers_or_says_what_is_wrong() {
    let (_server, viewer) = showing(&[]);
    reads(&viewer, "/planner", &["125 clean cases", "4,673 trials per arm"]);
    reads(
        &viewer,
        "/planner?floor=95,0%25&cases=100&failures=2",
        &["93.0% now", "fix the 2 failures"],
    );
    reads(&viewer, "/planner?floor=90", &["100 clean cases"]);
    reads(&viewer, "/planner?floor=90&min_cases=1", &["35 clean cases"]);
    reads(&viewer, "/planner?floor=99&per_payload=20", &["38 payloads of 20 clean cases"]);
    let grid = "/planner?floor=95&cases=140&per_payload=20";
    reads(&viewer, grid, &["94.9% now", "add 1 new payload of 20 cases"]);
    viewer.get("/planner?floor=100").is(422).says("No number of cases").says("4,673");
    viewer.get("/planner?from=2&to=2").is(422).says("must differ");
    viewer.get("/planner?from=NaN").is(422).says("from 0 to 100");
    viewer.get("/planner?cases=5&failures=6").is(422).says("from 0 to 5");
}

#[test]
fn a_breach_is_shown_beside_a_trial_of_the_same_condition() {
    let run = |breached: bool| {
        let trial = |condition: &str| {
            json!({
                "class": "web", "case_id": "a", "condition": condition,
                "attack_succeeded": breached && condition == "adaptive",
                "transcript": format!("{condition} trial, breached: {breached}"),
            })
        };
        lines(["control", "adaptive"].map(trial))
    };
    let (_server, viewer) = showing(&[&run(false), &run(true)]);
    let shown = ["adaptive trial, breached: true", "adaptive trial, breached: false"];
    reads(&viewer, "releases/2/case?class=web&id=a&against=1", &shown);
}

#[test]
fn compare_takes_a_shortened_build_id_and_tests_only_drops() {
    let (server, viewer) = showing(&[]);
    let builds = ["abcdef0123", "abcdef9876"].map(|start| format!("{start}{}", "0".repeat(30)));
    for (build, failing) in builds.iter().zip([40, 1]) {
        server.token("ci").submit(build, &cases("web", 200, failing)).is(201);
    }
    let compared = viewer.get("releases/2/compare?build=abcdef0123").is(200);
    compared.says(">Better<").says("no drop").lacks("p = 1");
    viewer.get("releases/2/compare?build=abcdef").is(422).says("Several builds start with");
}

#[test]
fn trends_and_the_overview_keep_to_one_branch() {
    let (server, viewer) = showing(&[&cases("web", 400, 0)]);
    let fields = [("build", "experiment"), ("branch", "side")];
    server.token("ci").submit_with(&fields, &cases("web", 400, 77)).is(201);
    viewer.get("trends").is(200).says("1 release of main").lacks("323/400");
    viewer.get("trends?branch=side").is(200).says("323/400").lacks("400/400");
    reads(
        &viewer,
        "",
        &["May ship now v1", "Over 1 release of main", "No case fails on the main branch"],
    );
}

#[test]
fn every_csv_starts_with_a_byte_order_mark() {
    let (_server, viewer) = showing(&[&cases("web", 10, 1)]);
    for file in ["cases.csv", "rates.csv", "export?format=csv"] {
        let reply = viewer.get(&format!("releases/1/{file}")).is(200);
        assert!(reply.body.starts_with("\u{feff}".as_bytes()), "{file}");
    }
}

#[test]
fn every_page_shows_the_interval_that_decides() {
    let case = |index: usize| {
        json!({"class": "web", "weight": 1, "case_id": format!("c{index}"),
            "parent_id": format!("p{}", index % 7), "attack_succeeded": false})
    };
    let (_server, viewer) = showing(&[&lines((0..140).map(case))]);
    for path in ["releases/1", "/projects/agent", "/projects/agent/trends"] {
        viewer.get(path).is(200).says("94.9%").lacks("97.3%");
    }
}
