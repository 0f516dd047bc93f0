//! `holdpoint verify`

use anyhow::{Result, ensure};
use holdpoint_client::evidence::{self, BundleArgs};
use holdpoint_domain::wording::{count, number, visible_line};

use super::database::with_store;
use crate::postgres::DatabaseArgs;
use holdpoint_client::print;

/// Check the audit log, and recompute every verdict from its stored files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint verify
  holdpoint verify --bundle evidence.zip --key signing-key.pem

It exits 1 if anything was altered.")]
pub struct Args {
    #[command(flatten)]
    evidence: BundleArgs,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    if args.evidence.bundle.is_some() {
        return evidence::verify(&args.evidence);
    }
    args.database.expect_existing()?;
    with_store(&args.database, async |store, admin| {
        let store = args.database.existing_key()?.map_or(store.clone(), |key| store.with_key(key));
        let found = store.verify(admin).await?;
        ensure!(
            found.entries > 0 || !found.mismatches.is_empty(),
            "The database holds no installation. Check --data-dir or --database-url."
        );
        for mismatch in &found.mismatches {
            print(visible_line(mismatch))?;
        }
        if !found.rejudged.is_empty() {
            print(format!(
                "Today's version would judge {} differently. Nothing in them was altered, and their \
                 verdicts stand:",
                count(found.rejudged.len() as u64, "earlier release")
            ))?;
            found.rejudged.iter().try_for_each(|it| print(format!("- {}", visible_line(it))))?;
        }
        if !found.is_signed {
            print(format!(
                "The audit log's signatures were not checked. That takes the secret key with which \
                 a server has started. {}.",
                args.database.key_advice()
            ))?;
        }
        if found.pruned > 0 {
            print(format!(
                "The retention setting has dropped the transcripts and uploaded files of {}, as \
                 the audit log records. Those verdicts were recomputed from the stored trials.",
                count(found.pruned, "release")
            ))?;
        }
        let outcome = match found.mismatches.len() {
            0 if !found.rejudged.is_empty() => "nothing was altered".to_owned(),
            0 => "everything matches".to_owned(),
            mismatches => format!("{} found", count(mismatches as u64, "difference")),
        };
        print(format!(
            "Checked {} and {} audit entries: {outcome}.",
            count(found.releases, "release"),
            number(found.entries)
        ))?;
        Ok(u8::from(!found.mismatches.is_empty()))
    })
}
