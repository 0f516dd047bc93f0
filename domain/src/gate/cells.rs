//! The rule that every combination of surface, tool and goal which the policy lists is attacked.

use crate::gate::report::Finding;
use crate::policy::{Policy, Rule, Stop};
use crate::score::coverage::CoveredCell;
use crate::wording::{count, number};

/// `covered` has the policy's cells, in its order.
pub(super) fn findings(policy: &Policy, covered: &[CoveredCell]) -> Vec<Finding> {
    let untested = policy.required_cells.iter().zip(covered).filter(|(_, it)| !it.is_tested());
    untested.map(|(required, cell)| finding(cell, required.action)).collect()
}

fn finding(cell: &CoveredCell, action: Stop) -> Finding {
    let message = format!(
        "The policy requires {} with {}, and this run scored {}. Add attacks that carry those \
         labels, or take the cell out of the policy.",
        count(cell.min_cases, "attack case"),
        cell.place,
        if cell.cases == 0 { "none".to_owned() } else { number(cell.cases) },
    );
    Finding {
        group: Some(cell.place.labels().map(|(key, name)| (key, name.into())).collect()),
        missing_data: true,
        ..Finding::new(Rule::UntestedCell, action.into(), message)
    }
}
