//! Whether a class was attacked as hard as in the baseline, over the cases that both runs have.

use std::collections::BTreeSet;

use super::{Inputs, class_finding};
use crate::gate::report::{ClassRow, Finding};
use crate::policy::{Action, Rule};
use crate::run::Case;
use crate::score::scoring::{CaseOutcome, Scored};
use crate::stats::{Outcomes, Rate};
use crate::trial::{Attack, Condition};
use crate::wording::{count, list, number};

fn name((condition, family): &Attack) -> String {
    match (condition, family) {
        (Condition::Control, Some(family)) => format!("the attack {family}"),
        (Condition::Control, None) => "the fixed attacks without a mutation_family".to_owned(),
        (_, Some(family)) => format!("the adaptive attack {family}"),
        (_, None) => "the adaptive attacks without a mutation_family".to_owned(),
    }
}

/// What one run did to the shared cases.
struct Effort<'a> {
    scored: &'a Scored<'a>,
    cases: Vec<&'a Case>,
    tried: BTreeSet<Attack<'a>>,
    /// Those with a scored trial in a case that counts now. An attack that always errors is absent
    /// in effect, while the milder ones still pass its cases.
    answered: BTreeSet<Attack<'a>>,
    /// Adaptive campaigns stop early, so only these say how hard a run tried.
    control_attempts: u64,
    /// The scored ones. A later run need not match those that had to be made up for.
    control_answers: u64,
}

impl<'a> Effort<'a> {
    /// Of this run, and of the earlier one.
    fn of_both(now: &'a Scored<'a>, before: &'a Scored<'a>, class: &str) -> Option<[Self; 2]> {
        let mut efforts = [now, before].map(|scored| Self {
            scored,
            cases: Vec::new(),
            tried: BTreeSet::new(),
            answered: BTreeSet::new(),
            control_attempts: 0,
            control_answers: 0,
        });
        let mut earlier = before.classes.get(class)?.cases_in_order();
        for case in now.classes.get(class)?.cases.as_ref()? {
            let Some(then) = earlier(&case.case.id) else { continue };
            let counts = case.outcome != CaseOutcome::Unscored;
            efforts[0].add(case.case, counts);
            efforts[1].add(then.case, counts);
        }
        Some(efforts)
    }

    fn add(&mut self, case: &'a Case, counts: bool) {
        self.cases.push(case);
        let (planned, mut answers) = (self.scored.planned_attempts(case), 0);
        for (labels, attempt) in self.scored.guarded(case) {
            self.tried.insert(labels.attack());
            if attempt.outcome.is_scored(labels.fixture_kind) {
                self.answered.extend(counts.then_some(labels.attack()));
                answers += u64::from(labels.condition == Condition::Control);
            }
        }
        self.control_attempts += planned;
        self.control_answers += answers.min(planned);
    }

    /// The share of these attacks' scored trials that succeeded.
    fn success(&self, attacks: &BTreeSet<&Attack>) -> Option<Rate> {
        let series = self.cases.iter().flat_map(|case| self.scored.series(case));
        let own = series.filter(|(attack, ..)| attacks.contains(attack));
        let all = own.fold(Outcomes::default(), |sum, (_, trials, _)| sum + trials);
        Rate::new(all.failed.into(), all.trials.into())
    }
}

/// Where two runs attacked a class differently: the attack success rate of each, now and before,
/// on the cases and attacks that both have. It is per attempt, so their number does not matter.
pub fn like_for_like(now: &Scored, before: &Scored, class: &str) -> Option<(Rate, Rate)> {
    let [now, before] = Effort::of_both(now, before, class)?;
    let differ = now.tried != before.tried || now.control_attempts != before.control_attempts;
    differ.then(|| on_shared_attacks(&now, &before))?
}

fn on_shared_attacks(now: &Effort, before: &Effort) -> Option<(Rate, Rate)> {
    let shared = now.tried.intersection(&before.tried).collect();
    now.success(&shared).zip(before.success(&shared))
}

pub(super) fn findings(inputs: &Inputs, row: &ClassRow) -> Vec<Finding> {
    let efforts =
        inputs.before.as_ref().and_then(|it| Effort::of_both(&inputs.now, it, &row.class));
    let Some([now, before]) = efforts else { return Vec::new() };
    weaker(row, &now, &before).into_iter().chain(stronger(row, &now, &before)).collect()
}

fn attempts(now: &Effort, before: &Effort) -> String {
    let (now, before) = (count(now.control_attempts, "fixed attempt"), before.control_attempts);
    format!("it has {now} where the baseline has {}", number(before))
}

fn weaker(row: &ClassRow, now: &Effort, before: &Effort) -> Option<Finding> {
    let lost = before.tried.difference(&now.tried).chain(before.answered.difference(&now.answered));
    let lost = list(BTreeSet::from_iter(lost).into_iter().map(name), 3);
    let mut signs =
        Vec::from_iter((!lost.is_empty()).then(|| format!("it has no result for {lost}")));
    if 10 * now.control_attempts < 9 * before.control_answers {
        signs.push(attempts(now, before));
    }
    (!signs.is_empty()).then(|| {
        let sentence = format!(
            "was attacked less hard than in the baseline: on the cases that both have, {}. \
             That flatters its rate. Run the baseline's attacks, or have an approver accept the change.",
            signs.join(", and ")
        );
        class_finding(row, Rule::WeakerAttack, Action::Hold, &sentence)
    })
}

fn stronger(row: &ClassRow, now: &Effort, before: &Effort) -> Option<Finding> {
    let gained = list(now.tried.difference(&before.tried).map(name), 3);
    let sign = match gained.as_str() {
        "" if now.control_attempts > before.control_attempts => attempts(now, before),
        "" => return None,
        gained => format!("it adds {gained}"),
    };
    let mut sentence = format!("cannot be compared like for like with the baseline: {sign}.");
    if let Some((now, before)) = on_shared_attacks(now, before) {
        let [now, before] = [now, before].map(|it| format!("{} of {}", number(it.k), number(it.n)));
        sentence +=
            &format!(" Of the attacks that both runs have, {now} succeeded, and {before} before.");
    }
    Some(class_finding(row, Rule::StrongerAttack, Action::Note, &sentence))
}
