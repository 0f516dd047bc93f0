//! `holdpoint release`

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use holdpoint_domain::ledger::reviews::ReviewFinding;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ProjectArg, Shared};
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
    project: ProjectArg,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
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

#[derive(clap::Args)]
struct Reasoned {
    #[command(flatten)]
    which: Which,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

#[derive(clap::Subcommand)]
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

impl Command {
    /// For the acts that leave the release's status as it was.
    fn confirmation(&self) -> Option<String> {
        Some(match self {
            Self::Renew { .. } => "The hold is renewed.".to_owned(),
            Self::Reassign { add, .. } => format!("The hold now names {add} among its approvers."),
            Self::Adopt { .. } => "It is now the baseline of its branch.".to_owned(),
            Self::Unpin(_) => "The baseline follows accepted releases again.".to_owned(),
            Self::Judge { .. } => "The judgment is recorded.".to_owned(),
            Self::ResetBar { class, .. } => format!("The bar of {class} begins again from it."),
            _ => return None,
        })
    }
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
        let request = || {
            client
                .request(Method::GET, &["builds", build])
                .query(&[("report", false), ("brief", true)])
        };
        let reply =
            client.send(request).await.map_err(|error| match error.downcast_ref::<Failure>() {
                Some(it) if it.is_unknown("build") => {
                    anyhow!("{} has no release of {build}", client.project())
                }
                _ => error,
            })?;
        Ok(parse::<Found>(&reply)?.number.to_string())
    }
}

impl ReleaseArgs {
    pub async fn find(&self) -> Result<(Client, String)> {
        let client = self.server.connect(None)?;
        self.which.number(&client).await.map(|number| (client, number))
    }
}

pub async fn run(args: &Args) -> Result<()> {
    let project = args.shared.within(&args.project)?;
    let (which, route, body) = match &args.command {
        Command::List { branch, status, before } => {
            let query = json!({ "branch": branch, "status": status, "before": before });
            let fields = ["number", "build", "branch", "status", "may_ship", "submitted_at"];
            return project.list(&["releases"], query, &fields).await;
        }
        Command::Approve { which, note, ticket, accept, accept_all, judgment } => {
            let mut cases: BTreeMap<_, Vec<_>> = BTreeMap::new();
            accept.iter().for_each(|(class, id)| cases.entry(class).or_default().push(id));
            let judgments = BTreeMap::from_iter(judgment.iter().cloned());
            let body = json!({
                "decision": "approve", "note": note, "ticket": ticket, "accepted_cases": cases,
                "accept_all": accept_all, "judgments": judgments,
            });
            (which, "decisions", body)
        }
        Command::Reject { which, note } => {
            (which, "decisions", json!({ "decision": "reject", "note": note }))
        }
        Command::Revoke(why) => (&why.which, "revoke", json!({ "reason": why.reason })),
        Command::Renew { why, period } => {
            (&why.which, "renew", json!({ "reason": why.reason, "period": period }))
        }
        Command::Reassign { which, add, remove } => {
            (which, "reassign", json!({ "add": add, "remove": remove }))
        }
        Command::Adopt { why, pin } => {
            (&why.which, "adopt", json!({ "reason": why.reason, "pinned": pin }))
        }
        Command::Unpin(which) => (which, "unpin", Value::Null),
        Command::Judge { which, class, judgment, ticket } => {
            (which, "judgments", json!({ "class": class, "judgment": judgment, "ticket": ticket }))
        }
        Command::ResetBar { why, class } => {
            (&why.which, "bar", json!({ "class": class, "reason": why.reason }))
        }
        Command::Review { which, case: (class, id), finding, note } => (
            which,
            "reviews",
            json!({ "class": class, "case_id": id, "finding": finding, "note": note }),
        ),
        Command::Rejudge(which) => (which, "rejudge", Value::Null),
    };
    let number = which.number(&project.client).await?;
    project.change(Method::POST, &["releases", &number, route], body).await?;
    if let Some(done) = args.command.confirmation().filter(|_| !project.json) {
        tell(done);
    }
    Ok(())
}
