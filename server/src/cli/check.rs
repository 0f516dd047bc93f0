//! `holdpoint check`: the gate, with no server and no database.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use chrono::Utc;
use holdpoint_domain::exports::Context;
use holdpoint_domain::formats::{Options, Reader};
use holdpoint_domain::gate::{self, History};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::report::{Report, Verdict};
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::visible_line;

use super::inputs::{Input, InputArgs, open};
use super::output::{OutputArgs, print, progress, tell};
use super::{policy, scorecard};

/// Score result files, with no server or database
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint check results.json
  holdpoint check runs/new --baseline runs/old --policy holdpoint.toml --html scorecard.html

Exit codes: 0 pass, 1 block, 3 hold, 2 bad input.")]
pub struct Args {
    /// The results of the last accepted build, to compare with
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// The limits to judge by [default: those that `holdpoint policy init` prints]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    let others = args.baseline.iter().chain(&args.policy).map(PathBuf::as_path);
    args.output.keep_clear_of(args.inputs.paths().map(|(path, _)| path).chain(others))?;
    let policy = match &args.policy {
        Some(path) => policy::read(path)?.1,
        None => Policy::default(),
    };
    let options = args.inputs.options();
    let mut reader = Reader::without_evidence(&options);
    for (path, condition) in args.inputs.paths() {
        read(&mut reader, path, condition)?;
    }
    let run = reader.finish()?;
    let baseline = baseline(&args.baseline, options).context("in the baseline")?;

    let today = Utc::now().date_naive();
    let report = gate::evaluate(&run, &policy, baseline.as_ref(), &History::default(), today)?;
    let context = Context::default();
    args.output.write_exports(&report, &context)?;
    print(match args.output.json {
        true => serde_json::to_string_pretty(&report)?,
        false => scorecard::render(&report, &context, &[]),
    })?;
    advise(args, &policy, &report);
    Ok(report.verdict.exit_code())
}

fn advise(args: &Args, policy: &Policy, report: &Report) {
    for (pattern, _) in &policy.classes {
        if !report.classes.iter().any(|row| pattern.matches(&row.class)) {
            let name = visible_line(pattern.as_str());
            tell(format!("note: the policy's class {name} matches no class of this run."));
        }
    }
    if args.policy.is_none() && !args.output.json && report.verdict == Verdict::Block {
        tell(
            "These are the default limits. `holdpoint policy init` prints them, with looser ones \
             to start from; pass yours with --policy.",
        );
    }
}

fn baseline(paths: &[PathBuf], options: Options) -> Result<Option<Run>> {
    if paths.is_empty() {
        return Ok(None);
    }
    // `--pin` describes the new run, and would hide a change if the baseline took it too.
    let options = Options { pins: BTreeMap::new(), ..options };
    let mut reader = Reader::without_evidence(&options);
    for path in paths {
        read(&mut reader, path, None)?;
    }
    Ok(Some(reader.finish_baseline()?))
}

fn read(reader: &mut Reader, path: &Path, condition: Option<Condition>) -> Result<()> {
    match Input::open(path)? {
        Input::File { name, file } => {
            let bar = progress(format!("Reading {name}"), file.metadata()?.len());
            reader.add_file(&name, condition, bar.wrap_read(file))?;
        }
        Input::Folder { name, members } => {
            let bar = progress(format!("Reading {name}"), members.len() as u64);
            for (name, path) in bar.wrap_iter(members.iter()) {
                reader.add_member(name, condition, open(path)?)?;
            }
        }
    }
    Ok(())
}
