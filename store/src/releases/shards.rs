//! Keeping a run's shards until all have come, and putting their files together.

use std::collections::BTreeMap;
use std::fmt::Display;

use holdpoint_domain::ledger::{Awaited, Candidate, Intake, Ledger, Shard};
use holdpoint_readers::{Reader, Usage};

use super::submit::{Sent, Staged};
use crate::change::Change;
use crate::runs::{Upload, check_limits};
use crate::{Access, Error, Result, Store};
use holdpoint_exports::Artifact;
use holdpoint_exports::facts::capitalised;

/// How many incomplete runs are listed.
const MOST_LISTED: i64 = 200;

/// A shard's number, with the run and the files of one upload of it. `None` is the upload in hand.
type ShardUpload = (i32, Option<(i64, Vec<Artifact>)>);

/// By number, the latest upload of each shard that need not be read yet.
type Unread = BTreeMap<i32, i64>;

fn does_not_fit(limit: impl Display) -> Error {
    Error::TooLarge(format!(
        "This shard does not fit beside the build's other shards, retries included. \
         {limit} An owner can discard the shards so far on the project's page."
    ))
}

impl Store {
    /// The runs whose shards have not all come, newest first.
    pub async fn awaited(&self, access: &Access) -> Result<Vec<Awaited>> {
        let ids = sqlx::query_scalar!(
            "SELECT build FROM shard_sets WHERE project_id = $1 AND release IS NULL
             GROUP BY build ORDER BY max(started_at) DESC LIMIT $2",
            access.project_id,
            MOST_LISTED,
        );
        let ids = ids.fetch_all(&self.pool).await?;
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let awaited = |ledger: &Ledger| {
            let builds = ledger.builds(&ids)?.into_iter().zip(&ids);
            Ok(builds
                .flat_map(|(build, id)| build.shard_sets.iter().filter_map(|set| set.awaited(id)))
                .collect())
        };
        self.ask(access.project_id, awaited).await
    }

    /// Reads a shard, so that its own job hears of bad input, or with the last one the whole run.
    /// `None` if stored files went away meanwhile.
    pub(super) async fn stage_shard(
        &self,
        access: &Access,
        sent: &Sent,
        shard: Shard,
        intake: &Intake,
        mut own: Staged,
    ) -> Result<Option<Staged>> {
        let Some((upload, unread)) = self.gather(access, sent, shard, intake).await? else {
            return Ok(None);
        };
        let options = sent.options.clone();
        if let Intake::New { .. } = intake {
            return Staged::run(&upload, &options).await.map(Some);
        }
        let usage = self.heavy(move || upload.check(Reader::without_evidence(&options))).await??;
        let others = sqlx::query_scalar!(
            r#"SELECT usage AS "usage!" FROM runs WHERE id = ANY($1) AND usage IS NOT NULL"#,
            &Vec::from_iter(unread.into_values()),
        );
        let mut all = usage.clone();
        for other in others.fetch_all(&self.pool).await? {
            all.add(&serde_json::from_str::<Usage>(&other)?)
                .map_err(|limit| does_not_fit(format!("{}.", capitalised(limit.message))))?;
        }
        if let Staged::Part(files) = &mut own {
            files.usage = Some(usage);
        }
        Ok(Some(own))
    }

    /// The files of every shard in the order of their numbers or, while some are missing, those of
    /// this one's earlier uploads. Each is marked with its shard. What was added to the run comes last.
    async fn gather(
        &self,
        access: &Access,
        sent: &Sent,
        shard: Shard,
        intake: &Intake,
    ) -> Result<Option<(Upload, Unread)>> {
        let (Intake::Waits(set) | Intake::New { shards: Some(set), .. }) = intake else {
            return Err(Error::internal("a shard has no set"));
        };
        let stored = sqlx::query!(
            r#"SELECT run_id AS "run_id!", NULL::integer AS shard, '' AS "digest!", 0 AS "id!"
               FROM releases WHERE project_id = $1 AND number = $4
               UNION ALL
               SELECT run_id, shard, digest, id FROM shard_parts
               WHERE project_id = $1 AND build = $2 AND branch = $3 AND run_id IS NOT NULL
               ORDER BY 4"#,
            access.project_id,
            sent.candidate.build,
            sent.candidate.branch,
            set.release,
        );
        let stored = stored.fetch_all(&self.pool).await?;
        let own_index = i32::from(shard.index);
        let is_own = |index, digest: &str| (index, digest) == (own_index, &*sent.candidate.digest);
        let (mut uploads, mut additions) = (Vec::<ShardUpload>::new(), None);
        let mut unread = Unread::new();
        if let Some(release) = stored.iter().find(|it| it.shard.is_none()) {
            let files = self.artifacts_of(release.run_id).await?;
            let (files, added): (Vec<_>, _) =
                files.into_iter().partition(|it| it.addition.is_none());
            additions = Some((release.run_id, added));
            let same = |one: &Artifact, other: &Artifact| {
                (one.shard, one.is_retried) == (other.shard, other.is_retried)
            };
            for files in files.chunk_by(same) {
                uploads.push((files[0].shard.unwrap_or(0), Some((release.run_id, files.to_vec()))));
            }
            uploads.extend(intake.adds_part().then_some((own_index, None)));
        } else {
            for part in &set.parts {
                let (index, digest) = (i32::from(part.index), &part.digest);
                let found =
                    stored.iter().find(|it| (it.shard, &it.digest) == (Some(index), digest));
                match found {
                    _ if is_own(index, digest) => uploads.push((index, None)),
                    _ if !set.is_complete() && index != own_index => {
                        unread.extend(found.map(|it| (index, it.run_id)))
                    }
                    Some(it) => uploads
                        .push((index, Some((it.run_id, self.artifacts_of(it.run_id).await?)))),
                    None => return Ok(None),
                }
            }
        }
        uploads.sort_by_key(|(index, _)| *index);

        let mut whole = Upload::default();
        for (place, (index, files)) in uploads.iter().enumerate() {
            let is_retried = uploads.get(place + 1).is_some_and(|(next, _)| next == index);
            let first = whole.len();
            match files {
                None => whole.add_all(&sent.upload)?,
                Some((_, files)) if files.is_empty() => return Ok(None),
                Some((run_id, files)) => {
                    if !self.restore_files(&mut whole, *run_id, files).await? {
                        return Ok(None);
                    }
                }
            }
            whole.mark_from(first, Some(*index), is_retried);
        }
        if let Some((run_id, files)) = additions
            && !self.restore_files(&mut whole, run_id, &files).await?
        {
            return Ok(None);
        }
        Ok(Some((whole, unread)))
    }
}

impl Change {
    pub(super) async fn awaited(&mut self, candidate: &Candidate) -> Result<Awaited> {
        let Candidate { build, branch, .. } = candidate;
        let own =
            |it: &Ledger| Ok(it.build(build)?.shard_set(branch).and_then(|set| set.awaited(build)));
        self.ask(own).await?.ok_or(Error::NotFound("set of shards"))
    }

    /// Refuses shards that leave no room for a file of each that is missing.
    pub(super) async fn check_shards_fit(&mut self, awaited: &Awaited) -> Result<()> {
        let stored = sqlx::query!(
            r#"SELECT count(*) AS "files!", coalesce(sum(size), 0)::bigint AS "bytes!"
               FROM shard_parts JOIN artifacts USING (run_id)
               WHERE project_id = $1 AND build = $2 AND branch = $3"#,
            self.chain,
            awaited.build,
            awaited.branch,
        );
        let (stored, missing) = (stored.fetch_one(&mut *self.tx).await?, awaited.missing.len());
        check_limits(stored.files as usize + missing, stored.bytes as u64).map_err(does_not_fit)
    }

    pub(crate) async fn drop_shard_files(&mut self, build: &str, branch: &str) -> Result<()> {
        let runs = sqlx::query_scalar!(
            r#"SELECT run_id AS "run_id!" FROM shard_parts
               WHERE project_id = $1 AND build = $2 AND branch = $3 AND run_id IS NOT NULL"#,
            self.chain,
            build,
            branch,
        );
        let runs = runs.fetch_all(&mut *self.tx).await?;
        self.drop_runs(&runs).await
    }

    /// A shard that had come before needs no second copy.
    pub(super) async fn drop_unless_part(&mut self, run_id: i64) -> Result<()> {
        let part = sqlx::query!("SELECT id FROM shard_parts WHERE run_id = $1", run_id);
        match part.fetch_optional(&mut *self.tx).await? {
            Some(_) => Ok(()),
            None => self.drop_runs(&[run_id]).await,
        }
    }

    async fn drop_runs(&mut self, ids: &[i64]) -> Result<()> {
        sqlx::query!(
            "WITH blocks AS (DELETE FROM artifact_blocks WHERE run_id = ANY($1)),
               files AS (DELETE FROM artifacts WHERE run_id = ANY($1))
             DELETE FROM runs WHERE id = ANY($1)",
            ids,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
