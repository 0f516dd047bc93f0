//! The builds that came before a release, for its trends and its cases' records.

use std::collections::HashMap;
use std::sync::Arc;

use holdpoint_domain::gate::Figures;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::score::scoring::CaseOutcome;

use crate::analysis::ClassResult;
use crate::cache::{Key, size_of_parsed};
use crate::releases::Release;
use crate::word::Word;
use crate::{Access, Result, Store, blocking, policies};

/// An earlier build, by its latest release.
#[derive(Clone, Debug)]
pub struct Earlier {
    pub number: i32,
    pub build: String,
    pub figures: Arc<Figures>,
}

impl Store {
    /// The last `most` other builds of its branch and its baseline's, oldest first.
    pub async fn lineage(&self, release: &Release, most: i32) -> Result<Arc<Vec<Earlier>>> {
        let load = async {
            let rows = sqlx::query!(
                r#"SELECT max(number) AS "number!", build AS "build!" FROM (
                     SELECT number, build FROM releases
                     WHERE project_id = $1 AND number < $2 AND build <> $3 AND branch IN (
                       $4, (SELECT branch FROM releases WHERE project_id = $1 AND number = $5))
                     ORDER BY number DESC LIMIT 4 * $6) recent
                   GROUP BY build ORDER BY 1 DESC LIMIT $6"#,
                release.project_id,
                release.number,
                release.build,
                release.branch,
                release.baseline,
                most,
            );
            let mut earlier = Vec::new();
            for row in rows.fetch_all(&self.pool).await?.into_iter().rev() {
                let figures = self.figures(release.project_id, row.number).await?;
                earlier.push(Earlier { number: row.number, build: row.build, figures });
            }
            Ok(earlier)
        };
        release.memo.get(("lineage", release.number, most), load).await
    }

    /// The results of these classes in those builds.
    pub async fn class_lineage(
        &self,
        access: &Access,
        release: &Release,
        earlier: &[Earlier],
        classes: &[String],
    ) -> Result<Arc<Vec<ClassResult>>> {
        let numbers = Vec::from_iter(earlier.iter().map(|it| it.number).chain([release.number]));
        let load = self.class_results(access, &numbers, classes);
        release.memo.get(("class lineage", &numbers, classes), load).await
    }

    /// Kept apart from whole reports, of which many large ones would crowd each other out.
    pub(crate) async fn figures(&self, project_id: i64, number: i32) -> Result<Arc<Figures>> {
        let load = async {
            let text = sqlx::query_scalar!(
                "SELECT report FROM reports JOIN releases ON id = release_id
                 WHERE project_id = $1 AND number = $2",
                project_id,
                number,
            );
            let text = text.fetch_one(&self.pool).await?;
            let room = (text.len() + size_of_parsed(&text)) as u64;
            let read = move || serde_json::from_str::<Report>(&text).map(|it| it.figures());
            Ok((self.memory.with_room(room, blocking(read)).await??, 600))
        };
        self.caches.get_or_load(&Key::Lookup(project_id, format!("figures {number}")), load).await
    }

    /// How these attack cases, each a class and an id, did in these releases. The key is a release's
    /// number and a case's place among `cases`.
    pub async fn case_records(
        &self,
        release: &Release,
        numbers: &[i32],
        cases: &[(&str, &str)],
    ) -> Result<HashMap<(i32, usize), CaseOutcome>> {
        let policy = policies::load(&self.pool, release.project_id, None).await?.parsed()?;
        let classes = cases.iter().flat_map(|(class, _)| policy.names_of(class));
        let rows = sqlx::query!(
            r#"SELECT number, class, case_id AS "id!", outcome AS "outcome: Word<CaseOutcome>"
               FROM releases r JOIN case_outcomes ON release_id = r.id, unnest(ids) case_id
               WHERE project_id = $1 AND number = ANY($2) AND kind = 'attack'
                 AND class = ANY($3) AND case_id = ANY($4)"#,
            release.project_id,
            numbers,
            &Vec::from_iter(classes.map(str::to_owned)),
            &Vec::from_iter(cases.iter().map(|(_, id)| (*id).to_owned())),
        );
        let rows = rows.fetch_all(&self.pool).await?.into_iter().filter_map(|row| {
            let is_it = |(class, id): &(&str, &str)| {
                *id == row.id && policy.names_of(class).any(|name| name == row.class)
            };
            Some(((row.number, cases.iter().position(is_it)?), row.outcome.0))
        });
        Ok(rows.collect())
    }
}
