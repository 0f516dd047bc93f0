//! `holdpoint admin`

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use holdpoint_client::manage::{LimitArgs, password, role};
use holdpoint_domain::ledger::{Role, TokenLimits};
use holdpoint_store::people::{NewToken, NewUser};
use holdpoint_store::{Admin, Error, Principal, Store};
use holdpoint_web::links;
use secrecy::ExposeSecret;

use super::database::with_store;
use crate::api::rotated;
use crate::postgres::DatabaseArgs;
use holdpoint_client::{print, tell};

/// Set up users, projects, members and tokens on the server's own machine, with no token
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdpoint admin project add support-agent")]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
    /// The server's address, for links
    #[arg(long, env = "HOLDPOINT_PUBLIC_URL", value_name = "URL", global = true)]
    #[arg(default_value = "http://127.0.0.1:3000")]
    public_url: String,
    #[command(flatten)]
    database: DatabaseArgs,
}

#[derive(Subcommand)]
enum Subject {
    /// Accounts
    #[command(subcommand)]
    #[command(
        after_help = "Example:\n  holdpoint admin user add security-lead --password-stdin < password.txt"
    )]
    User(UserCommand),
    /// Projects: one for each agent that you ship
    #[command(subcommand)]
    #[command(after_help = "Example:\n  holdpoint admin project add support-agent")]
    Project(ProjectCommand),
    /// Who belongs to a project
    #[command(subcommand)]
    #[command(
        after_help = "Example:\n  holdpoint admin member add support-agent security-lead approver"
    )]
    Member(MemberCommand),
    /// API tokens
    #[command(subcommand)]
    #[command(after_help = "Example:\n  holdpoint admin token add support-agent --read-only")]
    Token(TokenCommand),
    /// The key that signs attestations and evidence
    #[command(subcommand)]
    #[command(after_help = "Example:\n  holdpoint admin key rotate")]
    Key(KeyCommand),
}

#[derive(Subcommand)]
enum UserCommand {
    /// Create an account. Without a password, print a one-time link that sets one
    #[command(after_help = "Example:\n  holdpoint admin user add security-lead")]
    Add {
        name: String,
        /// Let them create users and projects, and act as any project's owner
        #[arg(long)]
        admin: bool,
        /// For notifications, and to know them as a build's author
        #[arg(long, default_value = "", hide_default_value = true)]
        email: String,
        /// Read the password from the first line of standard input
        #[arg(long)]
        password_stdin: bool,
        /// Leave an account of that name as it is, so that a script can be run twice
        #[arg(long)]
        if_missing: bool,
    },
    /// Print a one-time link that sets a new password, which ends the user's sessions and tokens
    #[command(after_help = "Example:\n  holdpoint admin user reset security-lead")]
    Reset {
        name: String,
        /// Set it now, from the first line of standard input
        #[arg(long)]
        password_stdin: bool,
    },
    /// Let a person at the single sign-on provider into an account, whatever their email address
    #[command(
        after_help = "Example:\n  holdpoint admin user link security-lead --issuer https://id.example.com --subject 00u1a2b3"
    )]
    Link {
        name: String,
        /// The provider, exactly as given to serve
        #[arg(long, env = "HOLDPOINT_OIDC_ISSUER", value_name = "URL")]
        issuer: String,
        /// The provider's id for them, which a refused sign-on shows
        #[arg(long, allow_hyphen_values = true)]
        subject: String,
    },
    /// Remove an account's link to single sign-on, and end the user's sessions
    #[command(after_help = "Example:\n  holdpoint admin user unlink security-lead")]
    Unlink { name: String },
}

#[derive(Subcommand)]
enum ProjectCommand {
    /// Create a project under the default policy
    #[command(after_help = "Example:\n  holdpoint admin project add support-agent")]
    Add {
        project: String,
        /// Leave a project of that name as it is, so that a script can be run twice
        #[arg(long)]
        if_missing: bool,
    },
}

#[derive(Subcommand)]
enum MemberCommand {
    /// Give a user a role: viewer, submitter, approver or owner
    #[command(
        after_help = "Example:\n  holdpoint admin member add support-agent security-lead approver"
    )]
    Add {
        project: String,
        name: String,
        #[arg(value_parser = role)]
        role: Role,
    },
    /// Remove a user from a project, and revoke their tokens for it
    #[command(after_help = "Example:\n  holdpoint admin member remove support-agent security-lead")]
    Remove { project: String, name: String },
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Create a token, and print only that
    #[command(
        after_help = "Example:\n  export HOLDPOINT_TOKEN=$(holdpoint admin token add support-agent --branches main)"
    )]
    Add {
        #[arg(required_unless_present = "installation")]
        project: Option<String>,
        /// For the whole installation, not one project. Its user must be an admin
        #[arg(long, requires = "user", conflicts_with_all = ["project", "branches", "read_only"])]
        installation: bool,
        /// Act as this member. Without one it is a CI token, which submits but never decides
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// Its name in lists and in the audit log [default: ci, or the user's name]
        #[arg(long)]
        label: Option<String>,
        #[command(flatten)]
        limits: LimitArgs,
    },
}

#[derive(Subcommand)]
enum KeyCommand {
    /// Give every project a new key
    #[command(after_help = "Example:\n  holdpoint admin key rotate")]
    Rotate {
        /// Stop publishing the earlier keys, if one may have been stolen
        #[arg(long)]
        withdraw_earlier: bool,
    },
}

pub fn run(args: &Args) -> Result<u8> {
    args.database.announce_if_new()?;
    with_store(&args.database, async |store, admin| apply(store, admin, args).await.map(|()| 0))
}

fn exists(what: &str, name: &str, if_missing: bool) -> Result<()> {
    ensure!(if_missing, "That {what} name is already taken. With --if-missing, that is no error.");
    tell(format!("The {what} {name} exists already, and stays as it is."));
    Ok(())
}

async fn apply(store: &Store, admin: &Admin, args: &Args) -> Result<()> {
    let Args { subject, public_url, database } = args;
    let link = async |name| {
        let secret = store.add_password_link(admin, name).await?;
        tell(format!("Send {name} this link. It sets their password, once and within three days."));
        print(format!(
            "{}{}",
            public_url.trim_end_matches('/'),
            links::password(secret.expose_secret())
        ))
    };
    let open = async |project| store.access(&Principal::operator(), project).await;
    match subject {
        Subject::User(UserCommand::Add {
            name,
            admin: is_admin,
            email,
            if_missing,
            password_stdin,
        }) => {
            if store.user(admin, name).await?.is_some() {
                return exists("user", name, *if_missing);
            }
            let user = NewUser {
                name: name.clone(),
                email: email.clone(),
                password: password_stdin.then(password).transpose()?.map(Into::into),
                is_admin: *is_admin,
            };
            tell(format!("Added the user {}.", store.add_user(admin, user).await?.name));
            if !password_stdin {
                link(name).await?;
            }
        }
        Subject::User(UserCommand::Reset { name, password_stdin: false }) => link(name).await?,
        Subject::User(UserCommand::Reset { name, .. }) => {
            tell(format!(
                "Changed the password of {}, and revoked their tokens.",
                store.reset_password(admin, name, password()?.into()).await?.name
            ));
        }
        Subject::User(UserCommand::Link { name, issuer, subject }) => {
            store.link_identity(admin, name, issuer, subject).await?;
            tell(format!("Linked {name} to {subject} at {issuer}."));
        }
        Subject::User(UserCommand::Unlink { name }) => {
            store.unlink_identities(admin, name).await?;
            tell(format!("Unlinked {name}."));
        }
        Subject::Project(ProjectCommand::Add { project, if_missing }) => {
            match store.add_project(admin, project, false).await {
                Err(Error::Conflict(_)) => exists("project", project, *if_missing)?,
                added => tell(format!("Added the project {}.", added?.project())),
            }
        }
        Subject::Member(MemberCommand::Add { project, name, role }) => {
            store.set_member(&open(project).await?, name, Some(*role)).await?;
            tell(format!("{name} now has the role {role} in {project}."));
        }
        Subject::Member(MemberCommand::Remove { project, name }) => {
            store.set_member(&open(project).await?, name, None).await?;
            tell(format!("{name} is not a member of {project} any more."));
        }
        Subject::Token(TokenCommand::Add { project, user, label, limits, .. }) => {
            let stated =
                project.as_ref().map(|_| TokenLimits::stated(&limits.branches, limits.read_only));
            let token = NewToken {
                label: label.as_deref().or(user.as_deref()).unwrap_or("ci"),
                user: user.as_deref(),
                days: limits.days,
                limits: stated.transpose().map_err(anyhow::Error::msg)?.unwrap_or_default(),
                replaces: limits.replace,
            };
            let issued = match project {
                Some(project) => store.add_token(&open(project).await?, token).await?,
                None => store.add_admin_token(admin, token).await?,
            };
            print(issued.secret.expose_secret())?;
        }
        Subject::Key(KeyCommand::Rotate { withdraw_earlier }) => {
            let advice =
                || format!("the server's secret key is missing. {}", database.key_advice());
            let store = store.unlocked(database.existing_key()?.with_context(advice)?).await?;
            tell(rotated(&store.rotate_signing_key(admin, *withdraw_earlier).await?));
        }
    }
    Ok(())
}
