//! An auditor's evidence: one zip file. Its closing comment is a signature over every byte before.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use chrono::{DateTime, Utc};
use p256::ecdsa::Signature;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{PublicKeys, SignedHead, SigningKey, Untrusted, untrusted};
use crate::{Artifact, Context, Fact, Provenance, html};
use holdpoint_domain::gate::History;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::ledger::audit::{Event, instant};
use holdpoint_domain::run::Run;
use holdpoint_domain::run::corrections::Correction;
use holdpoint_readers::Options;

const KIND: &str = "application/vnd.holdpoint.evidence+zip";
const COMMENT: &str = "Holdpoint evidence, signed: ";
const SIGNATURE_DIGITS: usize = 128;
pub(super) const MANIFEST: &str = "release.json";
pub(super) const REPORT: &str = "report.json";
pub(super) const LOG: &str = "audit.json";
pub(super) const POLICY: &str = "policy.toml";

/// All that the gate was given besides the policy and the files, and where the release stood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the bundle's layout.
    pub holdpoint_evidence: u32,
    pub project: String,
    pub exported_at: DateTime<Utc>,
    pub status: String,
    pub may_ship: bool,
    pub submitted_by: String,
    pub submitted_at: DateTime<Utc>,
    pub provenance: Provenance,
    pub history: History,
    pub run: Source,
    pub baseline: Option<Source>,
    /// The server had signed the project's audit log up to here. Earlier versions signed none.
    #[serde(default)]
    pub log_head: Option<SignedHead>,
    /// Where the stored log did not agree with itself or with that signature.
    #[serde(default)]
    pub log_problems: Vec<String>,
}

/// How to read one release's run again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub release: i32,
    pub build: String,
    pub rules_version: i32,
    pub options: Options,
    pub corrections: Vec<Correction>,
    pub files: Vec<Artifact>,
    /// Its files were dropped under the retention setting.
    pub is_pruned: bool,
    /// The gate was given its stored trials, which the files cannot stand in for: they are gone,
    /// or an earlier version read them.
    pub has_trials: bool,
}

/// An audit entry, with all that its hash covers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedEntry {
    pub previous: String,
    pub number: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    pub hashed: String,
    pub hash: String,
}

/// Everything in a bundle but the runs.
pub struct Dossier<'a> {
    pub manifest: &'a Manifest,
    pub context: &'a Context,
    pub report: &'a Report,
    pub policy: &'a str,
    /// More documents, by file name.
    pub records: BTreeMap<&'static str, Value>,
    pub log: &'a [LoggedEntry],
}

impl Manifest {
    pub const LAYOUT: u32 = 1;
}

impl Source {
    /// An uploaded name never becomes a path: only its last, plain characters are kept.
    pub(super) fn path_of(&self, file: &Artifact) -> String {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        let ending = file.name.rsplit(|it| !is_plain(it)).next().unwrap_or_default();
        let ending = &ending[ending.len().saturating_sub(80)..];
        format!("release-{}/{}-{ending}", self.release, file.position)
    }

    pub(super) fn path_of_trials(&self) -> String {
        format!("release-{}/trials.json", self.release)
    }
}

pub struct BundleWriter<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> BundleWriter<W> {
    pub fn new(out: W, dossier: &Dossier) -> io::Result<Self> {
        let Dossier { manifest, context, report, policy, records, log } = dossier;
        let mut writer = Self(ZipWriter::new(out));
        let about = [(Provenance::TITLE, standing(manifest)), ("Audit log", story(log))];
        writer.start("index.html")?.write_all(html::page(report, context, &about).as_bytes())?;
        writer.start(POLICY)?.write_all(policy.as_bytes())?;
        writer.add_json(MANIFEST, manifest)?;
        writer.add_json(REPORT, report)?;
        writer.add_json(LOG, log)?;
        records.iter().try_for_each(|(name, it)| writer.add_json(name, it))?;
        Ok(writer)
    }

    /// Where to write that file's bytes.
    pub fn start_upload(&mut self, of: &Source, file: &Artifact) -> io::Result<&mut impl Write> {
        self.start(&of.path_of(file))
    }

    pub fn add_trials(&mut self, of: &Source, run: &Run) -> io::Result<()> {
        self.add_json(&of.path_of_trials(), run)
    }

    /// It must then be [sealed](seal).
    pub fn finish(mut self) -> io::Result<W> {
        self.0.set_comment(format!("{COMMENT}{}", "0".repeat(SIGNATURE_DIGITS)))?;
        Ok(self.0.finish()?)
    }

    fn start(&mut self, name: &str) -> io::Result<&mut ZipWriter<W>> {
        let options = SimpleFileOptions::default().compression_level(Some(3)).large_file(true);
        self.0.start_file(name, options)?;
        Ok(&mut self.0)
    }

    fn add_json(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
        let mut out = io::BufWriter::new(self.start(name)?);
        serde_json::to_writer_pretty(&mut out, value)?;
        out.flush()
    }
}

fn standing(manifest: &Manifest) -> Vec<Fact> {
    let Manifest { exported_at, submitted_by, submitted_at, .. } = manifest;
    let baseline = manifest.baseline.as_ref();
    let baseline = baseline.map(|it| format!("release {}, of build {}", it.release, it.build));
    let facts = [
        ("Downloaded", instant(*exported_at)),
        ("Submitted", format!("by {submitted_by} on {}", instant(*submitted_at))),
        ("Baseline", baseline.unwrap_or("none".into())),
    ];
    let facts = facts.into_iter().map(|(label, text)| (label.to_owned(), text));
    facts.chain(manifest.provenance.facts()).collect()
}

fn story(log: &[LoggedEntry]) -> Vec<Fact> {
    let line = |entry: &LoggedEntry| {
        let event: Event = serde_json::from_str(&entry.hashed).ok()?;
        let about = event.release().map(|it| format!("Release {it}: ")).unwrap_or_default();
        Some((instant(entry.at), format!("{about}{} {}", entry.actor, event.describe())))
    };
    log.iter().filter_map(line).collect()
}

/// The SHA-256 of all but the signature, which is where the reader is left.
fn signed_digest(bundle: &mut (impl Read + Seek)) -> io::Result<Vec<u8>> {
    let length = bundle.seek(SeekFrom::End(-(SIGNATURE_DIGITS as i64)))?;
    bundle.rewind()?;
    let (mut signed, mut hash, mut block) = (bundle.take(length), Sha256::new(), vec![0; 1 << 16]);
    while let size @ 1.. = signed.read(&mut block)? {
        hash.update(&block[..size]);
    }
    Ok(hash.finalize().to_vec())
}

/// Signs a finished bundle in place.
pub fn seal(bundle: &mut (impl Read + Write + Seek), key: &SigningKey) -> io::Result<()> {
    let signature = key.sign(KIND, &signed_digest(bundle)?);
    bundle.write_all(hex::encode(signature.to_bytes()).as_bytes())
}

pub(super) fn check_seal(
    bundle: &mut (impl Read + Seek),
    keys: &PublicKeys,
) -> Result<(), Untrusted> {
    let mut read = || {
        let (digest, mut digits) = (signed_digest(bundle).ok()?, String::new());
        bundle.read_to_string(&mut digits).ok()?;
        let bytes = hex::decode(&digits).ok().filter(|bytes| hex::encode(bytes) == digits)?;
        Some((digest, Signature::from_slice(&bytes).ok()?))
    };
    let unsigned = "it does not end in a signature. It was cut short or packed again, or is no \
                    evidence bundle";
    let (digest, signature) = read().ok_or_else(|| untrusted(unsigned))?;
    keys.check(KIND, &digest, [signature])
}
