//! A cheap way for an open page to learn that it is out of date.

use crate::{Result, Store, User};

impl Store {
    /// A word that changes whenever anything happens in one of a user's projects, and when a hold
    /// there runs out of time.
    pub async fn pulse(&self, user: &User) -> Result<String> {
        let pulse = sqlx::query_scalar!(
            r#"WITH own AS (SELECT id FROM projects WHERE $2 OR id IN (
                 SELECT project_id FROM members WHERE user_id = $1))
               SELECT concat(
                 (SELECT sum(number) FROM audit_heads JOIN own ON own.id = chain), '.',
                 (SELECT count(*) FROM releases r JOIN holds h ON h.release_id = r.id
                  WHERE r.status = 'held' AND h.expires_at <= clock_timestamp()
                    AND r.project_id IN (SELECT id FROM own))) AS "pulse!""#,
            user.id,
            user.is_admin,
        );
        Ok(pulse.fetch_one(&self.pool).await?)
    }
}
