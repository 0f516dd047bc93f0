//! Two rates over the same units, such as cases or tasks.

use statrs::distribution::{Beta, ContinuousCDF};

use super::Difference;
use super::wilson::wilson_of_share;

/// How many units count for both sides, for one or for neither. The counts need not be whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Paired {
    pub both: f64,
    pub only_first: f64,
    pub only_second: f64,
    pub neither: f64,
}

impl Paired {
    /// From each unit's two outcomes. One between 0 and 1, a mean over repeats, is split between
    /// the cells. That overstates its variance, and so errs on the side of caution.
    pub fn of(units: impl IntoIterator<Item = (f64, f64)>) -> Self {
        units.into_iter().fold(Self::default(), |sum, (first, second)| Self {
            both: sum.both + first.min(second),
            only_first: sum.only_first + (first - second).max(0.0),
            only_second: sum.only_second + (second - first).max(0.0),
            neither: sum.neither + (1.0 - first.max(second)),
        })
    }

    fn units(self) -> f64 {
        self.both + self.only_first + self.only_second + self.neither
    }

    /// The same shares, as if they came from this many units.
    pub fn worth(self, units: f64) -> Self {
        let [both, only_first, only_second, neither] =
            [self.both, self.only_first, self.only_second, self.neither]
                .map(|count| count * units / self.units());
        Self { both, only_first, only_second, neither }
    }

    /// The first rate minus the second, with Newcombe's paired interval. `None` without units.
    pub fn difference(self) -> Option<Difference> {
        let Self { both, only_first, only_second, neither } = self;
        let n = Some(self.units()).filter(|n| *n > 0.0)?;
        let (first, second) = (both + only_first, both + only_second);
        let margins = first * (only_second + neither) * second * (only_first + neither);
        let cross = both * neither - only_first * only_second;
        let corrected = if cross > 0.0 { (cross - n / 2.0).max(0.0) } else { cross };
        let phi = if margins > 0.0 { corrected / margins.sqrt() } else { 0.0 };
        let [first, second] = [first / n, second / n].map(|rate| {
            let (lower, upper) = wilson_of_share(rate, n);
            [lower, rate, upper]
        });
        // Sums of fractions that are equal can differ in their last bits.
        let gap = Some(only_first - only_second).filter(|gap| gap.abs() > 1e-9).unwrap_or(0.0);
        Some(Difference::correlated(gap / n, first, second, phi))
    }

    /// The exact binomial (McNemar) test of "the rates are equal", two-sided.
    pub fn p_value(self) -> f64 {
        let (more, fewer) =
            (self.only_first.max(self.only_second), self.only_first.min(self.only_second));
        // A binomial tail is a Beta distribution's, which has a value between whole counts too.
        Beta::new(more, fewer + 1.0).map_or(1.0, |tail| (2.0 * tail.cdf(0.5)).min(1.0))
    }
}

impl Difference {
    /// `now - before` over the same cases, from how many pass on both sides, on one or on neither
    /// (method 10 of Newcombe's paper on paired data). `None` without cases.
    pub fn paired(both: u64, only_now: u64, only_before: u64, neither: u64) -> Option<Self> {
        let [both, only_first, only_second, neither] =
            [both, only_now, only_before, neither].map(|it| it as f64);
        Paired { both, only_first, only_second, neither }.difference()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::paired_worse;

    #[test]
    fn whole_counts_give_twice_the_binomial_tail() {
        for (more, fewer) in [(6_u32, 0_u32), (12, 2), (130, 45), (1, 0), (4, 4), (0, 0)] {
            let table =
                Paired { only_first: fewer.into(), only_second: more.into(), ..Paired::default() };
            let expected = (2.0 * paired_worse(more.into(), fewer.into())).min(1.0);
            assert!((table.p_value() - expected).abs() < 1e-12, "{more} against {fewer}");
        }
    }

    #[test]
    fn fewer_units_widen_the_interval_around_the_same_estimate() {
        let table = Paired::of([(1.0, 0.25); 40]);
        assert_eq!(table, Paired { both: 10.0, only_first: 30.0, ..Paired::default() });
        let [full, less] = [table, table.worth(10.0)].map(|it| it.difference().unwrap());
        assert_eq!((full.estimate, less.estimate), (0.75, 0.75));
        assert!(less.lower < full.lower && full.upper < less.upper);
    }
}
