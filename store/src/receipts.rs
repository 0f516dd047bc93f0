//! Acting on a form once, however often and to whichever server it is posted.

use std::time::Duration;

use ring::hmac;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, SecretKey, Store, User};

/// A repeat waits this many times, for this long, for the first post to end.
const WAITS: u32 = 300;
const WAIT: Duration = Duration::from_millis(100);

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
        // An outcome may hold a new token, so only whoever has the form can find or read it.
        let form = hmac::Key::new(hmac::HMAC_SHA256, form);
        let derive =
            |purpose| hex::encode(hmac::sign(&form, format!("{purpose} {}", user.name).as_bytes()));
        let broken = || Error::internal("a form's receipt cannot be sealed or opened");
        let (id, key) =
            (derive("name"), SecretKey::parse(&derive("key").into()).ok_or_else(broken)?);
        if let Some(sealed) = self.claim(&id).await? {
            let plain = key.open(&id, &String::from_utf8_lossy(&sealed)).ok_or_else(broken)?;
            return Ok(serde_json::from_slice(&plain).map_err(Error::from)?);
        }
        let outcome = act.await;
        let settle = match &outcome {
            Ok(done) => {
                let sealed =
                    key.seal(&id, &serde_json::to_vec(done).map_err(Error::from)?)?.into_bytes();
                sqlx::query!("UPDATE form_receipts SET outcome = $2 WHERE id = $1", id, sealed)
            }
            Err(_) => sqlx::query!("DELETE FROM form_receipts WHERE id = $1", id),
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
