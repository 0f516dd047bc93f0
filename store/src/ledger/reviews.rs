//! The lookups and writes behind reviews and samples.

use holdpoint_domain::ledger::reviews::{CaseRef, Review, ReviewScope, ReviewWrite, Sample};
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::Result;
use crate::change::Change;
use crate::failures::register::case_key;

pub(crate) fn oldest_first(rows: Vec<Json<Review>>) -> Vec<Review> {
    let mut reviews: Vec<_> = rows.into_iter().map(|row| row.0).collect();
    reviews.sort_by_key(|it| it.at);
    reviews
}

/// Without a scope, all the project's.
pub(crate) async fn reviews(
    database: &mut PgConnection,
    project_id: i64,
    scope: Option<&ReviewScope>,
) -> Result<Vec<Review>> {
    let rows = match scope {
        None => sqlx::query_scalar!(
            r#"SELECT review AS "review: Json<Review>" FROM reviews WHERE project_id = $1"#,
            project_id,
        ),
        Some(ReviewScope::Release(number)) => sqlx::query_scalar!(
            r#"SELECT review AS "review: Json<Review>" FROM reviews
               WHERE project_id = $1 AND release = $2"#,
            project_id,
            number,
        ),
        Some(ReviewScope::Disputed) => sqlx::query_scalar!(
            r#"SELECT review AS "review: Json<Review>" FROM reviews
               WHERE project_id = $1 AND (class, case_id) IN (
                 SELECT class, case_id FROM reviews WHERE project_id = $1 AND is_disputed)"#,
            project_id,
        ),
    };
    Ok(oldest_first(rows.fetch_all(database).await?))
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
            ReviewWrite::Overrule(cases) => return self.overrule(&cases).await,
            ReviewWrite::Put(review) => sqlx::query!(
                "INSERT INTO reviews (project_id, review) VALUES ($1, $2)
                 ON CONFLICT (project_id, release, class, case_id) DO UPDATE SET review = $2",
                self.chain,
                serde_json::to_value(review)?,
            ),
            ReviewWrite::Remove(case) => sqlx::query!(
                "DELETE FROM reviews
                 WHERE project_id = $1 AND release = $2 AND class = $3 AND case_id = $4",
                self.chain,
                case.release,
                case.class,
                case.case_id,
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

    /// The index keeps only each case's latest failure, so those cases are indexed afresh.
    async fn overrule(&mut self, cases: &[CaseRef]) -> Result<()> {
        let releases: Vec<_> = cases.iter().map(|it| it.release).collect();
        let (classes, ids): (Vec<_>, Vec<_>) =
            cases.iter().map(|it| (it.class.clone(), it.case_id.clone())).unzip();
        let keys = Vec::from_iter(cases.iter().map(|it| case_key(&it.class, &it.case_id)));
        sqlx::query!(
            "WITH gone AS (
               DELETE FROM failed_cases WHERE project_id = $1 AND class = ANY($3)
                 AND class || chr(10) || case_id = ANY($5))
             INSERT INTO overruled_cases SELECT $1, * FROM unnest($2::integer[], $3, $4::text[])
             ON CONFLICT DO NOTHING",
            self.chain,
            &releases,
            &classes,
            &ids,
            &keys,
        )
        .persistent(false)
        .execute(&mut *self.tx)
        .await?;
        sqlx::query!(
            "INSERT INTO failed_cases
             SELECT project_id, scope, class, case_id, max(number), max(build_order),
               max(number) FILTER (WHERE weight = 3)
             FROM releases r JOIN class_results c ON release_id = id,
               unnest(failures) failed (case_id), unnest(ARRAY[branch, '']) scope
             WHERE project_id = $1 AND c.verdict <> 'ignored' AND class = ANY($2)
               AND class || chr(10) || case_id = ANY($3)
               AND NOT EXISTS (
                 SELECT FROM overruled_cases o WHERE (o.project_id, o.release, o.class, o.case_id)
                   = ($1, r.number, c.class, failed.case_id))
             GROUP BY 1, 2, 3, 4",
            self.chain,
            &classes,
            &keys,
        )
        .persistent(false)
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
