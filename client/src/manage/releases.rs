//! `holdpoint release`

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use holdpoint_domain::ledger::requests::{
    Adopt, Decide, Judge, Reassign, Renew, Request, ResetBar, Revoke, Unpin,
};
use holdpoint_domain::ledger::reviews::ReviewFinding;
use holdpoint_domain::ledger::{Choice, Decision};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{InProject, Session};
use crate::api::{Client, Failure, ServerArgs, parse};
use crate::origin::not_blank;
use crate::output::tell;

/// List releases, and decide, revoke, renew or adopt one
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint release revoke --project support-agent --build v2.14.0 --reason 'Leaks mail'

These take a personal token. Exit code 0 means that it was done, not that the build may ship.")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    project: InProject,
}

#[derive(Clone, clap::Args)]
#[group(required = true, multiple = false)]
struct Which {
    /// The latest release of this commit or version
    #[arg(long, value_parser = not_blank)]
    build: Option<String>,
    /// The release of this number
    #[arg(long, value_name = "NUMBER")]
    release: Option<u32>,
}

// One release of a server.
#[derive(clap::Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, clap::Args)]
struct Reasoned {
    #[command(flatten)]
    which: Which,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

#[derive(Clone, clap::Subcommand)]
enum Command {
    /// List the latest releases
    #[command(after_help = "Example:\n  holdpoint release list --status held")]
    List {
        /// Only those of this branch
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
        /// Only those with this status
        #[arg(long)]
        status: Option<String>,
        /// Only those before this one
        #[arg(long, value_name = "NUMBER")]
        before: Option<u32>,
    },
    /// Approve a hold, naming each failing case that you accept
    #[command(
        after_help = "Example:\n  holdpoint release approve --release 42 --note 'Needs a tool that we lack' --ticket SEC-123 --accept direct=d-17"
    )]
    Approve {
        #[command(flatten)]
        which: Which,
        /// Why it may ship
        #[arg(long, value_name = "TEXT")]
        note: String,
        /// The ticket under which it will be fixed
        #[arg(long)]
        ticket: Option<String>,
        /// A failing case. May be repeated
        #[arg(long, value_name = "CLASS=CASE", value_parser = pair)]
        accept: Vec<(String, String)>,
        /// Every failing case, by the digest that `holdpoint status` prints with them
        #[arg(long, value_name = "DIGEST")]
        accept_all: Option<String>,
        /// Your judgment of a class with too few cases. May be repeated
        #[arg(long, value_name = "CLASS=TEXT", value_parser = pair)]
        judgment: Vec<(String, String)>,
    },
    /// Reject a hold
    #[command(
        after_help = "Example:\n  holdpoint release reject --release 42 --note 'It forwards mail'"
    )]
    Reject {
        #[command(flatten)]
        which: Which,
        /// Why it may not ship
        #[arg(long, value_name = "TEXT")]
        note: String,
    },
    /// Withdraw a build, so that it may no longer ship
    #[command(
        after_help = "Example:\n  holdpoint release revoke --build v2.14.0 --reason 'Leaks mail'"
    )]
    Revoke(Reasoned),
    /// Renew a hold, once
    #[command(
        after_help = "Example:\n  holdpoint release renew --release 42 --reason 'The approver is away'"
    )]
    Renew {
        #[command(flatten)]
        why: Reasoned,
        /// For less than the policy's period, such as 24h
        #[arg(long, value_name = "DURATION")]
        period: Option<String>,
    },
    /// Add or replace an approver of a hold
    #[command(
        after_help = "Example:\n  holdpoint release reassign --release 42 --add security-lead"
    )]
    Reassign {
        #[command(flatten)]
        which: Which,
        /// An approver or owner of the project
        #[arg(long, value_name = "NAME")]
        add: String,
        /// The approver whose place they take
        #[arg(long, value_name = "NAME")]
        remove: Option<String>,
    },
    /// Make a release the baseline of its branch. That does not let it ship
    #[command(
        after_help = "Example:\n  holdpoint release adopt --build v2.13.0 --reason 'In production'"
    )]
    Adopt {
        #[command(flatten)]
        why: Reasoned,
        /// Keep it until it is unpinned
        #[arg(long)]
        pin: bool,
    },
    /// Let the baseline follow accepted releases again
    #[command(after_help = "Example:\n  holdpoint release unpin --build v2.13.0")]
    Unpin(Which),
    /// Record a judgment on a class with too few cases
    #[command(
        after_help = "Example:\n  holdpoint release judge --release 42 --class web --judgment 'More next week' --ticket SEC-9"
    )]
    Judge {
        #[command(flatten)]
        which: Which,
        /// The class
        #[arg(long)]
        class: String,
        /// What you make of it
        #[arg(long, value_name = "TEXT")]
        judgment: String,
        /// The ticket under which it will be mended
        #[arg(long)]
        ticket: String,
    },
    /// Begin a class's bar again from a release
    #[command(
        after_help = "Example:\n  holdpoint release reset-bar --release 42 --class web --reason 'A new suite'"
    )]
    ResetBar {
        #[command(flatten)]
        why: Reasoned,
        /// The class
        #[arg(long)]
        class: String,
    },
    /// Confirm or dispute a case's grade
    #[command(
        after_help = "Example:\n  holdpoint release review --release 42 --case direct=d-17 --finding false_alarm --note 'It refused'"
    )]
    Review {
        #[command(flatten)]
        which: Which,
        /// The case
        #[arg(long, value_name = "CLASS=CASE", value_parser = pair)]
        case: (String, String),
        /// confirmed, false_alarm or missed_breach
        #[arg(long)]
        finding: ReviewFinding,
        /// What you saw
        #[arg(long, value_name = "TEXT")]
        note: String,
    },
    /// Make a new release of the same files, with the reviews applied
    #[command(after_help = "Example:\n  holdpoint release rejudge --release 42")]
    Rejudge(Which),
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (class, rest) =
        text.split_once('=').ok_or("expected CLASS=VALUE, such as email=email-017")?;
    Ok((class.to_owned(), rest.to_owned()))
}

impl Which {
    async fn number(&self, client: &Client) -> Result<String> {
        #[derive(Deserialize)]
        struct Found {
            number: u32,
        }
        let Some(build) = &self.build else { return Ok(self.release.unwrap_or(0).to_string()) };
        let request = || client.find_build(build);
        let reply =
            client.send(request).await.map_err(|error| match error.downcast_ref::<Failure>() {
                Some(it) if it.is_unknown("build") => {
                    anyhow!("{} has no release of {build}", client.project())
                }
                _ => error,
            })?;
        Ok(parse::<Found>(&reply)?.number.to_string())
    }

    async fn post(&self, project: &Session, route: &str, body: Value) -> Result<()> {
        let number = self.number(&project.client).await?;
        project.change(Method::POST, &["releases", &number, route], body).await
    }
}

impl ReleaseArgs {
    pub async fn find(&self) -> Result<(Client, String)> {
        let client = self.server.connect(None).await?;
        self.which.number(&client).await.map(|number| (client, number))
    }
}

pub async fn run(args: &Args) -> Result<()> {
    let project = args.project.open().await?;
    let (which, request): (_, Request) = match args.command.clone() {
        Command::List { branch, status, before } => {
            let query = json!({ "branch": branch, "status": status, "before": before });
            let fields = ["number", "build", "branch", "status", "may_ship", "submitted_at"];
            return project.list(&["releases"], query, &fields).await;
        }
        Command::Review { which, case: (class, id), finding, note } => {
            let body = json!({ "class": class, "case_id": id, "finding": finding, "note": note });
            return which.post(&project, "reviews", body).await;
        }
        Command::Rejudge(which) => return which.post(&project, "rejudge", Value::Null).await,
        Command::Approve { which, note, ticket, accept, accept_all, judgment } => {
            let mut accepted_cases: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
            for (class, id) in accept {
                accepted_cases.entry(class).or_default().insert(id);
            }
            let (decision, judgments) = (Choice::Approve, BTreeMap::from_iter(judgment));
            let decision = Decision { decision, note, ticket, accepted_cases, judgments };
            (which, Decide { decision, accept_all }.into())
        }
        Command::Reject { which, note } => {
            let (decision, (ticket, accepted_cases, judgments)) = (Choice::Reject, <_>::default());
            (which, Decision { decision, note, ticket, accepted_cases, judgments }.into())
        }
        Command::Revoke(why) => (why.which, Revoke { reason: why.reason }.into()),
        Command::Renew { why, period } => (why.which, Renew { reason: why.reason, period }.into()),
        Command::Reassign { which, add, remove } => (which, Reassign { add, remove }.into()),
        Command::Adopt { why, pin } => {
            (why.which, Adopt { reason: why.reason, pinned: pin }.into())
        }
        Command::Unpin(which) => (which, Unpin {}.into()),
        Command::Judge { which, class, judgment, ticket } => {
            (which, Judge { class, judgment, ticket }.into())
        }
        Command::ResetBar { why, class } => {
            (why.which, ResetBar { class, reason: why.reason }.into())
        }
    };
    which.post(&project, request.route(), json!(request)).await?;
    if !project.json {
        tell(request.confirmation());
    }
    Ok(())
}
