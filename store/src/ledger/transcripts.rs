//! The transcripts that reviews speak of, which are never read under a lock. They may be in an
//! object store that does not answer, or in thousands of runs.
//!
//! A change that lacks some fails with [`Unread`]. They are read once its lock is free, and it is
//! made again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use holdpoint_domain::ledger::RunId;
use holdpoint_domain::ledger::reviews::{Cases, Graded, trials_to_read};
use holdpoint_domain::run::Run;
use sqlx::{PgConnection, PgExecutor};

use super::Fetcher;
use crate::change::{Change, Read};
use crate::objects::Objects;
use crate::{Error, Result, Store, runs};

pub(super) enum Transcripts {
    Stored(Objects),
    /// Under a lock.
    Only(Read),
}

#[derive(Debug, thiserror::Error)]
#[error("a change needs transcripts that were not read before its lock")]
struct Unread {
    runs: BTreeSet<RunId>,
    cases: Cases,
}

/// Each of these cases that a stored run has.
pub(crate) async fn grade(
    database: impl PgExecutor<'_>,
    objects: &Objects,
    (id, run): (i64, &Run),
    cases: &Cases,
) -> Result<Vec<Graded>> {
    let cases = || cases.iter().flat_map(|(class, ids)| ids.iter().map(move |id| (class, id)));
    let wanted = Vec::from_iter(cases().flat_map(|(class, id)| trials_to_read(run, class, id)));
    let evidence = match wanted.is_empty() {
        true => BTreeMap::new(),
        false => runs::evidence_of(database, objects, id, &wanted).await?,
    };
    Ok(cases().filter_map(|(class, id)| Graded::of(run, class, id, &evidence)).collect())
}

impl Fetcher {
    pub(super) async fn graded(
        &self,
        database: &mut PgConnection,
        ids: Vec<RunId>,
        cases: &Cases,
    ) -> Result<Vec<(RunId, Vec<Graded>)>> {
        let (mut graded, mut runs) = (Vec::new(), BTreeSet::new());
        for id in ids {
            match &self.transcripts {
                Transcripts::Stored(objects) => {
                    let run = runs::load(&self.memo.caches, database, id.0, &[]).await?;
                    graded.push((id, grade(&mut *database, objects, (id.0, &run), cases).await?));
                }
                Transcripts::Only(read) => match read.get(cases).and_then(|it| it.get(&id)) {
                    Some(known) => graded.push((id, known.clone())),
                    None => _ = runs.insert(id),
                },
            }
        }
        match runs.is_empty() {
            true => Ok(graded),
            false => Err(Error::internal(Unread { runs, cases: cases.clone() })),
        }
    }
}

impl Change {
    pub(crate) fn having(mut self, read: Read) -> Self {
        self.read = read;
        self
    }

    /// These builds are to be judged again too, so one more try must do for them all.
    pub(super) async fn widen(&mut self, error: &mut Error, builds: &[String]) -> Result<()> {
        if let Error::Internal(cause) = error
            && let Some(Unread { runs, .. }) = cause.downcast_mut()
        {
            let ids = sqlx::query_scalar!(
                "SELECT run_id FROM releases WHERE project_id = $1 AND build = ANY($2)",
                self.chain,
                builds,
            );
            runs.extend(ids.fetch_all(&mut *self.tx).await?.into_iter().map(RunId));
        }
        Ok(())
    }
}

impl Store {
    /// Tries a change until it [has](Change::having) all the transcripts that it needs.
    pub(crate) async fn with_transcripts<T, F: Future<Output = Result<T>>>(
        &self,
        attempt: impl Fn(Read) -> F,
    ) -> Result<T> {
        let mut read = Read::default();
        loop {
            let Unread { runs, cases } = match Box::pin(attempt(read.clone())).await {
                Err(Error::Internal(cause)) => *cause.downcast().map_err(Error::Internal)?,
                done => return done,
            };
            for id in runs {
                let run = self.load_run(id.0, &[]).await?;
                let graded = grade(&self.pool, &self.objects, (id.0, &run), &cases).await?;
                Arc::make_mut(&mut read).entry(cases.clone()).or_default().insert(id, graded);
            }
        }
    }
}
