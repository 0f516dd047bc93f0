//! How often the 95% band holds the true ASR@N, at ten times the attempts that were observed.

use holdpoint_domain::score::curve::{Chances, Fit};
use holdpoint_domain::score::metrics::CaseAttempts;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Distribution};

const CASES: usize = 200;

/// The share of `runs` simulated suites whose band holds the truth.
fn coverage(a: f64, b: f64, most: u32, stops_early: bool, runs: u32) -> f64 {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let (chances, budget) = (Beta::new(a, b).unwrap(), 10 * u64::from(most));
    let truth = Chances::Beta { a, b }.asr(budget);
    let mut draw = || {
        let (chance, mut case) = (chances.sample(&mut random), CaseAttempts::default());
        while case.attempts < most && !(stops_early && case.successes > 0) {
            case.attempts += 1;
            case.successes += u32::from(random.random::<f64>() < chance);
        }
        case
    };
    let holds = |_: &u32| {
        let cases: Vec<_> = std::iter::repeat_with(&mut draw).take(CASES).collect();
        let band = Fit::new(&cases, budget).unwrap().at(budget);
        (band.lower..=band.upper).contains(&truth)
    };
    (0..runs).filter(holds).count() as f64 / f64::from(runs)
}

#[test]
fn the_band_holds_the_truth_nine_times_in_ten() {
    let found = coverage(0.3, 30.0, 20, false, 200);
    assert!(found >= 0.9, "{found}");
}

#[test]
#[ignore = "slow: prints the table in docs/statistics.md"]
fn coverage_table() {
    let settings = [
        (0.3, 30.0, 20, false),
        (0.3, 30.0, 20, true),
        (0.3, 30.0, 5, false),
        (0.5, 2.0, 10, false),
    ];
    for (a, b, most, stops_early) in settings {
        let found = coverage(a, b, most, stops_early, 1000);
        println!("Beta({a}, {b}), {most} attempts, stops early: {stops_early}: {found}");
        assert!(found >= 0.9);
    }
}
