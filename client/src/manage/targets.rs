//! `holdpoint target`

use anyhow::Result;
use holdpoint_domain::ledger::target_kind::Kind;
use reqwest::Method;
use serde_json::{Value, json};

use super::{InProject, password};

/// Say where a project's notifications go, with an owner's token
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdpoint target list --project support-agent")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    project: InProject,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the targets, with their ids
    #[command(after_help = "Example:\n  holdpoint target list")]
    List,
    /// Add a target, in place of any with its kind and label. A webhook's signing secret is printed
    #[command(after_help = "\
Examples:
  holdpoint target add slack --secret-stdin < webhook-url.txt
  holdpoint target add github --repository team/agent --secret-stdin < token.txt")]
    Add {
        /// slack, webhook, github or gitlab
        #[arg(value_parser = kind)]
        kind: Kind,
        /// A webhook's URL, or the API of a self-hosted forge
        #[arg(long, value_name = "URL")]
        address: Option<String>,
        /// A forge's repository, such as team/agent
        #[arg(long)]
        repository: Option<String>,
        /// Read a forge's token, or a webhook's URL, from standard input
        #[arg(long)]
        secret_stdin: bool,
        /// Its name in lists [default: that of its kind]
        #[arg(long)]
        label: Option<String>,
        /// Allow private addresses and plain http, with an admin's token
        #[arg(long)]
        allow_private: bool,
    },
    /// Remove a target, with its secrets and its deliveries
    #[command(after_help = "Example:\n  holdpoint target remove 2")]
    Remove { id: u64 },
    /// Turn a target on
    #[command(after_help = "Example:\n  holdpoint target on 2")]
    On { id: u64 },
    /// Turn a target off, and drop what is waiting for it
    #[command(after_help = "Example:\n  holdpoint target off 2")]
    Off { id: u64 },
    /// Send a test, whose answer `log` then shows
    #[command(after_help = "Example:\n  holdpoint target test 2")]
    Test { id: u64 },
    /// List the latest deliveries
    #[command(after_help = "Example:\n  holdpoint target log")]
    Log {
        /// Only those before this one
        #[arg(long, value_name = "ID")]
        before: Option<u64>,
    },
    /// Send a delivery again
    #[command(after_help = "Example:\n  holdpoint target resend 41")]
    Resend { delivery: u64 },
    /// Turn the public status badge on or off
    #[command(after_help = "Example:\n  holdpoint target badge on")]
    Badge {
        #[arg(value_parser = ["on", "off"])]
        state: String,
    },
}

fn kind(word: &str) -> Result<Kind, &'static str> {
    word.to_lowercase().parse().map_err(|_| "expected slack, webhook, github or gitlab")
}

pub async fn run(args: &Args) -> Result<()> {
    let (project, none) = (args.project.open().await?, Value::Null);
    match &args.command {
        Command::List => {
            project
                .list(&["targets"], none, &["id", "kind", "label", "place", "is_on", "trouble"])
                .await
        }
        Command::Add { kind, address, repository, secret_stdin, label, allow_private } => {
            let mut body = json!({
                "kind": kind, "address": address, "repository": repository, "label": label,
                "allows_private": allow_private,
            });
            if *secret_stdin {
                body[if kind.is_forge() { "token" } else { "address" }] = password()?.into();
            }
            project.change(Method::POST, &["targets"], body).await
        }
        Command::Remove { id } => {
            project.change(Method::DELETE, &["targets", &id.to_string()], none).await
        }
        Command::On { id } | Command::Off { id } => {
            let body = json!({ "is_on": matches!(args.command, Command::On { .. }) });
            project.change(Method::PATCH, &["targets", &id.to_string()], body).await
        }
        Command::Test { id } => {
            project.change(Method::POST, &["targets", &id.to_string(), "test"], none).await
        }
        Command::Log { before } => {
            let fields = ["id", "queued_at", "target", "recipient", "release", "state", "remark"];
            project.list(&["deliveries"], json!({ "before": before }), &fields).await
        }
        Command::Resend { delivery } => {
            project
                .change(Method::POST, &["deliveries", &delivery.to_string(), "replay"], none)
                .await
        }
        Command::Badge { state } => {
            project.change(Method::PUT, &["badge"], json!({ "is_on": state == "on" })).await
        }
    }
}
