//! The part of a project's records that a ledger has been given, and how it asks for more.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::failures::{Register, Wanted};
use super::growth::RECENT_RELEASES;
use super::reviews::{Review, ReviewScope, Sample};
use super::{Account, Adoption, Bars, Build, ClassRecord, Entry, Failure, Recent, Time};
use crate::gate::RunResults;
use crate::gate::report::Report;
use crate::policy::{Policy, Rule};

/// A project's records at one moment.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub now: Time,
    builds: BTreeMap<String, Build>,
    owners: BTreeMap<i32, Option<String>>,
    selections: BTreeMap<Selection, Vec<String>>,
    adoptions: BTreeMap<String, Option<Adoption>>,
    policies: BTreeMap<Option<i32>, (i32, Arc<Policy>)>,
    reports: BTreeMap<i32, Arc<Report>>,
    classes: BTreeMap<i32, Vec<ClassRecord>>,
    failures: BTreeMap<(Option<String>, i32, Vec<String>), Vec<Failure>>,
    accounts: Option<Vec<Account>>,
    last_number: Option<i32>,
    bars: Option<Bars>,
    registers: BTreeMap<Wanted, Register>,
    results: BTreeMap<i32, RunResults>,
    recent: BTreeMap<String, Vec<Recent>>,
    has_accepted: Option<bool>,
    reviews: BTreeMap<ReviewScope, Vec<Review>>,
    samples: BTreeMap<i32, Vec<Sample>>,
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
    Classes(i32),
    /// Those of one branch or of all together, whose latest release is `from` or later.
    Failures {
        branch: Option<String>,
        from: i32,
        /// Of these classes, only those whose weight-3 release is that late too.
        but_of: Vec<String>,
    },
    Accounts,
    /// Of the project's releases; 0 without any.
    LastNumber,
    Bars,
    Register(Box<Wanted>),
    /// Of a release's gated classes.
    Results(i32),
    /// The `most` latest releases of a branch.
    Recent {
        branch: String,
        most: usize,
    },
    /// Whether any release is passed, approved or revoked.
    HasAccepted,
    /// Oldest first.
    Reviews(ReviewScope),
    /// Those kept under a release.
    Samples(i32),
}

/// The ids of the builds that have a release like this, as it was last written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    /// Held, on one branch or on any.
    Held(Option<String>),
    /// Held, and expiring by this time.
    Due(Time),
    /// Accepted on a branch, perhaps after some time: the `most` newest builds, newest first.
    Accepted { branch: String, after: Option<Time>, most: usize },
    /// Approved on a branch, numbered `from` or later, and stopped by one of these rules.
    Approved { branch: String, from: i32, rules: Vec<Rule> },
}

/// The answer to a [`Need`].
#[derive(Clone, Debug)]
pub enum Fact {
    Builds(Vec<(String, Build)>),
    BuildOf(i32, Option<String>),
    Selection(Selection, Vec<String>),
    Adoption(String, Option<Adoption>),
    Policy { asked: Option<i32>, version: i32, policy: Arc<Policy> },
    Report(i32, Arc<Report>),
    Classes(i32, Vec<ClassRecord>),
    Failures { branch: Option<String>, from: i32, but_of: Vec<String>, failures: Vec<Failure> },
    Accounts(Vec<Account>),
    LastNumber(i32),
    Bars(Bars),
    Register(Wanted, Register),
    Results(i32, RunResults),
    Recent(String, Vec<Recent>),
    HasAccepted(bool),
    Reviews(ReviewScope, Vec<Review>),
    Samples(i32, Vec<Sample>),
}

/// Why something cannot be done, in a sentence for whoever asked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Denial {
    /// Not by this actor.
    #[error("{0}")]
    Forbidden(String),
    /// Not as things stand.
    #[error("{0}")]
    Conflict(String),
    /// Not with what was typed.
    #[error("{}", .0.join(" "))]
    Invalid(Vec<String>),
    #[error("There is no such {0}.")]
    NotFound(&'static str),
}

/// Why a ledger gives no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// Let it [learn](Ledger::learn) this, and ask again.
    Needs(Need),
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

fn or_ask<T>(known: Option<T>, need: impl FnOnce() -> Need) -> Answer<T> {
    known.ok_or_else(|| Halt::Needs(need()))
}

impl Ledger {
    pub fn new(now: Time) -> Self {
        Self {
            now,
            builds: BTreeMap::new(),
            owners: BTreeMap::new(),
            selections: BTreeMap::new(),
            adoptions: BTreeMap::new(),
            policies: BTreeMap::new(),
            reports: BTreeMap::new(),
            classes: BTreeMap::new(),
            failures: BTreeMap::new(),
            accounts: None,
            last_number: None,
            bars: None,
            registers: BTreeMap::new(),
            results: BTreeMap::new(),
            recent: BTreeMap::new(),
            has_accepted: None,
            reviews: BTreeMap::new(),
            samples: BTreeMap::new(),
        }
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
            Fact::Failures { branch, from, but_of, failures } => {
                self.failures.insert((branch, from, but_of), failures);
            }
            Fact::Accounts(accounts) => self.accounts = Some(accounts),
            Fact::Reviews(scope, reviews) => _ = self.reviews.insert(scope, reviews),
            Fact::Samples(number, samples) => _ = self.samples.insert(number, samples),
            Fact::LastNumber(number) => self.last_number = Some(number),
            Fact::Bars(bars) => self.bars = Some(bars),
            Fact::Register(wanted, register) => _ = self.registers.insert(wanted, register),
            Fact::Results(number, results) => _ = self.results.insert(number, results),
            Fact::Recent(branch, releases) => _ = self.recent.insert(branch, releases),
            Fact::HasAccepted(has_accepted) => self.has_accepted = Some(has_accepted),
        }
    }

    pub fn build(&self, id: &str) -> Answer<&Build> {
        or_ask(self.builds.get(id), || Need::Builds(vec![id.to_owned()]))
    }

    /// Asks for all that are missing at once.
    pub fn builds(&self, ids: &[String]) -> Answer<Vec<&Build>> {
        let missing: Vec<_> = ids.iter().filter(|id| !self.builds.contains_key(*id)).collect();
        or_ask(missing.is_empty().then(|| ids.iter().map(|id| &self.builds[id]).collect()), || {
            Need::Builds(missing.into_iter().cloned().collect())
        })
    }

    pub fn release(&self, number: i32) -> Answer<&Entry> {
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

    pub(super) fn policy_of(&self, release: &Entry) -> Answer<&Policy> {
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

    pub(super) fn failures(
        &self,
        branch: Option<&str>,
        from: i32,
        but_of: &[String],
    ) -> Answer<&[Failure]> {
        let key = (branch.map(str::to_owned), from, but_of.to_vec());
        Ok(or_ask(self.failures.get(&key), || Need::Failures {
            branch: key.0,
            from,
            but_of: key.2,
        })?)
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

    pub(super) fn recent(&self, branch: &str) -> Answer<&[Recent]> {
        let need = || Need::Recent { branch: branch.to_owned(), most: RECENT_RELEASES };
        Ok(or_ask(self.recent.get(branch), need)?)
    }

    pub(super) fn has_accepted(&self) -> Answer<bool> {
        or_ask(self.has_accepted, || Need::HasAccepted)
    }

    pub(super) fn reviews_in(&self, scope: ReviewScope) -> Answer<&[Review]> {
        Ok(or_ask(self.reviews.get(&scope), || Need::Reviews(scope))?)
    }

    pub(super) fn samples_under(&self, number: i32) -> Answer<&[Sample]> {
        Ok(or_ask(self.samples.get(&number), || Need::Samples(number))?)
    }

    pub(super) fn last_number(&self) -> Answer<i32> {
        or_ask(self.last_number, || Need::LastNumber)
    }
}
