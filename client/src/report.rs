//! `holdpoint report`: one page about every project that a token opens.

use std::path::PathBuf;

use anyhow::Result;
use chrono::NaiveDate;
use reqwest::Method;

use crate::api::SiteArgs;
use crate::output::{tell, write};

/// Write one printable page on what shipped and what was stopped in a period
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint report --since 2026-10-01 --until 2026-12-31 --html quarter.html

It covers the projects that the token opens. The button on the home page covers all of yours.")]
pub struct Args {
    /// The first day, as YYYY-MM-DD
    #[arg(long, value_name = "DATE")]
    since: NaiveDate,
    /// The last day [default: today]
    #[arg(long, value_name = "DATE")]
    until: Option<NaiveDate>,
    /// Where to write it
    #[arg(long, value_name = "FILE")]
    html: PathBuf,
    #[command(flatten)]
    site: SiteArgs,
}

pub async fn run(Args { since, until, html, site }: &Args) -> Result<u8> {
    let (client, period) = (site.connect()?, [("since", Some(*since)), ("until", *until)]);
    write(html, &client.send(|| client.request(Method::GET, &["report"]).query(&period)).await?)?;
    tell(format!("Wrote the report to {}.", html.display()));
    Ok(0)
}
