//! The secret from which every project's key is derived.

use holdpoint_exports::signed::SigningKey;
use ring::hmac;

use crate::{Error, Result};

pub(crate) struct Root(hmac::Key);

impl Root {
    pub fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    /// The empty name is the installation's.
    pub fn key_of(&self, project: &str) -> Result<SigningKey> {
        key(hmac::sign(&self.0, project.as_bytes()).as_ref())
    }
}

pub(super) fn key(secret: &[u8]) -> Result<SigningKey> {
    SigningKey::new(secret).ok_or_else(|| Error::internal("no key came out"))
}
