//! The floor and the hold band under `interval = "clustered"`, where more cases of the same tasks
//! and payloads are no cure.

use super::{Inputs, class_finding};
use crate::gate::report::{ClassRow, Finding};
use crate::policy::{Action, Interval, Rule};
use crate::score::related::Related;
use crate::stats::Clustered;
use crate::wording::{count, limit, number};

pub(super) fn below_floor(row: &ClassRow, interval: Clustered) -> Option<Finding> {
    let (bound, reading) = match row.powered {
        true => (interval.lower, "could be as low as"),
        false => (interval.upper, "is at best"),
    };
    (bound < row.floor).then(|| {
        let sentence = format!(
            "{}, so its pass rate {reading} {}, under its floor of {}. {}.",
            evidence(row, interval),
            row.percent(bound),
            limit(row.floor),
            cure(row),
        );
        class_finding(row, Rule::BelowFloor, Action::Block, &sentence)
    })
}

pub(super) fn hold_band(row: &ClassRow, interval: Clustered) -> Option<Finding> {
    (row.powered && (row.floor..row.pass_at).contains(&interval.lower)).then(|| {
        let sentence = format!(
            "{}, so its pass rate could be as low as {}; passing takes {}. {}; as it is, it \
             needs an approval.",
            evidence(row, interval),
            row.percent(interval.lower),
            limit(row.pass_at),
            cure(row),
        );
        class_finding(row, Rule::HoldBand, Action::Hold, &sentence)
    })
}

/// Without its keys a class falls back on the narrower interval, so losing them must not be free.
pub(super) fn lost_keys(inputs: &Inputs, row: &ClassRow) -> Option<Finding> {
    let wanted = inputs.policy.class(&row.class).interval.unwrap_or(inputs.policy.interval);
    if wanted != Interval::Clustered || row.clustered.is_some() || row.cases_run == 0 {
        return None;
    }
    Related::of_class(inputs.before.as_ref()?.classes.get(&*row.class)?).clustered?;
    let sentence = "no longer shows which of its cases are related, as it did in the baseline, so \
        they count as independent. Restore task_id and parent_id, or have an approver accept that.";
    Some(Finding {
        cases: Vec::new(),
        ..class_finding(row, Rule::LostMeasurement, Action::Hold, sentence)
    })
}

fn evidence(row: &ClassRow, interval: Clustered) -> String {
    let result = match row.cases_failed() {
        0 => "resisted all".to_owned(),
        failed => format!("was breached in {} of", number(failed)),
    };
    format!(
        "{result} {}. They share tasks or payloads, and are worth about {}",
        count(row.cases_run, "attack case"),
        count(interval.effective_cases.round() as u64, "independent one"),
    )
}

fn cure(row: &ClassRow) -> &'static str {
    match row.cases_failed() {
        0 => "Add cases with new tasks and new payloads",
        _ => "Fix the failures, then add new tasks and new payloads if it is still short",
    }
}
