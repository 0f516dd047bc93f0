//! The part of a project's records that a ledger has been given, and how it asks for more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::failures::{Register, Wanted};
use super::reviews::{CaseRef, Cases, Graded, Review, ReviewScope, Sample};
use super::{
    Account, Adoption, Build, CaseResult, ClassRecord, Denial, Place, Recent, RecentFailure,
    ReleaseRecord, RunId, Time,
};
use crate::gate::report::Report;
use crate::gate::{Bars, BuildSeries, History, RunResults};
use crate::policy::{Policy, Rule};
use crate::run::Run;
use crate::run::corrections::Correction;

/// A project's records at one moment.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub now: Time,
    builds: BTreeMap<String, Build>,
    owners: BTreeMap<i32, Option<String>>,
    selections: BTreeMap<Selection, Vec<String>>,
    adoptions: BTreeMap<String, Option<Adoption>>,
    policies: BTreeMap<Option<i32>, (i32, Arc<Policy>)>,
    reports: BTreeMap<i32, Arc<Report>>,
    histories: BTreeMap<i32, History>,
    classes: BTreeMap<i32, Vec<ClassRecord>>,
    failures: BTreeMap<Span, Vec<RecentFailure>>,
    accounts: Option<Vec<Account>>,
    project: Option<Project>,
    bars: Option<Bars>,
    registers: BTreeMap<Wanted, Register>,
    results: BTreeMap<i32, RunResults>,
    case_results: BTreeMap<(i32, Cases), Vec<CaseResult>>,
    recent: BTreeMap<String, Vec<Recent>>,
    reviews: BTreeMap<ReviewScope, Vec<Review>>,
    samples: BTreeMap<i32, Vec<Sample>>,
    corrections: BTreeMap<i32, Vec<Correction>>,
    runs: Vec<(RunId, Arc<Run>)>,
    graded: BTreeMap<Cases, BTreeMap<RunId, Vec<Graded>>>,
    pub(super) scored: BTreeMap<RunId, Arc<ScoredRun>>,
    pub(super) series: BTreeMap<RunId, Arc<BuildSeries>>,
    pub(super) judged: BTreeMap<RunId, Arc<Judged>>,
}

/// A lookup, which takes no judgment. Each is answered by the [`Fact`] of the same name.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// Each must be read at one instant. An unknown id gives an empty build.
    Builds(Vec<String>),
    /// The id of a release's build.
    BuildOf(i32),
    Selection(Selection),
    /// Of a branch.
    Adoption(String),
    /// A version, or the one in force.
    Policy(Option<i32>),
    Report(i32),
    /// What the gate was told of the past when it judged a release.
    History(i32),
    Classes(i32),
    /// Those of the gated classes.
    Failures(Box<Span>),
    Accounts,
    Project,
    Bars,
    Register(Box<Wanted>),
    /// Of a release's gated classes.
    Results(i32),
    /// Of these attack cases, in the releases from this one on.
    CaseResults(i32, Cases),
    /// The `most` latest releases of a branch.
    Recent {
        branch: String,
        most: usize,
    },
    /// Oldest first.
    Reviews(ReviewScope),
    /// Those kept under a release.
    Samples(i32),
    /// Those with which each of these releases was judged.
    Corrections(Vec<i32>),
    /// A stored run, [with these corrections](Run::corrected).
    Run(RunId, Vec<Correction>),
    /// [`Graded::of`] each of these cases that each of these runs has.
    Graded(Vec<RunId>, Cases),
}

/// The ids of the builds that have a release like this, as it was last written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    /// Held, on one branch or on any.
    Held(Option<String>),
    /// Held, and expiring by this time.
    Due(Time),
    /// The `most` newest by their [`Place`], newest first.
    Newest { among: Among, before: Option<Place>, accepted_after: Option<Time>, most: usize },
    /// Approved on a branch, numbered `from` or later, and stopped by one of these rules.
    Approved { branch: String, from: i32, rules: Vec<Rule> },
    /// Numbered this or later.
    Since(i32),
    /// Numbered this or later, and with a recount.
    Recounted(i32),
    /// With this release as its baseline.
    ComparedWith(i32),
    /// With this digest of its files: the first two builds.
    SameFiles(String),
    /// With subjects whose digests include all of these or are among them, and with any release
    /// that has not passed or has a recount.
    SameSubjects(BTreeSet<String>),
}

/// Some releases whose builds have an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Among {
    Branch(String),
    PullRequest(i32),
}

/// The releases whose failures are wanted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// Any, if there is none.
    pub branch: Option<String>,
    pub from: i32,
    /// The first release that is left out.
    pub until: i32,
    /// The greatest [`Place::order`].
    pub up_to_order: i32,
    /// These classes are left out of a release in which their weight was under 3.
    pub but_of: Vec<String>,
    /// And so are these failures.
    pub but: Vec<CaseRef>,
}

/// What is true of a project as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    /// Of its releases; 0 without any.
    pub last_number: i32,
    pub is_archived: bool,
    /// An owner has started the gate from one of them.
    pub is_started: bool,
}

/// The answer to a [`Need`], or what the ledger has [worked out](Halt::Learns).
#[derive(Clone, Debug)]
pub enum Fact {
    Builds(Vec<(String, Build)>),
    BuildOf(i32, Option<String>),
    Selection(Selection, Vec<String>),
    Adoption(String, Option<Adoption>),
    Policy { asked: Option<i32>, version: i32, policy: Arc<Policy> },
    Report(i32, Arc<Report>),
    History(i32, Box<History>),
    Classes(i32, Vec<ClassRecord>),
    Failures(Span, Vec<RecentFailure>),
    Accounts(Vec<Account>),
    Project(Project),
    Bars(Bars),
    Register(Wanted, Register),
    Results(i32, RunResults),
    CaseResults(i32, Cases, Vec<CaseResult>),
    Recent(String, Vec<Recent>),
    Reviews(ReviewScope, Vec<Review>),
    Samples(i32, Vec<Sample>),
    Corrections(Vec<(i32, Vec<Correction>)>),
    Run(RunId, Arc<Run>),
    Graded(Cases, Vec<(RunId, Vec<Graded>)>),
    Scored(RunId, Arc<ScoredRun>),
    Series(RunId, Arc<BuildSeries>),
    Judged(RunId, Arc<Judged>),
}

/// What must be known of a run before its past can be looked up.
#[derive(Debug)]
pub struct ScoredRun {
    pub(super) results: RunResults,
    pub(super) series: BuildSeries,
    /// The baseline's cases that it [lacks](crate::gate::left_out).
    pub(super) left_out: Cases,
}

/// The gate's report on a run, with all that it was made from.
#[derive(Debug)]
pub struct Judged {
    /// With the reviews applied.
    pub run: Arc<Run>,
    pub policy: Arc<Policy>,
    pub baseline: Option<(i32, Arc<Run>)>,
    pub history: History,
    pub report: Report,
}

/// Why a ledger gives no answer.
#[derive(Clone, Debug)]
pub enum Halt {
    /// Fetch this, let the ledger [learn](Ledger::learn) it, and ask again.
    Needs(Need),
    /// It has done slow work. Let it learn the result, and ask again.
    Learns(Box<Fact>),
    Denied(Denial),
}

pub type Answer<T> = Result<T, Halt>;

impl From<Denial> for Halt {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}

pub(super) fn conflict(reason: impl Into<String>) -> Halt {
    Denial::Conflict(reason.into()).into()
}

pub(super) fn invalid(problem: impl Into<String>) -> Halt {
    Denial::Invalid(vec![problem.into()]).into()
}

/// Why the answer is no, if it is. What the ledger needs first is still asked for.
pub(super) fn denial_of<T>(answer: Answer<T>) -> Answer<Option<Denial>> {
    match answer {
        Err(Halt::Denied(denial)) => Ok(Some(denial)),
        other => other.map(|_| None),
    }
}

fn or_ask<T>(known: Option<T>, need: impl FnOnce() -> Need) -> Answer<T> {
    known.ok_or_else(|| Halt::Needs(need()))
}

/// Asks for all that are missing at once.
fn all_or_ask<'a, K: Ord + Clone, V>(
    known: &'a BTreeMap<K, V>,
    keys: &[K],
    need: impl FnOnce(Vec<K>) -> Need,
) -> Answer<Vec<&'a V>> {
    let missing = || keys.iter().filter(|key| !known.contains_key(key)).cloned().collect();
    or_ask(keys.iter().map(|key| known.get(key)).collect(), || need(missing()))
}

impl Ledger {
    pub fn new(now: Time) -> Self {
        Self { now, ..Self::default() }
    }

    pub fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Builds(builds) => {
                for (id, build) in builds {
                    self.owners
                        .extend(build.releases.iter().map(|it| (it.number, Some(id.clone()))));
                    self.builds.insert(id, build);
                }
            }
            Fact::BuildOf(number, id) => _ = self.owners.insert(number, id),
            Fact::Selection(selection, ids) => _ = self.selections.insert(selection, ids),
            Fact::Adoption(branch, adoption) => _ = self.adoptions.insert(branch, adoption),
            Fact::Policy { asked, version, policy } => {
                self.policies.insert(Some(version), (version, policy.clone()));
                self.policies.insert(asked, (version, policy));
            }
            Fact::Report(number, report) => _ = self.reports.insert(number, report),
            Fact::Classes(number, classes) => _ = self.classes.insert(number, classes),
            Fact::History(number, history) => _ = self.histories.insert(number, *history),
            Fact::Failures(span, failures) => _ = self.failures.insert(span, failures),
            Fact::Accounts(accounts) => self.accounts = Some(accounts),
            Fact::Reviews(scope, reviews) => _ = self.reviews.insert(scope, reviews),
            Fact::Samples(number, samples) => _ = self.samples.insert(number, samples),
            Fact::Project(project) => self.project = Some(project),
            Fact::Bars(bars) => self.bars = Some(bars),
            Fact::Register(wanted, register) => _ = self.registers.insert(wanted, register),
            Fact::Results(number, results) => _ = self.results.insert(number, results),
            Fact::Recent(branch, releases) => _ = self.recent.insert(branch, releases),
            Fact::CaseResults(from, cases, it) => _ = self.case_results.insert((from, cases), it),
            Fact::Corrections(corrections) => self.corrections.extend(corrections),
            Fact::Run(id, run) => self.runs.push((id, run)),
            Fact::Graded(cases, graded) => self.graded.entry(cases).or_default().extend(graded),
            Fact::Scored(id, scored) => _ = self.scored.insert(id, scored),
            Fact::Series(id, series) => _ = self.series.insert(id, series),
            Fact::Judged(id, judged) => _ = self.judged.insert(id, judged),
        }
    }

    pub fn build(&self, id: &str) -> Answer<&Build> {
        or_ask(self.builds.get(id), || Need::Builds(vec![id.to_owned()]))
    }

    pub fn builds(&self, ids: &[String]) -> Answer<Vec<&Build>> {
        all_or_ask(&self.builds, ids, Need::Builds)
    }

    pub fn release(&self, number: i32) -> Answer<&ReleaseRecord> {
        let unknown = || Halt::from(Denial::NotFound("release"));
        let id = or_ask(self.owners.get(&number), || Need::BuildOf(number))?;
        let releases = &self.build(id.as_ref().ok_or_else(unknown)?)?.releases;
        let found = releases.binary_search_by_key(&number, |it| it.number);
        Ok(&releases[found.map_err(|_| unknown())?])
    }

    /// The policy in force, with its version.
    pub fn policy(&self) -> Answer<(i32, &Arc<Policy>)> {
        let (version, policy) = or_ask(self.policies.get(&None), || Need::Policy(None))?;
        Ok((*version, policy))
    }

    pub fn accounts(&self) -> Answer<&[Account]> {
        or_ask(self.accounts.as_deref(), || Need::Accounts)
    }

    pub(super) fn policy_of(&self, release: &ReleaseRecord) -> Answer<&Arc<Policy>> {
        let version = Some(release.policy_version);
        Ok(&or_ask(self.policies.get(&version), || Need::Policy(version))?.1)
    }

    pub(super) fn select(&self, selection: Selection) -> Answer<Vec<&Build>> {
        self.builds(or_ask(self.selections.get(&selection), || Need::Selection(selection))?)
    }

    pub(super) fn adoption(&self, branch: &str) -> Answer<Option<&Adoption>> {
        Ok(or_ask(self.adoptions.get(branch), || Need::Adoption(branch.to_owned()))?.as_ref())
    }

    pub(super) fn report(&self, number: i32) -> Answer<&Report> {
        Ok(or_ask(self.reports.get(&number), || Need::Report(number))?)
    }

    pub(super) fn classes(&self, number: i32) -> Answer<&[ClassRecord]> {
        Ok(or_ask(self.classes.get(&number), || Need::Classes(number))?)
    }

    pub(super) fn stored_history(&self, number: i32) -> Answer<&History> {
        or_ask(self.histories.get(&number), || Need::History(number))
    }

    pub(super) fn failures(&self, span: Span) -> Answer<&[RecentFailure]> {
        Ok(or_ask(self.failures.get(&span), || Need::Failures(span.into()))?)
    }

    pub fn bars(&self) -> Answer<&Bars> {
        or_ask(self.bars.as_ref(), || Need::Bars)
    }

    pub(super) fn register(&self, wanted: Wanted) -> Answer<&Register> {
        or_ask(self.registers.get(&wanted), || Need::Register(wanted.into()))
    }

    pub(super) fn results(&self, number: i32) -> Answer<&RunResults> {
        or_ask(self.results.get(&number), || Need::Results(number))
    }

    pub(super) fn case_results(&self, from: i32, cases: &Cases) -> Answer<&[CaseResult]> {
        let key = (from, cases.clone());
        Ok(or_ask(self.case_results.get(&key), || Need::CaseResults(from, key.1))?)
    }

    pub(super) fn recent(&self, branch: &str, most: usize) -> Answer<&[Recent]> {
        Ok(or_ask(self.recent.get(branch), || Need::Recent { branch: branch.to_owned(), most })?)
    }

    pub(super) fn reviews_in(&self, scope: ReviewScope) -> Answer<&[Review]> {
        Ok(or_ask(self.reviews.get(&scope), || Need::Reviews(scope))?)
    }

    pub(super) fn samples_under(&self, number: i32) -> Answer<&[Sample]> {
        Ok(or_ask(self.samples.get(&number), || Need::Samples(number))?)
    }

    pub(super) fn corrections(&self, numbers: &[i32]) -> Answer<Vec<&Vec<Correction>>> {
        all_or_ask(&self.corrections, numbers, Need::Corrections)
    }

    /// `corrections` are in the order of their classes and cases.
    pub(super) fn run(&self, id: RunId, corrections: &[Correction]) -> Answer<&Arc<Run>> {
        let known = self.runs.iter().find(|it| it.0 == id && it.1.corrections == corrections);
        Ok(&or_ask(known, || Need::Run(id, corrections.to_vec()))?.1)
    }

    pub(super) fn graded(&self, runs: &[RunId], cases: &Cases) -> Answer<Vec<&[Graded]>> {
        static NONE: BTreeMap<RunId, Vec<Graded>> = BTreeMap::new();
        if cases.is_empty() {
            return Ok(vec![&[]; runs.len()]);
        }
        let known = self.graded.get(cases).unwrap_or(&NONE);
        let graded = all_or_ask(known, runs, |runs| Need::Graded(runs, cases.clone()))?;
        Ok(graded.into_iter().map(Vec::as_slice).collect())
    }

    pub(super) fn project(&self) -> Answer<&Project> {
        or_ask(self.project.as_ref(), || Need::Project)
    }

    pub(super) fn last_number(&self) -> Answer<i32> {
        Ok(self.project()?.last_number)
    }
}
