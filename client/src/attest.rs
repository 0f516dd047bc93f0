//! `holdpoint attest` and `holdpoint verify-attestation`: a verdict that a deploy can check offline.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use chrono::Utc;
use clap::ArgGroup;
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::wording::{list, visible_line};
use holdpoint_exports::signed::{Attested, Envelope, Expected, PublicKeys};
use holdpoint_readers::decode;
use reqwest::Method;

use crate::api::{Failure, parse};
use crate::inputs::open;
use crate::origin::not_blank;
use crate::output::{print, tell};
use crate::status::BuildArgs;

/// Far more than an attestation of the most files and classes takes.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Print a signed statement that a build may ship
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint attest --project support-agent --build v2.14.0 > verdict.json

Only a build of the main branch or a release branch is signed.
If the build may not ship, it prints nothing and exits as `status` would.")]
pub struct Args {
    /// How long it lasts, at most 30d. A revocation cannot reach it [default: 1d]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    valid_for: Option<Duration>,
    /// Print it as a Sigstore bundle, for cosign
    #[arg(long)]
    sigstore: bool,
    #[command(flatten)]
    build: BuildArgs,
}

/// Check a signed verdict, with no server
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint verify-attestation verdict.json --key signing-key.pem --project support-agent \\
    --subject sha256:0123...

Exit codes: 0 it holds, 1 it does not, 2 bad usage.")]
#[command(group = ArgGroup::new("deployed").args(["subject", "build"]).required(true).multiple(true))]
pub struct VerifyArgs {
    /// What `holdpoint attest` printed
    file: PathBuf,
    /// The project's public keys, from `holdpoint key show`
    #[arg(long, value_name = "PEM")]
    key: PathBuf,
    /// It must be for this project
    #[arg(long, env = "HOLDPOINT_PROJECT", value_parser = not_blank)]
    project: String,
    /// It must be for this commit or version. Give this or --subject
    #[arg(long, value_parser = not_blank)]
    build: Option<String>,
    /// It must be for this branch
    #[arg(long, value_name = "NAME", value_parser = not_blank)]
    branch: Option<String>,
    /// It must be for this artifact, as sha256:HEX or NAME@sha256:HEX. May be repeated
    #[arg(long, value_name = "DIGEST", value_parser = not_blank)]
    subject: Vec<String>,
}

pub async fn run(args: &Args) -> Result<u8> {
    let validity = args.valid_for.map(|it| humantime::format_duration(it).to_string());
    let query = [("valid_for", validity.as_deref()), ("branch", args.build.branch.as_deref())];
    let (question, state) = args.build.ask(None).await?;
    if state.verdict() != Verdict::Pass {
        return Ok(state.explain(&question));
    }
    let (client, route) = (&question.client, ["builds", &question.build, "attestation"]);
    let error = match client.send(|| client.request(Method::GET, &route).query(&query)).await {
        Ok(json) => {
            let bundle = parse::<Envelope>(&json)?.to_sigstore();
            return print(if args.sigstore { bundle } else { json }).map(|()| 0);
        }
        Err(error) => error,
    };
    // It may have been revoked, or submitted again, since the first question.
    if error.downcast_ref().is_some_and(Failure::is_conflict)
        && let state = question.ask().await?
        && state.verdict() != Verdict::Pass
    {
        return Ok(state.explain(&question));
    }
    Err(error)
}

fn read(path: &Path) -> Result<String> {
    let text = io::read_to_string(decode(open(path)?.take(MAX_FILE_BYTES)));
    text.with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_keys(path: &Path) -> Result<PublicKeys> {
    PublicKeys::parse(&read(path)?).with_context(|| {
        format!(
            "{} is no P-256 public key: get it with `holdpoint key show --project NAME`",
            path.display()
        )
    })
}

pub fn verify(args: &VerifyArgs) -> Result<u8> {
    let (keys, text) = (read_keys(&args.key)?, read(&args.file)?);
    let expected = Expected {
        project: Some(&args.project),
        build: args.build.as_deref(),
        branch: args.branch.as_deref(),
        subjects: &args.subject,
    };
    let attested =
        match Envelope::parse(&text).and_then(|it| it.verify(&keys, expected, Utc::now())) {
            Ok(attested) => attested,
            Err(why) => {
                tell(format!("{} does not let a build ship: {why}.", args.file.display()));
                return Ok(1);
            }
        };
    let Attested { project, build, branch, release, status, approvers, expires_at, .. } = attested;
    let by =
        if approvers.is_empty() { String::new() } else { format!(" by {}", list(approvers, 10)) };
    print(visible_line(&format!(
        "Build {build} of {project}, on {branch}, may ship until {} (release {release}, {status}{by}).",
        instant(expires_at)
    )))?;
    Ok(0)
}
