//! Judging a release's files again with their reviews, and what accepting the result settles.

use std::collections::BTreeSet;

use super::recording::PRUNED;
use super::{CaseRef, Review, ReviewWrite};
use crate::gate::report::Report;
use crate::gate::{RunResults, is_doubted};
use crate::ledger::audit::Event;
use crate::ledger::command::Draft;
use crate::ledger::facts::conflict;
use crate::ledger::{Answer, Candidate, Entry, Ledger, Write};
use crate::policy::Rule;

/// What reviewers have said that a release's verdict does not reflect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pending {
    Nothing,
    /// Only things that could help it.
    Better,
    /// A breach, or the loss of a false alarm.
    Worse,
}

fn fails(report: &Report, class: &str, case_id: &String) -> bool {
    report.class(class).is_some_and(|row| row.failures.binary_search(case_id).is_ok())
}

fn stops(report: &Report, rule: Rule, class: &str) -> bool {
    report.stops().any(|it| it.rule == rule && it.class.as_deref() == Some(class))
}

impl Entry {
    /// Its files, as if they were sent again.
    pub fn candidate(&self) -> Candidate {
        Candidate {
            build: self.build.clone(),
            branch: self.branch.clone(),
            author: self.author.clone(),
            digest: self.input_digest.clone(),
            subjects: self.subjects.clone(),
            ..Candidate::default()
        }
    }
}

impl Ledger {
    pub fn pending(&self, number: i32) -> Answer<Pending> {
        let (own, report) = (self.reviews(number)?, self.report(number)?);
        let mut pending = Pending::Nothing;
        let mut note = |differs: bool, is_worse: bool| {
            let change = if is_worse { Pending::Worse } else { Pending::Better };
            pending = pending.max(if differs { change } else { Pending::Nothing });
        };
        for it in own {
            note(it.is_breach() != fails(report, &it.class, &it.case_id), it.is_breach());
        }
        let reviewed: BTreeSet<_> = own.iter().map(|it| (&it.class, &it.case_id)).collect();
        for it in
            report.corrections.iter().filter(|it| !reviewed.contains(&(&it.class, &it.case_id)))
        {
            let mut reviews = self.reviews(it.reviewed_on)?.iter();
            let review = reviews.find(|review| review.is_of(&it.class, &it.case_id));
            note(review.map(Review::is_breach) != Some(it.is_breach), !it.is_breach);
        }
        for sample in self.samples(number)? {
            let class = &sample.class;
            let Some((tally, row)) = sample.tally(own).zip(report.class(class)) else { continue };
            let suffices = tally.has_drawn(self.policy()?.1.class(class).sample.unwrap_or(0));
            note(suffices && stops(report, Rule::Unsampled, class), false);
            let is_doubted = is_doubted(row, &tally);
            note(is_doubted != stops(report, Rule::MissedBreaches, class), is_doubted);
        }
        Ok(pending)
    }

    /// The release to judge again at once after a review of this one's files: the build has been
    /// accepted, and reviewers now know worse of it than its verdict does.
    pub fn due_for_rejudging(&self, number: i32) -> Answer<Option<i32>> {
        let release = self.release(number)?;
        let latest = self.build(&release.build)?.latest(None);
        if !latest.is_some_and(|it| it.status.is_accepted()) {
            return Ok(None);
        }
        let last = self.of_files(&release.build, &release.input_digest)?.pop().unwrap_or(release);
        Ok((self.pending(last.number)? == Pending::Worse).then_some(last.number))
    }

    /// Why nobody can accept a release until it has been judged again.
    pub(in crate::ledger) fn awaits_reviews(&self, release: &Entry) -> Answer<Option<String>> {
        let lacks_sample =
            self.report(release.number)?.stops().any(|it| it.rule == Rule::Unsampled);
        let reason = match self.pending(release.number)? {
            Pending::Worse => "Reviews since this verdict count against it. Judge it again",
            _ if lacks_sample => {
                "The policy asks for a blind sample first. Review one and judge the release again"
            }
            _ => return Ok(None),
        };
        Ok(Some(format!("{reason} on its Reviews tab.")))
    }

    pub(in crate::ledger) fn may_rejudge(&self, release: &Entry) -> Answer<()> {
        let (number, latest) = (release.number, self.standing(release.number)?.latest);
        if latest != number && self.due_for_rejudging(number)? != Some(number) {
            Err(conflict(format!("This build has a later release, {latest}. Use that one.")))
        } else if release.is_pruned {
            Err(conflict(PRUNED))
        } else if self.pending(number)? == Pending::Nothing {
            Err(conflict("No review of this release differs from how it was judged."))
        } else {
            Ok(())
        }
    }
}

impl Draft<'_> {
    /// The new release keeps the submitter's name, so whoever asks for it may still approve it.
    pub(in crate::ledger) fn rejudge(
        &mut self,
        source: &Entry,
        report: &Report,
        results: &RunResults,
    ) -> Answer<()> {
        let was_accepted = self.ledger.due_for_rejudging(source.number)?.is_some();
        let (candidate, digest) = (source.candidate(), source.input_digest.clone());
        let release =
            self.add_release(&candidate, &source.submitted_by, digest, None, report, results)?;
        self.log(Event::Rejudged { release, of: source.number, was_accepted });
        Ok(())
    }

    /// For a release that is accepted now. What it overrules stops counting as a failure of the
    /// same files, and the false alarms that it was held for hold no later release.
    pub(in crate::ledger) fn accept_reviews(
        &mut self,
        release: &Entry,
        report: &Report,
    ) -> Answer<()> {
        let ledger = self.ledger;
        let same = ledger.of_files(&release.build, &release.input_digest)?;
        let earlier = same.iter().map(|it| it.number).filter(|it| *it < release.number);
        let (mut failures, mut reviews) = (BTreeSet::new(), Vec::new());
        for it in report.corrections.iter().filter(|it| !it.is_breach) {
            let is_approved_now = !it.is_approved && stops(report, Rule::Reviewed, &it.class);
            for release in earlier.clone().chain(is_approved_now.then_some(it.reviewed_on)) {
                if fails(ledger.report(release)?, &it.class, &it.case_id) {
                    let (class, case_id) = (it.class.clone(), it.case_id.clone());
                    failures.insert(CaseRef { release, class, case_id });
                }
            }
            if is_approved_now {
                let of_release = ledger.reviews(it.reviewed_on)?.iter();
                reviews.extend(
                    of_release.filter(|review| {
                        review.is_of(&it.class, &it.case_id) && !review.is_breach()
                    }),
                );
            }
        }
        if failures.is_empty() && reviews.is_empty() {
            return Ok(());
        }
        for &review in &reviews {
            let approved = Review { is_approved: true, ..review.clone() };
            self.write(Write::Review(ReviewWrite::Put(approved)));
        }
        let failures = Vec::from_iter(failures);
        self.write(Write::Review(ReviewWrite::Overrule(failures.clone())));
        let reviews = reviews.into_iter().map(Review::case).collect();
        self.log_consequence(
            ledger.now,
            Event::Overruled { release: release.number, failures, reviews },
        );
        Ok(())
    }
}
