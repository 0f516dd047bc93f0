//! Releases, from their submission to their last status.

mod additions;
mod contents;
pub(crate) mod decisions;
mod holds;
pub(crate) mod judgments;
mod list;
mod next;
mod retention;
mod shards;
mod start;
mod submit;

use std::ops::Deref;
use std::sync::Arc;

use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::ledger::{
    Act, Actor, Answer, AskedOn, Baseline, Fact, Found, Hold, Ledger, Requirements,
};
use holdpoint_exports::Context;
use sqlx::PgConnection;
use tokio::sync::Mutex;

pub use decisions::RecordedDecision;
pub use holds::WaitingHold;
pub use judgments::{ClassNote, Judgment};
pub use list::{Page, ReleaseFilter, Summary};
pub use start::Proposal;
pub use submit::{Received, Submission, Submitted};

use crate::ledger::{Fetcher, load_report};
use crate::memo::Memo;
use crate::{Access, Error, Result, Store};

/// A release in full. Having one is proof that the caller may read it.
#[derive(Clone, Debug)]
pub struct Release {
    pub(crate) id: i64,
    pub(crate) project_id: i64,
    pub(crate) run_id: i64,
    pub(crate) baseline_run_id: Option<i64>,
    /// What was looked up to load it, which a page's further questions mostly need too.
    fetcher: Arc<Mutex<Fetcher>>,
    pub(crate) memo: Memo,
    pub summary: Summary,
    pub baseline_build: Option<String>,
    pub policy_signed_by: String,
    pub trial_count: i64,
    /// Its artifacts and transcripts have been dropped.
    pub is_pruned: bool,
    pub hold: Option<Hold>,
    /// The people who can approve it now.
    pub waits_for: Vec<String>,
    /// Why its open hold cannot be approved as it stands.
    pub obstacle: Option<String>,
    /// Its hold has expired, and an owner could renew it.
    pub is_renewable: bool,
    /// It is blocked in a project that has accepted nothing, so a start is the way out.
    pub is_startable: bool,
    pub decisions: Arc<Vec<RecordedDecision>>,
    pub judgments: Vec<Judgment>,
    pub report: Arc<Report>,
}

impl Deref for Release {
    type Target = Summary;

    fn deref(&self) -> &Summary {
        &self.summary
    }
}

impl Release {
    /// Its hold, while that is open.
    pub fn open_hold(&self) -> Option<&Hold> {
        self.hold.as_ref().filter(|_| self.status == Status::Held)
    }

    /// Its run, and its baseline's.
    pub(crate) fn run_ids(&self) -> Vec<i64> {
        [self.run_id].into_iter().chain(self.baseline_run_id).collect()
    }

    /// What an export says of it. `url` is its page.
    pub fn context(&self, access: &Access, url: String) -> Context {
        Context {
            project: Some(access.project().to_owned()),
            number: Some(self.number),
            build: Some(self.build.clone()),
            status: Some(self.shown()),
            is_started: self.start.is_some(),
            url: Some(url),
        }
    }

    /// What the next approval must cover.
    pub fn requirements(&self) -> Requirements<'_> {
        Requirements::new(&self.report, |class| self.judgments.iter().any(|it| it.class == class))
    }
}

impl Store {
    pub async fn release(&self, access: &Access, number: i32) -> Result<Release> {
        self.load_release(&mut *self.pool.acquire().await?, access.project_id, number).await
    }

    /// A release as it stood when `access` was opened, for a request that changes nothing. It is
    /// mostly made from earlier lookups.
    pub async fn release_to_show(&self, access: &Access, number: i32) -> Result<Release> {
        let memo = Memo { moment: access.moment, ..self.no_memo(access.project_id) };
        self.load_release_with(&mut *self.pool.acquire().await?, memo, number).await
    }

    /// What answers for a build.
    pub async fn find_build(&self, access: &Access, id: &str, on: AskedOn<'_>) -> Result<Found> {
        let find = |ledger: &Ledger| ledger.find(id.trim(), on);
        self.ask(access.project_id, find).await?.ok_or(Error::NotFound("build"))
    }

    /// What a build submitted now would be compared with; without a branch, on the main one.
    pub async fn baseline(
        &self,
        access: &Access,
        branch: Option<&str>,
    ) -> Result<Option<Baseline>> {
        self.ask(access.project_id, |ledger| ledger.baseline(branch)).await
    }

    /// The same for a release's branch, as it stood when the release was loaded.
    pub async fn baseline_beside(&self, release: &Release) -> Result<Option<Baseline>> {
        self.ask_about(release, |ledger| ledger.baseline(Some(&release.branch))).await
    }

    /// What the caller can do to a release now.
    pub async fn acts(&self, access: &Access, release: &Release) -> Result<Vec<Act>> {
        let actor = access.actor();
        self.ask_about(release, |ledger| ledger.acts(&actor, release.number)).await
    }

    /// Why the caller cannot do something to a release, if they cannot.
    pub async fn denial(
        &self,
        access: &Access,
        release: &Release,
        act: Act,
    ) -> Result<Option<String>> {
        let actor = access.actor();
        let denial = self.ask_about(release, |it| it.denial(&actor, release.number, act)).await?;
        Ok(denial.map(|denial| denial.to_string()))
    }

    /// The approvers and owners whom a release's hold could name besides.
    pub async fn addable(&self, release: &Release) -> Result<Vec<String>> {
        self.ask_about(release, |ledger| ledger.addable(release.number)).await
    }

    /// Asks the ledger as it stood when the release was loaded.
    async fn ask_about<T>(
        &self,
        release: &Release,
        question: impl Fn(&Ledger) -> Answer<T>,
    ) -> Result<T> {
        let mut fetcher = release.fetcher.lock().await;
        if let Some(answer) = fetcher.recall(&question) {
            return Ok(answer);
        }
        fetcher.ask(&mut *self.pool.acquire().await?, question).await
    }

    pub(crate) async fn load_release(
        &self,
        database: &mut PgConnection,
        project_id: i64,
        number: i32,
    ) -> Result<Release> {
        self.load_release_with(database, self.no_memo(project_id), number).await
    }

    async fn load_release_with(
        &self,
        database: &mut PgConnection,
        memo: Memo,
        number: i32,
    ) -> Result<Release> {
        let project_id = memo.project_id;
        let (summary, mut fetcher) = self.summary(database, &memo, number).await?;
        let of_hold =
            |it: &Ledger| Ok((it.hold(number)?, it.waits_for(number)?, it.obstacle(number)?));
        let (hold, waits_for, obstacle) = fetcher.ask(database, of_hold).await?;
        let renewal = |ledger: &Ledger| ledger.denial(&Actor::the_gate(), number, Act::Renew);
        let is_renewable =
            summary.status == Status::Expired && fetcher.ask(database, renewal).await?.is_none();
        let row = sqlx::query!(
            r#"SELECT r.id, r.run_id, b.run_id AS "baseline_run_id?", b.build AS "baseline_build?",
                 signed_by, trial_count, pruned_at
               FROM releases r JOIN runs ON runs.id = r.run_id
               JOIN policies p ON (p.project_id, p.version) = (r.project_id, r.policy_version)
               LEFT JOIN releases b ON (b.project_id, b.number) = (r.project_id, r.baseline)
               WHERE r.project_id = $1 AND r.number = $2"#,
            project_id,
            number,
        );
        let row = async { Ok(row.fetch_one(&mut *database).await?) };
        let row = memo.get(("release", number), row).await?;
        let report = load_report(&self.caches, database, row.id).await?;
        fetcher.ledger.learn(Fact::Report(number, report.clone()));
        let is_judged =
            fetcher.ask(database, |it| Ok(!it.release(number)?.judged.is_empty())).await?;
        Ok(Release {
            id: row.id,
            project_id,
            run_id: row.run_id,
            baseline_run_id: row.baseline_run_id,
            summary,
            baseline_build: row.baseline_build.clone(),
            policy_signed_by: row.signed_by.clone(),
            trial_count: row.trial_count,
            is_pruned: row.pruned_at.is_some(),
            decisions: match hold {
                Some(_) => decisions::cached(&memo, database, row.id).await?,
                None => Arc::default(),
            },
            hold,
            waits_for,
            obstacle,
            is_renewable,
            is_startable: fetcher.ask(database, |ledger| ledger.is_startable(number)).await?,
            judgments: match is_judged {
                true => {
                    let load = judgments::load(database, row.id);
                    Arc::unwrap_or_clone(memo.get(("judgments", number), load).await?)
                }
                false => Vec::new(),
            },
            report,
            fetcher: Arc::new(fetcher.into()),
            memo,
        })
    }
}
