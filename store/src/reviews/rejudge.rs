//! Applying reviews to a run, and making a new release of an earlier one's files.

use std::sync::Arc;

use holdpoint_domain::gate::History;
use holdpoint_domain::ledger::reviews::Transcripts;
use holdpoint_domain::ledger::{Act, Actor, Command, Ledger, Role};
use holdpoint_domain::run::Run;

use crate::change::Change;
use crate::ledger::Stored;
use crate::releases::Release;
use crate::runs::{evidence_of, trials};
use crate::{Access, Error, Result, Store, blocking};

impl Store {
    /// Returns the new release.
    pub async fn rejudge(&self, access: &Access, release: &Release) -> Result<Release> {
        let judge = async {
            let mut change = self.change(access, Role::Submitter).await?;
            let number = self.rejudge_in(&mut change, &access.actor(), release.number).await?;
            change.commit().await.map(|()| number)
        };
        let number = self.with_room_for_runs(&release.run_ids(), judge).await?;
        self.release(access, number).await
    }

    pub(super) async fn rejudge_in(
        &self,
        change: &mut Change,
        actor: &Actor,
        release: i32,
    ) -> Result<i32> {
        let prepare = |ledger: &Ledger| {
            ledger.permits(actor, release, Act::Rejudge)?;
            Ok(ledger.release(release)?.candidate())
        };
        let candidate = change.ask(prepare).await?;
        let source = sqlx::query!(
            "SELECT run_id, pull_request FROM releases WHERE project_id = $1 AND number = $2",
            change.chain,
            release,
        );
        let source = source.fetch_one(&mut *change.tx).await?;
        let run = self.load_run_on(&mut *change.tx, source.run_id).await?;
        let mut brief = change.ask(|ledger| ledger.brief(&candidate, &run)).await?;
        let run_id = change.copy_run(source.run_id).await?;
        let (build, digest) = (&candidate.build, &candidate.digest);
        let run = change.apply_reviews(build, digest, run_id, run, &mut brief.history).await?;
        let judged =
            self.judge_run(change, &candidate, source.pull_request, brief, run_id, run).await?;
        let command =
            Command::Rejudge { release, report: &judged.report, results: &judged.results };
        let outcome = change.ask(|ledger| ledger.apply(actor, command)).await?;
        change.carry_out(outcome, Stored::Run(&judged)).await?;
        let latest = change.ask(|ledger| Ok(ledger.build(build)?.latest(None).map(|it| it.number)));
        latest.await?.ok_or_else(|| Error::internal("judging again made no release"))
    }
}

impl Change {
    /// Corrects a run that no release has yet, and tells its `history` what has been checked.
    pub(crate) async fn apply_reviews(
        &mut self,
        build: &str,
        input_digest: &str,
        run_id: i64,
        run: Arc<Run>,
        history: &mut History,
    ) -> Result<Arc<Run>> {
        let bearing = self.ask(|ledger| ledger.bearing(build, input_digest)).await?;
        let wanted = bearing.trials_to_read(&run);
        let evidence = &evidence_of(&mut *self.tx, &self.objects, run_id, &wanted).await?;
        let corrections = bearing.corrections(&run, Transcripts { build, input_digest, evidence });
        history.checks = Some(bearing.checks);
        if corrections == run.corrections {
            return Ok(run);
        }
        let correct = move || {
            let run = Arc::unwrap_or_clone(run).corrected(corrections);
            trials::pack(&run).map(|trials| (run, trials))
        };
        let (run, trials) = blocking(correct).await??;
        sqlx::query!("UPDATE runs SET trials = $2 WHERE id = $1", run_id, trials)
            .execute(&mut *self.tx)
            .await?;
        Ok(Arc::new(run))
    }

    /// Each release has a run of its own, so that each is pruned in its own time.
    async fn copy_run(&mut self, id: i64) -> Result<i64> {
        let copy = sqlx::query_scalar!(
            r#"WITH copy AS (
                 INSERT INTO runs (trials, trial_count, options)
                 SELECT trials, trial_count, options FROM runs WHERE id = $1 RETURNING id
               ), files AS (
                 INSERT INTO artifacts
                 SELECT copy.id, position, name, condition, size, sha256, shard, is_retried
                 FROM copy, artifacts WHERE run_id = $1
               ), bytes AS (
                 INSERT INTO artifact_blocks SELECT copy.id, position, start, bytes, object
                 FROM copy, artifact_blocks WHERE run_id = $1
               ), evidence AS (
                 INSERT INTO evidence_blocks SELECT copy.id, start, bytes, object
                 FROM copy, evidence_blocks WHERE run_id = $1
               )
               SELECT id AS "id!" FROM copy"#,
            id,
        );
        Ok(copy.fetch_one(&mut *self.tx).await?)
    }
}
