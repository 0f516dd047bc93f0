//! Making and hashing passwords and tokens. Only hashes reach the database.

use std::sync::LazyLock;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::ledger::typed;
use secrecy::{ExposeSecret, SecretString};

use crate::{Error, Result, Store, in_turn};

/// Checked when a name is unknown, so that the answer takes as long as for a wrong password.
static DECOY: LazyLock<Option<String>> = LazyLock::new(|| hash(&random("")).ok());

/// 256 random bits, after a prefix by which secret scanners can know them.
pub(crate) fn random(prefix: &str) -> SecretString {
    format!("{prefix}{}", hex::encode(rand::random::<[u8; 32]>())).into()
}

/// A fast hash is enough for a secret that cannot be guessed.
pub(crate) fn digest(secret: &SecretString) -> String {
    sha256(secret.expose_secret())
}

fn hash(password: &SecretString) -> Result<String> {
    let hash = Argon2::default().hash_password(password.expose_secret().as_bytes());
    Ok(hash.map_err(|error| Error::internal(error.to_string()))?.to_string())
}

impl Store {
    pub(super) async fn hash_password(&self, password: SecretString) -> Result<String> {
        typed::password(password.expose_secret()).map_err(Error::invalid)?;
        in_turn(&self.password_jobs, move || hash(&password)).await?
    }

    pub(super) async fn password_fits(
        &self,
        password: SecretString,
        stored: Option<String>,
    ) -> Result<bool> {
        let check = move || {
            let stored =
                stored.as_ref().or(DECOY.as_ref()).and_then(|it| PasswordHash::new(it).ok());
            let typed = password.expose_secret().as_bytes();
            stored.is_some_and(|stored| Argon2::default().verify_password(typed, &stored).is_ok())
        };
        in_turn(&self.password_jobs, check).await
    }
}
