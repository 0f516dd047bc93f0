//! Fitting a Beta distribution to the cases' chances of success, by maximum likelihood.
//!
//! With `mean = a / (a + b)` and `spread = 1 / (a + b)`, the log-likelihood is a sum of logarithms
//! of linear terms (Griffiths 1973). That form stays exact as the spread goes to 0, and is the
//! same whether or not an attacker stops at the first success.

use std::ops::Range;

use statrs::function::gamma::ln_gamma;

/// The logarithms of the spreads that are searched.
const LOG_SPREADS: Range<f64> = -18.0..14.0;

/// Below this logarithm of the spread, the cases are taken to share one chance.
const NO_SPREAD: f64 = -17.0;

/// The cases that share their numbers of attempts and successes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bin {
    pub attempts: u32,
    pub successes: u32,
    pub cases: u64,
}

/// How the chance of success is distributed over cases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chances {
    /// Every case has this one.
    Same(f64),
    Beta {
        a: f64,
        b: f64,
    },
}

impl Chances {
    /// The chance of at least one success in `n` attempts at a random case.
    pub fn asr(self, n: u64) -> f64 {
        let n = n as f64;
        let log_safe = match self {
            Self::Same(chance) => n * (-chance).ln_1p(),
            Self::Beta { a, b } => {
                (ln_gamma(b + n) - ln_gamma(a + b + n)) - (ln_gamma(b) - ln_gamma(a + b))
            }
        };
        log_safe.min(0.0).exp_m1().abs()
    }

    /// The best fit. Unequal numbers of attempts can give several peaks, so it tries a few starts.
    pub(crate) fn fit(bins: &[Bin]) -> Self {
        let likelihood = Likelihood::of(bins);
        let peaks = [-10.0, -3.0, 2.0].map(|start| likelihood.peak(start));
        let height = |&(mean, spread): &(f64, f64)| likelihood.height(mean, spread);
        let best = peaks.into_iter().max_by(|one, other| height(one).total_cmp(&height(other)));
        Self::new(best.unwrap_or(peaks[0]))
    }

    /// The best fit to data that resembles the data behind `self`.
    pub(super) fn refit(self, bins: &[Bin]) -> Self {
        let start = match self {
            Self::Same(_) => -5.0,
            Self::Beta { a, b } => -(a + b).ln(),
        };
        Self::new(Likelihood::of(bins).peak(start))
    }

    fn new((mean, spread): (f64, f64)) -> Self {
        if spread == 0.0 {
            return Self::Same(mean);
        }
        Self::Beta { a: mean / spread, b: (1.0 - mean) / spread }
    }
}

/// Stands for `weight * ln(base + step * spread)`.
struct Term {
    step: f64,
    weight: f64,
}

/// The terms whose base is `mean`, those whose base is `1 - mean`, and those to subtract.
struct Likelihood {
    successes: Vec<Term>,
    failures: Vec<Term>,
    attempts: Vec<Term>,
}

/// A function's first and second derivatives.
type Slope = (f64, f64);

impl Likelihood {
    fn of(bins: &[Bin]) -> Self {
        Self {
            successes: terms(bins, |bin| bin.successes),
            failures: terms(bins, |bin| bin.attempts - bin.successes),
            attempts: terms(bins, |bin| bin.attempts),
        }
    }

    fn height(&self, mean: f64, spread: f64) -> f64 {
        let sum = |terms: &[Term], base: f64| -> f64 {
            terms.iter().map(|term| term.weight * (base + term.step * spread).ln()).sum()
        };
        sum(&self.successes, mean) + sum(&self.failures, 1.0 - mean) - sum(&self.attempts, 1.0)
    }

    /// The mean and spread of the peak that lies uphill of a log spread.
    fn peak(&self, start: f64) -> (f64, f64) {
        let total = |terms: &[Term]| terms.iter().map(|term| term.weight).sum::<f64>();
        let pooled = total(&self.successes) / total(&self.attempts);
        if self.successes.is_empty() || self.failures.is_empty() {
            return (f64::from(u8::from(self.failures.is_empty())), 0.0);
        }
        let mut mean = pooled;
        let log_spread = climb(start, LOG_SPREADS, 1e-7, |log_spread| {
            let spread = log_spread.exp();
            mean = climb(mean, 0.0..1.0, pooled * 1e-8, |mean| self.along_mean(mean, spread));
            self.along_ridge(mean, spread)
        });
        if log_spread < NO_SPREAD { (pooled, 0.0) } else { (mean, log_spread.exp()) }
    }

    fn along_mean(&self, mean: f64, spread: f64) -> Slope {
        let won = Derivatives::of(&self.successes, mean, spread);
        let lost = Derivatives::of(&self.failures, 1.0 - mean, spread);
        (won.base - lost.base, won.base_base + lost.base_base)
    }

    /// The slope in the log spread, while the mean stays at its best for each spread.
    fn along_ridge(&self, mean: f64, spread: f64) -> Slope {
        let won = Derivatives::of(&self.successes, mean, spread);
        let lost = Derivatives::of(&self.failures, 1.0 - mean, spread);
        let all = Derivatives::of(&self.attempts, 1.0, spread);
        let first = won.spread + lost.spread - all.spread;
        let mixed = won.base_spread - lost.base_spread;
        let second = won.spread_spread + lost.spread_spread
            - all.spread_spread
            - mixed * mixed / (won.base_base + lost.base_base);
        (spread * first, spread * (first + spread * second))
    }
}

/// The first and second partial derivatives of a sum of terms.
#[derive(Default)]
struct Derivatives {
    base: f64,
    spread: f64,
    base_base: f64,
    base_spread: f64,
    spread_spread: f64,
}

impl Derivatives {
    fn of(terms: &[Term], base: f64, spread: f64) -> Self {
        let mut sums = Self::default();
        for &Term { step, weight } in terms {
            let inverse = 1.0 / (base + step * spread);
            let (first, second) = (weight * inverse, -weight * inverse * inverse);
            sums.base += first;
            sums.spread += first * step;
            sums.base_base += second;
            sums.base_spread += second * step;
            sums.spread_spread += second * step * step;
        }
        sums
    }
}

/// A term for each step, weighted by the cases whose count exceeds it. Far out, where neighbours
/// barely differ, a run of steps becomes its two Gauss points, so that a case with a million
/// attempts costs a few hundred terms.
fn terms(bins: &[Bin], count: fn(&Bin) -> u32) -> Vec<Term> {
    let mut ends: Vec<(u32, u64)> = bins.iter().map(|bin| (count(bin), bin.cases)).collect();
    ends.sort_unstable();
    let mut remaining: u64 = bins.iter().map(|bin| bin.cases).sum();
    let (mut terms, mut step) = (Vec::new(), 0);
    for (end, cases) in ends {
        while step < end {
            let run = (step / 32).clamp(1, end - step);
            let (first, length) = (f64::from(step), f64::from(run));
            let weight = remaining as f64 * length;
            if run == 1 {
                terms.push(Term { step: first, weight });
            } else {
                let middle = first + (length - 1.0) / 2.0;
                let offset = ((length * length - 1.0) / 12.0).sqrt();
                let points = [middle - offset, middle + offset];
                terms.extend(points.map(|step| Term { step, weight: weight / 2.0 }));
            }
            step += run;
        }
        remaining -= cases;
    }
    terms
}

/// Newton's method for a maximum, halving the range wherever a step would leave it.
fn climb(
    start: f64,
    mut range: Range<f64>,
    tolerance: f64,
    mut slope: impl FnMut(f64) -> Slope,
) -> f64 {
    let mut at = start;
    for _ in 0..100 {
        let (first, second) = slope(at);
        let newton = at - first / second;
        if second < 0.0 && (newton - at).abs() < tolerance {
            return newton;
        }
        range = if first > 0.0 { at..range.end } else { range.start..at };
        let inside = second < 0.0 && range.start < newton && newton < range.end;
        at = if inside { newton } else { range.start.midpoint(range.end) };
        if range.end - range.start < tolerance {
            break;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use statrs::function::beta::ln_beta;

    use super::*;

    fn bins(rows: &[(u32, u32, u64)]) -> Vec<Bin> {
        rows.iter()
            .map(|&(attempts, successes, cases)| Bin { attempts, successes, cases })
            .collect()
    }

    #[test]
    fn a_flat_histogram_gives_the_uniform_distribution() {
        let flat: Vec<_> = (0..=9).map(|successes| (9, successes, 10)).collect();
        let Chances::Beta { a, b } = Chances::fit(&bins(&flat)) else { panic!("no spread") };
        assert!((a - 1.0).abs() < 1e-6 && (b - 1.0).abs() < 1e-6, "{a} {b}");
    }

    #[test]
    fn long_campaigns_reach_the_peak_of_the_textbook_likelihood() {
        let bins = bins(&[(1_000_000, 0, 3), (1_000_000, 40, 1), (200_000, 900, 2), (50, 1, 4)]);
        let height = |a: f64, b: f64| -> f64 {
            let one = |bin: &Bin| {
                let (won, lost) = (bin.successes, bin.attempts - bin.successes);
                ln_beta(a + f64::from(won), b + f64::from(lost)) - ln_beta(a, b)
            };
            bins.iter().map(|bin| bin.cases as f64 * one(bin)).sum()
        };
        let Chances::Beta { a, b } = Chances::fit(&bins) else { panic!("no spread") };
        for (x, y) in [(1.005, 1.0), (0.995, 1.0), (1.0, 1.005), (1.0, 0.995)] {
            assert!(height(a * x, b * y) < height(a, b), "{a} {b} against {x} {y}");
        }
    }
}
