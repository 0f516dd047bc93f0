//! Proving who one is with a password or a session.

use std::net::IpAddr;

use holdpoint_domain::ledger::sha256;
use secrecy::SecretString;

use super::users;
use crate::access::Identity;
use crate::{Error, Principal, Result, Store, User};

/// Attempts allowed in 15 minutes: at one name from one address, from one address, and at one
/// name. The first is the tightest, so that a stranger cannot lock a person out with a few tries.
const ATTEMPT_LIMITS: [i32; 3] = [10, 100, 100];

impl Store {
    /// An unknown name, a disabled account and a wrong password all get the same answer.
    pub async fn sign_in(&self, name: &str, password: SecretString, from: IpAddr) -> Result<User> {
        let name = name.trim().to_lowercase().replace('\0', " ");
        let stored = sqlx::query_scalar!(
            "SELECT password_hash FROM users WHERE name = $1 AND NOT is_disabled",
            name
        );
        let stored = stored.fetch_optional(&self.pool).await?.flatten();
        // Guesses count against one password, so that a reset lets its person in at once.
        let target = format!("{name} {}", stored.as_deref().unwrap_or_default());
        let keys =
            [format!("{from} {target}"), format!("{from} "), format!(" {target}")].map(sha256);
        for (key, most) in keys.iter().zip(ATTEMPT_LIMITS) {
            self.count_attempt(key, most).await?;
        }
        if !self.password_fits(password, stored).await? {
            return Err(Error::Unauthenticated("That name and password do not match."));
        }
        sqlx::query!(
            "UPDATE sign_in_attempts SET attempts = attempts - 1 WHERE key = ANY($1)",
            &keys[..]
        )
        .execute(&self.pool)
        .await?;
        users::named(&self.pool, &name).await
    }

    /// Counted before the password is checked, so that parallel guesses cannot pass the limit.
    pub(super) async fn count_attempt(&self, key: &str, most: i32) -> Result<()> {
        let counted = sqlx::query!(
            r#"INSERT INTO sign_in_attempts AS a VALUES ($1, 1, now() + interval '15 minutes')
               ON CONFLICT (key) DO UPDATE SET
                 attempts = CASE WHEN a.resets_at <= now() THEN 1 ELSE a.attempts + 1 END,
                 resets_at = CASE WHEN a.resets_at <= now() THEN excluded.resets_at ELSE a.resets_at END
               RETURNING attempts, ceil(extract(epoch FROM resets_at - now()))::bigint AS "seconds!""#,
            key,
        );
        match counted.fetch_one(&self.pool).await? {
            row if row.attempts > most => {
                Err(Error::RateLimited { seconds: row.seconds.unsigned_abs() })
            }
            _ => Ok(()),
        }
    }

    /// Drops the attempt counters that have run out.
    pub async fn forget_old_attempts(&self) -> Result<()> {
        sqlx::query!("DELETE FROM sign_in_attempts WHERE resets_at <= now()")
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The person behind a session, unless their password changed or they were disabled since.
    pub async fn resume_session(&self, name: &str, epoch: i32) -> Result<Option<Principal>> {
        let user = users::select(&self.pool, Some(name)).await?.pop();
        let user = user.filter(|user| user.session_epoch == epoch && !user.is_disabled);
        Ok(user.map(|user| Principal(Identity::Person(user))))
    }
}
