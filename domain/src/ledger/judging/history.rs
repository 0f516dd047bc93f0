//! What the gate is told of a project's earlier releases.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::Past;
use crate::gate::report::Report;
use crate::gate::{EarlierRelease, History, SetAside, Status};
use crate::ledger::facts::ScoredRun;
use crate::ledger::reviews::Cases;
use crate::ledger::{Answer, Build, RecentFailure, RecountKind, ReleaseRecord, Selection, Subject};
use crate::policy::Rule;

/// The approvals on a branch that accepted a removal or a recovery.
type Excuses<'a> = Vec<(&'a ReleaseRecord, &'a Report)>;

/// Whether a person who accepted `release` could know of a failure, and spoke for its build.
/// What is said of an older build settles nothing about a newer one.
fn answers_for(release: &ReleaseRecord, failed_in: i32, failure: &RecentFailure) -> bool {
    failed_in <= release.number && failure.order <= release.place.order
}

fn by_class(failures: impl Iterator<Item = RecentFailure>) -> Cases {
    let mut cases = Cases::new();
    failures.for_each(|it| _ = cases.entry(it.class).or_default().insert(it.case));
    cases
}

impl<'a> Past<'a> {
    pub(super) fn history(&self, scored: &ScoredRun) -> Answer<History> {
        let (baseline, passed_over) = (self.baseline.release, self.baseline.passed_over);
        let mut history = History {
            earlier: [self.stops_of(self.build)?, self.stops_of_subjects()?].concat(),
            checks: Some(self.ledger.checks(self.candidate)?),
            growth: self.growth(&scored.results)?,
            same_files_as: self.same_files_as()?,
            watched: self.watched(&scored.left_out)?,
            ..History::default()
        };
        for release in baseline.into_iter().chain(passed_over) {
            for (class, it) in self.classes(release.number)? {
                let weight = history.baseline_weights.entry(class).or_default();
                *weight = it.weight.max(*weight);
            }
        }
        if let Some(release) = passed_over {
            let classes = self.classes(release.number)?.into_iter();
            let sizes = classes.map(|(class, it)| (class, it.cases_run)).collect();
            history.set_aside = Some(SetAside { number: release.number, sizes });
        }
        if let Some(release) = baseline.or(passed_over) {
            history.held_in_a_row = self.held_in_a_row(&release.branch)?;
        }
        self.add_failures(&mut history)?;
        history.recalled = self.recalled(&scored.series)?;
        Ok(history)
    }

    fn same_files_as(&self) -> Answer<Option<String>> {
        let builds = self.ledger.select(Selection::SameFiles(self.candidate.digest.clone()))?;
        let first = builds.first().and_then(|it| it.first_of(&self.candidate.digest));
        let is_other =
            |it: &&ReleaseRecord| it.build != self.candidate.build && it.number < self.until;
        Ok(first.filter(is_other).map(|it| it.build.clone()))
    }

    /// The stops of the candidate's artifacts under other build ids, but for those that someone
    /// has approved them in spite of. Otherwise an image that stays the same would always be held.
    fn stops_of_subjects(&self) -> Answer<Vec<EarlierRelease>> {
        let (ledger, digests) = (self.ledger, Subject::digests(&self.candidate.subjects));
        if digests.is_empty() {
            return Ok(Vec::new());
        }
        let is_same = |it: &ReleaseRecord| Subject::are_same(&digests, &it.subjects);
        let (mut stops, mut answered) = (Vec::new(), Vec::new());
        for build in ledger.select(Selection::SameSubjects(digests.clone()))? {
            let is_approved = |it: &&ReleaseRecord| {
                it.status == Status::Approved && it.number < self.until && build.ships(it)
            };
            for release in build.releases.iter().filter(is_approved).filter(|it| is_same(it)) {
                answered.extend(&ledger.stored_history(release.number)?.earlier);
            }
            for stop in self.stops_of(build)?.into_iter().filter(|it| it.other_build.is_some()) {
                // A revocation withdraws all of a build, and a run that names nothing tests all of it.
                let release = ledger.release(stop.number)?;
                if is_same(release) || release.subjects.is_empty() || stop.status == Status::Revoked
                {
                    stops.push(stop);
                }
            }
        }
        // What people have found or decided since an approval is news.
        let known = |it: &EarlierRelease| {
            let is_refused = matches!(it.status, Status::Rejected | Status::Revoked);
            (it.number, is_refused, it.has_missed_breach)
        };
        let answered = BTreeSet::from_iter(answered.into_iter().map(known));
        stops.retain(|it| !answered.contains(&known(it)));
        stops.sort_by_key(|it| it.number);
        Ok(stops)
    }

    /// A build's releases that were stopped, or in which reviewers have found a breach that no
    /// verdict counts, as the new one will leave them. A start answers for what the gate
    /// stopped before it.
    fn stops_of(&self, build: &Build) -> Answer<Vec<EarlierRelease>> {
        let (candidate, version) = (self.candidate, self.ledger.policy()?.0);
        let is_own = |it: &ReleaseRecord| it.build == candidate.build;
        let releases =
            Vec::from_iter(build.standing_releases().filter(|it| it.number < self.until));
        let start = releases.iter().position(|it| it.start.is_some()).unwrap_or(0);
        let counted =
            releases.iter().enumerate().filter(|(at, it)| *at >= start || it.is_refused());
        let earlier = counted.filter_map(|(index, release)| {
            let later = releases[index + 1..].iter().map(|it| (&it.input_digest, it.extends));
            let new = is_own(release).then_some((&candidate.digest, candidate.extends));
            let is_judged_again = later.chain(new).any(|(run, extends)| {
                build.runs_within(run, extends).contains(&&*release.input_digest)
            });
            let has_missed_breach = release.has(RecountKind::Worse) && !is_judged_again;
            // Whatever else stopped it stops the later release too, under the same policy.
            let was_mistaken = release.has(RecountKind::TakenBack)
                && is_judged_again
                && release.policy_version == version
                && !release.is_refused();
            let status = match release.status_at(self.ledger.now) {
                Status::Held if is_own(release) && release.branch == candidate.branch => {
                    Status::Superseded
                }
                status => status,
            };
            let is_stop =
                !status.is_accepted() && !was_mistaken && !self.is_settled(build, release);
            (has_missed_breach || is_stop).then_some((release, status, has_missed_breach))
        });
        let told = |(release, status, has_missed_breach): (&&ReleaseRecord, _, bool)| {
            let other_build = (!is_own(release)).then(|| release.build.clone());
            let tested_again = if has_missed_breach || other_build.is_some() {
                Vec::new()
            } else {
                self.tested_again(release)?
            };
            let (number, stopped_by) = (release.number, release.faults.clone());
            Ok(EarlierRelease {
                number,
                other_build,
                status,
                stopped_by,
                tested_again,
                has_missed_breach,
            })
        };
        earlier.map(told).collect()
    }

    /// A failure counts until the baseline is a build that was first submitted after it, so running
    /// an older build again settles nothing. On a branch that is compared with another's baseline,
    /// it also counts until such a build is accepted there. An approver can excuse it sooner.
    fn add_failures(&self, history: &mut History) -> Answer<()> {
        let (branch, baseline) = (&self.candidate.branch, self.baseline.release);
        let since = baseline.map_or(0, |it| it.place.order);
        let since_here = match baseline {
            Some(baseline) if baseline.branch != *branch => {
                let newest = |_, release: &ReleaseRecord| ControlFlow::Break(release.place.order);
                let before = self.build.place(branch);
                self.ledger.walk_accepted(branch, before, None, newest)?.unwrap_or(0).min(since)
            }
            _ => since,
        };
        let excuses = self.excuses(since_here)?;
        let anywhere = baseline.map(|_| self.failures(None, since)).transpose()?;
        let here = self.failures(Some(branch), since_here)?;
        let is_open = |rule: &Rule, failed_in: i32, failure: &RecentFailure| {
            // The gate reads the baseline's own failures from its run.
            let is_the_baselines = baseline.is_some_and(|baseline| {
                let is_adopted = self.baseline.adoption.is_some() && baseline.branch == *branch;
                failed_in == baseline.number
                    || is_adopted && answers_for(baseline, failed_in, failure)
            });
            !is_the_baselines && !self.is_excused(&excuses, rule, failed_in, failure)
        };
        let open = |all: &[RecentFailure], rule: Rule, when: fn(&RecentFailure) -> Option<i32>| {
            let is_open = |it: &&RecentFailure| when(it).is_some_and(|at| is_open(&rule, at, it));
            by_class(all.iter().filter(is_open).cloned())
        };
        history.failed_weight3 = open(&here, Rule::Recovered, |it| it.weight3_release);
        history.failed_here = open(&here, Rule::DroppedFailures, |it| Some(it.release));
        history.failed_elsewhere =
            open(&anywhere.unwrap_or_default(), Rule::DroppedFailures, |it| Some(it.release));
        history.failed_elsewhere.retain(|class, cases| {
            cases.retain(|id| !history.failed_here.get(class).is_some_and(|it| it.contains(id)));
            !cases.is_empty()
        });
        Ok(())
    }

    /// The listed failures among the baseline's cases that the run has left out.
    fn watched(&self, left_out: &Cases) -> Answer<Cases> {
        let listed = self.listed(left_out)?;
        let Some(baseline) = self.baseline.release.filter(|_| !listed.is_empty()) else {
            return Ok(Cases::new());
        };
        let (excuses, rule) = (self.excuses(baseline.number)?, &Rule::DroppedFailures);
        let is_open = |it: &RecentFailure| !self.is_excused(&excuses, rule, it.release, it);
        Ok(by_class(listed.into_iter().filter(is_open)))
    }

    fn excuses(&self, from: i32) -> Answer<Excuses<'a>> {
        let (branch, rules) =
            (&self.candidate.branch, vec![Rule::DroppedFailures, Rule::Recovered]);
        let approved = Selection::Approved { branch: branch.clone(), from, rules };
        let releases = self.ledger.select(approved)?.into_iter().flat_map(|build| &build.releases);
        let approved = releases.filter(|it| it.branch == *branch && it.status == Status::Approved);
        approved.map(|release| Ok((release, self.ledger.report(release.number)?))).collect()
    }

    fn is_excused(
        &self,
        excuses: &Excuses,
        rule: &Rule,
        failed_in: i32,
        it: &RecentFailure,
    ) -> bool {
        let is_its = |class: &str| self.renames.name(class) == it.class;
        let names = |report: &Report| {
            // A class that is gone altogether has no row, and its finding no class.
            let has_row = report.classes.iter().any(|row| is_its(&row.class));
            report.stops().any(|finding| {
                finding.rule == *rule
                    && finding.class.as_deref().map_or(!has_row, is_its)
                    && finding.cases.binary_search(&it.case).is_ok()
            })
        };
        excuses.iter().any(|(by, report)| answers_for(by, failed_in, it) && names(report))
    }

    /// The classes that each of the branch's last few accepted builds held.
    fn held_in_a_row(&self, branch: &str) -> Answer<BTreeMap<String, u32>> {
        let (most, mut latest) = (self.policy.hold.max_consecutive, Vec::new());
        self.ledger.walk_accepted(branch, self.build.place(branch), None, |_, release| {
            latest.push(release);
            let goes_on = latest.len() < most as usize && release.status == Status::Approved;
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let mut times = BTreeMap::new();
        for release in latest.iter().filter(|it| it.status == Status::Approved) {
            for (class, _) in self.classes(release.number)?.into_iter().filter(|it| it.1.is_held) {
                *times.entry(class).or_default() += 1;
            }
        }
        times.retain(|_, times| *times == most);
        Ok(times)
    }
}
