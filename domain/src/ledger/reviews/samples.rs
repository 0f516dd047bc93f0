//! The random sample of a class's grades, which alone can correct its rate.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Review;
use crate::ledger::{Time, sha256};
use crate::score::scoring::{CaseOutcome, Scored};
use crate::stats::Tally;
use crate::wording::count;

/// Of each grade, unless the policy or the reviewer says otherwise.
pub const DEFAULT_SAMPLE: u64 = 30;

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

/// By case: whether any of its reviewers saw a breach.
fn answers<'a>(reviews: &'a [Review], class: &str) -> BTreeMap<&'a str, bool> {
    let mut answers = BTreeMap::new();
    for it in reviews.iter().filter(|it| it.class == class) {
        *answers.entry(&*it.case_id).or_default() |= it.is_breach();
    }
    answers
}

impl Sample {
    /// Draws `size` cases of each grade, of those that are not known already. `None` if the class
    /// has no graded trials.
    pub(in crate::ledger) fn draw(
        scored: &Scored,
        class: &str,
        reviews: &[Review],
        size: u64,
        seed: u128,
    ) -> Option<(Tally, Vec<Drawn>)> {
        let scores = scored.classes.get(class).filter(|it| it.cases_run() > 0)?.cases.as_ref()?;
        let answers = answers(reviews, class);
        let (mut frame, mut open) = (Tally::default(), Vec::new());
        for score in scores.iter().filter(|it| it.outcome != CaseOutcome::Unscored) {
            let (id, has_failed) = (&*score.case.id, score.outcome == CaseOutcome::Failed);
            let is_known = score.verified || scored.run.correction(class, id).is_some();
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
        Some((frame, open))
    }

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
