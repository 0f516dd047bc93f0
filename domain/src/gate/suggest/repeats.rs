//! The `regression` setting that a suite's repeats call for.

use crate::policy::RegressionMode;
use crate::score::repeats::Repeats;
use crate::score::scoring::Scored;
use crate::wording::{count, number};

/// Repeats that all pass show little, since a live model resists most attacks every time too.
const STEADY_FAILURES: u64 = 5;

/// The mode that suits the suite, and why.
pub(super) fn regression_mode(scored: &Scored) -> (RegressionMode, String) {
    let Repeats { repeated, varied, always_breached } = Repeats::of(scored);
    let repeats = count(repeated, "repeated attack");
    if varied > 0 {
        let why = format!(
            "A live model: {} of {repeats} had differing outcomes.\n\
             So a drop stops a build only if chance does not explain it.",
            number(varied)
        );
        (RegressionMode::Significant, why)
    } else if always_breached >= STEADY_FAILURES {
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
