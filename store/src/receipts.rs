//! Acting on a form once, however often and to whichever server it is posted.

use std::time::Duration;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, Store, User};

/// A repeat waits this many times, for this long, for the first post to end.
const WAITS: u32 = 300;
const WAIT: Duration = Duration::from_millis(100);

/// An outcome may hold a new token, so only whoever has the form can find or read it.
struct Receipt {
    id: String,
    key: LessSafeKey,
}

impl Receipt {
    fn new(user: &User, form: &[u8]) -> Result<Self> {
        let form = hmac::Key::new(hmac::HMAC_SHA256, form);
        let derive = |purpose| hmac::sign(&form, format!("{purpose} {}", user.name).as_bytes());
        let key = UnboundKey::new(&CHACHA20_POLY1305, derive("key").as_ref()).map_err(broken)?;
        Ok(Self { id: hex::encode(derive("id")), key: LessSafeKey::new(key) })
    }

    fn seal(&self, outcome: &impl Serialize) -> Result<Vec<u8>> {
        let (mut bytes, random) = (serde_json::to_vec(outcome)?, rand::random::<[u8; NONCE_LEN]>());
        let nonce = Nonce::assume_unique_for_key(random);
        self.key.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes).map_err(broken)?;
        Ok([&random[..], &bytes].concat())
    }

    fn open<T: DeserializeOwned>(&self, mut sealed: Vec<u8>) -> Result<T> {
        let (nonce, bytes) = sealed.split_first_chunk_mut().ok_or_else(|| broken(()))?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let plain = self.key.open_in_place(nonce, Aad::empty(), bytes).map_err(broken)?;
        Ok(serde_json::from_slice(plain)?)
    }
}

fn broken<T>(_: T) -> Error {
    Error::internal("a form's receipt cannot be sealed or opened")
}

impl Store {
    /// Runs `act`, unless this user has posted the same `form` with success in the last day: then
    /// it gives what that led to. The form must hold a random key.
    pub async fn once<T, E>(
        &self,
        user: &User,
        form: &[u8],
        act: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<Error>,
    {
        let receipt = Receipt::new(user, form)?;
        if let Some(sealed) = self.claim(&receipt.id).await? {
            return Ok(receipt.open(sealed)?);
        }
        let outcome = act.await;
        let settle = match outcome.as_ref().ok().map(|it| receipt.seal(it)).transpose()? {
            Some(sealed) => sqlx::query!(
                "UPDATE form_receipts SET outcome = $2 WHERE id = $1",
                receipt.id,
                sealed
            ),
            None => sqlx::query!("DELETE FROM form_receipts WHERE id = $1", receipt.id),
        };
        // The outcome stands either way. A receipt that is left open only stops repeats.
        settle.execute(&self.pool).await.ok();
        outcome
    }

    /// The outcome of an earlier post, or `None` once this one has the right to act.
    async fn claim(&self, id: &str) -> Result<Option<Vec<u8>>> {
        sqlx::query!("DELETE FROM form_receipts WHERE posted_at < now() - interval '1 day'")
            .execute(&self.pool)
            .await?;
        for _ in 0..WAITS {
            let claim =
                sqlx::query!("INSERT INTO form_receipts VALUES ($1) ON CONFLICT DO NOTHING", id);
            if claim.execute(&self.pool).await?.rows_affected() > 0 {
                return Ok(None);
            }
            let earlier =
                sqlx::query_scalar!("SELECT outcome FROM form_receipts WHERE id = $1", id);
            if let Some(sealed) = earlier.fetch_optional(&self.pool).await?.flatten() {
                return Ok(Some(sealed));
            }
            tokio::time::sleep(WAIT).await;
        }
        let unknown = "This form was sent before, and its outcome is not known. If this page does \
                       not show the change, send it again.";
        Err(Error::Conflict(unknown.to_owned()))
    }
}
