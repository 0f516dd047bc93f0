//! `holdpoint evidence` and `holdpoint verify --bundle`: one signed archive for an auditor.

use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::wording::{count, visible_line};
use holdpoint_exports::signed::{Checked, Manifest, check_bundle};
use indicatif::HumanBytes;
use reqwest::Method;
use tempfile::NamedTempFile;

use crate::api::Failure;
use crate::attest::read_keys;
use crate::inputs::open;
use crate::manage::ReleaseArgs;
use crate::output::{print, tell};

/// Download a release's evidence, as one signed zip file
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint evidence evidence.zip --project support-agent --build v2.14.0

It holds transcripts, so only you can read the file. It says nothing of whether the build may ship.")]
pub struct Args {
    /// Where to write it
    file: PathBuf,
    #[command(flatten)]
    release: ReleaseArgs,
}

#[derive(clap::Args)]
pub struct BundleArgs {
    /// Check what `holdpoint evidence` wrote, with no server or database
    #[arg(long, value_name = "FILE", requires = "key")]
    pub bundle: Option<PathBuf>,
    /// The project's public keys, from `holdpoint key show`
    #[arg(long, value_name = "PEM", requires = "bundle")]
    key: Option<PathBuf>,
}

/// Writes under another name first, so that a file of the given name is always whole.
pub async fn run(Args { file, release }: &Args) -> Result<u8> {
    let cannot = || format!("cannot write {}", file.display());
    let folder = file.parent().unwrap_or(Path::new("."));
    let mut draft = NamedTempFile::with_prefix_in(".holdpoint-", folder).with_context(cannot)?;
    let (client, number) = release.find().await?;
    let route = ["releases", &number, "evidence"];
    let mut reply = client.download(|| client.request(Method::GET, &route)).await?;
    while let Some(chunk) = reply.chunk().await.map_err(Failure::from)? {
        draft.write_all(&chunk).with_context(cannot)?;
    }
    let size = HumanBytes(draft.persist(file).with_context(cannot)?.metadata()?.len());
    tell(format!("Wrote the evidence of release {number} to {} ({size}).", file.display()));
    Ok(0)
}

pub fn verify(args: &BundleArgs) -> Result<u8> {
    let (file, key) =
        args.bundle.as_ref().zip(args.key.as_ref()).context("give --bundle and --key")?;
    let (keys, bundle) = (read_keys(key)?, BufReader::new(open(file)?));
    let Checked { manifest, verdict, today } =
        match check_bundle(bundle, tempfile::tempfile()?, &keys) {
            Ok(checked) => checked,
            Err(why) => {
                tell(format!("{} cannot be relied on: {why}.", file.display()));
                return Ok(1);
            }
        };
    let Manifest { project, run, status, exported_at, provenance, .. } = &manifest;
    let source = match run.has_trials {
        true => "its stored trials, since retention has dropped its files".to_owned(),
        false => count(run.files.len() as u64, "uploaded file"),
    };
    let outcome = match today {
        None => format!("Its verdict, {verdict}, was recomputed from {source}."),
        Some(why) => {
            format!("Another version's rules gave the verdict {verdict}. By this version's, {why}.")
        }
    };
    let ships = if manifest.may_ship { "could ship" } else { "could not ship" };
    let lines = [
        format!(
            "Release {} of {project}, build {}: every byte is as it was signed.",
            run.release, run.build
        ),
        outcome,
        match &manifest.log_head {
            Some(head) => format!(
                "Its audit entries agreed with the log, signed up to entry {}.",
                head.number
            ),
            None => "Its audit log was not signed, since an earlier version made it.".to_owned(),
        },
        format!(
            "It was downloaded on {}. Its status was then {status}, and it {ships}.",
            instant(*exported_at)
        ),
    ];
    let facts = provenance.facts().into_iter().map(|(label, text)| format!("  {label}: {text}"));
    lines.into_iter().chain(facts).try_for_each(|line| print(visible_line(&line)))?;
    Ok(0)
}
