//! A release's cases: the filtered list, and one case across releases.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use holdpoint_domain::score::cases::{CaseFilter, CaseList, CaseRow};
use holdpoint_domain::score::scoring::CaseOutcome;

use crate::cache::Key;
use crate::releases::Release;
use crate::runs::Search;
use crate::word::Word;
use crate::{Result, Store, blocking, policies};

/// How a case did in one release.
#[derive(Clone, Debug)]
pub struct PastOutcome {
    pub number: i32,
    pub build: String,
    /// `None` if that release lacks the case.
    pub outcome: Option<CaseOutcome>,
}

/// The cases that a filter keeps.
#[derive(Debug)]
pub struct Matches {
    pub list: Arc<CaseList>,
    /// In the list, worst first.
    pub positions: Vec<usize>,
    pub search: Option<Search>,
    /// The evidence that has the text searched for.
    pub found: HashSet<u32>,
}

impl Store {
    /// Every case of a release, scored as its report scored them.
    pub async fn case_list(&self, release: &Release) -> Result<Arc<CaseList>> {
        let key = Key::Cases(release.id);

        let load = async {
            let version = Some(release.policy_version);
            let policy = policies::load(&self.pool, release.project_id, version).await?.parsed()?;
            let baseline = release.baseline.map(|number| self.run_of(release.project_id, number));
            let baseline = async { OptionFuture::from(baseline).await.transpose() };
            let (run, baseline) = tokio::try_join!(self.run(release), baseline)?;
            let list = blocking(move || CaseList::new(run, &policy, baseline.as_deref())).await?;
            let size = list.footprint();
            Ok((list, size))
        };
        let load = Box::pin(self.caches.get_or_load(&key, load));
        self.with_room_to_load(&key, &release.run_ids(), load).await
    }

    pub async fn cases(&self, release: &Release, filter: &CaseFilter) -> Result<Matches> {
        let (list, filter) = (self.case_list(release).await?, filter.clone());
        let search = filter.text().map(Search::new).transpose()?;
        let found = match &search {
            Some(search) => self.search(release.run_id, search).await?,
            None => HashSet::new(),
        };
        blocking(move || Matches { positions: list.select(&filter, &found), list, search, found })
            .await
    }

    /// A case's outcome in this release and the eleven before it, oldest first.
    pub async fn case_history(
        &self,
        release: &Release,
        case: &CaseRow,
    ) -> Result<Vec<PastOutcome>> {
        let policy = policies::load(&self.pool, release.project_id, None).await?.parsed()?;
        let rows = sqlx::query!(
            r#"SELECT number, build, (
                 SELECT outcome FROM case_outcomes
                 WHERE release_id = r.id AND class = ANY($3) AND kind = $4 AND $5 = ANY(ids)
                 ORDER BY class <> $6 LIMIT 1
               ) AS "outcome: Word<CaseOutcome>"
               FROM releases r WHERE project_id = $1 AND number BETWEEN $2 - 11 AND $2
               ORDER BY number"#,
            release.project_id,
            release.number,
            &Vec::from_iter(policy.names_of(&case.class).map(str::to_owned)),
            case.kind.as_str(),
            case.id,
            case.class,
        );
        let rows = rows.map(|row| PastOutcome {
            number: row.number,
            build: row.build,
            outcome: row.outcome.map(CaseOutcome::from),
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }
}
