//! Newcombe's 95% intervals for the difference of two rates, built from their Wilson intervals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rate;
use crate::wording::percent;

/// One rate minus another, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub estimate: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Difference {
    /// `now - before`, for independent samples (Newcombe 1998, method 10).
    pub fn unpaired(now: Rate, before: Rate) -> Self {
        let ends = |it: Rate| [it.lower, it.rate, it.upper];
        Self::correlated(now.minus(before), ends(now), ends(before), 0.0)
    }

    /// Each side is a rate between the ends of its interval, and `phi` their correlation.
    pub(super) fn correlated(estimate: f64, now: [f64; 3], before: [f64; 3], phi: f64) -> Self {
        let margin = |x: f64, y: f64| (x * x - 2.0 * phi * x * y + y * y).max(0.0).sqrt();
        Self {
            estimate,
            lower: estimate - margin(now[1] - now[0], before[2] - before[1]),
            upper: estimate + margin(now[2] - now[1], before[1] - before[0]),
        }
    }

    /// The estimate and its interval, in percentage points.
    pub fn in_words(self) -> (String, String) {
        let [estimate, lower, upper] = [self.estimate, self.lower, self.upper].map(|value| {
            let sign = if value < 0.0 { "−" } else { "+" };
            let sign = if value == 0.0 { "" } else { sign };
            format!("{sign}{}", percent(value.abs()).trim_end_matches('%'))
        });
        (format!("{estimate} points"), format!("{lower} to {upper}"))
    }
}

/// "−2.0 points (−5.1 to +0.4)".
impl std::fmt::Display for Difference {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (estimate, interval) = self.in_words();
        write!(out, "{estimate} ({interval})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ends(found: Difference, lower: f64, upper: f64) {
        assert!((found.lower - lower).abs() < 1e-4, "{found:?}");
        assert!((found.upper - upper).abs() < 1e-4, "{found:?}");
    }

    #[test]
    fn unpaired_matches_published_examples() {
        let of = |k1, n1, k2, n2| {
            Difference::unpaired(Rate::new(k1, n1).unwrap(), Rate::new(k2, n2).unwrap())
        };
        assert_ends(of(56, 70, 48, 80), 0.0524, 0.3339);
        assert_ends(of(9, 10, 3, 10), 0.1705, 0.8090);
        assert_ends(of(0, 10, 0, 20), -0.1611, 0.2775);
        assert_eq!(of(0, 10, 0, 20).to_string(), "0.0 points (−16.1 to +27.8)");
    }

    #[test]
    fn paired_matches_published_examples() {
        assert_ends(Difference::paired(36, 12, 2, 0).unwrap(), 0.0569, 0.3404);
        assert_ends(Difference::paired(20, 12, 2, 16).unwrap(), 0.0562, 0.3292);
        assert_eq!(Difference::paired(0, 0, 0, 0), None);
    }
}
