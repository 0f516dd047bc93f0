//! `holdpoint backup` and `holdpoint restore`

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::wording::list;
use holdpoint_store::backup;
use indicatif::HumanBytes;
use tempfile::NamedTempFile;

use super::block_on;
use crate::postgres::DatabaseArgs;
use crate::serve::stop_signal;
use holdpoint_client::tell;

/// Write the whole installation to one file, also while a server runs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdpoint backup holdpoint-$(date +%F).backup")]
pub struct BackupArgs {
    /// A new file. It will hold transcripts and secrets, so only you can read it
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseArgs,
}

/// Fill an empty installation from a backup of this or an earlier release
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdpoint restore holdpoint.backup --data-dir /srv/holdpoint")]
pub struct RestoreArgs {
    /// What `holdpoint backup` wrote
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseArgs,
}

/// Writes under another name first, so that a file of the given name is always whole.
pub fn backup(BackupArgs { file, database }: &BackupArgs) -> Result<u8> {
    let cannot = || format!("cannot write {}", file.display());
    ensure!(!file.exists(), "{} exists already: choose another name", file.display());
    database.expect_existing()?;
    let draft =
        NamedTempFile::with_prefix_in(".holdpoint-", file.parent().unwrap_or(Path::new(".")));
    let draft = draft.with_context(cannot)?;
    let open = database.open()?;
    block_on(async {
        let keys = until_stopped(backup::write(open.url(), database.bucket()?, draft.as_file()))
            .await
            .with_context(cannot)?;
        draft.as_file().sync_all().with_context(cannot)?;
        let size = draft.persist_noclobber(file).with_context(cannot)?.metadata()?.len();
        tell(format!("Wrote {} ({}).", file.display(), HumanBytes(size)));
        if !keys.is_empty() {
            tell(format!(
                "Its signing key and notification targets need the secret key {}, which is not in \
                 it. Keep a copy of HOLDPOINT_SECRET_KEY, or of secret.key in the data directory.",
                list(keys, 5)
            ));
        }
        Ok(0)
    })
}

pub fn restore(RestoreArgs { file, database }: &RestoreArgs) -> Result<u8> {
    let opened = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let (own_key, open) = (database.existing_key()?, database.open()?);
    block_on(async {
        let restored = until_stopped(backup::restore(open.url(), opened)).await;
        let restored = restored.with_context(|| format!("{} was not restored", file.display()))?;
        if !restored.left_out.is_empty() {
            let names = list(&restored.left_out, 20);
            tell(format!("Left out the tables that are not Holdpoint's own: {names}."));
        }
        let taken = instant(restored.taken_at);
        tell(format!("Restored the backup of {taken}. `holdpoint verify` checks it."));
        let is_missing = |it: &&String| own_key.as_ref().is_none_or(|own| own.fingerprint() != *it);
        let missing = list(restored.needed_keys.iter().filter(is_missing), 5);
        if !missing.is_empty() {
            tell(format!(
                "Its signing key and notification targets need the secret key {missing}. {}. \
                 Everything else works without it.",
                database.key_advice()
            ));
        }
        Ok(0)
    })
}

/// Turns Ctrl-C into an error, so that the draft is removed and a private PostgreSQL stopped.
async fn until_stopped<T>(work: impl Future<Output = holdpoint_store::Result<T>>) -> Result<T> {
    tokio::select! {
        done = work => Ok(done?),
        () = stop_signal()? => anyhow::bail!("it was interrupted"),
    }
}
