//! The scorecard's rows, before any rule has looked at them.

use std::collections::BTreeSet;

use super::{Inputs, compare};
use crate::gate::report::{ClassRow, ClassVerdict};
use crate::score::related::Related;
use crate::score::scoring::ClassScore;
use crate::stats::{clean_cases_needed, wilson};

impl ClassRow {
    /// False for a class that the policy sets to `gated = false`.
    pub fn is_gated(&self) -> bool {
        self.verdict != ClassVerdict::Ignored
    }
}

/// A row for each class of the run, and an empty one for each class that should be there.
pub(super) fn rows(inputs: &Inputs) -> Vec<ClassRow> {
    let mut names: BTreeSet<&str> = inputs.now.classes.keys().copied().collect();
    if let Some(before) = &inputs.before {
        let expected =
            before.classes.iter().filter(|(name, it)| before.is_gated(name) && it.size() > 0);
        names.extend(expected.map(|(name, _)| *name));
    }
    let entries = &inputs.policy.classes;
    let mut met = BTreeSet::from_iter(names.iter().flat_map(|name| entries.matching(name)));
    for (place, (pattern, _)) in entries.iter().enumerate() {
        let settings = inputs.policy.class(pattern.as_str());
        if settings.required == Some(true) && settings.is_gated() && !met.contains(&place) {
            names.insert(pattern.as_str());
            met.extend(entries.matching(pattern.as_str()));
        }
    }
    names.into_iter().map(|name| row(inputs, name)).collect()
}

fn row(inputs: &Inputs, name: &str) -> ClassRow {
    let (policy, empty) = (inputs.policy, ClassScore::default());
    let settings = policy.class(name);
    let present = inputs.class(name);
    let score = present.unwrap_or(&empty);
    let before = inputs.class_before(name);

    let from_files = |score: &ClassScore| score.weight.unwrap_or(policy.default_weight);
    let inherited = inputs.history.baseline_weights.get(name).copied().or(before.map(from_files));
    let weight = settings.weight.or(present.map(from_files).max(inherited));
    let weight = weight.unwrap_or(policy.default_weight);

    let own_baseline = inputs.now.run.records.get(name).and_then(|record| record.baseline);
    let own_baseline = own_baseline.map(|(passed, run)| ClassScore {
        passed,
        failed: run - passed,
        ..ClassScore::default()
    });

    let band = policy.band(&settings, weight);
    let min_cases = settings.min_cases.unwrap_or(policy.min_cases);
    let (passed, run) = (score.passed, score.cases_run());
    let (lower, upper) = wilson(passed, run);
    let related = Related::of_class(score, before);
    let interval = related.clustered.map(|_| settings.interval.unwrap_or(policy.interval));
    let verified = score.cases.iter().flatten().filter(|case| case.verified);
    let file_tags = inputs.now.run.tags.get(name).into_iter().flatten();
    let mut row = ClassRow {
        class: name.to_owned(),
        verdict: if settings.is_gated() { ClassVerdict::Pass } else { ClassVerdict::Ignored },
        weight,
        owner: settings.owner.or_else(|| score.owner.clone()),
        tags: settings.tags.into_iter().chain(file_tags.cloned()).collect(),
        cases_run: run,
        cases_passed: passed,
        cases_unscored: score.unscored,
        failures: score.failures.iter().map(|&id| id.to_owned()).collect(),
        verified_failures: verified.count() as u64,
        pass_rate: (run > 0).then(|| passed as f64 / run as f64),
        lower,
        upper,
        clustered: related.clustered,
        interval: interval.unwrap_or_default(),
        cases_per_payload: related.cases_per_payload,
        single: related.single,
        floor: band.floor,
        pass_at: band.pass_at,
        min_cases,
        powered: false,
        clean_cases_to_floor: clean_cases_needed(passed, run, band.floor),
        clean_cases_to_pass: clean_cases_needed(passed, run, band.pass_at),
        varies: false,
        bar: None,
        ratchet: None,
        unnoticed: None,
        baseline: before.or(own_baseline.as_ref()).map(|before| compare(score, before)),
    };
    row.powered = run >= min_cases && (score.failed > 0 || row.lower_bound() >= band.floor);
    row
}
