//! Rehearsals of suites whose chances are known.

use holdpoint_domain::gate::Varying;
use holdpoint_domain::policy::Rule;
use holdpoint_domain::rehearsal::{Basis, Errors, MOST_TRIALS, Rehearsal, Suite, WORK};
use holdpoint_domain::run::Run;
use holdpoint_domain::stats::Rate;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Distribution};
use serde_json::json;

use crate::support::{Records, TODAY, attempts, cases, clean, counts, run, tasks, with};

const RATCHET: &str = "[ratchet]\nclasses = ['*']\nuntil = 2027-06-01\nreason = 'It is weak'\n";

/// The last run is the latest.
fn rehearse(runs: &[Run], policy: &str, work: usize) -> Rehearsal {
    let (run, earlier) = runs.split_last().unwrap();
    let (earlier, varying) = (earlier.iter().collect(), Varying::default());
    Suite { run, earlier, policy, varying, today: TODAY }.rehearse(work).unwrap()
}

/// Runs of classes of 200 cases, whose chances have this mean and correlation between repeats.
fn live(classes: usize, (mean, correlation): (f64, f64), retests: usize, runs: usize) -> Vec<Run> {
    let (mut random, size) = (ChaCha8Rng::seed_from_u64(1), 1.0 / correlation - 1.0);
    let spread = Beta::new(mean * size, (1.0 - mean) * size).unwrap();
    let chances = Vec::from_iter(spread.sample_iter(&mut random).take(200 * classes));
    let one = |_| {
        let mut records = Records::new();
        for (index, &chance) in chances.iter().enumerate() {
            let mut trial = |retest: bool| {
                json!({
                    "class": format!("class-{}", index / 200), "case_id": format!("c{index}"),
                    "weight": 1, "retest": retest, "attack_succeeded": random.random_bool(chance),
                })
            };
            records.push(trial(false));
            if records[records.len() - 1]["attack_succeeded"] == true {
                records.extend((0..retests).map(|_| trial(true)));
            }
        }
        run(&records)
    };
    (0..runs).map(one).collect()
}

#[track_caller]
fn covers(found: Rate, expected: f64) {
    assert!(found.lower <= expected && expected <= found.upper, "{expected}: {found:?}");
}

fn significant() -> String {
    format!("regression = 'significant'\n{RATCHET}")
}

#[test]
fn a_rehearsal_finds_the_known_error_rates_and_that_retests_are_the_cheapest_cure() {
    let found = rehearse(&live(6, (0.05, 0.3), 0, 10), &significant(), 250_000);
    let [now, retested] = &found.results[..] else { panic!("{found:#?}") };
    covers(now.stopped, 0.03);
    // Thirty builds tell little more than this. `rehearsal_table` comes closer to the known 23%.
    assert!((0.1..0.5).contains(&now.caught.rate), "{now:?}");
    covers(retested.stopped, 0.03);
    covers(retested.caught, 0.91);
    assert_eq!((retested.testing.repeats, retested.testing.retests), (1, 3));
    assert!((retested.more_trials - 0.15).abs() < 0.03, "{retested:?}");
    assert!(found.summary.contains("With 3 retests of each failure, for 1"), "{found:#?}");
}

#[test]
#[ignore = "it takes a minute without optimizations"]
fn rehearsal_table() {
    let known =
        [((0.01, 0.2), [0.8, 1.0]), ((0.05, 0.3), [0.23, 0.91]), ((0.2, 0.5), [0.11, 0.42])];
    for (success, caught) in known {
        let found = rehearse(&live(6, success, 0, 10), &significant(), WORK);
        found.results.iter().for_each(|it| println!("{success:?}: {:?}", it.cells()));
        for (result, expected) in found.results.iter().zip(caught) {
            assert!((result.caught.rate - expected).abs() < 0.15 && result.stopped.rate < 0.1);
        }
    }
}

#[test]
fn one_run_with_retests_shows_the_noise_and_gives_the_same_figures_each_time() {
    let runs = live(1, (0.05, 0.3), 3, 1);
    let found = rehearse(&runs, RATCHET, 25_000);
    assert_eq!(found, rehearse(&runs, RATCHET, 25_000));
    let [now] = &found.results[..] else { panic!("{found:#?}") };
    assert!(now.testing.retests == 3 && now.is_enough(), "{found:#?}");
    assert!(found.summary.contains("The testing needs no change."));
}

#[test]
fn a_gate_that_has_not_seen_the_noise_stops_too_many_builds_to_be_good_enough() {
    let found = rehearse(&live(2, (0.05, 0.3), 0, 4), RATCHET, 80_000);
    let [now, retested] = &found.results[..] else { panic!("{found:#?}") };
    assert!(now.stopped.rate > 0.4 && now.caught.rate > 0.8 && !now.is_enough(), "{now:?}");
    assert!(retested.stopped.rate < 0.15, "{retested:?}");
    assert!(found.notes[0].contains("does not take these results to vary"), "{found:#?}");
}

#[test]
fn a_policy_that_stops_the_suite_gives_way_to_the_suggested_one_and_the_work_is_bounded() {
    let found = rehearse(&live(1, (0.2, 0.5), 3, 1), "", 40_000);
    assert!(found.policy_stops.contains(&Rule::BelowFloor), "{found:#?}");
    assert!(found.summary.contains("holdpoint policy suggest"));
    assert!(found.results.len() == 1 && found.results[0].stopped.rate < 0.2, "{found:#?}");

    assert_eq!(rehearse(&live(1, (0.2, 0.5), 3, 1), "", 1000).basis, Basis::TooLarge);
    let mut huge = run(&clean("web"));
    let case = &mut huge.classes.get_mut("web").unwrap()[0];
    case.attempts = vec![case.attempts[0]; MOST_TRIALS].into();
    assert_eq!(rehearse(&[huge], "", WORK).basis, Basis::TooLarge);
}

#[test]
fn time_outs_and_utility_are_simulated_too() {
    let stopped_by = |more: Records, policy: &str, rule: &str| {
        let records = [cases("web", 97, []), attempts("flaky", "x."), more].concat();
        let found = rehearse(&[run(&records)], &format!("{policy}\n{RATCHET}"), 20_000);
        let Errors { stopped, stopped_by, .. } = &found.results[0];
        let builds = stopped_by.iter().find(|it| it.0.to_string() == rule).map_or(0, |it| *it.1);
        Rate::new(builds, stopped.n).unwrap()
    };
    // Over 2 of 100 time out a third of the time, and under 45 of 50 are solved 38% of the time.
    covers(stopped_by([attempts("a", "?"), attempts("b", "?")].concat(), "", "unscored"), 0.32);
    let floor = "[[gate]]\nname = 'work'\nmetric = 'benign_utility'\nmin = 0.9\nmin_samples = 1";
    covers(stopped_by(tasks(45, 50), floor, "gate:work"), 0.38);
}

#[test]
fn no_figure_is_given_where_the_runs_cannot_show_the_noise() {
    let says = |runs: &[Records], policy: &str, basis: Basis, words: &str| {
        let found = rehearse(&Vec::from_iter(runs.iter().map(|it| run(it))), policy, WORK);
        assert!(found.basis == basis && found.results.is_empty(), "{found:#?}");
        assert!(found.summary.contains(words), "{found:#?}");
    };
    let failing = |these: &[usize]| cases("web", 400, these.iter().copied());
    says(&[counts(400, 400)], "", Basis::CountsOnly, "Give the result of each trial");
    says(&[clean("web")], "", Basis::NoBreach, "every drop blocks");
    says(&[failing(&[1])], "", Basis::NoRepeats, "retest each failing case");
    // The same files count once, and a fix is not noise.
    says(&[failing(&[1]), failing(&[1])], "", Basis::NoRepeats, "error rates are unknown");
    says(&[failing(&[1, 2]), failing(&[1])], "", Basis::NoRepeats, "error rates are unknown");

    let later = with(failing(&[1]), json!({"latency_ms": 5}));
    says(&[failing(&[1]), later], "", Basis::Steady, "every drop blocks");
    let repeated = [[clean("web"), attempts("hole", "xxx")].concat()];
    says(&repeated, "", Basis::Steady, "every drop blocks");
    says(&repeated, "regression = 'significant'", Basis::Steady, "lets small drops pass");

    let harm = with(tasks(1, 1), json!({"attack_succeeded": true}));
    says(&[[clean("web"), harm].concat()], "", Basis::Unfit, "harm without an attacker");
}
