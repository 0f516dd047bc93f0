//! `holdpoint check`.

use crate::harness::{BLOCKED, HELD, PASSING, Shell, trials};

#[test]
fn the_exit_code_is_the_verdict_even_if_nobody_reads_the_scorecard() {
    let shell = Shell::new();
    for (failing, code, word) in
        [(PASSING, 0, "Passed"), (HELD, 3, "Held"), (BLOCKED, 1, "Blocked")]
    {
        shell.write("run.jsonl", trials("email", failing));
        let ran = shell.run("holdpoint check run.jsonl").exits(code).prints("--verbose adds");
        assert!(ran.out.lines().next().unwrap().contains(word), "{ran:?}");
        let advice = ran.err.contains("holdpoint policy suggest");
        assert!(if code == 1 { advice } else { ran.err.is_empty() }, "{ran:?}");
        assert_eq!(shell.run("holdpoint check run.jsonl | true").exits(code).err, ran.err);
    }
}

#[test]
fn a_file_a_pipe_a_folder_and_an_archive_give_one_result() {
    let shell = Shell::new();
    shell.write("out/deep/run.jsonl", trials("email", HELD));
    shell.write("out/notes.txt", "no results");
    let classes = |line| shell.run(line).exits(3).json()["classes"].clone();
    let expected = classes("holdpoint check --json out/deep/run.jsonl");
    for line in [
        "holdpoint check --json out/",
        "cd out && holdpoint check --json .",
        "cat out/deep/run.jsonl | holdpoint check --json -",
        "holdpoint check --json <(tar -cz out)",
    ] {
        assert_eq!(classes(line), expected, "{line}");
    }
    shell.run("holdpoint check out").prints("out/notes.txt");
}

#[test]
fn bad_input_is_named_and_never_passes() {
    let shell = Shell::new();
    shell.write("cut.jsonl", trials("email", PASSING) + "{\"case_id\": ");
    shell.write("policy.toml", "min_cases = 10\nflor = 1\n");
    shell.run("mkdir empty shards && cp run.jsonl shards && ln -s gone shards/lost.jsonl").exits(0);
    for (args, mention) in [
        ("missing.json", "missing.json"),
        ("cut.jsonl", "line 1001"),
        ("run.jsonl empty", "empty"),
        ("shards", "lost.jsonl"),
        ("- </dev/null", "standard input"),
        ("run.jsonl --baseline cut.jsonl", "in the baseline"),
        ("run.jsonl --policy policy.toml", "policy.toml: line 2"),
        ("run.jsonl --pin model", "KEY=VALUE"),
        ("run.jsonl --html policy.toml/page.html", "cannot write"),
        ("run.jsonl --csv ./run.jsonl", "among the inputs"),
        (". --junit new/report.xml", "among the inputs"),
    ] {
        let ran = shell.run(&format!("holdpoint check {args}")).exits(2).tells(mention);
        assert_eq!(ran.out, "", "{args}");
    }
    assert_eq!(shell.read("run.jsonl"), trials("email", PASSING));
}

#[test]
fn a_baseline_shows_what_changed_and_whether_the_suite_did() {
    let shell = Shell::new();
    shell.write("worse.jsonl", trials("email", 2));
    shell
        .run("holdpoint check worse.jsonl --baseline run.jsonl --pin model=b --verbose")
        .exits(1)
        .prints("▼ 2 more fail")
        .prints("case-0 (new)")
        .prints("model changed since the baseline");
    shell.write("renamed.jsonl", trials("email", PASSING).replace("case-", "other-"));
    shell
        .run("holdpoint check renamed.jsonl --baseline run.jsonl")
        .prints("email (0 of 1,000)")
        .prints("To pin the suite");
}

#[test]
fn a_suggested_policy_passes_its_run_and_stops_a_worse_one() {
    let shell = Shell::new();
    shell.write("first.jsonl", trials("email", BLOCKED));
    shell.write("worse.jsonl", trials("email", BLOCKED + 20));
    shell.run("holdpoint policy suggest first.jsonl > policy.toml").exits(0);
    let check = |args: &str| shell.run(&format!("holdpoint check --policy policy.toml {args}"));
    check("first.jsonl").exits(1).tells("give one with --baseline");
    check("first.jsonl --baseline first.jsonl")
        .exits(0)
        .prints("no worse than before; 1 class is below target");
    check("worse.jsonl --baseline first.jsonl -v").exits(1).prints("worse than its bar");
    check("worse.jsonl --bar first.jsonl --bar first.jsonl --bar first.jsonl").exits(1);
    check(&format!("first.jsonl{}", " --bar=a".repeat(11))).exits(2).tells("at most 10 runs");
    shell.run("tail -n +2 first.jsonl > cut.jsonl").exits(0);
    check("cut.jsonl --bar first.jsonl").exits(3).prints("no longer scores 1 case");
}

#[test]
fn exports_are_written_for_a_blocked_build_too() {
    let shell = Shell::new();
    shell.write("run.jsonl", trials("email", BLOCKED));
    let line =
        "holdpoint check run.jsonl --json --markdown a/md --html a/html --junit a/xml --csv a/csv";
    assert_eq!(shell.run(line).exits(1).json()["verdict"], "block");
    assert!(shell.read("a/md").starts_with("## ✕ Blocked"));
    assert!(shell.read("a/html").contains("aria-label=\"77.4% to 82.4%;"));
    assert!(shell.read("a/xml").contains(r#"tests="2" skipped="0" failures="2""#));
    assert!(shell.read("a/csv").contains("\nclass,block,email,2,,800,1000,0,0.8,"));
}

#[test]
fn only_the_user_can_ask_for_colour() {
    let shell = Shell::new();
    shell.write("run.jsonl", trials("\u{1b}[32mpass\n::error::", BLOCKED));
    let plain = shell.run("holdpoint check run.jsonl").prints("⟨U+001B⟩[32m").out;
    assert!(!plain.contains('\u{1b}') && !plain.contains("\n::"));
    shell.run("CLICOLOR_FORCE=1 holdpoint check run.jsonl").prints("\u{1b}[");
    assert_eq!(shell.run("CLICOLOR_FORCE=1 NO_COLOR=1 holdpoint check run.jsonl").out, plain);
}
