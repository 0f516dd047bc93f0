//! ECDSA keys on P-256, which sign as DSSE has it.

use p256::ecdsa::signature::{Signer, Verifier};
use p256::ecdsa::{self, Signature, VerifyingKey};
use p256::pkcs8::{DecodePublicKey, EncodePublicKey, LineEnding};

use super::{Untrusted, untrusted};
use holdpoint_domain::ledger::sha256;

const PEM_START: &str = "-----BEGIN PUBLIC KEY-----";
const PEM_END: &str = "-----END PUBLIC KEY-----";

pub struct SigningKey(ecdsa::SigningKey);

/// The keys that a verifier trusts.
pub struct PublicKeys(Vec<VerifyingKey>);

/// The signature covers the type, so that one kind of file cannot pass for another.
fn encoded(kind: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).as_bytes(), payload].concat()
}

/// The first 16 digits of the SHA-256 of a key's DER form.
fn fingerprint(key: &VerifyingKey) -> String {
    sha256(key.to_public_key_der().expect("a key has a DER form").as_bytes())[..16].to_owned()
}

impl SigningKey {
    /// From 32 secret, random bytes. `None` for the few values that are no key.
    pub fn new(secret: &[u8]) -> Option<Self> {
        ecdsa::SigningKey::from_slice(secret).ok().map(Self)
    }

    pub fn public_pem(&self) -> String {
        self.0.verifying_key().to_public_key_pem(LineEnding::LF).expect("a key has a PEM form")
    }

    pub fn public(&self) -> PublicKeys {
        PublicKeys(vec![*self.0.verifying_key()])
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(self.0.verifying_key())
    }

    pub(super) fn sign(&self, kind: &str, payload: &[u8]) -> Signature {
        self.0.sign(&encoded(kind, payload))
    }
}

impl PublicKeys {
    /// Every public key of a PEM file. `None` unless there is one, and all are on P-256.
    pub fn parse(pem: &str) -> Option<Self> {
        let keys = pem.split(PEM_START).skip(1).map(|rest| {
            let body = rest.split_once(PEM_END)?.0;
            VerifyingKey::from_public_key_pem(&format!("{PEM_START}{body}{PEM_END}")).ok()
        });
        keys.collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty()).map(Self)
    }

    pub fn fingerprints(&self) -> Vec<String> {
        self.0.iter().map(fingerprint).collect()
    }

    pub(super) fn check(
        &self,
        kind: &str,
        payload: &[u8],
        signatures: impl IntoIterator<Item = Signature>,
    ) -> Result<(), Untrusted> {
        let message = encoded(kind, payload);
        let fits = |signature| self.0.iter().any(|key| key.verify(&message, &signature).is_ok());
        match signatures.into_iter().any(fits) {
            true => Ok(()),
            false => Err(untrusted(
                "its signature does not fit the key. It was changed, or signed with another key: \
                 each project has its own, which `holdpoint key show --project NAME` prints",
            )),
        }
    }
}
