//! Gathering a release's evidence into one signed file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::pin::pin;

use chrono::Utc;
use futures_util::TryStreamExt;
use holdpoint_domain::ledger::Ledger;
use holdpoint_domain::ledger::reviews::Review;
use holdpoint_exports::signed::{
    BundleWriter, Dossier, LoggedEntry, Manifest, SignedHead, Source, seal,
};
use serde_json::json;
use tokio::runtime::Handle;

use crate::releases::Release;
use crate::reviews::Checked;
use crate::verify::chain;
use crate::{Access, Error, Result, Store, runs, temporary};

impl Store {
    /// A nameless temporary file, at its start.
    pub async fn evidence_bundle(
        &self,
        access: &Access,
        release: &Release,
        url: String,
    ) -> Result<File> {
        let key = self.root(&self.pool).await?.key_of(access.project())?;
        let manifest = self.manifest(access, release).await?;
        let policy = self.policy(access, Some(release.policy_version)).await?.text;
        let (log, records) = (self.log_of(release).await?, self.records(release).await?);
        let (store, release, runtime) = (self.clone(), release.clone(), Handle::current());
        let (context, run_ids) = (release.context(access, url), release.run_ids());
        let write = move || {
            let (manifest, context, report) = (&manifest, &context, &*release.report);
            let dossier =
                Dossier { manifest, context, report, policy: &policy, records, log: &log };
            let mut bundle = BundleWriter::new(temporary::file()?, &dossier)?;
            let baseline = manifest.baseline.iter().zip(release.baseline_run_id);
            for (source, run_id) in [(&manifest.run, release.run_id)].into_iter().chain(baseline) {
                runtime.block_on(store.add_run(&mut bundle, source, run_id))?;
            }
            let mut file = bundle.finish()?;
            seal(&mut file, &key)?;
            file.rewind()?;
            Ok(file)
        };
        self.with_room_for_runs(&run_ids, self.heavy(write)).await?
    }

    async fn add_run(
        &self,
        bundle: &mut BundleWriter<File>,
        source: &Source,
        id: i64,
    ) -> Result<()> {
        if source.has_trials {
            let run =
                runs::load(&self.caches, &mut *self.pool.acquire().await?, id, &source.corrections)
                    .await?;
            bundle.add_trials(source, &run)?;
        }
        for file in source.files.iter().filter(|_| !source.is_pruned) {
            let (out, mut size) = (bundle.start_upload(source, file)?, 0);
            let mut blocks = pin!(self.artifact_bytes(id, file.position));
            while let Some(block) = blocks.try_next().await? {
                out.write_all(&block)?;
                size += block.len() as i64;
            }
            if size != file.size {
                return Err(Error::Conflict("The files were dropped meanwhile. Ask again.".into()));
            }
        }
        Ok(())
    }

    async fn manifest(&self, access: &Access, release: &Release) -> Result<Manifest> {
        let history =
            sqlx::query_scalar!("SELECT history FROM reports WHERE release_id = $1", release.id);
        let baseline = match release.baseline {
            Some(number) => Some(self.source(&self.release(access, number).await?, release).await?),
            None => None,
        };
        let (log_head, log_problems) = self.check_log(access.project_id).await?;
        Ok(Manifest {
            log_head,
            log_problems,
            holdpoint_evidence: Manifest::LAYOUT,
            project: access.project().to_owned(),
            exported_at: Utc::now(),
            status: release.shown().to_string(),
            may_ship: release.may_ship,
            submitted_by: release.submitted_by.clone(),
            submitted_at: release.submitted_at,
            provenance: self.provenance(release).await?,
            history: serde_json::from_str(&history.fetch_one(&self.pool).await?)?,
            run: self.source(release, release).await?,
            baseline,
        })
    }

    async fn check_log(&self, project_id: i64) -> Result<(Option<SignedHead>, Vec<String>)> {
        self.sign_logs().await?;
        let mut tx = self.snapshot().await?;
        let (root, mut problems) = (self.root(&mut *tx).await?, Vec::new());
        chain::read(&mut tx, project_id, &mut problems).await?;
        Ok((Self::check_head(&mut tx, &root, project_id, &mut problems).await?, problems))
    }

    /// The run of `release`, as the gate was given it for `judged`.
    async fn source(&self, release: &Release, judged: &Release) -> Result<Source> {
        let options = sqlx::query_scalar!("SELECT options FROM runs WHERE id = $1", release.run_id);
        Ok(Source {
            release: release.number,
            build: release.build.clone(),
            rules_version: release.rules_version,
            options: serde_json::from_str(&options.fetch_one(&self.pool).await?)?,
            corrections: release.report.corrections.clone(),
            files: self.artifacts(release).await?,
            is_pruned: release.is_pruned,
            has_trials: release.is_pruned || release.rules_version != judged.rules_version,
        })
    }

    async fn records(
        &self,
        release: &Release,
    ) -> Result<BTreeMap<&'static str, serde_json::Value>> {
        let Checked { mut reviews, samples, .. } = self.checked(release).await?;
        let corrections = &release.report.corrections;
        let carried = |ledger: &Ledger| {
            let mut found = Vec::new();
            for it in corrections {
                let of_origin = ledger.reviews(it.reviewed_on)?.iter();
                let names = Vec::from_iter(ledger.policy()?.1.names_of(&it.class));
                let is_of =
                    |review: &&Review| names.iter().any(|name| review.is_of(name, &it.case_id));
                found.extend(of_origin.filter(is_of).cloned());
            }
            Ok(found)
        };
        let own = reviews.first().map(|it| it.release);
        let carried = self.ask(release.project_id, carried).await?;
        reviews.extend(carried.into_iter().filter(|it| Some(it.release) != own));
        let decisions = json!({ "decisions": release.decisions, "judgments": release.judgments });
        let reviews = json!({ "reviews": reviews, "samples": samples });
        Ok(BTreeMap::from([("decisions.json", decisions), ("reviews.json", reviews)]))
    }

    /// The entries about any release of its build, about its baseline, and about its policy.
    async fn log_of(&self, release: &Release) -> Result<Vec<LoggedEntry>> {
        let entries = sqlx::query_as!(
            LoggedEntry,
            r#"SELECT e.number, e.at, e.actor, e.event AS hashed, e.hash,
                 coalesce(before.hash, '') AS "previous!"
               FROM audit_entries e
               LEFT JOIN audit_entries before ON (before.chain, before.number) = ($1, e.number - 1)
               WHERE e.chain = $1 AND (
                 e.release = ANY(ARRAY(SELECT number FROM releases WHERE project_id = $1 AND build = $2) || $3::integer)
                 OR e.release IS NULL AND starts_with(e.event, $4))
               ORDER BY e.number"#,
            release.project_id,
            release.build,
            release.baseline,
            format!(r#"{{"action":"policy_saved","version":{},"#, release.policy_version),
        );
        Ok(entries.fetch_all(&self.pool).await?)
    }
}
