//! Comparing runs with the reviews that stand: a new run before it is judged, and every release
//! whenever a review changes.

use std::collections::{BTreeMap, BTreeSet};

use super::audit::Event;
use super::outcome::Draft;
use super::reviews::{Cases, Graded, Review, ReviewScope, ReviewWrite, Source, cases_of};
use super::{
    Answer, Candidate, Ledger, Recount, RecountKind, ReleaseRecord, RunId, Selection, Sequel, Write,
};
use crate::gate::report::Report;
use crate::gate::{Checks, is_doubted};
use crate::policy::{Policy, Rule};
use crate::run::corrections::Correction;

fn stops(report: &Report, rule: Rule, class: &str) -> bool {
    report.stops().any(|it| it.rule == rule && it.class.as_deref() == Some(class))
}

fn has(cases: &Cases, class: &str, id: &str) -> bool {
    cases.get(class).is_some_and(|ids| ids.contains(id))
}

impl Ledger {
    /// The cases whose transcripts must be read before any run is judged.
    pub fn disputed_cases(&self) -> Answer<Cases> {
        Ok(self.policy()?.1.under_all_names(&cases_of(self.reviews_in(ReviewScope::Disputed)?)))
    }

    /// The grades of a candidate's run that reviews change, by class and case.
    pub(super) fn corrections_for(&self, it: &Candidate, run: RunId) -> Answer<Vec<Correction>> {
        let (policy, reviews) = (self.policy()?.1, self.reviews_in(ReviewScope::Disputed)?);
        let source =
            Source::new(policy, (&it.build, self.build(&it.build)?), &it.digest, it.extends);
        let graded = self.graded(&[run], &self.disputed_cases()?)?[0];
        let corrections = graded.iter().filter_map(|it| Some(source.correction(it, reviews)?.0));
        let mut corrections = Vec::from_iter(corrections);
        corrections.sort_by(|a, b| (&a.class, &a.case_id).cmp(&(&b.class, &b.case_id)));
        Ok(corrections)
    }

    /// What people have checked of a candidate's files.
    pub(super) fn checks(&self, candidate: &Candidate) -> Answer<Checks> {
        let (version, releases) = (self.policy()?.0, &self.build(&candidate.build)?.releases);
        let same = releases.iter().filter(|it| it.input_digest == candidate.digest);
        let under_this_policy = same.clone().filter(|it| it.policy_version == version);
        let same_files = under_this_policy.map(|it| it.number).collect();
        let mut checks = Checks { same_files, ..Checks::default() };
        for first in same.take(1) {
            let own = self.reviews(first.number)?;
            let passes = cases_of(own.iter().filter(|it| !it.graded_failed && !it.is_breach()));
            checks.confirmed_passes =
                passes.into_iter().map(|(class, ids)| (class, ids.len() as u64)).collect();
            let samples = self.samples(first.number)?.iter();
            checks.samples =
                samples.filter_map(|it| Some((it.class.clone(), it.tally(own)?))).collect();
        }
        Ok(checks)
    }

    /// Where `reviews` differ on one case from a release that was `judged` with these corrections.
    fn recount_case(
        &self,
        release: &ReleaseRecord,
        judged: &[Correction],
        graded: &Graded,
        reviews: &[Review],
    ) -> Answer<Option<Recount>> {
        let Graded { class, case_id, .. } = graded;
        let judged = judged.iter().find(|it| (&it.class, &it.case_id) == (class, case_id));
        let mut source = self.source(release)?;
        if release.is_pruned {
            // Without its transcripts, it follows the reviews that it was known to match.
            let noted = release.recount(class, Some(case_id)).and_then(|it| it.reviewed_on);
            source.releases.extend(judged.map(|it| it.reviewed_on).into_iter().chain(noted));
        }
        let (due, review) = source.correction(graded, reviews).unzip();
        let kind = match (judged.map(|it| it.is_breach), &due) {
            (None | Some(false), Some(due)) if due.is_breach => RecountKind::Worse,
            (Some(false), None) => RecountKind::Worse,
            (None, Some(due)) if due.is_approved => RecountKind::Overruled,
            (None, Some(_)) => RecountKind::Better,
            (Some(true), None) => RecountKind::TakenBack,
            _ => return Ok(None),
        };
        Ok(Some(Recount {
            class: class.clone(),
            case_id: Some(case_id.clone()),
            kind,
            reviewed_on: review.map(|it| it.release),
            at: review
                .filter(|it| source.releases.contains(&it.release))
                .map_or(self.now, |it| it.at),
        }))
    }

    /// Where a release's complete samples differ from its verdict.
    fn recount_samples(&self, release: &ReleaseRecord) -> Answer<Vec<Recount>> {
        let mut recounts = Vec::new();
        for sample in self.samples(release.number)? {
            let (class, report) = (&sample.class, self.report(release.number)?);
            let tally = sample.tally(self.reviews(release.number)?);
            let Some((tally, row)) = tally.zip(report.class(class)) else { continue };
            let suffices = tally.has_drawn(self.policy()?.1.class(class).sample.unwrap_or(0));
            let kind = match (is_doubted(row, &tally), stops(report, Rule::MissedBreaches, class)) {
                (true, false) => RecountKind::Worse,
                (false, true) => RecountKind::Better,
                _ if suffices && stops(report, Rule::Unsampled, class) => RecountKind::Better,
                _ => continue,
            };
            let (class, at) = (class.clone(), self.now);
            recounts.push(Recount { class, case_id: None, kind, reviewed_on: None, at });
        }
        Ok(recounts)
    }
}

impl Draft<'_> {
    /// The samples are looked at only in the `named` builds.
    pub(super) fn recount(&mut self, cases: &Cases, named: &[String], from: i32) -> Answer<()> {
        let (ledger, policy) = (self.ledger, self.ledger.policy()?.1);
        let (reviews, cases) =
            (ledger.reviews_in(ReviewScope::Disputed)?, policy.under_all_names(cases));
        let builds =
            ledger.builds(named)?.into_iter().chain(ledger.select(Selection::Since(from))?);
        let releases: BTreeMap<_, _> =
            builds.flat_map(|it| &it.releases).map(|it| (it.number, it)).collect();
        let judged = ledger.corrections(&Vec::from_iter(releases.keys().copied()))?;
        let is_about =
            |it: &Recount| it.case_id.as_ref().is_some_and(|id| has(&cases, &it.class, id));
        let touched = releases.into_values().zip(judged).filter(|(release, judged)| {
            !release.is_pruned
                || named.contains(&release.build)
                || release.recounts.iter().any(is_about)
                || judged.iter().any(|it| has(&cases, &it.class, &it.case_id))
        });
        let touched = Vec::from_iter(touched);
        let graded = ledger.graded(&Vec::from_iter(touched.iter().map(|it| it.0.run)), &cases)?;

        let (mut builds, mut relisted, mut first) = (Vec::new(), Cases::new(), i32::MAX);
        for ((release, judged), graded) in touched.into_iter().zip(graded) {
            let mut recounts = release.recounts.clone();
            recounts.retain(|it| !is_about(it));
            for graded in graded {
                recounts.extend(ledger.recount_case(release, judged, graded, reviews)?);
            }
            if named.contains(&release.build) {
                recounts.retain(|it| it.case_id.is_some());
                recounts.extend(ledger.recount_samples(release)?);
            }
            recounts.sort_by(|a, b| (&a.class, &a.case_id).cmp(&(&b.class, &b.case_id)));
            for it in &mut recounts {
                let known = release.recount(&it.class, it.case_id.as_deref());
                it.at = known.filter(|known| known.kind == it.kind).map_or(it.at, |known| known.at);
            }
            if recounts == release.recounts {
                continue;
            }
            let [then, now] = [&release.recounts, &recounts].map(|all| {
                let cleared = all.iter().filter(|it| it.kind.clears());
                BTreeSet::from_iter(
                    cleared.filter_map(|it| Some((&it.class, it.case_id.as_ref()?))),
                )
            });
            for (class, id) in then.symmetric_difference(&now) {
                relisted.entry((*class).clone()).or_default().insert((*id).clone());
                first = first.min(release.number);
            }
            builds.push((ledger.build(&release.build)?.releases[0].number, release.build.clone()));
            self.log_consequence(Event::Recounted {
                release: release.number,
                recounts: recounts.clone(),
            });
            self.write(Write::Update(ReleaseRecord { recounts, ..release.clone() }));
        }
        // Oldest first, so that each is compared with what has become of those before it.
        let builds = Vec::from_iter(BTreeMap::from_iter(builds).into_values());
        self.outcome.sequel =
            (!builds.is_empty()).then_some(Sequel::Relist { cases: relisted, from: first, builds });
        Ok(())
    }

    pub(super) fn recount_all(&mut self) -> Answer<()> {
        let ledger = self.ledger;
        let numbers = ledger.reviews_in(ReviewScope::All)?.iter().map(|it| it.release);
        let builds = numbers.map(|number| Ok(ledger.release(number)?.build.clone()));
        let builds = Vec::from_iter(builds.collect::<Answer<BTreeSet<_>>>()?);
        let cases = cases_of(ledger.reviews_in(ReviewScope::Disputed)?);
        self.outcome.sequel = Some(Sequel::Recount { cases, builds, from: 1 });
        Ok(())
    }

    /// A new former name lets reviews reach releases that were judged without them.
    pub(super) fn recount_renamed(&mut self, new: &Policy) -> Answer<()> {
        let (old, reviews) =
            (self.ledger.policy()?.1, self.ledger.reviews_in(ReviewScope::Disputed)?);
        let is_renamed = |it: &&Review| !old.names_of(&it.class).eq(new.names_of(&it.class));
        let cases = old.under_all_names(&cases_of(reviews.iter().filter(is_renamed)));
        self.outcome.sequel =
            (!cases.is_empty()).then_some(Sequel::Recount { cases, builds: Vec::new(), from: 1 });
        Ok(())
    }

    /// For a hold that is approved now: the false alarms that it was held for hold no later one.
    pub(super) fn approve_false_alarms(
        &mut self,
        release: &ReleaseRecord,
        report: &Report,
    ) -> Answer<()> {
        let (ledger, mut approved) = (self.ledger, Vec::new());
        let policy = ledger.policy()?.1;
        let asked = report.corrections.iter().filter(|it| it.needs_approval());
        for it in asked.filter(|it| stops(report, Rule::Reviewed, &it.class)) {
            approved.extend(ledger.reviews_in(ReviewScope::Disputed)?.iter().filter(|review| {
                (review.release, &review.case_id) == (it.reviewed_on, &it.case_id)
                    && policy.new_name(&review.class) == policy.new_name(&it.class)
                    && review.graded_failed
                    && !review.is_breach()
            }));
        }
        if approved.is_empty() {
            return Ok(());
        }
        for &review in &approved {
            let review = Review { is_approved: true, ..review.clone() };
            self.write(Write::Review(ReviewWrite::Put(review)));
        }
        let reviews = approved.iter().map(|it| it.case()).collect();
        self.log_consequence(Event::Overruled { release: release.number, reviews });
        let (cases, builds) = (cases_of(approved), Vec::new());
        self.outcome.sequel = Some(Sequel::Recount { cases, builds, from: 1 });
        Ok(())
    }
}
