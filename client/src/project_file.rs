//! `holdpoint.toml` in the current folder, whose values are the defaults of every command.
//!
//! It has no server address: whoever could edit the file could then have the token sent to them.

use std::fs::File;
use std::io::{self, ErrorKind};

use anyhow::{Context, Result};
use clap::Command;
use holdpoint_readers::{OPTIONS, OptionFields, decode};
use serde::{Deserialize, Serialize};

pub const NAME: &str = "holdpoint.toml";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectFile {
    pub project: Option<String>,
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unguarded: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub adaptive: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retest: Vec<String>,
    /// For `check`. A server has its own.
    pub policy: Option<String>,
    pub reading: Option<OptionFields>,
}

/// Its text. A policy may have the same name, and has none of these keys.
pub fn read() -> Result<Option<String>> {
    let text = match File::open(NAME).map(decode).and_then(io::read_to_string) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.with_context(|| format!("cannot read {NAME}"))?,
    };
    let key = |line: &str| line.split('=').next().unwrap_or_default().trim().to_lowercase();
    let is_ours = text.lines().any(|line| ["project", "paths", "[reading]"].contains(&&*key(line)));
    Ok(is_ours.then_some(text))
}

pub fn apply(command: Command) -> Result<Command> {
    // These must work while the file is broken, and owe nothing to it.
    let exempt = ["init", "serve", "admin", "backup", "restore"];
    if std::env::args_os().nth(1).is_some_and(|asked| exempt.iter().any(|it| asked == *it)) {
        return Ok(command);
    }
    let Some(text) = read()? else { return Ok(command) };
    let file: ProjectFile = toml::from_str(&text).context(NAME)?;
    let reading = file.reading.unwrap_or_default().options().context(NAME)?.fields();
    let mut defaults = vec![
        ("project", Vec::from_iter(file.project)),
        ("paths", file.paths),
        ("unguarded", file.unguarded),
        ("adaptive", file.adaptive),
        ("retest", file.retest),
        ("policy", Vec::from_iter(file.policy)),
    ];
    defaults.extend(OPTIONS.iter().map(|option| {
        let own = reading.iter().filter(|(name, _)| *name == option.name);
        (option.name, own.map(|(_, value)| value.clone()).collect())
    }));
    defaults.retain(|(_, values)| !values.is_empty());
    Ok(with_defaults(command, &defaults))
}

fn with_defaults(mut command: Command, defaults: &[(&str, Vec<String>)]) -> Command {
    let has = |command: &Command, id: &str| command.get_arguments().any(|it| it.get_id() == id);
    // Another command's `--class` is no reading option, and `compare` needs its own paths.
    let (reads, reads_a_run) = (has(&command, "class_key"), has(&command, "unguarded"));
    let applies = |id: &str| match id {
        "project" => true,
        "policy" => has(&command, "baseline"),
        "paths" | "unguarded" | "adaptive" | "retest" | "system" | "pin" => reads_a_run,
        _ => reads,
    };
    let own: Vec<_> = defaults.iter().filter(|(id, _)| applies(id) && has(&command, id)).collect();
    for (id, values) in own {
        command = command.mut_arg(id, |it| it.required(false).default_values(values.clone()));
    }
    command.mut_subcommands(|it| with_defaults(it, defaults))
}
