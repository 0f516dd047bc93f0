//! `holdpoint experiment`: uploads results that are only to be compared.

use anyhow::Result;
use holdpoint_domain::wording::visible_line;
use serde::Deserialize;

use crate::api::{ServerArgs, parse};
use crate::inputs::InputArgs;
use crate::origin;
use crate::output::print;
use crate::sending::Package;

/// Upload results to compare on a server, without making a release
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint experiment runs/tool-filter --project support-agent --name 'tool filter'

An experiment has no verdict and can never ship. Exit codes: 0 stored, 2 bad input, 4 no answer.")]
pub struct Args {
    /// What a comparison calls it
    #[arg(long, value_parser = origin::not_blank)]
    name: String,
    /// Print the server's reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    inputs: InputArgs,
}

#[derive(Deserialize)]
struct Uploaded {
    number: i32,
    url: String,
}

pub async fn run(args: &Args) -> Result<u8> {
    let (client, fields) = (args.server.connect(None).await?, vec![("name", args.name.clone())]);
    let reply = Package::new(fields, None, &args.inputs)?.post(&client, "experiments").await?;
    let Uploaded { number, url } = parse(&reply)?;
    print(match args.json {
        true => reply,
        false => format!("Stored as experiment {number}. Compare it at\n{}", visible_line(&url)),
    })?;
    Ok(0)
}
