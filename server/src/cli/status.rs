//! `holdpoint status`: the deploy job's question.

use std::time::Duration;

use anyhow::Result;
use holdpoint_domain::report::Verdict;
use serde_json::json;

use super::client::{Failure, ServerArgs};
use super::origin::{self, Origin};
use super::output::{OutputArgs, print, tell};
use super::release::Release;

/// Ask a server whether a build may ship
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint status --project support-agent --build v2.14.0 --wait 1h && ./deploy

Exit codes: 0 may ship, 1 may not or was never submitted, 3 held, 2 bad usage, 4 no answer.")]
pub struct Args {
    /// The commit or version [default: from GitHub's or GitLab's variables, else git]
    #[arg(long, value_parser = origin::not_blank)]
    build: Option<String>,
    /// While the build is held, wait this long for a decision, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(args: &Args) -> Result<u8> {
    let client = args.server.connect(args.wait)?;
    let build = args.build.clone().map_or_else(|| Origin::detect().build(), Ok)?;
    let route = ["builds", &build];
    let release = match client.get(&route).await {
        Err(error) if error.downcast_ref().is_some_and(Failure::is_unknown_build) => {
            tell(format!(
                "Build {build} may not ship: it was never submitted to {}. \
                 Run `holdpoint submit` with the same --build first.",
                args.server.project
            ));
            if args.output.json {
                print(json!({ "build": build, "status": null, "may_ship": false }).to_string())?;
            }
            return Ok(Verdict::Block.exit_code());
        }
        reply => Release::parse(reply?, &build)?,
    };
    release.after(args.wait, &client, &route).await?.show(&args.output)
}
