//! The result files that `check` and `submit` are given, and the options for reading them.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::trial::Given;
use holdpoint_readers::{OPTIONS, Options};
use walkdir::WalkDir;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct InputArgs {
    /// Result files, folders, archives or globs, which add up to one run; - is standard input
    #[arg(required = true, value_name = "PATH", help_heading = None::<&str>)]
    paths: Vec<PathBuf>,
    /// More results, from a run without the guardrail: shown for comparison, never gated
    #[arg(long, value_name = "PATH")]
    unguarded: Vec<PathBuf>,
    /// More results, from an attacker who adapts
    #[arg(long, value_name = "PATH")]
    adaptive: Vec<PathBuf>,
    /// Further tries at cases that failed, such as `holdpoint next` asks for. A folder may be empty
    #[arg(long, value_name = "PATH")]
    retest: Vec<PathBuf>,
    #[command(flatten)]
    options: OptionArgs,
}

impl InputArgs {
    /// Each path, with what is said of all its trials.
    pub fn paths(&self) -> impl Iterator<Item = (&Path, Option<Given>)> {
        let groups = [
            (&self.paths, None),
            (&self.unguarded, Some(Given::Unguarded)),
            (&self.adaptive, Some(Given::Adaptive)),
            (&self.retest, Some(Given::Retest)),
        ];
        groups.into_iter().flat_map(|(paths, it)| paths.iter().map(move |path| (&**path, it)))
    }

    /// Without the empty folders of retests, which a run with no failure leaves.
    pub fn filled(&self) -> impl Iterator<Item = (&Path, Option<Given>)> {
        let is_empty = |path: &Path| path.read_dir().is_ok_and(|mut it| it.next().is_none());
        self.paths().filter(move |(path, given)| *given != Some(Given::Retest) || !is_empty(path))
    }

    /// For a command that does not always need them.
    pub fn require_paths(&self) -> Result<()> {
        ensure!(!self.paths.is_empty(), "give the PATH of the results, or run `holdpoint init`");
        Ok(())
    }

    pub fn options(&self) -> Options {
        self.options.0.clone()
    }
}

/// A flag for each of the reading options.
pub struct OptionArgs(pub Options);

impl clap::Args for OptionArgs {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|option| {
            let flag = Arg::new(option.name)
                .long(if option.name == "class_key" { "class-key" } else { option.name })
                .value_name(option.shape)
                .help(option.help)
                .action(if option.may_repeat { ArgAction::Append } else { ArgAction::Set });
            match option.choices() {
                any if any.is_empty() => flag,
                choices => flag.value_parser(PossibleValuesParser::new(choices)),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OptionArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut args = Self(Options::default());
        args.update_from_arg_matches(matches)?;
        Ok(args)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for option in &OPTIONS {
            for value in matches.get_many::<String>(option.name).into_iter().flatten() {
                let set = self.0.set(option.name, value);
                set.map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, error))?;
            }
        }
        Ok(())
    }
}

/// What a path turned out to be.
pub enum Input {
    File {
        name: String,
        file: File,
    },
    /// The members are in sorted order, each named from the folder's own name down.
    Folder {
        name: String,
        members: Vec<(String, PathBuf)>,
    },
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        if path == "-" {
            let file = spool(io::stdin().lock()).context("cannot read standard input")?;
            return Ok(Self::File { name: "standard input".into(), file });
        }
        if path.is_dir() {
            return Self::folder(path);
        }
        let mut file = open(path)?;
        if !file.metadata()?.is_file() {
            file = spool(file).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Self::File { name: path.display().to_string(), file })
    }

    /// A file that cannot be reached is an error: it may be the shard that holds the failures.
    fn folder(path: &Path) -> Result<Self> {
        let resolved = path.canonicalize()?;
        let name =
            Path::new(path.file_name().or(resolved.file_name()).unwrap_or("results".as_ref()));
        let mut members = Vec::new();
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry.map_err(|error| anyhow::anyhow!("{error}"))?;
            if entry.file_type().is_file() {
                let member = name.join(entry.path().strip_prefix(path)?);
                let parts: Vec<_> = member.iter().map(|part| part.to_string_lossy()).collect();
                members.push((parts.join("/"), entry.into_path()));
            }
        }
        ensure!(!members.is_empty(), "the folder {} holds no files", path.display());
        Ok(Self::Folder { name: name.display().to_string(), members })
    }
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot open {}", path.display()))
}

/// A pipe can be read only once, but a zip is read from its end and an upload may be retried.
fn spool(mut pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    file.rewind()?;
    Ok(file)
}

/// A policy file's text, and what it says.
pub fn read_policy(path: &Path) -> Result<(String, Policy)> {
    let name = || path.display().to_string();
    let text = Policy::read_text(open(path)?).with_context(name)?;
    let policy = Policy::parse(&text).with_context(name)?;
    Ok((text, policy))
}

/// The same, for a `--policy` that may be left out.
pub fn policy_or_default(path: Option<&Path>) -> Result<(String, Policy)> {
    Ok(path.map(read_policy).transpose()?.unwrap_or_default())
}
