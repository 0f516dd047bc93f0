//! `holdpoint compare`: several defenses or models, side by side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail};
use holdpoint_domain::gate::lineup::{Incomparable, Lineup, compare};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::Run;
use holdpoint_domain::wording::{self, list};
use holdpoint_exports::lineup::{self, Table, Words};
use holdpoint_readers::{Options, Reader};

use crate::inputs::OptionArgs;
use crate::output::{keep_clear, print, write};
use crate::{check, scorecard};

const JOIN: &str = "To read several paths as one system, give each as NAME=PATH with the same name";

/// Compare defenses or models on the cases that they all have
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint compare runs/tool-filter runs/spotlighting --html defenses.html
  holdpoint compare results.json    Each provider or pipeline in it is a system
  holdpoint compare old=a/attacks.eval old=a/benign.eval new=b/

It gives no verdict. Exit codes: 0 compared, 2 bad input.")]
#[command(mut_arg("system", |it| it.help("Where a path covers several systems, take only these")))]
pub struct Args {
    /// A file, folder or archive for each system; NAME=PATH names one
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON instead of the tables
    #[arg(long)]
    json: bool,
    /// Also write one self-contained web page, with a chart
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Reading")]
    reading: OptionArgs,
}

/// The paths that are read together.
struct Group<'a> {
    name: Option<String>,
    paths: Vec<&'a Path>,
}

/// A system, with the names that it could go by, best first.
type Found = (Vec<String>, Run);

pub fn run(args: &Args) -> Result<u8> {
    let groups = groups(&args.paths);
    let paths = || groups.iter().flat_map(|group| group.paths.iter().copied());
    keep_clear(args.html.as_deref(), paths())?;
    let (mut found, mut known) = (Vec::new(), Vec::new());
    for group in &groups {
        found.extend(read(group, &args.reading.0, &mut known)?);
    }
    if let Some(unknown) = args.reading.0.systems.iter().find(|wanted| !known.contains(wanted)) {
        bail!("--system \"{unknown}\" matches nothing; the files name {}", list(known, 40));
    }
    let lineup = compare(&named(&found), &Policy::default()).map_err(|error| match error {
        Incomparable::NoCases(_) => anyhow!("{error}. {JOIN}"),
        Incomparable::SameName(_) => anyhow!("{error}. Name each, as NAME=PATH"),
        Incomparable::Count(1) => anyhow!("{error}. Give a path for each"),
        other => other.into(),
    })?;
    if let Some(path) = &args.html {
        let inputs = list(paths().filter_map(Path::file_name).map(|it| it.display()), 8);
        let about = format!(
            "Made by Holdpoint on {} from {inputs}, for whoever must choose among these systems. It decides no release.",
            holdpoint_exports::period::day(chrono::Utc::now().date_naive())
        );
        write(path, &lineup::page(&lineup, &about))?;
    }
    print(if args.json { serde_json::to_string_pretty(&lineup)? } else { render(&lineup) })?;
    Ok(0)
}

/// A path that exists is never taken for `NAME=PATH`.
fn groups(arguments: &[PathBuf]) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    for argument in arguments {
        let split =
            argument.to_str().filter(|_| !argument.exists()).and_then(|it| it.split_once('='));
        let (name, path) = match split.filter(|(name, _)| !name.trim().is_empty()) {
            Some((name, path)) => (Some(wording::name(name).into_owned()), Path::new(path)),
            None => (None, argument.as_path()),
        };
        match groups.iter_mut().find(|group| name.is_some() && group.name == name) {
            Some(group) => group.paths.push(path),
            None => groups.push(Group { name, paths: vec![path] }),
        }
    }
    groups
}

/// Adds the names that the files give their systems to `known`.
fn read(group: &Group, options: &Options, known: &mut Vec<String>) -> Result<Vec<Found>> {
    let (mut reader, wanted) = (Reader::without_evidence(options), &options.systems);
    check::read(&mut reader, group.paths.iter().map(|path| (*path, None)))?;
    let path = wording::name(&group.paths[0].display().to_string()).into_owned();
    let mut systems = reader.finish_each().with_context(|| format!("in {path}"))?;
    known.extend(systems.iter().filter_map(|(system, _)| system.clone()));
    if systems.len() > 1 && !wanted.is_empty() {
        systems.retain(|(system, _)| system.as_ref().is_some_and(|it| wanted.contains(it)));
    }
    let (place, is_alone) = (group.name.as_ref().unwrap_or(&path), systems.len() == 1);
    let names = |system: Option<String>| match (&group.name, system) {
        (Some(name), _) if is_alone => vec![name.clone()],
        (Some(name), Some(system)) => vec![format!("{name}: {system}")],
        (None, Some(system)) if is_alone => vec![system, path.clone()],
        (None, Some(system)) => vec![system.clone(), format!("{place}: {system}")],
        (_, None) => vec![place.clone()],
    };
    Ok(systems.into_iter().map(|(system, run)| (names(system), run)).collect())
}

/// Each run under its best name, unless another has that too.
fn named(found: &[Found]) -> Vec<(String, &Run)> {
    let mut uses: BTreeMap<&String, usize> = BTreeMap::new();
    found.iter().for_each(|(names, _)| *uses.entry(&names[0]).or_default() += 1);
    let name =
        |names: &[String]| names[if uses[&names[0]] > 1 { names.len() - 1 } else { 0 }].clone();
    found.iter().map(|(names, run)| (name(names), run)).collect()
}

fn render(lineup: &Lineup) -> String {
    let words = Words::new(lineup);
    let table =
        |table: &Table| scorecard::two_line_table(&table.headings, &table.rows, &table.note);
    let blocks = [
        scorecard::bullets(&words.title(), words.conclusions()),
        table(&words.systems()),
        table(&words.differences()),
        scorecard::section("Left out", words.left_out()),
    ];
    blocks.join("\n\n")
}
