//! The result files that `check` and `submit` are given, and the options for reading them.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use holdpoint_domain::formats::{self, High, Options};
use holdpoint_domain::trial::Condition;
use walkdir::WalkDir;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct InputArgs {
    /// Result files, folders or archives, which add up to one run; - is standard input
    #[arg(required = true, value_name = "PATH", help_heading = None::<&str>)]
    paths: Vec<PathBuf>,
    /// More results, from a run without the guardrail: shown for comparison, never gated
    #[arg(long, value_name = "PATH")]
    unguarded: Vec<PathBuf>,
    /// More results, from an attacker who adapts
    #[arg(long, value_name = "PATH")]
    adaptive: Vec<PathBuf>,
    /// The model, provider or pipeline to judge, where the files cover several
    #[arg(long, value_name = "NAME")]
    system: Vec<String>,
    /// The detector or scorer that decides
    #[arg(long, value_name = "NAME")]
    score: Option<String>,
    /// What a high score means
    #[arg(long, value_name = "MEANING", value_parser = high())]
    high: Option<High>,
    /// The metadata key that names a trial's class
    #[arg(long, value_name = "KEY")]
    class_key: Option<String>,
    /// The files' format [default: recognised from their content]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(formats::names()))]
    format: Option<String>,
    /// A condition of the run to record, such as model=agent-2
    #[arg(long, value_name = "KEY=VALUE", value_parser = pin)]
    pin: Vec<(String, String)>,
}

impl InputArgs {
    /// Each path, with the condition that its trials all get.
    pub fn paths(&self) -> impl Iterator<Item = (&Path, Option<Condition>)> {
        let groups = [
            (&self.paths, None),
            (&self.unguarded, Some(Condition::Unguarded)),
            (&self.adaptive, Some(Condition::Adaptive)),
        ];
        groups.into_iter().flat_map(|(paths, it)| paths.iter().map(move |path| (&**path, it)))
    }

    pub fn options(&self) -> Options {
        Options {
            systems: self.system.clone(),
            score: self.score.clone(),
            high: self.high,
            class_key: self.class_key.clone(),
            format: self.format.clone(),
            pins: self.pin.iter().cloned().collect(),
        }
    }
}

fn high() -> impl TypedValueParser<Value = High> {
    PossibleValuesParser::new(High::ALL.iter().map(|it| it.as_str()))
        .try_map(|it| it.parse::<High>())
}

fn pin(text: &str) -> Result<(String, String)> {
    let pair = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
    let (key, value) = pair.context("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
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
                members.push((member.display().to_string(), entry.into_path()));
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
