//! The lookups and writes behind reviews and samples.

use holdpoint_domain::ledger::reviews::{Review, ReviewScope, ReviewWrite, Sample};
use holdpoint_domain::run::corrections::Correction;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::Result;
use crate::change::Change;

/// Oldest first.
pub(crate) async fn reviews(
    database: &mut PgConnection,
    project_id: i64,
    scope: &ReviewScope,
) -> Result<Vec<Review>> {
    let rows = match scope {
        ReviewScope::All => sqlx::query_scalar!(
            r#"SELECT review AS "review: Json<Review>" FROM reviews WHERE project_id = $1"#,
            project_id,
        ),
        ReviewScope::Release(number) => sqlx::query_scalar!(
            r#"SELECT review AS "review: Json<Review>" FROM reviews
               WHERE project_id = $1 AND release = $2"#,
            project_id,
            number,
        ),
        ReviewScope::Case(id) => sqlx::query_scalar!(
            r#"SELECT review AS "review: Json<Review>" FROM reviews
               WHERE project_id = $1 AND case_id = $2"#,
            project_id,
            id,
        ),
        ReviewScope::Disputed => sqlx::query_scalar!(
            r#"SELECT review AS "review: Json<Review>" FROM reviews
               WHERE project_id = $1 AND case_id IN (
                 SELECT case_id FROM reviews WHERE project_id = $1 AND is_disputed)"#,
            project_id,
        ),
    };
    let mut reviews = Vec::from_iter(rows.fetch_all(database).await?.into_iter().map(|row| row.0));
    reviews.sort_by_key(|it| it.at);
    Ok(reviews)
}

pub(super) async fn corrections(
    database: &mut PgConnection,
    project_id: i64,
    numbers: &[i32],
) -> Result<Vec<(i32, Vec<Correction>)>> {
    let rows = sqlx::query!(
        r#"SELECT number, corrections AS "corrections: Json<Vec<Correction>>" FROM releases
           WHERE project_id = $1 AND number = ANY($2)"#,
        project_id,
        numbers,
    );
    Ok(rows.map(|row| (row.number, row.corrections.0)).fetch_all(database).await?)
}

/// Those of one release, or of all.
pub(crate) async fn samples(
    database: &mut PgConnection,
    project_id: i64,
    number: Option<i32>,
) -> Result<Vec<Sample>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT sample AS "sample: Json<Sample>" FROM samples
           WHERE project_id = $1 AND ($2::integer IS NULL OR release = $2) ORDER BY class"#,
        project_id,
        number,
    );
    Ok(rows.fetch_all(database).await?.into_iter().map(|row| row.0).collect())
}

impl Change {
    pub(super) async fn write_review(&mut self, write: ReviewWrite) -> Result<()> {
        let query = match write {
            ReviewWrite::Put(review) => sqlx::query!(
                "INSERT INTO reviews (project_id, review) VALUES ($1, $2)
                 ON CONFLICT (project_id, release, class, case_id, reviewer) DO UPDATE SET review = $2",
                self.chain,
                serde_json::to_value(review)?,
            ),
            ReviewWrite::Remove(review) => sqlx::query!(
                "DELETE FROM reviews
                 WHERE (project_id, release, class, case_id, reviewer) = ($1, $2, $3, $4, $5)",
                self.chain,
                review.release,
                review.class,
                review.case_id,
                review.by,
            ),
            ReviewWrite::Sample(sample) => sqlx::query!(
                "INSERT INTO samples (project_id, sample) VALUES ($1, $2)",
                self.chain,
                serde_json::to_value(sample)?,
            ),
        };
        query.execute(&mut *self.tx).await?;
        Ok(())
    }
}
