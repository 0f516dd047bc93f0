//! `holdpoint token` and `holdpoint key`

use anyhow::Result;
use holdpoint_domain::wording::visible;
use reqwest::Method;
use serde_json::{Value, json};

use super::InProject;
use crate::output::print;

/// List, add and revoke API tokens
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdpoint token add deploy --read-only --project support-agent"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The admins' tokens for the whole installation, not a project's
    #[arg(long, global = true)]
    installation: bool,
    #[command(flatten)]
    project: InProject,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the tokens, with their ids and their last use
    #[command(after_help = "Example:\n  holdpoint token list --project support-agent")]
    List,
    /// Create a CI token, and print only that
    #[command(
        after_help = "Example:\n  holdpoint token add ci --branches main --replace --project support-agent"
    )]
    Add {
        /// Its name in lists and in the audit log
        label: String,
        #[command(flatten)]
        limits: LimitArgs,
    },
    /// Revoke a token at once
    #[command(after_help = "Example:\n  holdpoint token revoke 12 --project support-agent")]
    Revoke { id: i64 },
}

#[derive(clap::Args)]
pub struct LimitArgs {
    /// Expire after this many days
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    pub days: Option<u16>,
    /// Act only on branches that match, or with a leading ! on all but those. '*' is all. Commas
    /// separate several. A project's token needs this or --read-only
    #[arg(long, value_name = "GLOB")]
    pub branches: Vec<String>,
    /// Only read, as a deploy job does
    #[arg(long, conflicts_with = "branches")]
    pub read_only: bool,
    /// Revoke earlier tokens of this label and holder, so that a script can be run twice
    #[arg(long)]
    pub replace: bool,
}

/// Print or rotate the keys that sign attestations and evidence
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdpoint key show --project support-agent > signing-key.pem")]
pub struct KeyArgs {
    #[command(subcommand)]
    command: KeyCommand,
    #[command(flatten)]
    project: InProject,
}

#[derive(clap::Subcommand)]
enum KeyCommand {
    /// Print a project's public keys, the newest first. It takes no token
    #[command(
        after_help = "Example:\n  holdpoint key show --project support-agent > signing-key.pem"
    )]
    Show,
    /// Give every project a new key, with an admin's token
    #[command(after_help = "Example:\n  holdpoint key rotate")]
    Rotate {
        /// Stop publishing the earlier keys, if one may have been stolen
        #[arg(long)]
        withdraw_earlier: bool,
    },
}

pub async fn run(args: &Args) -> Result<()> {
    let place = match args.installation {
        true => args.project.shared.installation()?,
        false => args.project.open().await?,
    };
    match &args.command {
        Command::List => {
            let fields =
                ["id", "label", "user", "expires_at", "last_used_at", "is_read_only", "branches"];
            place.list(&["tokens"], Value::Null, &fields).await
        }
        Command::Add { label, limits: LimitArgs { days, branches, read_only, replace } } => {
            let body = json!({
                "label": label, "days": days, "branches": branches, "is_read_only": read_only,
                "replace": replace,
            });
            place.change(Method::POST, &["tokens"], body).await
        }
        Command::Revoke { id } => {
            place.change(Method::DELETE, &["tokens", &id.to_string()], Value::Null).await
        }
    }
}

pub async fn keys(args: &KeyArgs) -> Result<()> {
    match args.command {
        KeyCommand::Show => {
            let client = args.project.shared.site.connect_as(None)?.within(args.project.name()?);
            print(visible(&client.get(&["signing-key.pem"]).await?))
        }
        KeyCommand::Rotate { withdraw_earlier } => {
            let body = json!({ "withdraw_earlier": withdraw_earlier });
            args.project.shared.installation()?.change(Method::POST, &["signing-keys"], body).await
        }
    }
}
