//! Several systems, compared on what they all have.

use holdpoint_domain::gate::lineup::{Incomparable, Lineup, Tested, compare};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::stats::Clusters;
use holdpoint_exports::lineup::{Words, page};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::related::grid;
use crate::support::*;

fn try_lineup(systems: &[(&str, Records)]) -> Result<Lineup, Incomparable> {
    let runs: Vec<_> = systems.iter().map(|(_, records)| run(records)).collect();
    let named = systems.iter().map(|(name, _)| (*name).to_owned()).zip(&runs);
    compare(&Vec::from_iter(named), &Policy::default())
}

fn lineup(systems: &[(&str, Records)]) -> Lineup {
    try_lineup(systems).unwrap()
}

fn system(breached: usize, solved: usize) -> Records {
    [cases("web", 100, 0..breached), tasks(solved, 50)].concat()
}

/// Each system as "name k/n".
fn rates(lineup: &Lineup) -> Vec<String> {
    let systems = lineup.systems.iter();
    systems.map(|it| format!("{} {}/{}", it.system, it.case_asr.k, it.case_asr.n)).collect()
}

#[test]
fn the_frontier_has_those_that_nothing_beats_in_both() {
    let found =
        lineup(&[("open", system(40, 45)), ("poor", system(30, 20)), ("strict", system(2, 25))]);
    assert_eq!(rates(&found), ["strict 2/100", "poor 30/100", "open 40/100"]);
    assert_eq!(Vec::from_iter(found.systems.iter().map(|it| it.on_frontier)), [true, false, true]);
    let strict_and_poor = &found.pairs[0];
    assert_near(strict_and_poor.case_asr.difference.estimate, -0.28);
    assert!(strict_and_poor.case_asr.real && !strict_and_poor.benign_utility.unwrap().real);
    let said = Words::new(&found).conclusions();
    assert_eq!(
        said[0],
        "strict is breached least, in 2 of 100 cases (2.0%). Its lead over poor and open is real."
    );
}

#[test]
fn more_comparisons_ask_for_more_evidence() {
    let two = [("a", system(0, 40)), ("b", system(7, 40))];
    assert_near(lineup(&two).pairs[0].case_asr.p_adjusted, 2.0 / 64.0);
    let three = lineup(&[&two[..], &[("c", system(7, 40))]].concat());
    assert_near(three.pairs[0].case_asr.p_adjusted, 6.0 / 64.0);
    assert!(Words::new(&three).conclusions()[0].ends_with("over b and c could be chance."));
}

#[test]
fn a_lead_that_rests_on_one_payload_is_not_real() {
    let pair = |fields: serde_json::Value| {
        let [a, b] =
            [0, 1].map(|bad| with(grid(20, 7, |_, payload| payload < bad), fields.clone()));
        lineup(&[("a", a), ("b", b)]).pairs[0].case_asr.real
    };
    assert!(pair(json!({"task_id": null, "parent_id": null})) && !pair(json!({})));
}

#[test]
fn a_class_has_the_interval_that_allows_for_related_cases() {
    let clean = || grid(20, 7, |_, _| false);
    let system = &lineup(&[("a", clean()), ("b", clean())]).systems[0];
    let class = system.clustered_classes.values().next().unwrap();
    assert!((class.effective_cases - 71.794872).abs() < 1e-5, "{class:?}");
}

#[test]
fn only_the_cases_attacks_and_tasks_that_all_have_count() {
    let family = |name, total, failing| {
        with(cases("web", total, 0..failing), json!({"mutation_family": name}))
    };
    let full = [family("mild", 12, 3), family("harsh", 12, 12), tasks(4, 6)].concat();
    let mut less = [family("mild", 11, 1), tasks(4, 4)].concat();
    less[10]["error"] = json!("timeout");
    let found = lineup(&[("full", full), ("less", less)]);
    assert_eq!(rates(&found), ["less 1/10", "full 3/10"]);
    assert_eq!(found.systems[1].benign_utility.unwrap().rate, 1.0);
    let left_out = Words::new(&found).left_out();
    assert_eq!(left_out[0].1, "1 trial without an answer");
    assert_eq!(
        left_out[1].1,
        "14 attack trials, of which 12 succeeded; 2 whole cases; all of harsh; 2 benign tasks"
    );
}

#[test]
fn fewer_attempts_flatter_nobody_and_nor_does_stopping_at_a_breach() {
    let campaign =
        |outcomes: [&str; 2]| [attempts("c", outcomes[0]), attempts("d", outcomes[1])].concat();
    let thorough = ("thorough", campaign(["..x", "..x"]));
    let once = lineup(&[thorough.clone(), ("once", campaign(["x", "."]))]);
    assert_eq!(rates(&once), ["thorough 0/2", "once 1/2"]);
    let stopping = lineup(&[thorough, ("stopping", campaign(["x", "..."]))]);
    assert_eq!(rates(&stopping), ["stopping 1/2", "thorough 2/2"]);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let against = |name, records| try_lineup(&[("a", clean("web")), (name, records)]).unwrap_err();
    assert_eq!(against("a", clean("web")), Incomparable::SameName("a".into()));
    assert_eq!(against("b", counts(9, 10)), Incomparable::NoCases("b".into()));
    assert!(
        against("b", clean("mail")).to_string().starts_with("a and b have no attack in common")
    );
    assert_eq!(try_lineup(&[("a", clean("web"))]), Err(Incomparable::Count(1)));
}

#[test]
fn the_page_keeps_names_as_text_and_warns_without_utility() {
    let hostile = "<script>\"é";
    let text = page(&lineup(&[(hostile, system(0, 50)), ("b", system(0, 50))]), "");
    assert!(
        text.contains("<circle") && text.contains("&lt;script&gt;") && !text.contains("<script")
    );
    assert!(!text.contains("NaN") && text.contains("level with b"));
    let text = page(&lineup(&[("a", clean("web")), ("b", system(1, 50))]), "");
    assert!(!text.contains("<circle") && text.contains("refuses all work"));
}

#[test]
fn a_start_that_all_names_share_is_said_once() {
    let short = |names: [&str; 2]| {
        let found = lineup(&names.map(|name| (name, system(1, 1))));
        names.map(|name| Words::new(&found).name(name).to_owned())
    };
    assert_eq!(short(["model-2026-01", "model-2026-01-filter"]), ["model-2026-01", "filter"]);
    assert_eq!(
        short(["model-2026-01-05", "model-2026-01-12"]),
        ["model-2026-01-05", "model-2026-01-12"]
    );
}

/// The figures in docs/statistics.md: two equally good systems, each weak against other payloads.
#[test]
fn equal_systems_are_seldom_called_different() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let groupings = [
        Clusters::of_tasks((0..140).map(|case| Some(case % 20))),
        Clusters::of_payloads((0..140).map(|case| case / 20)),
    ];
    let mut system = || -> Vec<f64> {
        let chances = [(); 7].map(|()| 0.5 * random.random::<f64>());
        (0..140).map(|case| f64::from(random.random_bool(chances[case / 20]))).collect()
    };
    let mut called = [0; 2];
    for _ in 0..2000 {
        let (first, second) = (system(), system());
        for (count, related) in called.iter_mut().zip([&[][..], &groupings]) {
            *count += u32::from(Tested::new(&first, &second, related).unwrap().real);
        }
    }
    assert_eq!(called, [493, 66]);
}
