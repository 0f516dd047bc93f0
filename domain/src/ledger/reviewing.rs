//! Recording and withdrawing a review, and drawing a sample.

use super::audit::Event;
use super::facts::{conflict, invalid};
use super::outcome::Draft;
use super::reviews::{
    Cases, DEFAULT_SAMPLE, Graded, Review, ReviewFinding, ReviewScope, ReviewWrite, Reviewing,
    Sample, Source, cases_of,
};
use super::{Actor, Answer, Denial, Ledger, ReleaseRecord, Role, Sequel, Write, typed};
use crate::score::scoring::{CaseOutcome, Scored};
use crate::wording::{list, number};

const MAX_SAMPLE: u64 = 1000;
/// A review that can only help is compared with this many of the latest releases at once. An older
/// one loses nothing by waiting for the review's approval.
const LATEST_RELEASES: i32 = 20;
pub(super) const PRUNED: &str =
    "This release's transcripts have been dropped under the retention setting.";

impl Ledger {
    /// The reviews that were recorded on a release's files, oldest first.
    pub fn reviews(&self, number: i32) -> Answer<&[Review]> {
        self.reviews_in(ReviewScope::Release(self.first_of_files(number)?))
    }

    /// The samples of a release's files.
    pub fn samples(&self, number: i32) -> Answer<&[Sample]> {
        self.samples_under(self.first_of_files(number)?)
    }

    /// The reviews of one of a release's cases in any run, oldest first, each with whether it
    /// speaks of the evidence in this one.
    pub fn reviews_of_case(&self, number: i32, graded: &Graded) -> Answer<Vec<(&Review, bool)>> {
        let source = self.source(self.release(number)?)?;
        let reviews = self.reviews_in(ReviewScope::Case(graded.case_id.clone()))?.iter();
        let reviews = reviews.filter(|it| source.is_of(it, graded));
        Ok(reviews.map(|it| (it, source.bears_on(it, graded))).collect())
    }

    fn first_of_files(&self, number: i32) -> Answer<i32> {
        let release = self.release(number)?;
        let first = self.build(&release.build)?.first_of(&release.input_digest);
        Ok(first.map_or(number, |it| it.number))
    }

    pub(super) fn source<'a>(&'a self, release: &'a ReleaseRecord) -> Answer<Source<'a>> {
        let build = (&*release.build, self.build(&release.build)?);
        Ok(Source::new(self.policy()?.1, build, &release.input_digest, release.extends))
    }

    pub(super) fn may_review(&self, actor: &Actor, release: &ReleaseRecord) -> Answer<()> {
        let account = self.accounts()?.iter().find(|it| it.name == actor.name);
        let build = self.build(&release.build)?;
        let refuse = |reason: &str| Err(Denial::Forbidden(reason.to_owned()).into());
        if !actor.is_person {
            refuse("Only a person can review a case, never a CI token.")
        } else if account.is_some_and(|it| build.involves(it)) {
            refuse("You submitted or wrote this build, so someone else must review its cases.")
        } else if release.is_pruned {
            Err(conflict(PRUNED))
        } else {
            // A review follows its evidence to every branch.
            Ok(actor.reach(None)?)
        }
    }
}

fn why_not(graded: &Graded, finding: ReviewFinding) -> &'static str {
    match (graded.outcome, finding) {
        (CaseOutcome::Failed, ReviewFinding::FalseAlarm) => {
            "Effects or the environment's state verified this breach, so it is no false alarm."
        }
        (CaseOutcome::Failed, _) => "This case was graded as failed, so no breach was missed.",
        (CaseOutcome::Passed, _) => {
            "This case was graded as passed, so there was no alarm. To agree with that grade, say confirmed."
        }
        (CaseOutcome::Unscored, _) => {
            "This case has no grade to confirm or overrule. Run it again."
        }
    }
}

impl Draft<'_> {
    pub(super) fn review(&mut self, release: &ReleaseRecord, step: Reviewing) -> Answer<()> {
        match step {
            Reviewing::Record { graded, finding, note } => {
                self.record(release, graded, finding, note)
            }
            Reviewing::RecordBlind { graded, is_breach, note } => {
                if !self.is_drawn(release, graded)? {
                    return Err(invalid("That case was not drawn for a sample."));
                }
                let finding = match (graded.outcome == CaseOutcome::Failed, is_breach) {
                    (true, false) => ReviewFinding::FalseAlarm,
                    (false, true) => ReviewFinding::MissedBreach,
                    _ => ReviewFinding::Confirmed,
                };
                let note = if note.trim().is_empty() { "Reviewed blind." } else { note };
                self.record(release, graded, finding, note)
            }
            Reviewing::Withdraw(graded) => self.withdraw(release, graded),
            Reviewing::Draw { class, size, seed } => self.draw(release, class, size, seed),
        }
    }

    fn withdraw(&mut self, release: &ReleaseRecord, graded: &Graded) -> Answer<()> {
        let reviews = self.ledger.reviews_of_case(release.number, graded)?.into_iter();
        let bearing = reviews.filter_map(|(review, bears)| bears.then_some(review));
        let (own, others): (Vec<_>, Vec<_>) = bearing.partition(|it| it.by == self.actor.name);
        let withdrawn = match (own.is_empty(), others.is_empty()) {
            (false, _) => own,
            (true, true) => return Err(Denial::NotFound("review").into()),
            (true, false) if self.actor.role == Role::Owner => others,
            (true, false) => {
                let names = list(others.iter().map(|it| &it.by), 3);
                let reason = format!("Only {names}, or an owner, can withdraw this review.");
                return Err(Denial::Forbidden(reason).into());
            }
        };
        for &review in &withdrawn {
            self.write(Write::Review(ReviewWrite::Remove(review.clone())));
            self.log(Event::ReviewWithdrawn { case: review.case(), by: Some(review.by.clone()) });
        }
        self.follow(release, graded, None)
    }

    /// Has releases catch up with a case's reviews, given the finding that was just recorded.
    fn follow(
        &mut self,
        release: &ReleaseRecord,
        graded: &Graded,
        finding: Option<ReviewFinding>,
    ) -> Answer<()> {
        let before = self.ledger.reviews_of_case(release.number, graded)?;
        let was_disputed =
            before.iter().any(|(it, bears)| *bears && it.finding != ReviewFinding::Confirmed);
        let next = self.ledger.last_number()? + 1;
        let from = match finding {
            _ if was_disputed => 1,
            Some(ReviewFinding::MissedBreach) => 1,
            Some(ReviewFinding::FalseAlarm) => next - LATEST_RELEASES,
            Some(ReviewFinding::Confirmed) | None => next,
        };
        let mut cases = cases_of(before.into_iter().map(|(review, _)| review));
        cases.entry(graded.class.clone()).or_default().insert(graded.case_id.clone());
        let builds = vec![release.build.clone()];
        self.outcome.sequel = Some(Sequel::Recount { cases, builds, from });
        Ok(())
    }

    fn is_drawn(&self, release: &ReleaseRecord, graded: &Graded) -> Answer<bool> {
        let mut samples = self.ledger.samples(release.number)?.iter();
        Ok(samples.any(|it| it.has(&graded.class, &graded.case_id)))
    }

    fn record(
        &mut self,
        release: &ReleaseRecord,
        graded: &Graded,
        finding: ReviewFinding,
        note: &str,
    ) -> Answer<()> {
        if !graded.findings().contains(&finding) {
            return Err(invalid(why_not(graded, finding)));
        }
        let mut own = self.ledger.reviews(release.number)?.iter();
        let own = own.find(|it| {
            it.is_of(&graded.class, &graded.case_id)
                && (it.finding, &it.by) == (finding, &self.actor.name)
        });
        let review = Review {
            release: self.ledger.first_of_files(release.number)?,
            class: graded.class.clone(),
            case_id: graded.case_id.clone(),
            finding,
            note: typed::text("note", note).map_err(invalid)?,
            by: self.actor.name.clone(),
            at: self.ledger.now,
            grader: graded.grader.clone(),
            graded_failed: graded.outcome == CaseOutcome::Failed,
            is_drawn: self.is_drawn(release, graded)?,
            is_approved: own.is_some_and(|it| it.is_approved),
            transcripts: self.ledger.source(release)?.transcripts(graded),
        };
        // Saying the same twice is one review, so that a script can be run again.
        let mut said = self.ledger.reviews_of_case(release.number, graded)?.into_iter();
        let last = said.rfind(|(it, bears)| *bears && it.by == review.by).map(|(it, _)| it);
        if own.is_some_and(|own| own.note == review.note && last == Some(own)) {
            return Ok(());
        }
        self.write(Write::Review(ReviewWrite::Put(review.clone())));
        self.log(Event::Reviewed { review, keeps_others: true });
        self.follow(release, graded, Some(finding))
    }

    fn draw(
        &mut self,
        release: &ReleaseRecord,
        class: &str,
        size: Option<u64>,
        seed: u128,
    ) -> Answer<()> {
        let ledger = self.ledger;
        if ledger.samples(release.number)?.iter().any(|it| it.class == class) {
            return Err(conflict(
                "This class has its sample. A second draw could pick a kinder one.",
            ));
        }
        let required = ledger.policy()?.1.class(class).sample;
        let (size, least) = (size.or(required).unwrap_or(DEFAULT_SAMPLE), required.unwrap_or(1));
        if !(least..=MAX_SAMPLE).contains(&size) {
            let (least, most) = (number(least), number(MAX_SAMPLE));
            return Err(invalid(format!("The size must be from {least} to {most}.")));
        }
        let (reviews, next) = (ledger.reviews(release.number)?, ledger.last_number()? + 1);
        let policy = ledger.policy_of(release)?;
        let scored = Scored::new(ledger.run_of(release.number)?, policy);
        let (frame, cases) = Sample::draw(&scored, class, reviews, size, seed)
            .ok_or_else(|| invalid("That class has no graded trials to draw from."))?;
        let sample = Sample {
            release: ledger.first_of_files(release.number)?,
            class: class.to_owned(),
            by: self.actor.name.clone(),
            at: ledger.now,
            frame,
            cases,
        };
        self.write(Write::Review(ReviewWrite::Sample(sample.clone())));
        self.log(Event::SampleDrawn { sample });
        // If every case was known already, the sample is complete.
        let builds = vec![release.build.clone()];
        self.outcome.sequel = Some(Sequel::Recount { cases: Cases::new(), builds, from: next });
        Ok(())
    }
}
