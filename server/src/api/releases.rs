//! Submitting and reading releases.

use std::sync::Arc;

use axum::Json;
use axum::http::request::Parts;
use chrono::{DateTime, Utc};
use holdpoint_domain::gate::next::Next;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::ledger::{Act, Approver, AskedOn, Elsewhere, Found, start_command};
use holdpoint_domain::score::cases::{CaseFilter, CaseRow};
use holdpoint_exports::{Artifact, Provenance};
use holdpoint_readers::add_options_to_form;
use holdpoint_store::cases::Matches;
use holdpoint_store::releases::{
    Judgment, Page, Received, RecordedDecision, Release, ReleaseFilter, Submission, Summary,
};
use holdpoint_web::{artifact_response, path_value, read_repeat, read_submission};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Problem;
use super::caller::{AtRelease, Caller};
use super::openapi::{Api, Binary};
use super::replies::{Answer, Bytes, Download, Either, Reply, Stored, With, all};
use super::requests::{Form, Query};
use super::shards::IncompleteRun;

const RELEASES_PER_PAGE: usize = 50;
const CASES_PER_PAGE: usize = 500;

pub fn add(api: &mut Api) {
    api.add("POST releases", submit).named("submitRelease", "Submit a run, and get its verdict");
    api.add("POST repeats", repeat)
        .named("repeatRelease", "Submit files by their hashes. On a 404, send the files");
    api.add("GET releases", list).named("listReleases", "List releases, newest first");
    api.add("GET releases/{number}", show).named("getRelease", "Get a release");
    api.add("GET builds/{build}", of_build)
        .named("getBuild", "Get a build's latest release. Ship only if `may_ship` is true");
    api.add("GET builds/{build}/next", next)
        .named("getNext", "List a build's cases that are missing, unanswered or worth a retest");
    api.add("GET releases/{number}/cases", cases)
        .named("listCases", "List a release's cases, worst first");
    api.add("GET releases/{number}/artifacts", artifacts)
        .named("listArtifacts", "List a release's uploaded files");
    api.add("GET releases/{number}/artifacts/{position}", artifact)
        .named("getArtifact", "Download an uploaded file, byte for byte");
}

/// A release without its hold, decisions and report.
#[derive(Serialize, JsonSchema)]
struct ListedRelease {
    project: String,
    #[serde(flatten)]
    fields: Summary,
    /// Its status as a sentence.
    summary: String,
    /// Its page.
    url: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Release")]
pub struct FullRelease {
    #[serde(flatten)]
    listed: ListedRelease,
    /// Null unless its verdict was a hold.
    hold: Option<Hold>,
    decisions: Arc<Vec<RecordedDecision>>,
    /// Those recorded apart from a decision.
    judgments: Vec<Judgment>,
    /// What the holder of this token could do to it now.
    acts: Vec<Act>,
    /// Its transcripts and uploaded files have been dropped under the retention setting.
    pruned: bool,
    /// Left out with `?brief=true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Arc<Report>>,
    /// Likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    provenance: Option<Provenance>,
}

#[derive(Serialize, JsonSchema)]
struct Hold {
    approvers: Vec<String>,
    /// The approvers without whom it cannot be approved.
    authorities: Vec<String>,
    /// Those who cannot approve it, since they submitted or wrote the build, or lack the role.
    unable: Vec<String>,
    quorum: u32,
    expires_at: DateTime<Utc>,
    renewed: bool,
    /// How many failing cases an approval must accept.
    failing_cases: u64,
    /// Stands for those cases, as a decision's `accept_all`. Null without the report.
    failures_digest: Option<String>,
}

impl Caller {
    fn listed(&self, fields: Summary) -> ListedRelease {
        let mut summary =
            format!("Release {} is {}: {}.", fields.number, fields.status, fields.meaning());
        summary.extend(fields.awaited.as_ref().map(|shards| format!(" {}", shards.sentence())));
        ListedRelease {
            project: self.access.project().to_owned(),
            url: self.url(fields.number),
            summary,
            fields,
        }
    }

    pub(super) async fn full(&self, release: Release, with_report: bool) -> Answer<FullRelease> {
        let acts = self.app.store.acts(&self.access, &release).await?;
        let provenance = match with_report {
            true => Some(self.app.store.provenance(&release).await?),
            false => None,
        };
        let silence = self.app.store.silence(&release, self.app.site.has_mail).await?;
        let asked = release.hold.as_ref().map(|_| release.requirements());
        let failing_cases = asked.as_ref().map_or(0, |it| it.case_count());
        let failures_digest = asked.filter(|_| with_report).map(|it| it.digest());
        let mut listed = self.listed(release.summary);
        listed.summary.extend(release.obstacle.or(silence).map(|it| format!(" {it}")));
        if release.is_startable {
            listed.summary += &format!(
                " Most first runs are stopped. To start from this one and stop only what is worse, \
                 an owner opens its page or runs: {}",
                start_command(&listed.project, &listed.fields.build)
            );
        }
        let report = with_report.then_some(release.report);
        let names = |all: &[Approver], is_listed: fn(&Approver) -> bool| {
            all.iter().filter(|it| is_listed(it)).map(|it| it.name.clone()).collect()
        };
        let hold = release.hold.map(|hold| Hold {
            approvers: names(&hold.approvers, |_| true),
            authorities: names(&hold.approvers, |it| it.is_authority),
            unable: names(&hold.approvers, |it| !it.can_count()),
            quorum: hold.quorum,
            expires_at: hold.expires_at,
            renewed: hold.renewed,
            failing_cases,
            failures_digest,
        });
        let (decisions, judgments) = (release.decisions, release.judgments);
        Ok(FullRelease {
            listed,
            hold,
            decisions,
            judgments,
            acts,
            pruned: release.is_pruned,
            report,
            provenance,
        })
    }

    /// The release that answers for the build that the route names.
    pub(super) async fn build(&self, parts: &mut Parts, on: AskedOn<'_>) -> Answer<Release> {
        let build: String = path_value(parts, "build", "build").await?;
        match self.app.store.find_build(&self.access, &build, on).await? {
            Found::Release(number) => Ok(self.app.store.release(&self.access, number).await?),
            Found::Shards(shards) => Err(Problem::Awaiting(shards.into())),
            Found::Elsewhere(releases) => {
                let branch = if let AskedOn::Branch(branch) = on { Some(branch) } else { None };
                Err(Problem::Elsewhere(Elsewhere::sentence(&releases, &build, branch), releases))
            }
        }
    }
}

/// A run to submit. It needs at least one file. A field that is a list is sent once for each item.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, transform = add_options_to_form)]
#[expect(dead_code, reason = "it describes what `read_submission` streams")]
struct SubmissionForm {
    /// A commit or a version.
    build: String,
    /// By default the policy's main branch.
    branch: Option<String>,
    /// The people behind the build, by user name, email address or name at GitHub or GitLab.
    author: Option<Vec<String>>,
    pull_request: Option<i32>,
    /// `I/N`: the files are shard I of N, which make one release once all have come.
    shard: Option<String>,
    /// True adds the files to the build's latest run on the branch, and judges them together.
    add: Option<bool>,
    /// `NAME@sha256:HEX`: an artifact that the verdict is for.
    subject: Option<Vec<String>>,
    /// Results, in any format that Holdpoint reads.
    file: Option<Vec<Binary>>,
    /// Results of a run without the defense.
    unguarded: Option<Vec<Binary>>,
    /// Results of an adaptive attack.
    adaptive: Option<Vec<Binary>>,
    /// Further tries at cases that failed.
    retest: Option<Vec<Binary>>,
    /// The same as `file`, compressed with zstd for the way. It is stored as it was before.
    file_zstd: Option<Vec<Binary>>,
    unguarded_zstd: Option<Vec<Binary>>,
    adaptive_zstd: Option<Vec<Binary>>,
    retest_zstd: Option<Vec<Binary>>,
}

async fn submit(
    caller: Caller,
    Form(request, _): Form<SubmissionForm>,
) -> Answer<Either<Stored<FullRelease>, With<202, IncompleteRun>>> {
    let mut submission = Submission::default();
    read_submission(&caller.access, request, &mut submission).await?;
    Ok(match caller.app.store.receive(&caller.access, submission).await? {
        Received::Release(it) => Either::One(Stored {
            is_new: !it.is_repeat,
            body: caller.full(it.release, true).await?,
        }),
        Received::Shard(awaited) => Either::Other(With(awaited.into())),
    })
}

/// A submission with each file's SHA-256 in its place.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, transform = add_options_to_form)]
#[expect(dead_code, reason = "it describes what `read_repeat` streams")]
struct RepeatForm {
    build: String,
    branch: Option<String>,
    author: Option<Vec<String>>,
    pull_request: Option<i32>,
    subject: Option<Vec<String>>,
    file_sha256: Option<Vec<String>>,
    unguarded_sha256: Option<Vec<String>>,
    adaptive_sha256: Option<Vec<String>>,
    retest_sha256: Option<Vec<String>>,
}

async fn repeat(caller: Caller, Form(request, _): Form<RepeatForm>) -> Reply<FullRelease> {
    let mut submission = Submission::default();
    let files = read_repeat(&caller.access, request, &mut submission).await?;
    let release = caller.app.store.repeat(&caller.access, submission, &files).await?;
    caller.full(release, true).await.map(Json)
}

async fn list(caller: Caller, Query(filter): Query<ReleaseFilter>) -> Reply<Page<ListedRelease>> {
    let Page { items, next } =
        caller.app.store.releases(&caller.access, &filter, RELEASES_PER_PAGE).await?;
    Ok(Json(Page {
        items: items.into_iter().map(|release| caller.listed(release)).collect(),
        next,
    }))
}

#[derive(Deserialize, JsonSchema)]
struct Detail {
    /// True leaves out the report, and each decision's accepted cases and judgments, for cheap polling.
    brief: Option<bool>,
}

impl Detail {
    async fn of(&self, caller: &Caller, mut release: Release) -> Reply<FullRelease> {
        let is_brief = self.brief == Some(true);
        if is_brief {
            release.decisions = Arc::new(release.decisions.iter().map(|it| it.brief()).collect());
        }
        caller.full(release, !is_brief).await.map(Json)
    }
}

async fn show(
    AtRelease(caller, release): AtRelease,
    Query(detail): Query<Detail>,
) -> Reply<FullRelease> {
    detail.of(&caller, release).await
}

#[derive(Deserialize, JsonSchema)]
pub struct OnBranch {
    /// Only a release of this branch is an answer. Whether a build may ship is otherwise asked of
    /// the main branch and the release branches.
    branch: Option<String>,
}

impl OnBranch {
    pub fn or<'a>(&'a self, otherwise: AskedOn<'a>) -> AskedOn<'a> {
        self.branch.as_deref().map_or(otherwise, |branch| AskedOn::Branch(branch.trim()))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Anywhere {
    /// True falls back on any other branch, such as a pull request's. Never deploy on that answer.
    any_branch: Option<bool>,
}

async fn of_build(
    caller: Caller,
    Query(detail): Query<Detail>,
    Query(branch): Query<OnBranch>,
    Query(Anywhere { any_branch }): Query<Anywhere>,
    mut parts: Parts,
) -> Reply<FullRelease> {
    let otherwise = if any_branch == Some(true) { AskedOn::Any } else { AskedOn::Deployed };
    let release = caller.build(&mut parts, branch.or(otherwise)).await?;
    detail.of(&caller, release).await
}

async fn next(caller: Caller, Query(branch): Query<OnBranch>, mut parts: Parts) -> Reply<Next> {
    let release = caller.build(&mut parts, branch.or(AskedOn::Any)).await?;
    Ok(Json(caller.app.store.next(&release).await?))
}

#[derive(Deserialize, JsonSchema)]
struct Skip {
    /// The `next` of the page before.
    skip: Option<usize>,
}

async fn cases(
    AtRelease(caller, release): AtRelease,
    Query(filter): Query<CaseFilter>,
    Query(Skip { skip }): Query<Skip>,
) -> Reply<Page<CaseRow>> {
    let Matches { list, positions: matches, .. } =
        caller.app.store.cases(&release, &filter).await?;
    let skip = skip.unwrap_or(0);
    let items = matches
        .iter()
        .skip(skip)
        .take(CASES_PER_PAGE)
        .map(|&it| list.row_under(it, &filter))
        .collect();
    let next = Some(skip.saturating_add(CASES_PER_PAGE)).filter(|next| *next < matches.len());
    Ok(Json(Page { items, next: next.map(|next| next as i64) }))
}

async fn artifacts(AtRelease(caller, release): AtRelease) -> Reply<Page<Artifact>> {
    all(caller.app.store.artifacts(&release).await?)
}

async fn artifact(
    AtRelease(caller, release): AtRelease,
    mut parts: Parts,
) -> Answer<Download<Bytes>> {
    let position = path_value(&mut parts, "position", "artifact").await?;
    Download::of(artifact_response(&caller.app.store, &release, position).await?)
}
