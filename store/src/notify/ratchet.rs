//! Warning owners that their ratchet is about to end.

use chrono::Utc;
use holdpoint_domain::ledger::Role;
use holdpoint_exports::notify::Purpose;
use sqlx::types::Json;

use crate::{Result, Store, policies};

impl Store {
    /// Once for each last day, in its last two weeks.
    pub async fn warn_of_ending_ratchets(&self) -> Result<()> {
        let today = (Utc::now() - self.lag).date_naive();
        let projects = sqlx::query_scalar!("SELECT id FROM projects ORDER BY id");
        for project_id in projects.fetch_all(&self.pool).await? {
            let policy = policies::load(&self.pool, project_id, None).await?.parsed()?;
            let Some(ratchet) = policy.ratchet.filter(|it| it.is_ending(today)) else { continue };
            sqlx::query!(
                "WITH first AS (
                   INSERT INTO ratchet_warnings VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING project_id
                 ), owners AS (
                   SELECT name FROM members JOIN users ON id = user_id
                   WHERE project_id = $1 AND role = $4 AND email IS NOT NULL AND NOT is_disabled
                 )
                 INSERT INTO deliveries (target_id, errand, recipient)
                 SELECT id, $3, name FROM targets JOIN first USING (project_id)
                 LEFT JOIN owners ON kind = 'email'
                 WHERE is_on AND (kind IN ('slack', 'webhook') OR name IS NOT NULL)",
                project_id,
                ratchet.until,
                Json(Purpose::RatchetEnding { until: ratchet.until }) as _,
                Role::Owner.as_str(),
            )
            .execute(&self.pool)
            .await?;
        }
        Ok(())
    }
}
