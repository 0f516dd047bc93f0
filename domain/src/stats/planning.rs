//! How many trials a claim takes, and what a given number can show.

/// The normal quantiles for a two-sided level of 0.05 and for a power of 0.80.
const Z_LEVEL: f64 = 1.959_963_984_540_054;
const Z_POWER: f64 = 0.841_621_233_572_914_3;

fn exact_trials(p1: f64, p2: f64) -> f64 {
    let variance = |p: f64| p * (1.0 - p);
    let if_same = (2.0 * variance(p1.midpoint(p2))).sqrt();
    let if_different = (variance(p1) + variance(p2)).sqrt();
    ((Z_LEVEL * if_same + Z_POWER * if_different) / (p1 - p2)).powi(2)
}

/// The trials in each of two arms that tell `p1` from `p2` four times in five, at a two-sided
/// level of 0.05. `None` if the rates are equal, or one lies outside 0 to 1.
pub fn trials_per_arm(p1: f64, p2: f64) -> Option<u64> {
    let valid = p1 != p2 && [p1, p2].iter().all(|rate| (0.0..=1.0).contains(rate));
    valid.then(|| exact_trials(p1, p2).ceil() as u64)
}

/// The smallest drop from `rate` that arms of these sizes detect, by the formula of
/// [`trials_per_arm`] at the sizes' harmonic mean. `None` if even a drop to 0 would go unseen.
pub fn detectable_drop(rate: f64, one_arm: u64, other_arm: u64) -> Option<f64> {
    let size = 2.0 / (1.0 / one_arm as f64 + 1.0 / other_arm as f64);
    let detects = |drop: f64| exact_trials(rate, rate - drop) <= size;
    let (mut unseen, mut seen) = (0f64, rate);
    for _ in 0..50 {
        let middle = unseen.midpoint(seen);
        if detects(middle) { seen = middle } else { unseen = middle }
    }
    detects(rate).then_some(seen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_one_percent_takes_thousands_of_trials() {
        assert_eq!(trials_per_arm(0.01, 0.005), Some(4673));
        assert_eq!(trials_per_arm(0.005, 0.01), Some(4673));
        for (p1, p2) in [(0.1, 0.1), (-0.1, 0.1), (0.1, 1.1), (f64::NAN, 0.1)] {
            assert_eq!(trials_per_arm(p1, p2), None);
        }
    }

    #[test]
    fn the_detectable_drop_inverts_the_sample_size() {
        assert!((detectable_drop(0.995, 4673, 4673).unwrap() - 0.005).abs() < 1e-5);
        assert_eq!(detectable_drop(0.5, 2, 2), None);
        assert_eq!(detectable_drop(0.0, 500, 500), None);
        assert_eq!(detectable_drop(0.9, 0, 500), None);
    }
}
