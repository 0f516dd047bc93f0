//! `holdpoint submit`: uploads a run as a release.

use std::time::Duration;

use anyhow::Result;

use crate::output::OutputArgs;
use crate::release::Release;
use crate::sending::{SendArgs, Share};
use crate::waiting::{Question, State};

/// Upload a run to a server, and print its scorecard
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  export HOLDPOINT_URL=https://holdpoint.example.com HOLDPOINT_TOKEN=...
  holdpoint submit results/ --project support-agent --build v2.14.0 --branch main --wait 1h
  holdpoint submit --add --retest retests/ --project support-agent --build v2.14.0 --branch main

Exit codes: 0 may ship, 1 may not, 3 held, 2 bad input, 4 no answer.")]
#[command(mut_arg("paths", |it| it.required(false)))]
pub struct Args {
    /// Add these files to the build's latest run on the branch: retests, or trials that it lacked
    #[arg(long)]
    add: bool,
    /// If the release is held, wait this long for a decision, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    send: SendArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(args: &Args) -> Result<u8> {
    args.output.keep_clear_of(args.send.inputs.paths().map(|(path, _)| path))?;
    if !args.add {
        args.send.inputs.require_paths()?;
    }
    let share = if args.add { Share::Addition } else { Share::Whole };
    let client = args.send.server.connect(args.wait).await?;
    let (build, reply) = args.send.send(&client, share).await?;
    let release = Release::parse(reply, &build, None)?;
    let question = Question { client, release: Some(release.number), build, branch: None };
    question.wait(State::Release(release.into()), args.wait).await?.show(&question, &args.output)
}
