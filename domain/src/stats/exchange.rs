//! The exact test of new results against earlier ones, series by series.

use std::collections::BTreeMap;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};
use statrs::function::factorial::ln_binomial;

use crate::wording::number;

/// Chances under this are dropped, which keeps the work near the square root of the cases.
const NEGLIGIBLE: f64 = 1e-30;

/// How many of some trials failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "(u32, u32)", into = "(u32, u32)")]
pub struct Outcomes {
    pub failed: u32,
    pub trials: u32,
}

impl Outcomes {
    pub fn new(failed: u32, trials: u32) -> Self {
        Self { failed, trials }
    }

    /// Some failed and some did not.
    pub fn is_mixed(self) -> bool {
        0 < self.failed && self.failed < self.trials
    }

    /// As one trial, which fails if any does.
    pub fn as_one(self) -> Self {
        Self::new(self.failed.min(1), self.trials.min(1))
    }

    pub fn rate(self) -> f64 {
        f64::from(self.failed) / f64::from(self.trials.max(1))
    }
}

impl Add for Outcomes {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self::new(self.failed + more.failed, self.trials + more.trials)
    }
}

impl AddAssign for Outcomes {
    fn add_assign(&mut self, more: Self) {
        *self = *self + more;
    }
}

impl From<(u32, u32)> for Outcomes {
    fn from((failed, trials): (u32, u32)) -> Self {
        Self::new(failed.min(trials), trials)
    }
}

impl From<Outcomes> for (u32, u32) {
    fn from(it: Outcomes) -> Self {
        (it.failed, it.trials)
    }
}

impl std::fmt::Display for Outcomes {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} of {}", number(self.failed.into()), number(self.trials.into()))
    }
}

/// Were nothing changed, the failures of a series would fall on any of its trials alike, so the
/// new ones are hypergeometric. Their sum over the series is the statistic. Of one series, this is
/// Fisher's test.
#[derive(Clone, Debug)]
pub struct Exchange {
    sum: Chances,
    observed: usize,
}

impl Exchange {
    /// Each item is one series, earlier and now.
    pub fn new(series: impl IntoIterator<Item = (Outcomes, Outcomes)>) -> Self {
        let (mut kinds, mut observed) = (BTreeMap::new(), 0);
        for (before, now) in series.into_iter().filter(|(a, b)| a.failed + b.failed > 0) {
            *kinds.entry((before + now, now.trials)).or_insert(0u64) += 1;
            observed += now.failed as usize;
        }
        let sum = kinds.into_iter().fold(Chances::zero(), |sum, ((all, draws), count)| {
            sum.plus(&Chances::hypergeometric(all, draws).times(count))
        });
        Self { sum, observed }
    }

    /// With `count` more series that are all alike.
    pub fn with(&self, count: u64, before: Outcomes, now: Outcomes) -> Self {
        let more = Chances::hypergeometric(before + now, now.trials).times(count);
        let observed = self.observed + count as usize * now.failed as usize;
        Self { sum: self.sum.plus(&more), observed }
    }

    /// The chance of at least so many new failures.
    pub fn worse(&self) -> f64 {
        self.tail(|value| value >= self.observed)
    }

    /// The chance of at most so many.
    pub fn better(&self) -> f64 {
        self.tail(|value| value <= self.observed)
    }

    fn tail(&self, counts: impl Fn(usize) -> bool + Copy) -> f64 {
        let inside = (self.sum.least..).zip(&self.sum.chances).filter(|(value, _)| counts(*value));
        match inside.clone().count() == self.sum.chances.len() {
            true => 1.0,
            false => inside.fold(0.0, |sum, (_, chance)| sum + chance).min(1.0),
        }
    }
}

/// The distribution of a count: the chance of `least`, of one more, and so on.
#[derive(Clone, Debug)]
struct Chances {
    least: usize,
    chances: Vec<f64>,
}

impl Chances {
    fn zero() -> Self {
        Self { least: 0, chances: vec![1.0] }
    }

    fn hypergeometric(all: Outcomes, draws: u32) -> Self {
        let [failed, trials, draws] = [all.failed, all.trials, draws].map(u64::from);
        let (least, ways) = (failed.saturating_sub(trials - draws), ln_binomial(trials, failed));
        let chance = |new| ln_binomial(draws, new) + ln_binomial(trials - draws, failed - new);
        let chances = (least..=failed.min(draws)).map(|new| (chance(new) - ways).exp());
        Self::trimmed(least as usize, &Vec::from_iter(chances))
    }

    fn trimmed(least: usize, chances: &[f64]) -> Self {
        let first = chances.iter().position(|it| *it > NEGLIGIBLE).unwrap_or(0);
        let last = chances.iter().rposition(|it| *it > NEGLIGIBLE).unwrap_or(0);
        Self { least: least + first, chances: chances[first..=last].to_vec() }
    }

    fn plus(&self, other: &Self) -> Self {
        let mut chances = vec![0.0; self.chances.len() + other.chances.len() - 1];
        for (shift, one) in self.chances.iter().enumerate() {
            for (sum, another) in chances[shift..].iter_mut().zip(&other.chances) {
                *sum += one * another;
            }
        }
        Self::trimmed(self.least + other.least, &chances)
    }

    fn times(&self, count: u64) -> Self {
        if count == 0 {
            return Self::zero();
        }
        let half = self.times(count / 2);
        let even = half.plus(&half);
        if count.is_multiple_of(2) { even } else { even.plus(self) }
    }
}

#[cfg(test)]
mod tests {
    use std::iter::repeat_n;

    use super::*;
    use crate::stats::{Rate, fisher_worse, paired_worse};

    fn test(series: impl IntoIterator<Item = ((u32, u32), (u32, u32))>) -> Exchange {
        Exchange::new(series.into_iter().map(|(before, now)| (before.into(), now.into())))
    }

    fn assert_near(found: f64, expected: f64) {
        assert!((found / expected - 1.0).abs() < 1e-6, "{found}, not {expected}");
    }

    #[test]
    fn matches_figures_worked_by_hand() {
        let (broke, mended) = (((0, 3), (1, 1)), ((3, 3), (0, 1)));
        assert_near(test([broke; 4]).worse(), 1.0 / 256.0);
        assert_near(test(repeat_n(mended, 4).chain([broke])).better(), 10.0 / 256.0);
        assert_near(test([((0, 10), (1, 1)); 2]).worse(), 1.0 / 121.0);
        assert_near(test([((0, 10), (3, 3)), ((0, 10), (2, 3))]).worse(), 1.0 / 286.0 / 26.0);
        assert_eq!((test([]).worse(), test([]).better()), (1.0, 1.0));
    }

    #[test]
    fn more_series_can_be_added_later() {
        let (old, new) = ([((2, 10), (1, 3)), ((9, 10), (1, 1))], ((0, 10), (3, 3)));
        let later = test(old).with(4, new.0.into(), new.1.into());
        assert_near(later.worse(), test(old.into_iter().chain([new; 4])).worse());
    }

    #[test]
    fn against_one_run_it_is_the_paired_test() {
        for (lost, won) in [(6, 0), (4, 3), (50_400, 49_600)] {
            let cases = repeat_n(((0, 1), (1, 1)), lost).chain(repeat_n(((1, 1), (0, 1)), won));
            assert_near(test(cases).worse(), paired_worse(lost as u64, won as u64));
        }
    }

    #[test]
    fn of_one_series_it_is_fishers_test() {
        let [now, before] = [(11_100, 12_000), (112_800, 120_000)].map(|(k, n)| Rate::new(k, n));
        let expected = fisher_worse(now.unwrap(), before.unwrap());
        assert_near(test([((7200, 120_000), (900, 12_000))]).worse(), expected);
    }
}
