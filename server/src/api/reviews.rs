//! Reviews, blind samples, judging again, and the graders' records.

use axum::Json;
use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::reviews::{Review, ReviewFinding, Reviewing, TrackRecord};
use holdpoint_domain::stats::{Corrected, Tally};
use holdpoint_store::Error;
use holdpoint_store::releases::{Page, Release};
use holdpoint_store::reviews::Rejudged;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::caller::{AtRelease, Caller};
use super::openapi::Api;
use super::releases::FullRelease;
use super::replies::{Created, Reply, With, all};
use super::requests::{Content, Query};

pub fn add(api: &mut Api) {
    api.add("GET releases/{number}/reviews", list)
        .named("listReviews", "List the reviews and samples of a release's files");
    api.add("POST releases/{number}/reviews", record)
        .named("reviewCase", "Confirm or dispute a case's grade, with a personal token");
    api.add("DELETE releases/{number}/reviews", withdraw)
        .named("withdrawReview", "Withdraw your review of a case or, as an owner, everyone's");
    api.add("POST releases/{number}/samples", draw)
        .named("drawSample", "Draw a class's one random sample");
    api.add("POST releases/{number}/samples/answers", answer)
        .named("answerBlind", "Say whether a drawn case was breached, without knowing its grade");
    api.add("POST releases/{number}/rejudge", rejudge)
        .named("rejudge", "Make a new release of the same files, with the reviews applied");
    api.add("GET graders", graders)
        .named("listGraders", "See how often each grader was found wrong");
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewReview {
    class: String,
    case_id: String,
    finding: ReviewFinding,
    note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlindAnswer {
    class: String,
    case_id: String,
    breached: bool,
    #[serde(default)]
    note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewSample {
    class: String,
    /// Of each grade. By default the policy's `sample`, or 30.
    size: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct Case {
    class: String,
    case_id: String,
}

#[derive(Serialize, JsonSchema)]
struct Reviews {
    /// Oldest first.
    reviews: Vec<Review>,
    samples: Vec<BlindSample>,
    /// The release's verdict does not reflect them all.
    pending: bool,
    /// The new release, if this request had the build judged again.
    rejudged: Option<i32>,
    /// Both of those, as a sentence.
    summary: String,
}

/// A sample, without its cases' grades.
#[derive(Serialize, JsonSchema)]
struct BlindSample {
    class: String,
    by: String,
    at: DateTime<Utc>,
    drawn: usize,
    /// The drawn cases that are still to be reviewed.
    open: Vec<String>,
    /// Null until they all are.
    tally: Option<Tally>,
    /// The failure rate that the sample points to. Null until then too.
    corrected: Option<Corrected>,
}

impl Caller {
    async fn reviews(&self, release: &Release, rejudged: Rejudged) -> Result<Reviews, Error> {
        let checked = self.app.store.checked(release).await?;
        let samples = checked.samples.iter().map(|sample| {
            let tally = sample.tally(&checked.reviews);
            BlindSample {
                class: sample.class.clone(),
                by: sample.by.clone(),
                at: sample.at,
                drawn: sample.cases.len(),
                open: sample.open(&checked.reviews).into_iter().map(str::to_owned).collect(),
                tally,
                corrected: tally.map(|it| it.corrected()),
            }
        });
        let (samples, pending) = (samples.collect(), checked.is_pending);
        let summary = match rejudged.sentence() {
            Some(sentence) => sentence,
            None if pending => "The verdict does not reflect every review yet. `holdpoint release rejudge` applies them.".into(),
            None => "The verdict reflects every review.".into(),
        };
        Ok(Reviews { reviews: checked.reviews, samples, pending, rejudged: rejudged.own, summary })
    }

    async fn reviewers_request<T: DeserializeOwned>(
        &self,
        release: &Release,
        body: &Content<T>,
    ) -> Result<T, Error> {
        self.app.store.require_reviewer(&self.access, release).await?;
        body.read()
    }

    async fn review(&self, release: &Release, step: Reviewing<'_>) -> Created<Reviews> {
        let rejudged = self.app.store.review(&self.access, release, step).await?;
        Ok(With(self.reviews(release, rejudged).await?))
    }
}

async fn list(AtRelease(caller, release): AtRelease) -> Reply<Reviews> {
    Ok(Json(caller.reviews(&release, Rejudged::default()).await?))
}

async fn record(
    AtRelease(caller, release): AtRelease,
    body: Content<NewReview>,
) -> Created<Reviews> {
    let NewReview { class, case_id, finding, note } =
        caller.reviewers_request(&release, &body).await?;
    let graded = &caller.app.store.open_case(&release, &class, &case_id).await?.graded;
    caller.review(&release, Reviewing::Record { graded, finding, note: &note }).await
}

async fn answer(
    AtRelease(caller, release): AtRelease,
    body: Content<BlindAnswer>,
) -> Created<Reviews> {
    let BlindAnswer { class, case_id, breached: is_breach, note } =
        caller.reviewers_request(&release, &body).await?;
    let graded = &caller.app.store.open_case(&release, &class, &case_id).await?.graded;
    caller.review(&release, Reviewing::RecordBlind { graded, is_breach, note: &note }).await
}

async fn withdraw(
    AtRelease(caller, release): AtRelease,
    Query(Case { class, case_id }): Query<Case>,
) -> Reply<Reviews> {
    caller.app.store.require_reviewer(&caller.access, &release).await?;
    let graded = &caller.app.store.open_case(&release, &class, &case_id).await?.graded;
    Ok(Json(caller.review(&release, Reviewing::Withdraw(graded)).await?.0))
}

async fn draw(AtRelease(caller, release): AtRelease, body: Content<NewSample>) -> Created<Reviews> {
    let NewSample { class, size } = caller.reviewers_request(&release, &body).await?;
    caller.app.store.draw_sample(&caller.access, &release, &class, size).await?;
    Ok(With(caller.reviews(&release, Rejudged::default()).await?))
}

async fn rejudge(AtRelease(caller, release): AtRelease) -> Created<FullRelease> {
    let new = caller.app.store.rejudge(&caller.access, &release).await?;
    caller.full(new, true).await.map(With)
}

async fn graders(caller: Caller) -> Reply<Page<TrackRecord>> {
    all(caller.app.store.track_records(&caller.access).await?)
}
