//! `holdpoint api`

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result};
use holdpoint_domain::wording::visible;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;

use super::InProject;
use crate::output::print;

/// Send any request of the API, and print the answer
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint api GET 'failures?state=back_again' --project support-agent
  holdpoint api POST failures/triage --data '{\"failures\": [7], \"assignee\": \"security-lead\"}'
  holdpoint api GET /audit")]
pub struct Args {
    /// GET, POST, PUT, PATCH or DELETE
    #[arg(value_parser = |word: &str| word.to_uppercase().parse::<Method>())]
    method: Method,
    /// A route of the project, or with a leading slash one under /api/v1
    route: String,
    /// The request's body; - is standard input
    #[arg(long, value_name = "JSON")]
    data: Option<String>,
    #[command(flatten)]
    project: InProject,
}

pub async fn run(args: &Args) -> Result<()> {
    let (client, route) = match args.route.strip_prefix('/') {
        Some(route) => {
            (args.project.shared.installation()?.client, route.trim_start_matches("api/v1/"))
        }
        None => (args.project.open().await?.client, &*args.route),
    };
    let mut body = args.data.clone().unwrap_or_default();
    if body == "-" {
        body.clear();
        io::stdin().read_to_string(&mut body).context("cannot read standard input")?;
    }
    let url = client.address_of(route)?;
    let request = || {
        let request = client.request_to(args.method.clone(), url.clone());
        request.header(CONTENT_TYPE, "application/json").body(body.clone())
    };
    let answer = client.act(request).await?;
    print(if io::stdout().is_terminal() { visible(&answer) } else { answer.as_str().into() })
}
