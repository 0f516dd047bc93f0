//! Encrypts the secrets that must be read back, under a key that is kept outside the database.

use std::sync::Arc;

use holdpoint_domain::ledger::sha256;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use secrecy::{ExposeSecret, SecretString};

use crate::people::secrets;
use crate::{Error, Result, Store};

/// An installation's secret key.
#[derive(Debug)]
pub struct SecretKey {
    cipher: LessSafeKey,
    fingerprint: String,
}

impl SecretKey {
    /// The text of a new one.
    pub fn generate() -> SecretString {
        secrets::random("")
    }

    /// `None` unless the text is 64 hexadecimal digits.
    pub fn parse(text: &SecretString) -> Option<Self> {
        let bytes = hex::decode(text.expose_secret().trim()).ok()?;
        let cipher = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &bytes).ok()?);
        Some(Self { cipher, fingerprint: sha256(bytes)[..12].to_owned() })
    }

    /// Names the key, and tells nothing of it.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// It opens only for the same `purpose`, so that one secret cannot be put in another's place.
    pub(crate) fn seal(&self, purpose: &str, secret: &[u8]) -> Result<String> {
        let (nonce, mut sealed) = (rand::random::<[u8; NONCE_LEN]>(), secret.to_vec());
        let once = Nonce::assume_unique_for_key(nonce);
        let done = self.cipher.seal_in_place_append_tag(once, Aad::from(purpose), &mut sealed);
        done.map_err(|_| Error::internal("a secret could not be encrypted"))?;
        Ok(hex::encode([&nonce, &sealed[..]].concat()))
    }

    pub(crate) fn open(&self, purpose: &str, sealed: &str) -> Option<Vec<u8>> {
        let mut bytes = hex::decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Some(self.cipher.open_in_place(nonce, Aad::from(purpose), rest).ok()?.to_vec())
    }
}

impl Store {
    /// A handle that can read and keep secrets. It encrypts those that are not yet, and makes the
    /// first signing key.
    pub async fn unlocked(&self, key: SecretKey) -> Result<Self> {
        let store = self.with_key(key);
        store.seal_targets().await?;
        store.add_first_signing_key().await?;
        Ok(store)
    }

    pub(crate) fn key(&self) -> Result<&SecretKey> {
        let why =
            "This server has no secret key, so it cannot sign. Its log says how to give it one.";
        self.key.as_deref().ok_or_else(|| Error::Conflict(why.to_owned()))
    }

    /// A handle that can read secrets, and has changed nothing.
    pub fn with_key(&self, key: SecretKey) -> Self {
        Self { key: Some(Arc::new(key)), ..self.clone() }
    }

    /// The fingerprints of the keys that the stored secrets need.
    pub async fn needed_keys(&self) -> Result<Vec<String>> {
        needed_keys(&mut *self.pool.acquire().await?).await
    }

    pub(crate) fn unseal(&self, sealed_with: &str, purpose: &str, sealed: &str) -> Result<Vec<u8>> {
        let key = self.key.as_ref().filter(|key| key.fingerprint == sealed_with).ok_or_else(|| {
            Error::Conflict(format!(
                "This server lacks the secret key {sealed_with}, under which that is encrypted. \
                 Whoever runs it must give it that key."
            ))
        })?;
        key.open(purpose, sealed).ok_or_else(|| Error::internal("an encrypted secret was changed"))
    }
}

/// The database need not be migrated.
pub(crate) async fn needed_keys(database: &mut sqlx::PgConnection) -> Result<Vec<String>> {
    let has_keys = sqlx::query_scalar::<_, bool>("SELECT to_regclass('signing_keys') IS NOT NULL");
    if !has_keys.fetch_one(&mut *database).await? {
        return Ok(Vec::new());
    }
    let keys = sqlx::query_scalar!(
        r#"SELECT sealed_with AS "key!" FROM targets WHERE sealed_with IS NOT NULL
           UNION (SELECT sealed_with FROM signing_keys ORDER BY id DESC LIMIT 1) ORDER BY 1"#
    );
    Ok(keys.fetch_all(database).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_with_its_key_and_purpose() {
        let [key, other] = [(); 2].map(|()| SecretKey::parse(&SecretKey::generate()).unwrap());
        let sealed = key.seal("token", b"synthetic").unwrap();
        assert_ne!(sealed, key.seal("token", b"synthetic").unwrap());
        assert_eq!(key.open("token", &sealed).unwrap(), b"synthetic");
        assert_eq!([other.open("token", &sealed), key.open("address", &sealed)], [None, None]);
        assert!(SecretKey::parse(&"ab".repeat(16).into()).is_none());
    }
}
