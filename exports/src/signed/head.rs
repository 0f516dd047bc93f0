//! The head of an audit chain, signed, so that the chain cannot be rebuilt from the database alone.

use chrono::{DateTime, Utc};
use p256::ecdsa::Signature;
use serde::{Deserialize, Serialize};

use super::{PublicKeys, SigningKey};

const KIND: &str = "application/vnd.holdpoint.audit-head";

/// Its key is the project's own, so it fits no other chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignedHead {
    pub number: i64,
    pub hash: String,
    pub signed_at: DateTime<Utc>,
    /// In hexadecimal.
    pub signature: String,
}

impl SignedHead {
    pub fn new(key: &SigningKey, number: i64, hash: String, signed_at: DateTime<Utc>) -> Self {
        let head = Self { number, hash, signed_at, signature: String::new() };
        Self { signature: hex::encode(key.sign(KIND, &head.payload()).to_bytes()), ..head }
    }

    fn payload(&self) -> Vec<u8> {
        format!("{}\n{}\n{}", self.number, self.hash, self.signed_at.timestamp()).into_bytes()
    }

    pub fn is_signed_by(&self, keys: &PublicKeys) -> bool {
        let signature = hex::decode(&self.signature).ok();
        let signature = signature.and_then(|bytes| Signature::from_slice(&bytes).ok());
        keys.check(KIND, &self.payload(), signature).is_ok()
    }
}
