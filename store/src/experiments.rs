//! Experiments: results that can be compared with each other and with releases, and do nothing else.
//! They have no verdict, and the ledger never hears of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use holdpoint_domain::gate::lineup::{self, Incomparable, Lineup, MAX_SYSTEMS};
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::ledger::{Role, typed};
use holdpoint_domain::wording::number;
use holdpoint_readers::{MAX_TRIALS, Options, Reader};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::memory::room_to_read;
use crate::releases::{Page, Submission};
use crate::runs::trials;
use crate::{Access, Error, Result, Store};

const PER_PAGE: usize = 50;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Experiment {
    /// Counted apart from the project's releases.
    pub number: i32,
    pub name: String,
    pub trials: i64,
    pub uploaded_by: String,
    pub uploaded_at: DateTime<Utc>,
}

/// The numbers of the releases and experiments to compare.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    #[serde(rename = "release")]
    pub releases: BTreeSet<i32>,
    #[serde(rename = "experiment")]
    pub experiments: BTreeSet<i32>,
}

impl Selection {
    pub fn count(&self) -> usize {
        self.releases.len() + self.experiments.len()
    }
}

/// It goes into the audit entry and `verify` takes it again, so it must never change.
pub(crate) fn digest(name: &str, input_digest: &str, trials_sha256: &str) -> String {
    sha256(format!("{name}\n{input_digest}\n{trials_sha256}"))
}

impl Store {
    /// Keeps a submission's trials under the name in its `build`. Also returns whether the same
    /// files were already there under that name.
    pub async fn add_experiment(
        &self,
        access: &Access,
        submission: Submission,
    ) -> Result<(Experiment, bool)> {
        access.require(Role::Submitter)?;
        let Submission { build: name, options, upload, .. } = submission;
        let name = typed::line("name", &name).map_err(Error::invalid)?;
        if upload.is_empty() {
            return Err(Error::invalid("Add at least one file of results."));
        }
        let options = options.or(self.experiment_options(access).await?);

        let (as_json, called, room) =
            (serde_json::to_string(&options)?, name.clone(), room_to_read(upload.size()));
        let read = move || {
            let run = upload.read(Reader::without_evidence(&options))?;
            if !lineup::has_cases(&run) {
                return Err(refusal(Incomparable::NoCases(called)));
            }
            let trials = trials::pack(&run)?;
            Ok((
                sha256(&trials),
                trials,
                run.trial_count() as i64,
                upload.pack()?.digest(&options)?,
            ))
        };
        let (trials_sha256, trials, trial_count, input_digest) =
            self.memory.in_turn(access.project_id, room, self.heavy(read)).await??;

        let mut change = self.change(access, Role::Submitter).await?;
        let same = sqlx::query_as!(
            Experiment,
            "SELECT number, name, trial_count AS trials, uploaded_by, uploaded_at
             FROM experiments JOIN runs ON id = run_id
             WHERE project_id = $1 AND name = $2 AND input_digest = $3",
            access.project_id,
            name,
            input_digest,
        );
        if let Some(same) = same.fetch_optional(&mut *change.tx).await? {
            return Ok((same, true));
        }
        let added = sqlx::query_as!(
            Experiment,
            r#"WITH run AS (
                 INSERT INTO runs (trials, trial_count, options) VALUES ($1, $2, $3) RETURNING id
               )
               INSERT INTO experiments
               SELECT $4, (SELECT coalesce(max(number), 0) + 1 FROM experiments WHERE project_id = $4),
                 $5, id, $6, $7, $8 FROM run
               RETURNING number, name, $2 AS "trials!", uploaded_by, uploaded_at"#,
            trials,
            trial_count,
            as_json,
            access.project_id,
            name,
            input_digest,
            change.actor,
            change.now,
        );
        let added = added.fetch_one(&mut *change.tx).await?;
        let digest = digest(&name, &input_digest, &trials_sha256);
        change.finish(&Event::ExperimentAdded { experiment: added.number, name, digest }).await?;
        Ok((added, false))
    }

    /// The project's saved reading options, but for those that speak of its own system.
    pub async fn experiment_options(&self, access: &Access) -> Result<Options> {
        let saved = self.saved_options(access).await?;
        Ok(Options { systems: Vec::new(), pins: Default::default(), ..saved })
    }

    /// Newest first.
    pub async fn experiments(
        &self,
        access: &Access,
        before: Option<i64>,
    ) -> Result<Page<Experiment>> {
        let rows = sqlx::query_as!(
            Experiment,
            "SELECT number, name, trial_count AS trials, uploaded_by, uploaded_at
             FROM experiments JOIN runs ON id = run_id
             WHERE project_id = $1 AND number < $2::bigint ORDER BY number DESC LIMIT $3",
            access.project_id,
            before.unwrap_or(i64::MAX),
            PER_PAGE as i64 + 1,
        );
        Ok(Page::new(rows.fetch_all(&self.pool).await?, PER_PAGE, |it| it.number.into()))
    }

    /// Compares releases and experiments, over the classes that the policy in force gates.
    pub async fn lineup(&self, access: &Access, selection: &Selection) -> Result<Lineup> {
        if !(2..=MAX_SYSTEMS).contains(&selection.count()) {
            return Err(Error::invalid(format!(
                "Choose from 2 to {MAX_SYSTEMS} releases or experiments."
            )));
        }
        let rows = sqlx::query!(
            r#"SELECT kind AS "kind!", number AS "number!", name AS "name!", id, trial_count FROM (
                 SELECT 'release' AS kind, number, build AS name, run_id FROM releases
                 WHERE project_id = $1 AND number = ANY($2)
                 UNION ALL SELECT 'experiment', number, name, run_id FROM experiments
                 WHERE project_id = $1 AND number = ANY($3)
               ) chosen JOIN runs ON id = run_id ORDER BY kind, number"#,
            access.project_id,
            &Vec::from_iter(selection.releases.iter().copied()),
            &Vec::from_iter(selection.experiments.iter().copied()),
        );
        let rows = rows.fetch_all(&self.pool).await?;
        if rows.len() < selection.count() {
            return Err(Error::NotFound("release or experiment"));
        }
        if rows.iter().map(|row| row.trial_count).sum::<i64>() > MAX_TRIALS.into() {
            let most = number(MAX_TRIALS.into());
            return Err(Error::invalid(format!(
                "Together they have over {most} trials. Choose fewer."
            )));
        }
        let policy = self.policy(access, None).await?.parsed()?;

        let ids: Vec<_> = rows.iter().map(|row| row.id).collect();
        self.with_room_for_runs(&ids, async {
            let mut runs: Vec<(String, Arc<_>)> = Vec::new();
            for row in &rows {
                let name = match rows.iter().filter(|other| other.name == row.name).count() {
                    1 => row.name.clone(),
                    _ => format!("{} ({} {})", row.name, row.kind, row.number),
                };
                let run = match &*row.kind {
                    "release" => self.run_of(access.project_id, row.number).await?,
                    _ => self.load_run(row.id, &[]).await?,
                };
                runs.push((name, run));
            }
            let compare = move || {
                let runs = runs.iter().map(|(name, run)| (name.clone(), &**run));
                lineup::compare(&Vec::from_iter(runs), &policy).map_err(refusal)
            };
            self.heavy(compare).await?
        })
        .await
    }
}

fn refusal(why: Incomparable) -> Error {
    Error::invalid(format!("Nothing can be compared, as {why}."))
}
