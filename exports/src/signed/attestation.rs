//! "This build may ship", as a SLSA verification summary in an in-toto statement in a DSSE envelope.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use chrono::SubsecRound;
use p256::ecdsa::Signature;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{PublicKeys, SigningKey, Untrusted, untrusted};
use crate::Provenance;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::ledger::{Denial, Standing, Time, is_commit};
use holdpoint_domain::wording::{excerpt, list};

/// A revocation cannot reach a signed file, so it does not last.
pub const DEFAULT_VALIDITY: Duration = Duration::from_hours(24);
pub const LONGEST_VALIDITY: Duration = Duration::from_hours(30 * 24);

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT: &str = "https://in-toto.io/Statement/v1";
const PREDICATE: &str = "https://slsa.dev/verification_summary/v1";
/// The predicate's extension field, which must be named by a URI.
const RELEASE: &str = "urn:holdpoint:release:v1";
const SIGSTORE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const MAX_SIGNATURES: usize = 10;

/// A DSSE envelope.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload_type: String,
    /// An in-toto statement, in base64.
    payload: String,
    signatures: Vec<EnvelopeSignature>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct EnvelopeSignature {
    /// In DER, in base64.
    sig: String,
}

/// What an attestation says besides the standard's fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attested {
    pub project: String,
    pub build: String,
    pub branch: String,
    pub release: i32,
    pub status: String,
    pub approvers: Vec<String>,
    pub policy_version: i32,
    pub policy_signed_by: String,
    /// By class.
    pub tags: BTreeMap<String, BTreeSet<String>>,
    pub expires_at: Time,
}

/// A release as it stands at this moment.
pub struct Signable<'a> {
    pub project: &'a str,
    pub build: &'a str,
    pub number: i32,
    /// The addresses of the server, and of the release's page.
    pub server: &'a str,
    pub url: &'a str,
    pub standing: &'a Standing,
    pub provenance: &'a Provenance,
    pub report: &'a Report,
}

/// What a deploy system is about to do. What it leaves out is not checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expected<'a> {
    pub project: Option<&'a str>,
    pub build: Option<&'a str>,
    pub branch: Option<&'a str>,
    /// Each `HEX`, `sha256:HEX` or `NAME@sha256:HEX`, or a commit. A name is not compared.
    pub subjects: &'a [String],
}

/// Only a release that may ship is ever signed: the standard has no safe word for a hold.
pub fn attest(
    release: &Signable,
    key: &SigningKey,
    now: Time,
    validity: Duration,
) -> Result<Envelope, Denial> {
    let &Signable { project, build, number, server, url, standing, provenance, report } = release;
    if !(Duration::from_secs(1)..=LONGEST_VALIDITY).contains(&validity) {
        let rule = "An attestation can last from a second to 30 days.";
        return Err(Denial::Invalid(vec![rule.to_owned()]));
    }
    if !standing.may_ship {
        let (status, meaning) = (standing.status, standing.meaning());
        return Err(Denial::Conflict(format!("Release {number} is {status}: {meaning}.")));
    }
    let (now, policy) = (now.trunc_subsecs(0), &provenance.policy);
    let tagged = report.classes.iter().filter(|row| !row.tags.is_empty());
    let attested = Attested {
        project: project.to_owned(),
        build: build.to_owned(),
        branch: provenance.branch.clone(),
        release: number,
        status: standing.word().to_owned(),
        approvers: provenance.approvers.clone(),
        policy_version: policy.version,
        policy_signed_by: policy.signed_by.clone(),
        tags: tagged.map(|row| (row.class.clone(), row.tags.clone())).collect(),
        expires_at: (now + validity).trunc_subsecs(0),
    };
    let files = provenance.files.iter().map(|file| {
        let uri = format!("{url}/artifacts/{}", file.position);
        json!({ "uri": uri, "name": file.name, "digest": { "sha256": file.sha256 } })
    });
    let statement = json!({
        "_type": STATEMENT,
        "subject": subjects(build, provenance),
        "predicateType": PREDICATE,
        "predicate": {
            "verifier": { "id": server },
            "timeVerified": now,
            "resourceUri": url,
            "policy": {
                "uri": format!("{server}/api/v1/projects/{project}/policy?version={}", policy.version),
                "digest": { "sha256": policy.sha256 },
            },
            "inputAttestations": Vec::from_iter(files),
            "verificationResult": "PASSED",
            "verifiedLevels": ["HOLDPOINT_MAY_SHIP"],
            RELEASE: attested,
        },
    });
    let payload = statement.to_string();
    let sig = STANDARD.encode(key.sign(PAYLOAD_TYPE, payload.as_bytes()).to_der());
    Ok(Envelope {
        payload_type: PAYLOAD_TYPE.to_owned(),
        payload: STANDARD.encode(payload),
        signatures: vec![EnvelopeSignature { sig }],
    })
}

/// Without any that was given, the subject is the build.
fn subjects(build: &str, provenance: &Provenance) -> Vec<Value> {
    let one = |name: &str, kind: &str, hex: &str| json!({ "name": name, "digest": { kind: hex } });
    match provenance.subjects.is_empty() {
        true if is_commit(build) => vec![one(build, "gitCommit", &build.to_ascii_lowercase())],
        true => vec![one(build, "sha256", &sha256(build))],
        false => provenance.subjects.iter().map(|it| one(&it.name, "sha256", &it.sha256)).collect(),
    }
}

/// DSSE lets a writer use either alphabet.
fn decoded(text: &str) -> Option<Vec<u8>> {
    STANDARD_NO_PAD.decode(text.trim_end_matches('=').replace('-', "+").replace('_', "/")).ok()
}

impl Envelope {
    /// In Sigstore's bundle format, which cosign takes.
    pub fn to_sigstore(&self) -> String {
        let material = json!({ "publicKey": { "hint": "holdpoint" } });
        json!({ "mediaType": SIGSTORE, "verificationMaterial": material, "dsseEnvelope": self })
            .to_string()
    }

    /// Reads it bare, or from such a bundle.
    pub fn parse(json: &str) -> Result<Self, Untrusted> {
        let whole: Value = serde_json::from_str(json).unwrap_or_default();
        Self::deserialize(whole.get("dsseEnvelope").unwrap_or(&whole)).map_err(|_| {
            match json.trim() {
                "" => untrusted("it is empty, as it is when the build could not ship"),
                _ => untrusted("it is not a DSSE envelope"),
            }
        })
    }

    pub fn verify(
        &self,
        keys: &PublicKeys,
        expected: Expected,
        now: Time,
    ) -> Result<Attested, Untrusted> {
        let payload = decoded(&self.payload).ok_or_else(|| untrusted("its payload is damaged"))?;
        let signatures = self.signatures.iter().take(MAX_SIGNATURES);
        let signatures = signatures.filter_map(|it| Signature::from_der(&decoded(&it.sig)?).ok());
        keys.check(&self.payload_type, &payload, signatures)?;

        let statement: Value = serde_json::from_slice(&payload).unwrap_or_default();
        let is_pass = self.payload_type == PAYLOAD_TYPE
            && statement["_type"] == STATEMENT
            && statement["predicateType"] == PREDICATE
            && statement["predicate"]["verificationResult"] == "PASSED";
        let attested =
            Attested::deserialize(&statement["predicate"][RELEASE]).ok().filter(|_| is_pass);
        let attested =
            attested.ok_or_else(|| untrusted("it does not say that a build may ship"))?;
        if now >= attested.expires_at {
            let then = instant(attested.expires_at);
            return Err(untrusted(format!(
                "it expired on {then}. `holdpoint attest` makes another"
            )));
        }
        let project = expected.project.map(str::to_lowercase);
        for (what, wanted, own) in [
            ("project", project.as_deref(), &attested.project),
            ("build", expected.build, &attested.build),
            ("branch", expected.branch, &attested.branch),
        ] {
            if let Some(wanted) = wanted.filter(|wanted| wanted.trim() != own) {
                return Err(untrusted(format!("it is for the {what} {own}, not {wanted}")));
            }
        }
        expected.subjects.iter().try_for_each(|wanted| covers(&statement, wanted))?;
        Ok(attested)
    }
}

fn covers(statement: &Value, wanted: &str) -> Result<(), Untrusted> {
    let subjects = statement["subject"].as_array().into_iter().flatten();
    let digests = subjects.flat_map(|it| it["digest"].as_object()).flatten();
    let digests: Vec<_> =
        digests.filter_map(|(kind, hex)| Some((&**kind, hex.as_str()?))).collect();
    let digest = wanted.trim().rsplit('@').next().unwrap_or_default().to_ascii_lowercase();
    let own = |&(kind, hex): &(&str, &str)| format!("{kind}:{hex}");
    match digests.iter().any(|it| digest == it.1 || digest.eq_ignore_ascii_case(&own(it))) {
        true => Ok(()),
        false => Err(untrusted(format!(
            "it is for {}, not the subject {}",
            list(digests.iter().map(own), 3),
            excerpt(wanted, 300)
        ))),
    }
}
