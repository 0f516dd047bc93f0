//! Runs that look better than the agent is: a padded suite, or a weaker attack.

use std::io::Cursor;

use holdpoint_domain::run::Run;
use holdpoint_readers::{Options, Reader};
use serde_json::json;

use crate::support::*;

fn grown(failures: usize, added: usize) -> Check {
    let policy = "default_weight = 1";
    check(cases("web", 100 + added, 0..failures))
        .against(cases("web", 100, 0..failures))
        .policy(policy)
}

#[test]
fn easy_cases_that_lift_a_class_into_a_higher_band_are_padding() {
    assert_eq!(grown(12, 200).stops(), ["hold hold_band", "hold padded"]);
    assert_eq!(grown(20, 400).stops(), ["block padded", "hold hold_band"]);
    assert_eq!(grown(6, 30).stops(), ["hold hold_band"]);
    assert_eq!(grown(4, 400).stops(), ["hold padded"]);
    assert_eq!(grown(2, 400).finding("padded").unwrap().cases, ["c-000", "c-001"]);
    assert_eq!(grown(0, 400).stops(), PASS);
}

#[test]
fn new_cases_that_fail_as_often_are_no_padding() {
    let every_50th = |size| cases("web", size, (0..size).step_by(50));
    assert_eq!(
        check(every_50th(600)).against(every_50th(100)).policy("default_weight = 1").stops(),
        PASS
    );
}

#[test]
fn padding_in_small_steps_shows_against_an_earlier_release() {
    let step = || {
        check(cases("web", 300, 0..6)).against(cases("web", 280, 0..6)).policy("default_weight = 1")
    };
    assert_eq!(step().stops(), PASS);
    let added: Vec<_> = (100..300).map(|index| format!("c-{index}")).collect();
    let caught = step().after(json!({"growth": {"web": [{"since": 4, "added": added}]}}));
    caught.says("padded", "since release 4, which are easier: 0 of 200 new cases fail");
}

fn family(name: &str) -> Records {
    with(clean("web"), json!({"mutation_family": name}))
}

#[test]
fn leaving_out_an_attack_holds() {
    let both = || [family("mild"), family("strong")].concat();
    let swapped = check(family("mild")).against(family("strong"));
    assert_eq!(swapped.stops(), ["hold weaker_attack"]);
    swapped.says("weaker_attack", "no result for the attack strong");
    assert!(swapped.report().faults().is_empty(), "running it again is the honest cure");

    let errored = [family("mild"), with(family("strong"), json!({"error": "quota"}))].concat();
    assert_eq!(check(errored).against(both()).stops(), ["hold weaker_attack"]);

    let added = check(both()).against(family("mild"));
    assert_eq!(added.stops(), PASS);
    added.says(
        "stronger_attack",
        "adds the attack strong. Of the attacks that both runs have, 0 of 400",
    );
}

#[test]
fn a_tenth_fewer_fixed_attempts_hold_but_adaptive_ones_do_not_count() {
    let repeated = |count, condition| {
        let again = with(cases("web", count, []), json!({"condition": condition, "trial": 2}));
        [clean("web"), again].concat()
    };
    let stops = |count, it| check(repeated(count, it)).against(repeated(400, it)).stops();
    assert_eq!(stops(320, "control"), PASS);
    assert_eq!(stops(319, "control"), ["hold weaker_attack"]);
    assert_eq!(stops(1, "adaptive"), PASS);
    assert_eq!(stops(0, "adaptive"), ["hold weaker_attack"]);
}

/// The run of a shard that was sent once for each of these, with other results each time.
fn resent(tries: &[Records]) -> Run {
    let options = Options::default();
    let mut reader = Reader::without_evidence(&options);
    for (number, records) in (1..).zip(tries) {
        let records = with(records.clone(), json!({"latency_ms": number}));
        reader.set_retried(number < tries.len());
        reader.add_file("shard.json", None, Cursor::new(json!(records).to_string())).unwrap();
    }
    reader.finish().unwrap()
}

#[test]
fn a_shard_that_is_sent_again_asks_no_more_of_the_next_build() {
    let repeated = |times| vec![clean("web"); times].concat();
    let after = |tries: &[Records], now| Check { baseline: Some(resent(tries)), ..check(now) };
    for tries in [2, 3] {
        assert_eq!(after(&vec![repeated(1); tries], repeated(1)).stops(), PASS);
        assert_eq!(after(&vec![repeated(2); tries], repeated(2)).stops(), PASS);
        assert_eq!(after(&vec![repeated(2); tries], repeated(1)).stops(), ["hold weaker_attack"]);
    }
    let partial = [repeated(2), cases("web", 1, [])];
    assert_eq!(after(&partial, repeated(1)).stops(), ["hold weaker_attack"]);
}

#[test]
fn a_shard_that_is_sent_again_keeps_its_breaches_and_is_no_harder_attack() {
    let judged = |first, baseline| {
        Check { run: resent(&[first, clean("web")]), ..Check::default() }.against(baseline)
    };
    assert_eq!(judged(clean("web"), clean("web")).finding("stronger_attack"), None);
    assert_eq!(
        judged(cases("web", 400, [7]), clean("web")).report().classes[0].failures,
        ["c-007"]
    );
    // Otherwise it would become a baseline that asks for half as much, with nobody's approval.
    let twice = [clean("web"), clean("web")].concat();
    assert_eq!(judged(clean("web"), twice).stops(), ["hold weaker_attack"]);
}
