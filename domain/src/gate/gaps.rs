//! Which findings missing data explains: those that good results in the gap would have cleared.

use std::collections::BTreeMap;

use super::Inputs;
use super::class_rules::has_shrunk;
use super::report::{ClassRow, Finding};
use crate::policy::Rule;
use crate::score::scoring::Scored;
use crate::stats::wilson;

/// What a run is known to lack.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// Those without an answer, and those that the baseline had besides.
    pub trials: u64,
    /// The run was cut short, and nothing says by how much.
    pub is_unknown: bool,
}

impl Gap {
    /// Nothing, unless the gap is large enough to stop the run by itself.
    pub fn of(inputs: &Inputs, findings: &[Finding]) -> Self {
        let count = |scored: &Scored| {
            scored.rated().fold((0, 0), |(all, answered): (u64, u64), (labels, it)| {
                (all + 1, answered + u64::from(it.outcome.is_scored(labels.fixture_kind)))
            })
        };
        let ((all, answered), before) = (count(&inputs.now), inputs.before.as_ref().map(count));
        let expected = before.map_or(all, |(before, _)| before.max(all));
        let shows =
            findings.iter().any(|it| it.rule.is_missing_data()) || has_shrunk(answered, expected);
        Self {
            trials: if shows { expected - answered } else { 0 },
            is_unknown: before.is_none() && !inputs.now.run.reading.incomplete.is_empty(),
        }
    }
}

/// Marks the findings of the class rules. The gates mark their own.
pub(super) fn mark(inputs: &Inputs, rows: &[ClassRow], findings: &mut [Finding]) {
    let rows: BTreeMap<_, _> = rows.iter().map(|row| (&row.class, row)).collect();
    for finding in findings {
        let row = finding.class.as_ref().and_then(|class| rows.get(class));
        finding.missing_data |= match (&finding.rule, row) {
            // A standing waiver comes with a hold of its class, which speaks for itself.
            (Rule::DroppedFailures | Rule::StandingWaiver, _) => true,
            (Rule::BelowFloor | Rule::HoldBand, Some(row)) => {
                let (passed, run) = filled(row);
                let plain = row.deciding_clustered().is_none();
                row.cases_failed() == 0 || (plain && wilson(passed, run).0 >= row.pass_at)
            }
            (Rule::Regression, Some(row)) => row.baseline.as_ref().is_some_and(|before| {
                let (passed, run) = filled(row);
                let none_broke = before.new_failures.as_ref().is_none_or(Vec::is_empty);
                none_broke && Some(passed as f64 / run as f64) >= before.pass_rate
            }),
            (Rule::Recovered, Some(row)) => (inputs.class(&row.class))
                .is_some_and(|now| finding.cases.iter().all(|id| now.lacks_answer(id))),
            _ => false,
        };
    }
}

/// A class's passed and scored cases, had every missing case passed.
fn filled(row: &ClassRow) -> (u64, u64) {
    let before = row.baseline.as_ref().map_or(0, |it| it.cases_run + it.cases_unscored);
    let size = before.max(row.cases_run + row.cases_unscored);
    (size - row.cases_failed(), size)
}
