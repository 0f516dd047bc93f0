//! `holdpoint upload`: stores one shard of a run. It never speaks of a verdict.

use anyhow::Result;
use holdpoint_domain::ledger::{Awaited, Shard};
use holdpoint_domain::wording::visible_line;
use serde::Deserialize;
use serde_json::json;

use crate::api::parse;
use crate::output::print;
use crate::sending::{SendArgs, Share};

/// Upload one shard of a run that parallel jobs share
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint upload results/ --project support-agent --build v2.14.0 --shard 2/8
  holdpoint status --project support-agent --build v2.14.0 --wait 1h

The last shard makes one release of them all. Only `status` says whether it may ship.

Exit codes: 0 stored, 2 bad input, 4 no answer.")]
pub struct Args {
    /// Which shard this is, counted from 1, and how many there are
    #[arg(long, value_name = "I/N")]
    shard: Shard,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    send: SendArgs,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Release { number: i32 },
    Shard(Awaited),
}

pub async fn run(args: &Args) -> Result<u8> {
    let (client, shard) = (args.send.server.connect(None).await?, args.shard);
    let (build, reply) = args.send.send(&client, Share::Shard(shard)).await?;
    let (release, missing, rest) = match parse(&reply)? {
        Stored::Release { number } => (
            Some(number),
            Vec::new(),
            format!("all shards have arrived, and made release {number}"),
        ),
        Stored::Shard(awaited) => (None, awaited.missing.clone(), awaited.describe()),
    };
    print(match args.json {
        true => json!({ "build": build, "shard": shard.to_string(), "missing": missing, "release": release })
            .to_string(),
        false => visible_line(&format!("Stored shard {shard} of build {build}: {rest}.")).into(),
    })?;
    Ok(0)
}
