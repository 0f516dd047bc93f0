//! `holdpoint doctor`, which here can also look at a database.

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use holdpoint_client::doctor;
use holdpoint_domain::wording::list;
use holdpoint_store::{Health, temporary};

use super::block_on;
use crate::postgres::DatabaseArgs;

/// Say what is wrong with the address, the token, the database or the clock
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint doctor                              In a CI job
  holdpoint doctor --data-dir /srv/holdpoint    On the server

It changes nothing, and exits 1 if it finds a problem.")]
pub struct Args {
    #[command(flatten)]
    client: doctor::Args,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut own = Vec::new();
    if args.database.is_named() {
        own.push(("database", examine(&args.database)));
        own.push(("temporary folder", doctor::room(temporary::room().unwrap_or(0))));
    }
    block_on(doctor::run(&args.client, own))
}

fn examine(args: &DatabaseArgs) -> Result<String> {
    args.expect_existing()?;
    let database = args.open()?;
    let health = block_on(async { Ok(Health::of(database.url()).await?) });
    let Health { version, encoding, migrations_behind, needed_keys, clock_ahead } =
        health.context("it cannot be opened; check --database-url")?;
    ensure!(encoding == "UTF8", "its encoding is {encoding}. Create it with ENCODING 'UTF8'");
    ensure!(
        migrations_behind.is_none_or(|it| it >= 0),
        "a later Holdpoint has migrated it. Use that one"
    );
    let seconds = clock_ahead.num_seconds().abs();
    ensure!(
        seconds <= 60,
        "its clock, by which holds expire, is {seconds} seconds from this machine's"
    );
    let own = args.existing_key()?;
    let missing =
        needed_keys.iter().filter(|it| own.as_ref().is_none_or(|own| own.fingerprint() != *it));
    let missing = list(missing, 5);
    ensure!(missing.is_empty(), "its secrets need the key {missing}. {}", args.key_advice());
    let listed = block_on(async {
        let Some(bucket) = args.bucket()? else { return Ok(None) };
        Ok(bucket.list(None).try_next().await?)
    });
    listed
        .context("its object store cannot be read; check --object-store and the AWS_ variables")?;
    Ok(match migrations_behind {
        None => format!("PostgreSQL {version} answers, and holds no installation yet"),
        Some(0) => format!("PostgreSQL {version} answers, and its tables are up to date"),
        Some(_) => {
            format!("PostgreSQL {version} answers. Take a backup: the next start migrates it")
        }
    })
}
