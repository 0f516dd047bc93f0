//! `holdpoint user` and `holdpoint member`

use anyhow::Result;
use holdpoint_domain::ledger::Role;
use reqwest::Method;
use serde_json::{Value, json};

use super::{InProject, Shared};

/// List, add and change accounts, with an admin's token
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdpoint user add security-lead --email security-lead@example.com"
)]
pub struct UserArgs {
    #[command(subcommand)]
    command: UserCommand,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Subcommand)]
enum UserCommand {
    /// List every account
    #[command(after_help = "Example:\n  holdpoint user list")]
    List,
    /// Create an account unless it exists. Its person comes in by `user invite`, or single sign-on
    #[command(after_help = "Example:\n  holdpoint user add security-lead")]
    Add {
        name: String,
        /// Let them create users and projects, and act as any project's owner
        #[arg(long)]
        admin: bool,
        /// For notifications and single sign-on, and to know them as a build's author
        #[arg(long)]
        email: Option<String>,
        /// Read the password from the first line of standard input
        #[arg(long)]
        password_stdin: bool,
    },
    /// Print a one-time link with which a person sets their password, or a new one
    #[command(after_help = "Example:\n  holdpoint user invite security-lead")]
    Invite { name: String },
    /// Change an account. What is left out stays
    #[command(after_help = "Example:\n  holdpoint user set security-lead --disabled true")]
    Set {
        name: String,
        /// Whether they administer the installation
        #[arg(long)]
        admin: Option<bool>,
        /// Whether they are shut out
        #[arg(long)]
        disabled: Option<bool>,
        /// Their address, or '' for none
        #[arg(long)]
        email: Option<String>,
        /// Their user name at GitHub, so that they cannot approve what they wrote there
        #[arg(long, value_name = "NAME")]
        github: Option<String>,
        /// The same at GitLab
        #[arg(long, value_name = "NAME")]
        gitlab: Option<String>,
        /// Read a new password from standard input. It ends their sessions and revokes their tokens
        #[arg(long)]
        password_stdin: bool,
    },
}

/// List a project's members, and set their roles
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdpoint member add security-lead approver --project support-agent"
)]
pub struct MemberArgs {
    #[command(subcommand)]
    command: MemberCommand,
    #[command(flatten)]
    project: InProject,
}

#[derive(clap::Subcommand)]
enum MemberCommand {
    /// List the members
    #[command(after_help = "Example:\n  holdpoint member list --project support-agent")]
    List,
    /// Give a user a role: viewer, submitter, approver or owner
    #[command(
        after_help = "Example:\n  holdpoint member add security-lead approver --project support-agent"
    )]
    Add {
        name: String,
        #[arg(value_parser = role)]
        role: Role,
    },
    /// Remove a member, and revoke their tokens for the project
    #[command(
        after_help = "Example:\n  holdpoint member remove security-lead --project support-agent"
    )]
    Remove { name: String },
}

pub fn role(word: &str) -> Result<Role, &'static str> {
    word.to_lowercase().parse().map_err(|_| "expected viewer, submitter, approver or owner")
}

/// The first line of standard input.
pub fn password() -> Result<String> {
    Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default())
}

pub async fn users(args: &UserArgs) -> Result<()> {
    let server = args.shared.installation()?;
    match &args.command {
        UserCommand::List => {
            server
                .list(&["users"], Value::Null, &["name", "email", "is_admin", "is_disabled"])
                .await
        }
        UserCommand::Add { name, admin, email, password_stdin } => {
            let password = password_stdin.then(password).transpose()?;
            let body =
                json!({ "name": name, "is_admin": admin, "email": email, "password": password });
            server.change(Method::POST, &["users"], body).await
        }
        UserCommand::Invite { name } => {
            server.change(Method::POST, &["users", name, "password-links"], Value::Null).await
        }
        UserCommand::Set { name, admin, disabled, email, github, gitlab, password_stdin } => {
            let password = password_stdin.then(password).transpose()?;
            let body = json!({
                "is_admin": admin, "is_disabled": disabled, "email": email, "github": github,
                "gitlab": gitlab, "password": password,
            });
            server.change(Method::PATCH, &["users", name], body).await
        }
    }
}

pub async fn members(args: &MemberArgs) -> Result<()> {
    let project = args.project.open().await?;
    match &args.command {
        MemberCommand::List => {
            let fields = ["name", "role", "is_disabled", "is_from_groups"];
            project.list(&["members"], Value::Null, &fields).await
        }
        MemberCommand::Add { name, role } => {
            project.change(Method::PUT, &["members", name], json!({ "role": role })).await
        }
        MemberCommand::Remove { name } => {
            project.change(Method::DELETE, &["members", name], Value::Null).await
        }
    }
}
