//! Counts across every project, for the metrics.

use holdpoint_domain::gate::Status;

use crate::word::Word;
use crate::{Admin, Result, Store};

/// How many of a project's releases have one status.
#[derive(Debug)]
pub struct StatusCount {
    pub project: String,
    pub status: Status,
    pub releases: i64,
    /// For open holds: the seconds until the first of them expires.
    pub seconds_to_expiry: Option<i64>,
}

impl Store {
    pub async fn status_counts(&self, _: &Admin) -> Result<Vec<StatusCount>> {
        self.expire_holds().await?;
        let counts = sqlx::query_as!(
            StatusCount,
            r#"SELECT p.name AS project, status AS "status: Word<Status>", count(*) AS "releases!",
                 extract(epoch FROM min(expires_at) FILTER (WHERE status = 'held') - now())::bigint
                   AS seconds_to_expiry
               FROM releases r JOIN projects p ON p.id = project_id LEFT JOIN holds ON release_id = r.id
               GROUP BY p.name, status"#
        );
        Ok(counts.fetch_all(&self.pool).await?)
    }

    /// What the database takes on disk.
    pub async fn size_in_bytes(&self, _: &Admin) -> Result<i64> {
        let size = sqlx::query_scalar!(r#"SELECT pg_database_size(current_database()) AS "size!""#);
        Ok(size.fetch_one(&self.pool).await?)
    }
}
