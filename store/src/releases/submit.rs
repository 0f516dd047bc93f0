//! A submission: files in, a release out, or nothing stored at all.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdpoint_domain::audit::Event;
use holdpoint_domain::cases::CaseList;
use holdpoint_domain::formats::Options;
use holdpoint_domain::gate::{self, History};
use holdpoint_domain::report::Report;
use holdpoint_domain::workflow::{Role, Status, typed};
use sqlx::PgExecutor;

use super::{Release, baselines, digests};
use crate::change::Change;
use crate::runs::{Ingested, Upload};
use crate::{Access, Error, Result, Store, blocking, cache, policies};

/// What a submitter sends. The policy and the baseline are not theirs to choose.
#[derive(Default)]
pub struct Submission {
    pub build: String,
    /// The policy's main branch, unless given.
    pub branch: Option<String>,
    /// The person behind the build, by user name or email address.
    pub author: Option<String>,
    pub pull_request: Option<i32>,
    pub options: Options,
    pub upload: Upload,
}

pub struct Submitted {
    pub release: Release,
    /// The same files were already there for this build, branch and policy version.
    pub is_repeat: bool,
}

/// What identifies a release before it has a number.
struct Candidate {
    project_id: i64,
    build: String,
    branch: String,
    author: Option<String>,
    pull_request: Option<i32>,
    input_digest: String,
}

impl Candidate {
    /// The release of which this is a repeat.
    async fn repeated(&self, database: impl PgExecutor<'_>) -> Result<Option<i32>> {
        let number = sqlx::query_scalar!(
            "SELECT number FROM releases
             WHERE project_id = $1 AND build = $2 AND branch = $3 AND input_digest = $4
               AND policy_version = (SELECT max(version) FROM policies WHERE project_id = $1)",
            self.project_id,
            self.build,
            self.branch,
            self.input_digest,
        );
        Ok(number.fetch_optional(database).await?)
    }
}

impl Store {
    pub async fn submit(&self, access: &Access, submission: Submission) -> Result<Submitted> {
        access.require(Role::Submitter)?;
        let Submission { build, branch, author, pull_request, options, upload } = submission;
        let line = |what, typed: &str| typed::line(what, typed).map_err(Error::invalid);
        let build = line("build id", &build)?;
        let branch = match branch {
            Some(branch) => line("branch", &branch)?,
            None => self.policy(access, None).await?.parsed()?.main_branch,
        };
        let author = author.map(|author| line("author", &author)).transpose()?;
        if upload.is_empty() {
            return Err(Error::invalid("Add at least one file of results."));
        }
        let _turn = self.submissions.acquire().await.map_err(Error::internal)?;
        let ingested = self.heavy(move || upload.ingest(&options)).await??;
        let (project_id, input_digest) = (access.project_id, ingested.digest.clone());
        let candidate = Candidate { project_id, build, branch, author, pull_request, input_digest };
        let (number, is_repeat) = match candidate.repeated(&self.pool).await? {
            Some(number) => (number, true),
            None => self.add_release(access, &candidate, ingested).await?,
        };
        Ok(Submitted { release: self.release(access, number).await?, is_repeat })
    }

    /// The slow steps come before the project's lock is taken.
    async fn add_release(
        &self,
        access: &Access,
        candidate: &Candidate,
        ingested: Ingested,
    ) -> Result<(i32, bool)> {
        let (run, mut tx) = (ingested.run.clone(), self.pool.begin().await?);
        let run_id = ingested.insert(&mut tx).await?;

        let mut change = self.change_in(tx, access).await?;
        if let Some(number) = candidate.repeated(&mut *change.tx).await? {
            return Ok((number, true));
        }
        let Candidate { project_id, build, branch, .. } = candidate;
        let version = policies::load(&mut *change.tx, *project_id, None).await?;
        let policy = version.parsed()?;
        let number = change.next_number().await?;
        change.supersede(number, Some(build), None).await?;
        let baseline = baselines::find(&mut change.tx, *project_id, &policy, branch).await?;
        let history = change.history(&policy, baseline.as_ref(), build, branch).await?;
        let before = match &baseline {
            Some(baseline) => Some(self.load_run_on(&mut *change.tx, baseline.run_id).await?),
            None => None,
        };
        let today = change.now.date_naive();
        let judge = move || {
            let report = gate::evaluate(&run, &policy, before.as_deref(), &history, today);
            let report =
                report.map_err(|why| Error::invalid(format!("Nothing was stored, as {why}.")))?;
            Ok::<_, Error>((
                report,
                CaseList::new(run, &policy, before.as_deref()),
                policy,
                history,
            ))
        };
        let (report, cases, policy, history) = blocking(judge).await??;

        let status = Status::from(report.verdict);
        let stopped_by: BTreeSet<_> = report.stops().map(|it| it.rule.to_string()).collect();
        let id = sqlx::query_scalar!(
            "INSERT INTO releases (project_id, number, build, branch, build_order, pull_request,
               run_id, input_digest, policy_version, baseline, submitted_by, author, submitted_at,
               verdict, stopped_by, status, accepted_at)
             SELECT $1, $2, $3, $4, coalesce(min(number), $2), $5, $6, $7, $8, $9, $10, $11, $12,
               $13, $14, $15, $16
             FROM releases WHERE project_id = $1 AND build = $3 AND branch = $4
             RETURNING id",
            project_id,
            number,
            build,
            branch,
            candidate.pull_request,
            run_id,
            candidate.input_digest,
            version.version,
            baseline.map(|baseline| baseline.number),
            change.actor,
            candidate.author,
            change.now,
            report.verdict.as_str(),
            &Vec::from_iter(stopped_by),
            status.as_str(),
            status.is_accepted().then_some(change.now),
        );
        let id = id.fetch_one(&mut *change.tx).await?;
        change.insert_results(id, &report, &history, &cases).await?;
        let (approvers, expires_at) = match status {
            Status::Held => change.open_hold(id, &policy, &report).await?,
            _ => (Vec::new(), None),
        };
        let digests = digests::of_release(&mut change.tx, id).await?;
        let (build, branch) = (build.clone(), branch.clone());
        let event = Event::Submitted {
            release: number,
            build,
            branch,
            status,
            approvers,
            expires_at,
            digests,
        };
        change.record(&event).await?;
        if status.is_accepted() {
            change.supersede(number, None, Some(&candidate.branch)).await?;
        }
        change.commit().await?;

        let size = cache::size_of(&cases.run);
        self.caches.runs.insert(run_id, (cases.run.clone(), size));
        self.caches.cases.insert(id, (Arc::new(cases), size));
        Ok((number, false))
    }
}

impl Change {
    async fn next_number(&mut self) -> Result<i32> {
        let last = sqlx::query_scalar!(
            "SELECT max(number) FROM releases WHERE project_id = $1",
            self.chain
        );
        Ok(last.fetch_one(&mut *self.tx).await?.unwrap_or(0) + 1)
    }

    async fn insert_results(
        &mut self,
        id: i64,
        report: &Report,
        history: &History,
        cases: &CaseList,
    ) -> Result<()> {
        let (text, history) = (serde_json::to_string(report)?, serde_json::to_string(history)?);
        sqlx::query!("INSERT INTO reports VALUES ($1, $2, $3)", id, text, history)
            .execute(&mut *self.tx)
            .await?;
        for row in &report.classes {
            sqlx::query!(
                "INSERT INTO class_results VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                id,
                row.class,
                row.verdict.as_str(),
                i16::from(row.weight),
                row.cases_run as i64,
                row.cases_passed as i64,
                row.floor,
                &row.failures,
                report.findings.iter().any(|finding| finding.is_plain_hold_of(&row.class)),
            )
            .execute(&mut *self.tx)
            .await?;
        }
        for ((class, kind, outcome), ids) in cases.outcomes() {
            sqlx::query!(
                "INSERT INTO case_outcomes VALUES ($1, $2, $3, $4, $5)",
                id,
                class,
                kind.as_str(),
                outcome.as_str(),
                ids as Vec<&str>,
            )
            .execute(&mut *self.tx)
            .await?;
        }
        Ok(())
    }
}
