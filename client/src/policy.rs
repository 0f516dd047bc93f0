//! `holdpoint policy`: start a policy file, and save one on a server.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use chrono::Utc;
use holdpoint_domain::gate::{self, USUAL_REASON};
use holdpoint_domain::policy::DEFAULT_POLICY;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;

use crate::api::{ServerArgs, parse};
use crate::inputs::{InputArgs, policy_or_default, read_policy};
use crate::output::{print, tell};
use crate::{block_on, check};

/// Start a policy file, or save one on a server
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint policy init > policy.toml
  holdpoint policy suggest results.json > policy.toml
  holdpoint policy push policy.toml --project support-agent")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the default policy, with each setting as a comment
    #[command(after_help = "Example:\n  holdpoint policy init > policy.toml")]
    Init,
    /// Print a policy under which a weak agent's run passes, and a clearly worse run does not
    #[command(after_help = "\
Example:
  holdpoint policy suggest today.json > policy.toml
  holdpoint check tomorrow.json --baseline today.json --policy policy.toml")]
    Suggest {
        /// A policy whose settings to keep, except where they stop this run
        #[arg(long, value_name = "FILE")]
        policy: Option<PathBuf>,
        /// Why the ratchet is needed
        #[arg(long, value_name = "TEXT", default_value = USUAL_REASON)]
        reason: String,
        #[command(flatten)]
        inputs: Box<InputArgs>,
    },
    /// Save a file as the project's next policy version, with an owner's personal token
    #[command(after_help = "\
Example:
  holdpoint policy push policy.toml --project support-agent")]
    Push {
        /// The policy, in TOML
        file: PathBuf,
        #[command(flatten)]
        server: Box<ServerArgs>,
    },
}

#[derive(Deserialize)]
struct Saved {
    version: i32,
    warnings: Vec<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    match &args.command {
        Command::Init => print(DEFAULT_POLICY).map(|()| 0),
        Command::Suggest { policy, reason, inputs } => {
            ensure!(!reason.trim().is_empty(), "--reason cannot be blank");
            let (base, _) = policy_or_default(policy.as_deref())?;
            let run = check::read_run(inputs)?;
            print(gate::suggest(&run, &base, reason, Utc::now().date_naive())?).map(|()| 0)
        }
        Command::Push { file, server } => block_on(push(file, server)),
    }
}

async fn push(file: &Path, server: &ServerArgs) -> Result<u8> {
    let (text, _) = read_policy(file)?;
    let client = server.connect(None).await?;
    let request = || {
        let request = client.request(Method::PUT, &["policy"]);
        request.header(CONTENT_TYPE, "application/toml").body(text.clone())
    };
    let saved: Saved = parse(&client.send(request).await?)?;
    for warning in saved.warnings {
        tell(format!("warning: {warning}"));
    }
    print(format!("The policy of {} is now version {}.", server.project, saved.version))?;
    Ok(0)
}
