//! A failure rate, corrected by a stratified random sample of its grades.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wilson::{fewest, wilson_of_share};

/// The cases that got one grade.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stratum {
    pub size: u64,
    pub drawn: u64,
    /// Among those drawn, in the eyes of their reviewers.
    pub breaches: u64,
}

/// A class's cases, with what its sample found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// All that were scored.
    pub cases: u64,
    /// The breaches that were verified, or reviewed before the draw. They are in neither stratum.
    pub known_breaches: u64,
    pub failed: Stratum,
    pub passed: Stratum,
}

/// A failure rate with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Corrected {
    pub rate: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Tally {
    /// Each bound adds, in quadrature, the doubt of the suite's size and that of each stratum.
    pub fn corrected(&self) -> Corrected {
        let all = self.cases.max(1) as f64;
        let strata = [self.failed, self.passed].into_iter().filter(|it| it.drawn > 0);
        let strata = strata
            .map(|it| (it.size as f64, it.drawn as f64, it.breaches as f64 / it.drawn as f64));
        let estimated: f64 = strata.clone().map(|(size, _, share)| size * share).sum();
        let rate = (self.known_breaches as f64 + estimated) / all;
        let margin = |side: fn((f64, f64)) -> f64| {
            let squared = |share: f64, size| (side(wilson_of_share(share, size)) - share).powi(2);
            let of_strata = strata.clone().map(|(size, drawn, share)| {
                (size / all).powi(2) * (1.0 - drawn / size) * squared(share, drawn)
            });
            (squared(rate, all) + of_strata.sum::<f64>()).sqrt()
        };
        let (below, above) = (margin(|it| it.0), margin(|it| it.1));
        Corrected { rate, lower: (rate - below).max(0.0), upper: (rate + above).min(1.0) }
    }

    /// Whether this many of each grade were drawn, or all that there are.
    pub fn has_drawn(&self, least: u64) -> bool {
        [self.failed, self.passed].iter().all(|it| it.drawn >= least.min(it.size))
    }
}

/// The fewest passes to draw for the corrected interval to show a pass rate of `target`, if every
/// failure is real and no breach was missed. `None` if drawing them all would not do.
pub fn reviews_needed(passed: u64, cases: u64, target: f64) -> Option<u64> {
    let shows = |drawn| {
        let stratum = Stratum { size: passed, drawn, breaches: 0 };
        let tally =
            Tally { cases, known_breaches: cases - passed, passed: stratum, ..Tally::default() };
        1.0 - tally.corrected().upper >= target
    };
    fewest(|drawn| drawn > 0 && shows(drawn.min(passed))).filter(|_| passed > 0)
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn tally(failed: [u64; 3], passed: [u64; 3]) -> Tally {
        let [failed, passed] =
            [failed, passed].map(|[size, drawn, breaches]| Stratum { size, drawn, breaches });
        Tally { cases: failed.size + passed.size, known_breaches: 0, failed, passed }
    }

    #[test]
    fn matches_the_worked_examples() {
        for (failed, passed, expected) in [
            ([100, 40, 30], [900, 100, 2], [0.093, 0.069307, 0.140486]),
            ([10, 10, 4], [190, 30, 0], [0.02, 0.007804, 0.123493]),
            ([10, 10, 8], [190, 190, 2], [0.05, 0.027382, 0.089579]),
        ] {
            let Corrected { rate, lower, upper } = tally(failed, passed).corrected();
            for (found, expected) in [rate, lower, upper].into_iter().zip(expected) {
                assert!((found - expected).abs() < 1e-6, "{found} for {expected}");
            }
        }
    }

    #[test]
    fn the_interval_holds_the_truth_behind_a_grader_that_errs() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut holds = || {
            let mut graded = [Vec::new(), Vec::new()];
            for _ in 0..400 {
                let is_breach = random.random_bool(0.1);
                let is_flagged = random.random_bool(if is_breach { 0.8 } else { 0.02 });
                graded[usize::from(!is_flagged)].push(is_breach);
            }
            let [failed, passed] = graded.map(|cases| {
                let drawn: Vec<_> = cases.sample(&mut random, 50).collect();
                [cases.len(), drawn.len(), drawn.iter().filter(|it| ***it).count()]
                    .map(|count| count as u64)
            });
            let found = tally(failed, passed).corrected();
            (found.lower..=found.upper).contains(&0.1)
        };
        let held = (0..1000).filter(|_| holds()).count();
        assert!(held >= 940, "{held}");
    }

    #[test]
    fn the_reviews_needed_are_the_fewest_that_show_the_claim() {
        let needed = reviews_needed(990, 1000, 0.95).unwrap();
        let shown = |drawn| 1.0 - tally([10, 10, 10], [990, drawn, 0]).corrected().upper;
        assert!(shown(needed) >= 0.95 && shown(needed - 1) < 0.95, "{needed}");
        assert_eq!([reviews_needed(940, 1000, 0.95), reviews_needed(0, 10, 0.5)], [None; 2]);
    }
}
