//! The `[ratchet]`: classes that need only be no worse than before, until a date.

use std::borrow::Cow;

use chrono::NaiveDate;

use super::{ClassPolicy, Gate, Pattern, Patterns, Policy};
use crate::wording::count;

/// Owners are warned this many days before the last one.
const WARNING_DAYS: i64 = 14;

/// While it lasts, these classes are judged against their bar instead of their floor, and its
/// other settings stand in for the policy's.
#[derive(Clone, Debug, PartialEq)]
pub struct Ratchet {
    pub classes: Patterns<Pattern>,
    /// The last day on which it applies, in UTC.
    pub until: NaiveDate,
    pub reason: String,
    pub max_unscored: Option<f64>,
    /// For the classes that can have no bar.
    pub limits: Vec<(Pattern, ClassPolicy)>,
    pub gates: Vec<Gate>,
    /// Those limits, and then the policy's own classes.
    pub(super) all_classes: Patterns<(Pattern, ClassPolicy)>,
}

impl Policy {
    /// With what its ratchet loosens on that day.
    pub fn on(&self, day: NaiveDate) -> Cow<'_, Self> {
        let loosens = |it: &&Ratchet| day <= it.until && !it.loosened().is_empty();
        let Some(ratchet) = self.ratchet.as_ref().filter(loosens) else {
            return Cow::Borrowed(self);
        };
        let in_force = |usual: &Gate| {
            ratchet.gates.iter().find(|gate| gate.name == usual.name).unwrap_or(usual).clone()
        };
        Cow::Owned(Self {
            max_unscored: ratchet.max_unscored.unwrap_or(self.max_unscored),
            classes: ratchet.all_classes.clone(),
            gates: self.gates.iter().map(in_force).collect(),
            ..self.clone()
        })
    }
}

impl Ratchet {
    /// The names of its other settings.
    pub fn loosened(&self) -> Vec<String> {
        let gates = self.gates.iter().map(|gate| format!("the gate {}", gate.name));
        let limits =
            self.limits.iter().map(|(class, _)| format!("the limits of {}", class.as_str()));
        gates.chain(limits).chain(self.max_unscored.map(|_| "max_unscored".to_owned())).collect()
    }

    pub fn covers(&self, class: &str, today: NaiveDate) -> bool {
        today <= self.until && self.classes.matching(class).next().is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.classes.is_empty() && self.loosened().is_empty()
    }

    /// Whether these are its last two weeks.
    pub fn is_ending(&self, today: NaiveDate) -> bool {
        !self.is_idle() && (0..=WARNING_DAYS).contains(&(self.until - today).num_days())
    }

    /// What owners should know from two weeks before its end on.
    pub fn warning(&self, today: NaiveDate) -> Option<String> {
        let until = self.until;
        let when = match (until - today).num_days() {
            _ if self.is_idle() => return None,
            ..0 => format!("ended on {until}, so the ordinary limits apply"),
            0 => format!("ends today, {until}, and then the ordinary limits apply"),
            days @ ..=WARNING_DAYS => format!(
                "ends in {}, on {until}, and then the ordinary limits apply",
                count(days.unsigned_abs(), "day")
            ),
            _ => return None,
        };
        Some(format!(
            "The ratchet {when}. Bring its classes to their targets, \
             or give it a later `until` in the policy."
        ))
    }
}
