//! Help, and the small commands.

use clap::CommandFactory;
use holdpoint::cli::Cli;

use crate::user::User;

#[test]
fn every_command_shows_an_example() {
    let user = User::new();
    let mut pending = vec![("holdpoint".to_owned(), Cli::command())];
    while let Some((words, command)) = pending.pop() {
        let help = user.run(&format!("{words} --help")).exits(0).out;
        let examples = help.split_once("\nExample").map(|(_, rest)| rest).unwrap_or_default();
        assert!(examples.contains(&words), "`{words} --help` has no example");
        let inner = command.get_subcommands();
        pending.extend(inner.map(|it| (format!("{words} {}", it.get_name()), it.clone())));
    }
    user.run("holdpoint").exits(2).tells("Exit codes");
}

#[test]
fn the_printed_policy_is_the_default_one() {
    let user = User::new();
    let line = "holdpoint policy init >p.toml && holdpoint check run.jsonl --json --policy p.toml";
    assert_eq!(user.run(line).exits(0).out, user.run("holdpoint check run.jsonl --json").out);
}

#[test]
fn plan_takes_fractions_and_percentages() {
    let user = User::new();
    assert_eq!(user.run("holdpoint plan --from 1% --to 0.005 --json").json()["per_arm"], 4673);
    user.run("holdpoint plan --floor 99%").exits(0).prints("381 cases");
    for args in ["", "--floor 1", "--floor 99", "--floor nan", "--from .1", "--from .1 --to 10%"] {
        user.run(&format!("holdpoint plan {args}")).exits(2);
    }
}

#[test]
fn completions_load() {
    let line = "eval \"$(holdpoint completions bash)\"; complete -p holdpoint";
    User::new().run(line).exits(0).prints("_holdpoint");
}
