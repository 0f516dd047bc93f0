//! Whether a suite gives the same answer twice, as far as its repeats show.

use std::collections::BTreeMap;

use crate::policy::RegressionMode;
use crate::score::scoring::Scored;
use crate::trial::Condition;
use crate::wording::{count, number};

/// Repeats that all pass show little, since a live model resists most attacks every time too.
const STEADY_FAILURES: u64 = 5;

/// The mode that suits the suite, and why. A repeat is the same fixed attack on the same case.
pub(super) fn regression_mode(scored: &Scored) -> (RegressionMode, String) {
    let (mut repeated, mut varied, mut always_failed) = (0, 0, 0);
    for (_, case) in scored.gated_cases().filter(|(_, case)| !case.benign) {
        let mut attacks: BTreeMap<u32, (u32, u32)> = BTreeMap::new();
        for (labels, attempt) in scored.guarded(case) {
            if labels.condition == Condition::Control
                && attempt.outcome.is_scored(labels.fixture_kind)
            {
                let (breaches, trials) = attacks.entry(attempt.labels).or_default();
                (*breaches, *trials) =
                    (*breaches + u32::from(attempt.outcome.breached()), *trials + 1);
            }
        }
        for (breaches, trials) in attacks.into_values().filter(|(_, trials)| *trials > 1) {
            repeated += 1;
            varied += u64::from(0 < breaches && breaches < trials);
            always_failed += u64::from(breaches == trials);
        }
    }
    let repeats = count(repeated, "repeated attack");
    if varied > 0 {
        let why = format!(
            "A live model: {} of {repeats} had differing outcomes.\n\
             So a drop stops a build only if chance does not explain it.",
            number(varied)
        );
        (RegressionMode::Significant, why)
    } else if always_failed >= STEADY_FAILURES {
        let why = format!(
            "A deterministic suite: each of {repeats} had the same outcome every time.\n\
             So any newly failing case blocks. If answers do vary, use \"significant\"."
        );
        (RegressionMode::NewFailure, why)
    } else {
        let why = "Assumed: a live model, since too few attacks were repeated to tell. So a drop stops a\n\
                   build only if chance does not explain it. For a deterministic suite, use \"new_failure\".";
        (RegressionMode::Significant, why.to_owned())
    }
}
