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
        Self::correlated(now, before, 0.0)
    }

    /// `now - before` over the same cases, from how many pass on both sides, on one or on neither
    /// (method 10 of Newcombe's paper on paired data). `None` without cases.
    pub fn paired(both: u64, only_now: u64, only_before: u64, neither: u64) -> Option<Self> {
        let n = both + only_now + only_before + neither;
        let (now, before) = (Rate::new(both + only_now, n)?, Rate::new(both + only_before, n)?);
        let margins: f64 =
            [now.k, n - now.k, before.k, n - before.k].map(|it| it as f64).iter().product();
        let cross = both as f64 * neither as f64 - only_now as f64 * only_before as f64;
        let corrected = if cross > 0.0 { (cross - n as f64 / 2.0).max(0.0) } else { cross };
        let phi = if margins > 0.0 { corrected / margins.sqrt() } else { 0.0 };
        Some(Self::correlated(now, before, phi))
    }

    fn correlated(now: Rate, before: Rate, phi: f64) -> Self {
        let margin = |x: f64, y: f64| (x * x - 2.0 * phi * x * y + y * y).max(0.0).sqrt();
        let estimate = now.minus(before);
        Self {
            estimate,
            lower: estimate - margin(now.rate - now.lower, before.upper - before.rate),
            upper: estimate + margin(now.upper - now.rate, before.rate - before.lower),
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
