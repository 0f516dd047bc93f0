//! How the project in memory answers a ledger's needs.

use std::collections::BTreeMap;

use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::failures::{Tracked, Wanted};
use holdpoint_domain::ledger::reviews::{
    CaseRef, Cases, Graded, Review, ReviewFinding, ReviewScope,
};
use holdpoint_domain::ledger::*;
use holdpoint_domain::run::Run;
use holdpoint_domain::score::scoring::CaseOutcome;

use super::{Release, World};

fn pairs(cases: &Cases) -> impl Iterator<Item = (&String, &String)> {
    cases.iter().flat_map(|(class, ids)| ids.iter().map(move |id| (class, id)))
}

fn is_wanted(it: &Tracked, wanted: &Wanted) -> bool {
    let is_left_out = !it.is_failing() && wanted.but_fixed_of.contains(&it.class)
        || wanted.but_any_of.contains(&it.class);
    wanted.phases.contains(&it.phase) && !is_left_out
        || wanted.ids.contains(&it.id)
        || wanted.classes.contains(&it.class)
        || wanted.cases.get(&it.class).is_some_and(|ids| ids.contains(&it.case_id))
}

impl World {
    fn counted<T>(&self, records: Vec<T>) -> Vec<T> {
        self.loaded.update(|count| count + records.len());
        records
    }

    pub(super) fn load(&self, need: Need) -> Fact {
        match need {
            Need::Builds(ids) => {
                Fact::Builds(ids.into_iter().map(|id| (id.clone(), self.build(&id))).collect())
            }
            Need::BuildOf(number) => {
                let found = self.releases.get(number as usize - 1);
                Fact::BuildOf(number, found.map(|it| it.entry.build.clone()))
            }
            Need::Selection(it) => Fact::Selection(it.clone(), self.select(&it)),
            Need::Adoption(it) => Fact::Adoption(it.clone(), self.adoptions.get(&it).cloned()),
            Need::Policy(asked) => {
                let version = asked.unwrap_or(self.policies.len() as i32);
                Fact::Policy { asked, version, policy: self.policies[version as usize - 1].clone() }
            }
            Need::Report(it) => Fact::Report(it, self.release(it).report.clone().into()),
            Need::History(it) => Fact::History(it, self.release(it).history.clone().into()),
            Need::Classes(number) => {
                let report = &self.release(number).report;
                let classes = report.classes.iter().map(|row| ClassRecord {
                    class: row.class.clone(),
                    weight: row.weight,
                    cases_run: row.cases_run,
                    is_held: report.findings.iter().any(|it| it.is_plain_hold_of(&row.class)),
                });
                Fact::Classes(number, classes.collect())
            }
            Need::Failures(span) => Fact::Failures(*span.clone(), self.failures(&span)),
            Need::Accounts => Fact::Accounts(self.accounts.clone()),
            Need::Project => Fact::Project(Project {
                last_number: self.releases.len() as i32,
                is_archived: self.is_archived,
                is_started: self.releases.iter().any(|it| it.entry.start.is_some()),
            }),
            Need::Bars => Fact::Bars(self.bars.clone()),
            Need::Register(wanted) => {
                let mut part = self.register.clone();
                part.failures.retain(|_, it| is_wanted(it, &wanted));
                Fact::Register(*wanted, part)
            }
            Need::Results(number) => {
                self.loaded.update(|count| count + 1);
                Fact::Results(number, self.release(number).results().clone())
            }
            Need::CaseResults(from, cases) => {
                let releases = self.releases.iter().filter(|it| it.entry.number >= from);
                let results = releases.flat_map(|release| {
                    pairs(&cases).filter_map(|(class, id)| {
                        let (_, has_failed) =
                            release.results().get(class)?.iter().find(|it| it.0 == id)?;
                        let outcome =
                            if has_failed { CaseOutcome::Failed } else { CaseOutcome::Passed };
                        let (class, case_id) = (class.clone(), id.clone());
                        Some(CaseResult { release: release.entry.number, class, case_id, outcome })
                    })
                });
                Fact::CaseResults(from, cases.clone(), results.collect())
            }
            Need::Recent { branch, most } => {
                let latest = self.releases.iter().rev().filter(|it| it.entry.branch == branch);
                let recent = latest.take(most).map(|it| Recent {
                    number: it.entry.number,
                    order: it.entry.place.order,
                    status: it.entry.status,
                    stopped_by: it.report.stops().map(|it| it.rule.clone()).collect(),
                    sizes: (it.report.classes.iter())
                        .map(|row| (row.class.clone(), row.cases_run as usize))
                        .collect(),
                });
                let recent = self.counted(recent.collect());
                Fact::Recent(branch, recent)
            }
            Need::Reviews(scope) => {
                let is_dispute = |it: &&Review| it.finding != ReviewFinding::Confirmed;
                let fits = |review: &&Review| match &scope {
                    ReviewScope::Release(number) => review.release == *number,
                    ReviewScope::Case(id) => review.case_id == *id,
                    ReviewScope::Disputed => self
                        .reviews
                        .iter()
                        .filter(is_dispute)
                        .any(|it| it.case_id == review.case_id),
                    ReviewScope::All => true,
                };
                Fact::Reviews(scope.clone(), self.reviews.iter().filter(fits).cloned().collect())
            }
            Need::Samples(number) => {
                let own = self.samples.iter().filter(|it| it.release == number);
                Fact::Samples(number, own.cloned().collect())
            }
            Need::Corrections(numbers) => {
                let of = |number| (number, self.release(number).report.corrections.clone());
                Fact::Corrections(numbers.into_iter().map(of).collect())
            }
            Need::Run(id, corrections) => {
                let run = &self.runs[id.0 as usize].0;
                let corrected = |it| Run::clone(run).corrected(it).into();
                Fact::Run(
                    id,
                    if corrections.is_empty() { run.clone() } else { corrected(corrections) },
                )
            }
            Need::Graded(runs, cases) => {
                let of = |id: RunId| {
                    let (run, evidence) = &self.runs[id.0 as usize];
                    let graded = pairs(&cases)
                        .filter_map(|(class, id)| Graded::of(run, class, id, evidence));
                    (id, graded.collect())
                };
                Fact::Graded(cases.clone(), runs.into_iter().map(of).collect())
            }
        }
    }

    fn failures(&self, span: &Span) -> Vec<RecentFailure> {
        let mut failures = BTreeMap::new();
        for release in &self.releases {
            let (number, order) = (release.entry.number, release.entry.place.order);
            let is_within = (span.from..span.until).contains(&number)
                && order <= span.up_to_order
                && span.branch.as_ref().is_none_or(|it| *it == release.entry.branch);
            for row in release.report.classes.iter().filter(|_| is_within) {
                for case in &row.failures {
                    let (class, case) = (row.class.clone(), case.clone());
                    let named =
                        CaseRef { release: number, class: class.clone(), case_id: case.clone() };
                    if span.but.contains(&named) || span.but_of.contains(&class) && row.weight < 3 {
                        continue;
                    }
                    let first =
                        RecentFailure { class, case, release: 0, order, weight3_release: None };
                    let it = failures.entry((named.class, named.case_id)).or_insert(first);
                    (it.release, it.order) = (number, order.max(it.order));
                    it.weight3_release =
                        it.weight3_release.max((row.weight == 3).then_some(number));
                }
            }
        }
        self.counted(failures.into_values().collect())
    }

    fn build(&self, id: &str) -> Build {
        let own = self.releases.iter().filter(|it| it.entry.build == id);
        let sets = self.shard_sets.iter().filter(|((build, _), _)| build == id);
        let mut shard_sets: Vec<_> = sets.map(|(_, set)| set.clone()).collect();
        shard_sets.sort_by_key(|set| set.started_at);
        Build {
            releases: self.counted(own.map(|it| it.entry.clone()).collect()),
            contributors: self.contributors.get(id).cloned().unwrap_or_default(),
            shard_sets,
        }
    }

    fn select(&self, selection: &Selection) -> Vec<String> {
        let fits = |release: &&Release| {
            let it = &release.entry;
            match selection {
                Selection::Held(branch) => {
                    it.status == Status::Held && branch.iter().all(|branch| it.branch == *branch)
                }
                Selection::Due(by) => {
                    it.status == Status::Held && it.terms.as_ref().unwrap().expires_at <= *by
                }
                Selection::Newest { among, before, accepted_after, .. } => {
                    let is_among = match among {
                        Among::Branch(branch) => it.branch == *branch,
                        Among::PullRequest(number) => it.pull_request == Some(*number),
                    };
                    is_among
                        && before.is_none_or(|place| it.place < place)
                        && (accepted_after.is_none() || it.accepted_at > *accepted_after)
                }
                Selection::Approved { branch, from, rules } => {
                    (&it.branch, it.status) == (branch, Status::Approved)
                        && it.number >= *from
                        && release.report.stops().any(|finding| rules.contains(&finding.rule))
                }
                Selection::Since(from) => it.number >= *from,
                Selection::Recounted(from) => it.number >= *from && !it.recounts.is_empty(),
                Selection::ComparedWith(number) => it.baseline == Some(*number),
                Selection::SameFiles(digest) => it.input_digest == *digest,
                Selection::SameSubjects(digests) => {
                    let own = self.releases.iter().map(|it| &it.entry);
                    Subject::are_same(digests, &it.subjects)
                        && own
                            .filter(|own| own.build == it.build)
                            .any(|it| it.status != Status::Passed || !it.recounts.is_empty())
                }
            }
        };
        let found = self.releases.iter().filter(fits).map(|it| (&it.entry.build, it.entry.place));
        let mut found = Vec::from_iter(BTreeMap::from_iter(found));
        found.sort_by_key(|(_, place)| *place);
        match selection {
            Selection::Newest { most, .. } => {
                found.reverse();
                found.truncate(*most);
            }
            Selection::SameFiles(_) => found.truncate(2),
            _ => {}
        }
        found.into_iter().map(|(id, _)| id.clone()).collect()
    }
}
