//! What can be checked without the server: an attestation for a deploy, and evidence for an auditor.

mod attestation;
mod bundle;
mod head;
mod keys;
mod recompute;

pub use attestation::{
    Attested, DEFAULT_VALIDITY, Envelope, Expected, LONGEST_VALIDITY, Signable, attest,
};
pub use bundle::{BundleWriter, Dossier, LoggedEntry, Manifest, Source, seal};
pub use head::SignedHead;
pub use keys::{PublicKeys, SigningKey};
pub use recompute::{Checked, check_bundle};

/// Why a signed file is not to be believed, as a clause.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Untrusted(String);

fn untrusted(reason: impl Into<String>) -> Untrusted {
    Untrusted(reason.into())
}
