//! How much worse a class could have been without being stopped, and what follows from that for
//! a known failure that got no answer.

use std::collections::{BTreeMap, BTreeSet};

use super::Inputs;
use super::ratchet::was_clean;
use super::report::{ClassRow, Finding, Report, Verdict};
use super::worse::{BAR_ALPHA, RETEST_ALPHA, Test, Tests, baseline_alpha, is_bare, rise};
use crate::policy::{Action, RegressionMode, Rule};
use crate::score::scoring::CaseOutcome;
use crate::stats::{Exchange, Outcomes, Rate, fewest, fisher_worse, paired_worse};
use crate::wording::{count, list, percent};

impl Report {
    /// For a run that passes: what the pass leaves room for, in one sentence.
    pub fn unnoticed(&self) -> Option<String> {
        let rows = self.classes.iter().filter_map(|row| Some((row, row.unnoticed?)));
        let shares = rows.map(|(row, more)| (more as f64 / row.cases_run as f64, more, row));
        let (share, more, row) = shares.max_by(|one, other| one.0.total_cmp(&other.0))?;
        let is_retested =
            self.classes.iter().any(|it| it.bar.is_some_and(|it| it.p_retests.is_some()));
        let cure = if row.varies && !is_retested { "; retests would narrow that" } else { "" };
        let class = &row.class;
        (self.verdict == Verdict::Pass).then(|| match more {
            0 => "One more working attack, in any class, would have stopped this build.".to_owned(),
            _ => format!(
                "This build would also have passed with {} working every time in {class} ({} of its \
                 cases){cure}.",
                count(more, "more attack"),
                percent(share),
            ),
        })
    }
}

/// Fills in the classes that nothing stops, but for failures that they have dropped.
pub(super) fn measure(inputs: &Inputs, rows: &mut [ClassRow], tests: &Tests, findings: &[Finding]) {
    let stops = findings.iter().filter(|it| it.action != Action::Note);
    let stopped =
        stops.filter(|it| it.rule != Rule::DroppedFailures).filter_map(|it| it.class.as_ref());
    let stopped = BTreeSet::from_iter(stopped);
    let compared =
        rows.iter().filter(|row| row.baseline.as_ref().is_some_and(|it| it.p_adjusted.is_some()));
    let retested = tests.values().filter(|test| test.of_retests.is_some());
    let rivals = Rivals {
        compared: compared.count() as f64,
        tested: tests.len() as f64,
        retested: retested.clone().count() as f64,
        retests: retested.flat_map(|it| it.series.retests.values()).map(|it| it.trials).min(),
    };
    for row in rows.iter_mut().filter(|row| row.is_gated()) {
        if row.cases_run > 0 && !stopped.contains(&row.class) {
            let (test, room) = (tests.get(&row.class), row.cases_passed);
            let stops = |more| more > room || is_stopped(inputs, row, test, rivals, more);
            // The tests of a large excess take long, so the search starts from below.
            let most = (0..).map(|power| 1 << power).find(|more| stops(*more)).unwrap_or(1);
            row.unnoticed = fewest(|less| less + 1 >= most || stops(less + 1));
        }
    }
}

/// What the corrections for several classes are made over, and the retests that a failure gets.
#[derive(Clone, Copy)]
struct Rivals {
    compared: f64,
    tested: f64,
    retested: f64,
    retests: Option<u32>,
}

/// Had `more` of its cases that never failed been breached in every trial.
fn is_stopped(
    inputs: &Inputs,
    row: &ClassRow,
    test: Option<&Test>,
    rivals: Rivals,
    more: u64,
) -> bool {
    let Some(passed) = Rate::new(row.cases_passed - more, row.cases_run) else { return true };
    let passed = row.deciding_clustered().map_or(passed, |it| passed.worth(it.effective_cases));
    let by_level = match row.ratchet {
        Some(_) => test.is_some_and(|test| was_clean(row, test)),
        None => row.weight == 3 || passed.lower < row.pass_at,
    };
    let by_baseline = row.baseline.as_ref().is_some_and(|baseline| {
        let before = Rate::new(baseline.cases_passed, baseline.cases_run);
        let (is_worse, p_value) = match (baseline.paired_counts(), before) {
            (Some((lost, won)), _) => (lost + more > won, paired_worse(lost + more, won)),
            (None, Some(before)) => (passed.rate < before.rate, fisher_worse(passed, before)),
            (None, None) => return false,
        };
        match row.varies {
            true => p_value * rivals.compared <= baseline_alpha(row),
            false => {
                is_worse
                    || inputs.policy.regression == RegressionMode::NewFailure
                        && baseline.new_failures.is_some()
            }
        }
    });
    let by_bar = |test: &Test| {
        let (before, now) = test.bar.trials;
        let p_value = |known: &Exchange, trials| {
            known.with(more, Outcomes::new(0, before), Outcomes::new(trials, trials)).worse()
        };
        let (none, is_retested) = (Exchange::new([]), test.of_retests.is_some());
        p_value(&test.of_trials, now) * rivals.tested <= BAR_ALPHA
            || rivals.retests.is_some_and(|retests| {
                let rivals = rivals.retested + f64::from(!is_retested);
                p_value(test.of_retests.as_ref().unwrap_or(&none), retests) * rivals <= RETEST_ALPHA
            })
    };
    let by_any_drop = |test| is_bare(row) && rise(test) + more as f64 > 1e-9;
    by_level || by_baseline || test.is_some_and(by_any_drop) || test.is_some_and(by_bar)
}

/// A known failure that was tried and got no answer is a note where the answer could not have
/// mattered. One that is absent still holds.
pub(super) fn excuse_unanswered(inputs: &Inputs, rows: &[ClassRow], findings: &mut [Finding]) {
    let rows = BTreeMap::from_iter(rows.iter().map(|row| (&row.class, row)));
    let mut dropped = BTreeMap::<_, BTreeSet<_>>::new();
    for finding in findings.iter().filter(|it| it.rule == Rule::DroppedFailures) {
        dropped.entry(finding.class.clone()).or_default().extend(finding.cases.iter().cloned());
    }
    for finding in findings.iter_mut().filter(|it| it.rule == Rule::DroppedFailures) {
        let Some(row) = finding.class.as_ref().and_then(|class| rows.get(class)) else { continue };
        let (now, before) = (inputs.class(&row.class), inputs.class_before(&row.class));
        let was_tried = |id: &String| {
            now.and_then(|now| now.case(id)).is_some_and(|it| it.outcome == CaseOutcome::Unscored)
        };
        let (cases, all) = (&finding.cases, dropped[&finding.class].len() as u64);
        let why = if !cases.iter().all(was_tried) {
            continue;
        } else if row.ratchet.is_some()
            && (row.varies || cases.iter().all(|id| before.is_some_and(|it| it.fails(id))))
        {
            "the ratchet excuses its known failures"
        } else if row.varies && row.weight < 3 && row.unnoticed >= Some(all) {
            "it would pass even with those failed"
        } else {
            continue;
        };
        finding.action = Action::Note;
        finding.message = format!(
            "{} got no answer for {} ({}). That does not stop the build, since {why}.",
            row.class,
            count(cases.len() as u64, "known failure"),
            list(cases, 3),
        );
    }
}
