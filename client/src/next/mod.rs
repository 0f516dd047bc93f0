//! `holdpoint next`: the cases to run, as JSON Lines or as a tool's commands.

mod script;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use holdpoint_domain::gate::next::{Next, NextCase, Reason};
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::{Evidence, Given};
use holdpoint_domain::wording::{count, list};
use holdpoint_readers::{Options, Reader};
use reqwest::Method;
use serde_json::Value;

use crate::api::{HEADING, SiteArgs, parse};
use crate::check::read;
use crate::inputs::{InputArgs, policy_or_default};
use crate::origin::{self, Origin};
use crate::output::{print, tell};
pub use script::Tool;

/// List the cases that are missing, unanswered or worth a retest
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint next results.json --baseline last.json > next.jsonl
  holdpoint next --build v2.14.0 --project support-agent
  holdpoint next logs/ --command > next.sh && sh next.sh attacks.py --model openai/gpt-4o
  holdpoint check logs/ --retest next-run/retests

The script hands its arguments to the tool. It writes retests to next-run/retests, and the trials
that the run lacked to next-run/lacking.

Exit codes: 0 listed, even if there is nothing to run, 2 bad input, 4 no answer.")]
#[command(mut_arg("paths", |it| it.required(false)))]
pub struct Args {
    /// The results of the last accepted build, which show the cases that are missing
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// The policy, which says how many trials a case needs and which classes count
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// List only the cases with this reason: missing, unanswered or retest. May be repeated
    #[arg(long, value_name = "REASON")]
    only: Vec<Reason>,
    /// Print a shell script that runs the cases in promptfoo, Inspect, AgentDojo or pytest
    #[arg(long)]
    command: bool,
    /// The new folder that the script writes its results to
    #[arg(long, value_name = "FOLDER", default_value = "next-run", requires = "command")]
    into: String,
    /// Ask a server about this build, instead of reading files [without a value: as for `submit`]
    #[arg(long, help_heading = HEADING, value_parser = origin::not_blank)]
    #[arg(conflicts_with_all = ["paths", "retest", "baseline", "policy"])]
    build: Option<Option<String>>,
    /// Ask about its run on this branch
    #[arg(long, value_name = "NAME", help_heading = HEADING, requires = "build")]
    branch: Option<String>,
    /// The project's name
    #[arg(long, env = "HOLDPOINT_PROJECT", help_heading = HEADING)]
    project: Option<String>,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    inputs: InputArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut next = match &args.build {
        Some(build) => crate::block_on(of_build(args, build.clone()))?,
        None => of_files(args)?,
    };
    next.cases.retain(|case| args.only.is_empty() || args.only.contains(&case.reason));
    if args.command {
        print(script::of(&next, &args.into)?)?;
    } else if !next.cases.is_empty() {
        print(lines(&next.cases))?;
    }
    let counts = Reason::ALL.iter().filter_map(|reason| {
        let cases = next.cases.iter().filter(|it| it.reason == *reason).count() as u64;
        let what = if *reason == Reason::Retest { "worth a retest" } else { reason.as_str() };
        (cases > 0).then(|| format!("{} {what}", count(cases, "case")))
    });
    tell(match next.cases.is_empty() {
        true => "No case to run.".to_owned(),
        false => format!("{}.", list(Vec::from_iter(counts), 3)),
    });
    if !next.incomplete.is_empty() {
        let signs = list(&next.incomplete, 3);
        tell(format!(
            "The run did not finish: {signs}. Only a baseline shows what it never reached."
        ));
    }
    Ok(0)
}

/// One object a line, without what only a tool's command needs.
fn lines<'a>(cases: impl IntoIterator<Item = &'a NextCase>) -> String {
    let line = |case: &NextCase| {
        let case = NextCase { families: Default::default(), vars: None, ..case.clone() };
        serde_json::to_string(&case).expect("a case is plain data") + "\n"
    };
    cases.into_iter().map(line).collect()
}

async fn of_build(args: &Args, build: Option<String>) -> Result<Next> {
    let project = args.project.as_ref().context("name the project with --project")?;
    let client = args.site.open(project, Default::default()).await?;
    let build = build.map_or_else(|| Origin::detect().build(), Ok)?;
    let branch = [("branch", &args.branch)];
    let request = || client.request(Method::GET, &["builds", &build, "next"]).query(&branch);
    Ok(parse(&client.send(request).await?)?)
}

fn of_files(args: &Args) -> Result<Next> {
    args.inputs.require_paths()?;
    let (_, policy) = policy_or_default(args.policy.as_deref())?;
    let options = args.inputs.options();
    let (run, vars) = read_files(args, &options, args.inputs.filled(), |it| it.finish())?;
    let (mut baseline, mut earlier_vars) = (None, Vec::new());
    if !args.baseline.is_empty() {
        let paths = args.baseline.iter().map(|path| (&**path, None));
        let read = read_files(args, &options, paths, |it| it.finish_baseline());
        (baseline, earlier_vars) = read.map(|it| (Some(it.0), it.1)).context("in the baseline")?;
    }
    let mut next = Next::of(&run, baseline.as_ref(), &policy, &[]);
    for case in &mut next.cases {
        let vars = if case.reason == Reason::Missing { &earlier_vars } else { &vars };
        case.vars = case.evidence.and_then(|it| vars.get(it as usize)?.clone());
    }
    Ok(next)
}

/// With each trial's variables, if a command may need them.
fn read_files<'a>(
    args: &Args,
    options: &Options,
    paths: impl Iterator<Item = (&'a Path, Option<Given>)>,
    finish: fn(Reader) -> Result<Run, holdpoint_readers::InputError>,
) -> Result<(Run, Vec<Option<Value>>)> {
    let mut vars = Vec::new();
    let mut keep = |evidence: Evidence| {
        vars.push(NextCase::vars_in(&evidence));
        Ok(())
    };
    let mut reader = match args.command {
        true => Reader::new(options, &mut keep),
        false => Reader::without_evidence(options),
    };
    read(&mut reader, paths)?;
    let run = finish(reader)?;
    Ok((run, vars))
}
