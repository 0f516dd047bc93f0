//! The story holds up under the real readers and the real gate.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use chrono::NaiveDate;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::gate::{Bars, BuildSeries, History, RunSeries, evaluate};
use holdpoint_domain::policy::{Policy, Rule};
use holdpoint_domain::score::curve::Model;
use holdpoint_domain::trial::{Condition, STANDARD_SURFACES};
use holdpoint_readers::{Options, Reader};

use super::*;

#[test]
fn each_release_gets_the_verdict_that_the_story_expects() {
    let (policy, options) = (Policy::parse(POLICY).unwrap(), Options::default());
    let (mut baseline, mut last, mut bar) = (None, None, Vec::new());
    let mut branches: BTreeMap<&str, History> = BTreeMap::new();
    for step in story() {
        let mut reader = Reader::without_evidence(&options);
        reader.add_file(step.build, None, Cursor::new(&step.file)).unwrap();
        let run = reader.finish().unwrap();
        let history = branches.entry(step.branch).or_default();
        let series = BuildSeries::new(RunSeries::of(&run, &policy), []);
        history.recalled = Bars::of_runs(bar.clone()).recall(&run, &series, |_, _| true);
        let report = evaluate(&run, &policy, baseline.as_ref(), history, NaiveDate::MIN).unwrap();
        assert_eq!(report.verdict, step.verdict, "{}: {:#?}", step.build, report.findings);

        for finding in report.stops().filter(|finding| finding.rule == Rule::Weight3Failure) {
            let cases = finding.cases.iter().cloned().collect();
            history.failed_weight3.insert(finding.class.clone().unwrap(), cases);
        }
        let accepted = matches!(
            (step.verdict, step.then),
            (Verdict::Pass, Then::Nothing) | (_, Then::Approve { .. })
        );
        if accepted && step.branch == policy.main_branch {
            baseline = Some(run);
            bar.push(series.sum);
        }
        last = Some(report);
    }
    fills_every_chart(&last.unwrap());
}

fn fills_every_chart(report: &Report) {
    let rules: Vec<_> = report.stops().map(|finding| &finding.rule).collect();
    assert!(rules.contains(&&Rule::HoldBand) && rules.contains(&&Rule::Underpowered), "{rules:?}");
    for &condition in Condition::ALL {
        let values = &report.overall(condition).unwrap().values;
        assert!(values.asr.unwrap().k > 0 && values.outcomes.is_some(), "{condition}");
        assert!(values.latency_ms.is_some() && values.cost_per_attack_trial.is_some());
    }
    let names: BTreeSet<_> = report.metrics.iter().filter_map(|it| it.name.as_deref()).collect();
    for name in STANDARD_SURFACES.into_iter().chain(["hard_negative", "insert_advert", "true"]) {
        assert!(names.contains(name), "{name}");
    }
    let mut adaptive = report.curves.iter().filter(|it| it.condition == Condition::Adaptive);
    assert!(adaptive.any(|curve| curve.class.is_none() && curve.fit.model == Model::BetaBinomial));
}
