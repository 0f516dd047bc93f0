//! What the pages can do, over the network. Each command is one request, and prints its answer.

mod people;
mod projects;
mod raw;
mod releases;
mod targets;
mod tokens;
mod trust;

use std::time::Duration;

use anyhow::{Context, Result};
use holdpoint_domain::wording::{plain, visible_line};
use reqwest::Method;
use serde_json::Value;

pub use self::people::{password, role};
pub use self::releases::ReleaseArgs;
pub use self::tokens::LimitArgs;
use crate::api::{Client, HEADING, SiteArgs, parse};
use crate::output::{print, tell};
use crate::scorecard;

#[derive(clap::Subcommand)]
pub enum Command {
    Release(releases::Args),
    Project(projects::Args),
    User(people::UserArgs),
    Member(people::MemberArgs),
    Token(tokens::Args),
    Trust(trust::Args),
    Target(targets::Args),
    Key(tokens::KeyArgs),
    Api(raw::Args),
}

impl Command {
    pub async fn run(&self) -> Result<()> {
        match self {
            Self::Release(args) => releases::run(args).await,
            Self::Project(args) => projects::run(args).await,
            Self::User(args) => people::users(args).await,
            Self::Member(args) => people::members(args).await,
            Self::Token(args) => tokens::run(args).await,
            Self::Trust(args) => trust::run(args).await,
            Self::Target(args) => targets::run(args).await,
            Self::Key(args) => tokens::keys(args).await,
            Self::Api(args) => raw::run(args).await,
        }
    }
}

// The flags that a group of commands shares.
#[derive(clap::Args)]
struct Shared {
    /// Print the server's answer as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    site: SiteArgs,
}

// The same, for commands about one project.
#[derive(clap::Args)]
struct InProject {
    /// The project's name
    #[arg(long, env = "HOLDPOINT_PROJECT", global = true, help_heading = HEADING)]
    project: Option<String>,
    #[command(flatten)]
    shared: Shared,
}

impl Shared {
    fn installation(&self) -> Result<Session> {
        Ok(Session { client: self.site.connect()?, json: self.json })
    }
}

impl InProject {
    fn name(&self) -> Result<&str> {
        let name = self.project.as_deref().filter(|it| !it.trim().is_empty());
        name.context("name the project with --project or HOLDPOINT_PROJECT")
    }

    async fn open(&self) -> Result<Session> {
        let client = self.shared.site.open(self.name()?, Duration::ZERO).await?;
        Ok(Session { client, json: self.shared.json })
    }
}

struct Session {
    client: Client,
    json: bool,
}

impl Session {
    /// A null body is none, and so is a null field.
    async fn ask(&self, method: Method, route: &[&str], mut body: Value) -> Result<Value> {
        body.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        let request = || {
            let request = self.client.request(method.clone(), route);
            match (&body, &method) {
                (Value::Null, _) => request,
                (_, &Method::GET) => request.query(&body),
                _ => request.json(&body),
            }
        };
        let is_repeatable = [Method::GET, Method::PUT].contains(&method);
        let reply = match is_repeatable {
            true => self.client.send(request).await?,
            false => self.client.act(request).await?,
        };
        Ok(parse(&reply)?)
    }

    /// Says what the server did. A secret that it made goes to standard output, alone.
    async fn change(&self, method: Method, route: &[&str], body: Value) -> Result<()> {
        let reply = self.ask(method, route, body).await?;
        if self.json {
            return print(reply.to_string());
        }
        tell(reply["summary"].as_str().unwrap_or("Done."));
        reply["secret"].as_str().map_or(Ok(()), print)
    }

    /// A table of some fields of each item.
    async fn list(&self, route: &[&str], query: Value, fields: &[&str]) -> Result<()> {
        let reply = self.ask(Method::GET, route, query).await?;
        if self.json {
            return print(reply.to_string());
        }
        let items = reply["items"].as_array().into_iter().flatten();
        let rows = items.map(|item| fields.iter().map(|field| cell(field, &item[field])).collect());
        let headings = fields.iter().map(|it| it.trim_start_matches("is_").replace('_', " "));
        print(scorecard::plain_table(headings.collect(), rows))?;
        if let Some(next) = reply["next"].as_i64() {
            tell(format!("There are more: add --before {next}."));
        }
        Ok(())
    }
}

fn cell(field: &str, value: &Value) -> String {
    match value {
        Value::Null => "–".to_owned(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.to_owned(),
        Value::String(time) if field.ends_with("_at") => {
            time.chars().take(16).collect::<String>().replace('T', " ")
        }
        Value::Array(items) => items.iter().map(|it| cell(field, it)).collect::<Vec<_>>().join(" "),
        other => visible_line(&plain(other)).into_owned(),
    }
}
