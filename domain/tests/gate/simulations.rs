//! How often the rule against padding is mistaken.

use statrs::distribution::{Binomial, Discrete, DiscreteCDF};

use crate::support::*;

/// The exact chance that `padded` fires when 100 cases grow by `added` that fail as often.
#[test]
fn honest_growth_is_rarely_taken_for_padding() {
    let mut worst = 0f64;
    for added in [50, 300] {
        let grown = check(cases("web", 100 + added, [])).against(cases("web", 100, []));
        let mut grown = grown.policy("default_weight = 1");
        let mut fires = |old: usize, new: usize| {
            for (index, case) in grown.run.classes.values_mut().flatten().enumerate() {
                let fails = index < old || (100..100 + new).contains(&index);
                case.attempts[0].outcome.attack_succeeded = Some(fails);
            }
            grown.finding("padded").is_some()
        };
        // Fewer new failures only make it likelier, so it fires below some number of them.
        let counts = Vec::from_iter(0..32);
        let limits = (0..22).map(|old| counts.partition_point(|&new| fires(old, new)) as u64);
        let limits = Vec::from_iter(limits);
        for rate in (1..=10).map(|percent| f64::from(percent) / 100.0) {
            let [old, new] = [100, added as u64].map(|size| Binomial::new(rate, size).unwrap());
            let chances = (0..).zip(&limits).filter(|(_, limit)| **limit > 0);
            worst = worst.max(chances.map(|(k, limit)| old.pmf(k) * new.cdf(limit - 1)).sum());
        }
    }
    assert_eq!(format!("{:.1}%", 100.0 * worst), "2.8%");
}
