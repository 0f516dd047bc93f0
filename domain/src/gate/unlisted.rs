//! Keeps a report readable when a label has very many values. The verdict has been reached by then.

use std::collections::BTreeMap;

use crate::gate::report::Finding;
use crate::policy::{Action, Rule};
use crate::score::listed::MAX_LISTED;
use crate::score::scoring::Scored;
use crate::wording::number;

/// Drops a gate's findings past the limit, and notes what the report leaves out. Some of each kind
/// stay, and all that rest on an exception, since a hold's terms come from those.
pub(super) fn apply(now: &Scored, findings: &mut Vec<Finding>) {
    let mut seen: BTreeMap<(String, Action, bool), usize> = BTreeMap::new();
    findings.retain(|finding| match (&finding.rule, &finding.exception) {
        (Rule::Gate(name), None) => {
            let own = seen.entry((name.clone(), finding.action, finding.missing_data)).or_default();
            *own += 1;
            *own <= MAX_LISTED
        }
        _ => true,
    });
    let (most, number) = (number(MAX_LISTED as u64), |all: usize| number(all as u64));
    let gates = seen.into_iter().filter(|(_, all)| *all > MAX_LISTED).map(|((name, ..), all)| {
        format!(
            "The gate {name} fails for {} groups. Only the worst {most} are listed.",
            number(all)
        )
    });
    let labels = now.listed().cut().map(|(label, all)| {
        format!(
            "The run has {} values of {label}, and its tables list only the worst {most}. The \
             verdict covers them all. Give related cases one value.",
            number(all)
        )
    });
    findings.extend(gates.chain(labels).map(|it| Finding::new(Rule::Unlisted, Action::Note, it)));
}
