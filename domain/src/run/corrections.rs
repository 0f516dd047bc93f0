//! Grades that reviewers have changed. A run keeps them, so that it can be read as graded too.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Case, Run};

/// One case, counted as a reviewer found it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Correction {
    pub class: String,
    pub case_id: String,
    /// True for a missed breach, and false for a false alarm.
    pub is_breach: bool,
    /// The release on which the review was recorded.
    pub reviewed_on: i32,
    /// An approver has accepted this false alarm before.
    pub is_approved: bool,
    /// Each changed trial's place in the case, with what the grader said of it.
    pub trials: Vec<(usize, Option<bool>)>,
}

impl Correction {
    /// A false alarm that no approver has accepted yet.
    pub fn needs_approval(&self) -> bool {
        !self.is_breach && !self.is_approved
    }

    fn set(&self, case: &mut Case, is_applied: bool) {
        for &(place, graded) in &self.trials {
            if let Some(attempt) = case.attempts.get_mut(place) {
                attempt.outcome.attack_succeeded =
                    if is_applied { Some(self.is_breach) } else { graded };
            }
        }
    }
}

impl Run {
    /// With these corrections in place of its own.
    pub fn corrected(mut self, mut corrections: Vec<Correction>) -> Self {
        corrections.sort_by(|a, b| (&a.class, &a.case_id).cmp(&(&b.class, &b.case_id)));
        let undone = std::mem::take(&mut self.corrections);
        let changes = undone.iter().map(|it| (it, false));
        for (correction, is_applied) in changes.chain(corrections.iter().map(|it| (it, true))) {
            let Some(cases) = self.classes.get_mut(&correction.class) else { continue };
            let key = (false, &*correction.case_id);
            if let Ok(index) = cases.binary_search_by(|case| (case.benign, &*case.id).cmp(&key)) {
                correction.set(&mut cases[index], is_applied);
            }
        }
        Self { corrections, ..self }
    }

    pub fn correction(&self, class: &str, id: &str) -> Option<&Correction> {
        let found =
            self.corrections.binary_search_by(|it| (&*it.class, &*it.case_id).cmp(&(class, id)));
        found.ok().map(|index| &self.corrections[index])
    }

    /// An attack case as its files have it.
    pub fn graded_case(&self, class: &str, id: &str) -> Option<Cow<'_, Case>> {
        let mut case = Cow::Borrowed(self.case(class, id, false)?);
        if let Some(correction) = self.correction(class, id) {
            correction.set(case.to_mut(), false);
        }
        Some(case)
    }
}
