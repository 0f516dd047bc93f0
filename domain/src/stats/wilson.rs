//! Intervals for one proportion.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wording::{number, percent};

pub(super) const Z: f64 = 1.96;

/// The 95% Wilson score interval for `k` of `n` (Wilson 1927). It is `(0, 1)` when `n` is 0, and
/// ends exactly at 0 for `k = 0` and at 1 for `k = n`.
pub fn wilson(k: u64, n: u64) -> (f64, f64) {
    if n == 0 {
        return (0.0, 1.0);
    }
    wilson_of_share(k as f64 / n as f64, n as f64)
}

/// The same for a share `p` of any positive `size`, which need not be whole.
pub fn wilson_of_share(p: f64, size: f64) -> (f64, f64) {
    let centre = p + Z * Z / (2.0 * size);
    let margin = Z * (p * (1.0 - p) / size + Z * Z / (4.0 * size * size)).sqrt();
    let scale = 1.0 + Z * Z / size;
    let lower = if p <= 0.0 { 0.0 } else { (centre - margin) / scale };
    let upper = if p >= 1.0 { 1.0 } else { (centre + margin) / scale };
    (lower, upper)
}

/// How many more passing cases bring the lower bound to `target`; `None` if no number does.
pub fn clean_cases_needed(passed: u64, run: u64, target: f64) -> Option<u64> {
    fewest(|more| wilson(passed + more, run + more).0 >= target)
}

/// The smallest count that passes a test which every larger one passes too.
pub(crate) fn fewest(reaches: impl Fn(u64) -> bool) -> Option<u64> {
    let (mut least, mut most) = (0, 1 << 48);
    if !reaches(most) {
        return None;
    }
    while least < most {
        let middle = (least + most) / 2;
        if reaches(middle) { most = middle } else { least = middle + 1 }
    }
    Some(least)
}

/// The exact one-sided 95% upper bound on a chance, after `n` tries without a success.
pub fn zero_success_bound(n: u64) -> f64 {
    1.0 - 0.05f64.powf(1.0 / n as f64)
}

/// `k` of `n`, with its Wilson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub k: u64,
    pub n: u64,
    pub rate: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Rate {
    /// `None` when nothing was measured.
    pub fn new(k: u64, n: u64) -> Option<Self> {
        let (lower, upper) = wilson(k, n);
        (n > 0).then(|| Self { k, n, rate: k as f64 / n as f64, lower, upper })
    }

    /// With the interval of this many independent observations.
    pub fn worth(self, size: f64) -> Self {
        let (lower, upper) = wilson_of_share(self.rate, size);
        Self { lower, upper, ..self }
    }

    /// `self - other` in one division, so that a difference exactly on a limit equals that limit.
    pub fn minus(self, other: Self) -> f64 {
        let [k1, n1, k2, n2] = [self.k, self.n, other.k, other.n].map(i128::from);
        (k1 * n2 - k2 * n1) as f64 / (n1 * n2) as f64
    }

    /// The figure, and the counts and interval that go with it. Zero is given as an upper bound.
    pub fn in_words(self) -> (String, String) {
        let counts = format!("{}/{}", number(self.k), number(self.n));
        if self.k == 0 {
            let bound = percent(zero_success_bound(self.n));
            return (format!("at most {bound}"), format!("{counts}; 95%, one-sided"));
        }
        let [rate, lower, upper] = [self.rate, self.lower, self.upper].map(percent);
        (rate, format!("{counts}; {lower} to {upper}"))
    }
}

/// A rate always appears with its counts and its interval, and zero as an upper bound.
impl std::fmt::Display for Rate {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (figure, support) = self.in_words();
        write!(out, "{figure} ({support})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_newcombes_published_examples() {
        // Newcombe 1998, "Two-sided confidence intervals for the single proportion", method 3.
        let table = [(81, 263, 0.2553, 0.3662), (0, 20, 0.0, 0.1611), (1, 29, 0.0061, 0.1718)];
        for (k, n, lower, upper) in table {
            let found = wilson(k, n);
            assert!((found.0 - lower).abs() < 5e-5 && (found.1 - upper).abs() < 5e-5, "{found:?}");
        }
        assert_eq!(wilson(0, 0), (0.0, 1.0));
        assert_eq!(wilson(29, 29).1, 1.0);
    }

    #[test]
    fn clean_cases_reach_each_default_limit() {
        let needed = [0.90, 0.95, 0.97, 0.98, 0.99].map(|limit| clean_cases_needed(0, 0, limit));
        assert_eq!(needed, [35, 73, 125, 189, 381].map(Some));
        assert_eq!(clean_cases_needed(5, 9, 0.0), Some(0));
        assert_eq!(clean_cases_needed(5, 5, 1.0), None);
    }

    #[test]
    fn zero_is_shown_as_a_bound() {
        assert_eq!(Rate::new(0, 100).unwrap().to_string(), "at most 3.0% (0/100; 95%, one-sided)");
    }

    #[test]
    fn a_difference_on_the_limit_equals_it() {
        assert_eq!(Rate::new(75, 100).unwrap().minus(Rate::new(140, 200).unwrap()), 0.05);
    }
}
