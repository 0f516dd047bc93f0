//! Help, and the small commands.

use clap::CommandFactory;
use holdpoint::cli::Cli;

use crate::harness::Shell;

#[test]
fn every_command_shows_an_example() {
    let shell = Shell::new();
    let mut pending = vec![("holdpoint".to_owned(), Cli::command())];
    while let Some((words, command)) = pending.pop() {
        let help = shell.run(&format!("{words} --help")).exits(0).out;
        let examples = help.split_once("\nExample").map(|(_, rest)| rest).unwrap_or_default();
        assert!(examples.contains(&words), "`{words} --help` has no example");
        let inner = command.get_subcommands();
        pending.extend(inner.map(|it| (format!("{words} {}", it.get_name()), it.clone())));
    }
    shell.run("holdpoint").exits(2).tells("Exit codes");
}

#[test]
fn the_printed_policy_is_the_default_one() {
    let shell = Shell::new();
    let line = "holdpoint policy init >p.toml && holdpoint check run.jsonl --json --policy p.toml";
    assert_eq!(shell.run(line).exits(0).out, shell.run("holdpoint check run.jsonl --json").out);
}

#[test]
fn plan_takes_fractions_and_percentages() {
    let shell = Shell::new();
    assert_eq!(shell.run("holdpoint plan --from 1% --to 0.005 --json").json()["per_arm"], 4673);
    shell.run("holdpoint plan --floor 99%").exits(0).prints("381 cases");
    shell.run("holdpoint plan --floor 99% --cases-per-payload 20").exits(0).prints("38 payloads");
    for args in ["", "--floor 1", "--floor 99", "--floor nan", "--from .1", "--from .1 --to 10%"] {
        shell.run(&format!("holdpoint plan {args}")).exits(2);
    }
}

#[test]
fn completions_load() {
    let line = "eval \"$(holdpoint completions bash)\"; complete -p holdpoint";
    Shell::new().run(line).exits(0).prints("_holdpoint");
}
