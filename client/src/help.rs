//! The commands in `--help`, grouped by what people do. clap has one heading for all of them.

use std::fmt::Write;

use clap::Command;

/// A command that is in none of these comes under the last.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Try it", &["demo", "check", "init", "compare", "plan"]),
    ("Gate builds in CI", &["submit", "upload", "status", "next", "attest", "verify-attestation"]),
    (
        "Decide and account for releases",
        &["release", "start", "experiment", "report", "evidence", "verify"],
    ),
    (
        "Set a project up",
        &["project", "policy", "options", "member", "trust", "token", "target", "key"],
    ),
    ("Run a server", &["serve", "admin", "user", "backup", "restore"]),
    ("Other", &[]),
];

pub fn grouped(program: Command) -> Command {
    let (mut listed, style) = (String::new(), *program.get_styles().get_header());
    let mut left = Vec::from_iter(program.get_subcommands().filter(|it| !it.is_hide_set()));
    for (title, names) in GROUPS {
        let place = |it: &Command| names.iter().position(|name| *name == it.get_name());
        let mut own =
            Vec::from_iter(left.extract_if(.., |it| names.is_empty() || place(it).is_some()));
        own.sort_by_key(|it| place(it));
        if !own.is_empty() {
            _ = writeln!(listed, "{style}{title}:{style:#}");
            for it in own {
                let about = it.get_about().map(ToString::to_string).unwrap_or_default();
                _ = writeln!(listed, "  {:<19}{about}", it.get_name());
            }
            listed.push('\n');
        }
    }
    program.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listed}{style}Options:{style:#}\n{{options}}{{after-help}}"
    ))
}
