//! Checking the list of failures, by making it again from the releases and the audit log.

use std::collections::BTreeMap;

use chrono::Utc;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::failures::{Phase, Register, Wanted};
use holdpoint_domain::wording::list;
use serde_json::json;
use sqlx::PgConnection;

use super::{Logged, differing};
use crate::failures::register::{load, releases_after};
use crate::{Error, Result, Store, policies};

impl Store {
    pub(super) async fn verify_failures(
        &self,
        database: &mut PgConnection,
        id: i64,
        log: &[Logged],
    ) -> Result<Vec<String>> {
        match self.compare_failures(database, id, log).await {
            Err(away @ Error::Unavailable(_)) => Err(away),
            Err(_) => Ok(vec!["its list of failures cannot be made again".to_owned()]),
            problems => problems,
        }
    }

    async fn compare_failures(
        &self,
        database: &mut PgConnection,
        id: i64,
        log: &[Logged],
    ) -> Result<Vec<String>> {
        let releases = releases_after(database, id, 0).await?.into_iter();
        let releases: BTreeMap<_, _> =
            releases.map(|(number, id, run)| (number, (id, run))).collect();
        let (mut told, mut said) = (Register::default(), Vec::new());
        for Logged { actor, at, event, .. } in log {
            if let Event::Triaged { failures, triage } = event {
                for failure in failures {
                    told.failures.entry(*failure).and_modify(|it| triage.apply(it));
                }
                said.push((failures.clone(), actor.clone(), *at, json!(triage)));
            } else if let Event::Submitted { release: number, .. } = *event
                && let Some(&(release_id, run_id)) = releases.get(&number)
                && let Some((report, run)) = self.results(database, release_id, run_id).await?
            {
                let mut fetcher = self.fetcher(id, Utc::now());
                let release = fetcher.ask(database, |it| it.release(number).cloned()).await?;
                let policy = policies::load(&mut *database, id, Some(release.policy_version));
                let changed = told.observe(&release, &policy.await?.parsed()?, &report, &run);
                told.merge(changed);
            }
        }
        let all = Wanted { phases: Phase::ALL.into(), ..Wanted::default() };
        let stored = load(database, id, &all).await?;
        let notes = sqlx::query!(
            "SELECT failures, made_by, made_at, triage FROM triages WHERE project_id = $1 ORDER BY id",
            id,
        );
        let notes = notes.map(|it| (it.failures, it.made_by, it.made_at, it.triage));
        let changed = list(differing(&told.failures, &stored.failures), 10);
        let problems = [
            (!changed.is_empty()).then(|| {
                format!("these failures differ from the releases and the audit log: {changed}")
            }),
            (told.progress != stored.progress)
                .then(|| "its list of failures does not end with its releases".to_owned()),
            (notes.fetch_all(database).await? != said)
                .then(|| "what was said of its failures differs from the audit log".to_owned()),
        ];
        Ok(problems.into_iter().flatten().collect())
    }
}
