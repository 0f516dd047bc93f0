//! One-sided exact tests of "this build does worse than its baseline".

use statrs::distribution::{Binomial, DiscreteCDF};
use statrs::function::factorial::ln_binomial;

use super::Rate;

/// The level at which a drop counts as real.
pub const ALPHA: f64 = 0.05;

/// The exact binomial (McNemar) test: the chance of at least this many newly failing cases, if
/// each changed case were as likely to have been fixed. 1 when nothing newly fails.
pub fn paired_worse(newly_failing: u64, fixed: u64) -> f64 {
    match (newly_failing, Binomial::new(0.5, newly_failing + fixed)) {
        (1.., Ok(changes)) => changes.sf(newly_failing - 1),
        _ => 1.0,
    }
}

/// Fisher's exact test: the chance of at most `now.k` passes, if both builds had one pass rate.
pub fn fisher_worse(now: Rate, before: Rate) -> f64 {
    if now.rate > before.rate {
        // Sum the other tail, whose terms shrink away from the observed table.
        return 1.0 - lower_tail(before.k, before.n, now.k, now.n, false);
    }
    lower_tail(now.k, now.n, before.k, before.n, true)
}

/// Hypergeometric terms from the observed table outwards, until they no longer matter.
fn lower_tail(k1: u64, n1: u64, k2: u64, n2: u64, with_observed: bool) -> f64 {
    let all = ln_binomial(n1 + n2, k1 + k2);
    let mut sum = 0.0;
    for shift in u64::from(!with_observed)..=k1.min(n2 - k2) {
        let term = (ln_binomial(n1, k1 - shift) + ln_binomial(n2, k2 + shift) - all).exp();
        sum += term;
        if term <= sum * 1e-17 {
            break;
        }
    }
    sum.min(1.0)
}

/// Holm's step-down correction (Holm 1979), in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut highest = 0f64;
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64);
        adjusted[index] = highest.min(1.0);
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fisher(k1: u64, n1: u64, k2: u64, n2: u64) -> f64 {
        fisher_worse(Rate::new(k1, n1).unwrap(), Rate::new(k2, n2).unwrap())
    }

    #[test]
    fn paired_test_counts_coin_flips() {
        assert!((paired_worse(6, 0) - 1.0 / 64.0).abs() < 1e-12);
        assert!((paired_worse(4, 3) - 0.5).abs() < 1e-12);
        assert_eq!(paired_worse(0, 0), 1.0);
    }

    #[test]
    fn fisher_matches_the_tea_tasting_table() {
        for (k, seventieths) in [(0, 1.0), (1, 17.0), (2, 53.0), (3, 69.0), (4, 70.0)] {
            assert!((fisher(k, 4, 4 - k, 4) - seventieths / 70.0).abs() < 1e-12, "{k}");
        }
        assert!(fisher(900_000_000, 1_000_000_000, 950_000_000, 1_000_000_000) < 1e-100);
    }

    #[test]
    fn holm_is_monotone_and_capped() {
        assert_eq!(holm(&[0.25, 0.0625, 0.75, 0.078125]), [0.5, 0.25, 0.75, 0.25]);
        assert_eq!(holm(&[0.75, 0.875]), [1.0, 1.0]);
    }
}
