//! `holdpoint check`: the gate, with no server and no database.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use chrono::Utc;
use holdpoint_domain::gate::report::{Report, Verdict};
use holdpoint_domain::gate::{self, BAR_BUILDS, Bars, BuildSeries, History, RunSeries};
use holdpoint_domain::policy::{Policy, Rule};
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::visible_line;
use holdpoint_exports::Context;
use holdpoint_readers::{Options, Reader};

use crate::inputs::{Input, InputArgs, open, policy_or_default};
use crate::output::{OutputArgs, print, progress, tell};
use crate::patterns::expand;
use crate::{brief, scorecard};

/// Score result files, with no server or database
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint check results.json
  holdpoint check runs/new --baseline runs/old --policy policy.toml --html scorecard.html

Exit codes: 0 pass, 1 block, 3 hold, 2 bad input.")]
pub struct Args {
    /// The results of the last accepted build, to compare with
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// One of up to ten accepted runs, oldest first, to tell a drop from chance [default: the baseline]
    #[arg(long, value_name = "PATH")]
    bar: Vec<PathBuf>,
    /// The limits to judge by [default: those that `holdpoint policy init` prints]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    ensure!(args.bar.len() <= BAR_BUILDS, "a bar has at most {BAR_BUILDS} runs: give fewer --bar");
    let others = args.baseline.iter().chain(&args.bar).chain(&args.policy).map(PathBuf::as_path);
    args.output.keep_clear_of(args.inputs.paths().map(|(path, _)| path).chain(others))?;
    let (_, policy) = policy_or_default(args.policy.as_deref())?;
    let run = read_run(&args.inputs)?;
    let mut baseline = match args.baseline.as_slice() {
        [] => None,
        paths => Some(earlier(paths, args.inputs.options()).context("in the baseline")?),
    };
    let mut bar = Vec::new();
    for path in &args.bar {
        let past =
            earlier(std::slice::from_ref(path), args.inputs.options()).context("in the bar")?;
        bar.push(RunSeries::of(&policy.renames_in(&run).applied_to(&past), &policy));
        // Only a baseline shows that cases or attacks were left out.
        if args.baseline.is_empty() {
            baseline = Some(past);
        }
    }
    let mut history = History::default();
    if !bar.is_empty() {
        let series = BuildSeries::new(RunSeries::of(&run, &policy), []);
        history.recalled = Bars::of_runs(bar).recall(&run, &series, |_, _| true);
    }

    let today = Utc::now().date_naive();
    let report = gate::evaluate(&run, &policy, baseline.as_ref(), &history, today)?;
    let context = Context::default();
    args.output.write_exports(&report, &context, None)?;
    let next = next_step(args, &policy, &report).filter(|_| !args.output.json);
    print(match args.output.json {
        true => serde_json::to_string_pretty(&report)?,
        false if args.output.verbose => scorecard::render(&report, &context, &[]),
        false => brief::render(&report, &context, &[], next.unwrap_or_default()),
    })?;
    next.into_iter().for_each(tell);
    for (pattern, _) in policy.classes.idle(report.classes.iter().map(|row| &row.class)) {
        let name = visible_line(pattern.as_str());
        tell(format!("note: the policy's class {name} matches no class of this run."));
    }
    Ok(report.verdict.exit_code())
}

fn next_step(args: &Args, policy: &Policy, report: &Report) -> Option<&'static str> {
    let is_first = args.baseline.is_empty() && args.bar.is_empty();
    let is_weak = report.stops().any(|finding| finding.rule.is_about_target());
    let is_spoilt = [Rule::NoWork, Rule::OneReply, Rule::IncompleteRun, Rule::Unscored];
    if report.verdict != Verdict::Block
        || !is_weak
        || report.stops().any(|it| is_spoilt.contains(&it.rule))
    {
        None
    } else if is_first && policy.ratchet.is_some() {
        Some("The ratchet needs an earlier run to compare with: give one with --baseline.")
    } else {
        is_first.then_some(
            "Most first runs are blocked. To start from this run and stop only what is worse:\n  \
             holdpoint policy suggest THIS_RUN > policy.toml\n  \
             holdpoint check NEXT_RUN --baseline THIS_RUN --policy policy.toml",
        )
    }
}

pub fn read_run(inputs: &InputArgs) -> Result<Run> {
    let options = inputs.options();
    let mut reader = Reader::without_evidence(&options);
    read(&mut reader, inputs.filled())?;
    Ok(reader.finish()?)
}

pub fn earlier(paths: &[PathBuf], options: Options) -> Result<Run> {
    // `--pin` describes the new run, and would hide a change if the baseline took it too.
    let options = Options { pins: BTreeMap::new(), ..options };
    let mut reader = Reader::without_evidence(&options);
    read(&mut reader, paths.iter().map(|path| (&**path, None)))?;
    Ok(reader.finish_baseline()?)
}

pub fn read<'a>(
    reader: &mut Reader,
    mut paths: impl Iterator<Item = (&'a Path, Option<Given>)>,
) -> Result<()> {
    paths.try_for_each(|(pattern, condition)| {
        expand(pattern)?.iter().try_for_each(|path| read_one(reader, path, condition))
    })
}

fn read_one(reader: &mut Reader, path: &Path, condition: Option<Given>) -> Result<()> {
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
