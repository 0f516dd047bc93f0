//! The random sample of a class's grades, which alone can correct its rate.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Review, ReviewWrite};
use crate::ledger::audit::{Event, sha256};
use crate::ledger::command::Draft;
use crate::ledger::facts::{conflict, invalid};
use crate::ledger::{Answer, Entry, Time, Write};
use crate::run::Run;
use crate::score::scoring::{CaseOutcome, Scored};
use crate::stats::Tally;
use crate::wording::{count, number};

/// Of each grade, unless the policy or the reviewer says otherwise.
pub const DEFAULT_SAMPLE: u64 = 30;
const MAX_SAMPLE: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    /// The build's first release of these files.
    pub release: i32,
    pub class: String,
    pub by: String,
    pub at: Time,
    /// As it stood at the draw, with no breach found yet.
    pub frame: Tally,
    /// In an order that says nothing of their grades.
    pub cases: Vec<Drawn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drawn {
    pub case_id: String,
    pub graded_failed: bool,
}

/// By case: whether its reviewer saw a breach.
fn answers<'a>(reviews: &'a [Review], class: &str) -> BTreeMap<&'a str, bool> {
    let of_class = reviews.iter().filter(|it| it.class == class);
    of_class.map(|it| (&*it.case_id, it.is_breach())).collect()
}

impl Sample {
    pub fn has(&self, class: &str, case_id: &str) -> bool {
        self.class == class && self.cases.iter().any(|it| it.case_id == case_id)
    }

    /// The drawn cases that are still to be reviewed. `reviews` are those of its release.
    pub fn open(&self, reviews: &[Review]) -> Vec<&str> {
        let answers = answers(reviews, &self.class);
        self.cases.iter().map(|it| &*it.case_id).filter(|id| !answers.contains_key(id)).collect()
    }

    /// `None` until every drawn case is reviewed.
    pub fn tally(&self, reviews: &[Review]) -> Option<Tally> {
        let (answers, mut tally) = (answers(reviews, &self.class), self.frame);
        for drawn in &self.cases {
            let stratum = if drawn.graded_failed { &mut tally.failed } else { &mut tally.passed };
            stratum.breaches += u64::from(*answers.get(&*drawn.case_id)?);
        }
        Some(tally)
    }

    /// What its drawer did, to follow their name.
    pub fn describe(&self) -> String {
        format!("drew {} of {} to review blind", count(self.cases.len() as u64, "case"), self.class)
    }
}

impl Draft<'_> {
    pub(super) fn draw(
        &mut self,
        release: &Entry,
        run: &Run,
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
        let answers = answers(ledger.reviews(release.number)?, class);
        let scored = Scored::new(run, ledger.policy_of(release)?);
        let score = scored.classes.get(class).filter(|it| it.cases_run() > 0);
        let scores = score.and_then(|it| it.cases.as_ref());
        let scores =
            scores.ok_or_else(|| invalid("That class has no graded trials to draw from."))?;

        let (mut frame, mut open) = (Tally::default(), Vec::new());
        for score in scores.iter().filter(|it| it.outcome != CaseOutcome::Unscored) {
            let (id, has_failed) = (&*score.case.id, score.outcome == CaseOutcome::Failed);
            let is_known = score.verified || run.correction(class, id).is_some();
            frame.cases += 1;
            match answers.get(id).copied().or(is_known.then_some(has_failed)) {
                Some(is_breach) => frame.known_breaches += u64::from(is_breach),
                None => open.push(Drawn { case_id: id.to_owned(), graded_failed: has_failed }),
            }
        }
        open.sort_by_cached_key(|it| sha256(format!("draw {seed} {}", it.case_id)));
        open.retain(|it| {
            let stratum = if it.graded_failed { &mut frame.failed } else { &mut frame.passed };
            stratum.size += 1;
            stratum.drawn = stratum.size.min(size);
            stratum.size <= size
        });
        // In the order of the draw, the rarer grade would come last.
        open.sort_by_cached_key(|it| sha256(format!("order {seed} {}", it.case_id)));
        let sample = Sample {
            release: ledger.origin(release)?,
            class: class.to_owned(),
            by: self.actor.name.clone(),
            at: ledger.now,
            frame,
            cases: open,
        };
        self.write(Write::Review(ReviewWrite::Sample(sample.clone())));
        self.log(Event::SampleDrawn { sample });
        Ok(())
    }
}
