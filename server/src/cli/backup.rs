//! `holdpoint backup` and `holdpoint restore`

use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::wording::list;
use holdpoint_store::{Error, backup};
use indicatif::HumanBytes;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::linkat;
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

/// The file gets its name only once it is whole, so a backup that is killed leaves nothing.
pub fn backup(BackupArgs { file, database }: &BackupArgs) -> Result<u8> {
    let cannot = || format!("cannot write {}", file.display());
    ensure!(!file.exists(), "{} exists already: choose another name", file.display());
    database.expect_existing()?;
    let folder = Path::new(".").join(file.parent().unwrap_or(file));
    let draft = tempfile::tempfile_in(&folder).with_context(cannot)?;
    let open = database.open()?;
    block_on(async {
        let keys = until_stopped(backup::write(open.url(), database.bucket()?, &draft))
            .await
            .with_context(cannot)?;
        name(&draft, &folder, file).with_context(cannot)?;
        let size = draft.metadata()?.len();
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

/// Only Linux can link a file that has no name, and not on every file system. Otherwise it is copied.
fn name(mut draft: &File, folder: &Path, file: &Path) -> io::Result<()> {
    draft.set_permissions(Permissions::from_mode(0o600))?;
    draft.sync_all()?;
    let own = format!("/proc/self/fd/{}", draft.as_raw_fd());
    if linkat(AT_FDCWD, &*own, AT_FDCWD, file, AtFlags::AT_SYMLINK_FOLLOW).is_ok() {
        return Ok(());
    }
    let mut copy = NamedTempFile::with_prefix_in(".holdpoint-", folder)?;
    draft.rewind()?;
    io::copy(&mut draft, &mut copy)?;
    copy.as_file().sync_all()?;
    Ok(copy.persist_noclobber(file).map(drop)?)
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

/// Turns Ctrl-C into an error, so that a private PostgreSQL is stopped.
async fn until_stopped<T>(work: impl Future<Output = holdpoint_store::Result<T>>) -> Result<T> {
    tokio::select! {
        done = work => match done {
            // The only file here is the backup.
            Err(Error::Unavailable(cause)) if cause.is::<io::Error>() => anyhow::bail!(cause),
            done => Ok(done?),
        },
        () = stop_signal()? => anyhow::bail!("it was interrupted"),
    }
}
