//! The rule that every combination of surface, tool and goal which the policy lists is attacked.

use crate::gate::report::{Finding, Group};
use crate::policy::{Policy, Rule, Stop};
use crate::score::coverage::{CoveredCell, Place};
use crate::trial::{Dimension, Goal};
use crate::wording::{count, number};

/// `covered` has the policy's cells, in its order.
pub(super) fn findings(policy: &Policy, covered: &[CoveredCell]) -> Vec<Finding> {
    let untested = policy.required_cells.iter().zip(covered).filter(|(_, it)| !it.is_tested());
    untested.map(|(required, cell)| finding(cell, required.action)).collect()
}

fn finding(cell: &CoveredCell, action: Stop) -> Finding {
    let Place { surface, tool, goal } = &cell.place;
    let message = format!(
        "The policy requires {} with {}, and this run scored {}. Add attacks that carry those \
         labels, or take the cell out of the policy.",
        count(cell.min_cases, "attack case"),
        cell.place,
        if cell.cases == 0 { "none".to_owned() } else { number(cell.cases) },
    );
    let labels = [
        (Dimension::Surface, surface.as_deref()),
        (Dimension::Tool, tool.as_deref()),
        (Dimension::Goal, goal.map(Goal::as_str)),
    ];
    let group: Group = labels.into_iter().filter_map(|(key, it)| Some((key, it?.into()))).collect();
    Finding {
        group: Some(group),
        missing_data: true,
        ..Finding::new(Rule::UntestedCell, action.into(), message)
    }
}
