//! Checking the list of failures, by making it again from the releases and the audit log.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::Ledger;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::failures::{Phase, Register, Wanted};
use holdpoint_domain::wording::list;
use serde_json::json;
use sqlx::PgConnection;

use super::{Logged, differing};
use crate::ledger::failures::load;
use crate::ledger::load_report;
use crate::{Error, Result, Store, policies, runs};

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

    /// The list as a project's releases and its log make it. It leaves out a damaged release,
    /// which is reported by itself.
    pub(crate) async fn failures_by_log(
        &self,
        database: &mut PgConnection,
        id: i64,
        log: &[Logged],
    ) -> Result<Register> {
        let ids = sqlx::query!("SELECT number, id FROM releases WHERE project_id = $1", id);
        let ids = ids.map(|row| (row.number, row.id)).fetch_all(&mut *database).await?;
        let (ids, mut told) = (BTreeMap::from_iter(ids), Register::default());
        for Logged { event, .. } in log {
            match event {
                Event::Triaged { failures, triage } => told.triage(failures, triage),
                Event::FailuresRecounted { failures } => {
                    told.failures.extend(failures.iter().map(|it| (it.id, it.clone())));
                }
                Event::Submitted { release: number, .. } if ids.contains_key(number) => {
                    let observe = async {
                        let release = |it: &Ledger| it.release(*number).cloned();
                        let release = self.fetcher(id, self.now()).ask(database, release).await?;
                        let policy =
                            policies::load(&mut *database, id, Some(release.policy_version));
                        let policy = policy.await?.parsed()?;
                        let report = load_report(&self.caches, database, ids[number]).await?;
                        let run = runs::load(
                            &self.caches,
                            &mut *database,
                            release.run.0,
                            &report.corrections,
                        );
                        Ok(told.observe(&release, &policy, &report, &*run.await?))
                    };
                    match observe.await {
                        Ok(changed) => told.merge(changed),
                        Err(away @ Error::Unavailable(_)) => return Err(away),
                        Err(_) => {}
                    }
                }
                _ => {}
            }
        }
        Ok(told)
    }

    async fn compare_failures(
        &self,
        database: &mut PgConnection,
        id: i64,
        log: &[Logged],
    ) -> Result<Vec<String>> {
        let told = self.failures_by_log(database, id, log).await?;
        let said = Vec::from_iter(log.iter().filter_map(|it| match &it.event {
            Event::Triaged { failures, triage } => {
                Some((failures.clone(), it.actor.clone(), it.at, json!(triage)))
            }
            _ => None,
        }));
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
