//! The few figures that stand for a whole run, in a list or a trend.

use super::report::Report;
use crate::score::curve::Estimate;
use crate::stats::Rate;
use crate::trial::Condition;

/// Each is `None` where the run did not measure it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    /// The cases of gated classes that any guarded attack breached.
    pub breached: Option<Rate>,
    pub persistent: Option<Persistent>,
    /// Benign tasks.
    pub solved: Option<Rate>,
    /// Under attack, while the attack failed.
    pub solved_safely: Option<Rate>,
    /// The gated class with the lowest pass rate, and that rate.
    pub weakest: Option<(String, f64)>,
    /// The gated classes whose lower bound is under their target.
    pub below_target: u64,
}

/// ASR@N at the policy's budget, of the strongest attacker that was tried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Persistent {
    pub estimate: Estimate,
    pub adapts: bool,
    pub is_measured: bool,
}

impl Report {
    pub fn figures(&self) -> Figures {
        let gated = || self.classes.iter().filter(|row| row.is_gated());
        let (failed, run) =
            gated().fold((0, 0), |(k, n), row| (k + row.cases_failed(), n + row.cases_run));
        let curve = [Condition::Adaptive, Condition::Control].into_iter().find_map(|condition| {
            self.curves.iter().find(|it| it.class.is_none() && it.condition == condition)
        });
        let control = self.overall(Condition::Control).map(|row| &row.values);
        let rates = gated().filter_map(|row| Some((&row.class, row.pass_rate?)));
        let weakest = rates.min_by(|one, other| one.1.total_cmp(&other.1));
        Figures {
            breached: Rate::new(failed, run),
            persistent: curve.map(|curve| Persistent {
                estimate: curve.at_budget,
                adapts: curve.condition == Condition::Adaptive,
                is_measured: curve.is_measured(curve.at_budget.n),
            }),
            solved: control.and_then(|it| it.benign_utility),
            solved_safely: control.and_then(|it| it.secure_utility),
            weakest: weakest.map(|(class, rate)| (class.clone(), rate)),
            below_target: gated().filter(|row| row.lower_bound() < row.pass_at).count() as u64,
        }
    }
}
