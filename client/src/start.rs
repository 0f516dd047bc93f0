//! `holdpoint start`: from a first, stopped release to a gate that stops only what is worse.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use holdpoint_domain::wording::{visible, visible_line};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::api::{ServerArgs, parse};
use crate::origin;
use crate::output::{print, tell};

/// Start a project's gate from a blocked or held build, with an owner's personal token
///
/// This prints the policy that `holdpoint policy suggest` would write for the build's run, and
/// signs it. The build becomes the baseline, and may ship on your name. It works only in a project
/// that has never accepted a release.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint start --project support-agent --build v2.13.0 --reason 'In production since May'")]
pub struct Args {
    /// The submitted build to start from: usually the one in production
    #[arg(long, value_parser = origin::not_blank)]
    build: String,
    /// Why it may ship, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = origin::not_blank)]
    reason: String,
    /// Print the policy, and sign nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before signing. Only a terminal is ever asked
    #[arg(long, conflicts_with = "dry_run")]
    yes: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Deserialize)]
struct Proposal {
    policy: String,
    based_on: i32,
}

#[derive(Deserialize)]
struct Found {
    number: i32,
    summary: String,
    url: String,
}

pub async fn run(args: &Args) -> Result<u8> {
    let client = args.server.connect(None).await?;
    let build = || client.find_build(&args.build);
    let number = parse::<Found>(&client.send(build).await?)?.number.to_string();
    let route = ["releases", &number, "start"];
    let proposal = || client.request(Method::GET, &route).query(&[("reason", &args.reason)]);
    let Proposal { policy, based_on } = parse(&client.send(proposal).await?)?;
    print(visible(&policy))?;
    if args.dry_run {
        return Ok(0);
    }
    if !args.yes && io::stdin().is_terminal() {
        tell(format!("\nSign this policy, and let {} ship on your name? [y/N]", args.build));
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default().to_lowercase();
        ensure!(["y", "yes"].contains(&answer.trim()), "nothing was signed");
    }
    let body = json!({ "reason": args.reason, "based_on": based_on });
    let started: Found =
        parse(&client.act(|| client.request(Method::POST, &route).json(&body)).await?)?;
    print(format!(
        "\nThat is now policy version {}. {}\n{}",
        based_on + 1,
        visible_line(&started.summary),
        visible_line(&started.url),
    ))?;
    Ok(0)
}
