//! `holdpoint trust`

use anyhow::Result;
use holdpoint_domain::ledger::Forge;
use reqwest::Method;
use serde_json::{Value, json};

use super::InProject;

/// Let a repository's CI jobs in without a stored token
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdpoint trust add github 123456 --project support-agent")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    project: InProject,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the trusted repositories
    #[command(after_help = "Example:\n  holdpoint trust list --project support-agent")]
    List,
    /// Trust a repository, with an owner's token. Each job can then submit to its own branch only
    #[command(after_help = "\
Example:
  holdpoint trust add github \"$(gh api repos/OWNER/REPO --jq .id)\" --label OWNER/REPO")]
    Add {
        /// github or gitlab
        #[arg(value_parser = forge)]
        forge: Forge,
        /// Its number, since a name can pass to a new owner. A job that is refused prints it
        repository_id: i64,
        /// Its name in lists and in the audit log
        #[arg(long)]
        label: Option<String>,
        /// Of a forge that you run yourself. The first project to trust it takes an admin
        #[arg(long, value_name = "URL")]
        issuer: Option<String>,
    },
    /// Stop trusting a repository, and shut out its running jobs
    #[command(after_help = "Example:\n  holdpoint trust remove 12 --project support-agent")]
    Remove {
        /// From `trust list`
        id: i64,
    },
}

fn forge(word: &str) -> Result<Forge, &'static str> {
    word.to_lowercase().parse().map_err(|_| "expected github or gitlab")
}

pub async fn run(args: &Args) -> Result<()> {
    let project = args.project.open().await?;
    match &args.command {
        Command::List => {
            let fields = ["id", "label", "issuer", "repository_id", "last_used_at"];
            project.list(&["trusts"], Value::Null, &fields).await
        }
        Command::Add { forge, repository_id, label, issuer } => {
            let body = json!({
                "forge": forge, "repository_id": repository_id, "label": label, "issuer": issuer,
            });
            project.change(Method::POST, &["trusts"], body).await
        }
        Command::Remove { id } => {
            project.change(Method::DELETE, &["trusts", &id.to_string()], Value::Null).await
        }
    }
}
