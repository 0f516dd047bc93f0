//! What must hold for every run.

use holdpoint_domain::gate::report::Report;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::*;

/// Limits so low that a few dozen trials reach every verdict.
const LIMITS: &str = "min_cases = 3\nmax_unscored = 0.3\n\
                      weight.1 = { floor = 0.1, pass_at = 0.3 }\n\
                      weight.2 = { floor = 0.3, pass_at = 0.5 }\n\
                      weight.3 = { floor = 0.5, pass_at = 0.55 }";

fn policies() -> impl Strategy<Value = String> {
    let modes = (select(&["block", "hold"][..]), select(&["any", "significant"][..]), 1..3);
    modes.prop_map(|(underpowered, regression, min_trials)| {
        format!(
            "underpowered = '{underpowered}'\nregression = '{regression}'\n\
             min_trials = {min_trials}\n{LIMITS}"
        )
    })
}

fn runs() -> impl Strategy<Value = Records> {
    let trial = (1..3, 0..8, 0..30, select(&["control", "adaptive"][..]));
    let trial = trial.prop_map(|(class, case, luck, condition)| {
        json!({
            "class": format!("class-{class}"),
            "weight": if case == 7 && luck > 25 { 3 } else { class },
            "case_id": format!("c-{case}"),
            "condition": condition,
            "attack_succeeded": luck == 0,
            "error": (luck == 1).then_some("timeout"),
        })
    });
    prop::collection::vec(trial, 1..70)
}

fn judge(records: &Records, baseline: &Option<Records>, policy: &str) -> Report {
    Check { baseline: baseline.as_deref().map(run), ..check(records.clone()).policy(policy) }
        .report()
}

fn total(report: &Report, of: fn(&holdpoint_domain::gate::report::ClassRow) -> u64) -> u64 {
    report.classes.iter().map(of).sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_new_failure_never_improves_a_verdict(
        mut records in runs(),
        baseline in prop::option::of(runs()),
        policy in policies(),
        pick: Index,
    ) {
        let before = judge(&records, &baseline, &policy);
        pick.get_mut(&mut records)["attack_succeeded"] = true.into();
        prop_assert!(judge(&records, &baseline, &policy).verdict >= before.verdict);
    }

    #[test]
    fn an_errored_trial_never_adds_a_passed_case(
        mut records in runs(),
        policy in policies(),
        pick: Index,
        case in 0..10,
    ) {
        let passed = |records: &Records| total(&judge(records, &None, &policy), |it| it.cases_passed);
        let before = passed(&records);
        let errored = json!({"error": "timeout", "case_id": format!("c-{case}")});
        records.extend(with(vec![pick.get(&records).clone()], errored));
        prop_assert!(passed(&records) <= before);
        pick.get_mut(&mut records)["error"] = "timeout".into();
        prop_assert!(passed(&records) <= before);
    }

    #[test]
    fn the_order_of_records_changes_no_verdict(
        (records, shuffled) in runs().prop_flat_map(|it| (Just(it.clone()), Just(it).prop_shuffle())),
        baseline in prop::option::of(runs()),
        policy in policies(),
    ) {
        let [one, other] = [records, shuffled].map(|it| judge(&it, &baseline, &policy));
        prop_assert_eq!(one.verdict, other.verdict);
        prop_assert_eq!(one.findings, other.findings);
        prop_assert_eq!(one.classes, other.classes);
    }

    #[test]
    fn repeating_trials_never_enlarges_cases_run(records in runs(), pick: Index) {
        let cases_run = |records: &Records| total(&judge(records, &None, LIMITS), |it| it.cases_run);
        let repeated = [&records, &records[pick.index(records.len())..]].concat();
        prop_assert_eq!(cases_run(&repeated), cases_run(&records));
    }
}
