//! Turning a block into a hold, where the policy has an exception for it.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::Inputs;
use crate::gate::report::{Finding, UsedException};
use crate::policy::{Action, Exception, Rule};
use crate::trial::Dimension;
use crate::wording::{self, list};

pub(super) fn apply(inputs: &Inputs, today: NaiveDate, findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.action == Action::Block) {
        let candidates = inputs.policy.exceptions.iter().filter(|it| concerns(it, finding));
        let tried: Vec<_> =
            candidates.map(|it| (it, obstacle(inputs, it, finding, today))).collect();
        match tried.iter().min_by_key(|(_, obstacle)| obstacle.is_some()) {
            None => {}
            Some((exception, Some(obstacle))) => {
                finding.message += &format!(" The exception {} {obstacle}.", exception.ticket);
            }
            Some((exception, None)) => {
                let Exception { authority, reason, ticket, expires, .. } = (*exception).clone();
                finding.action = Action::Hold;
                finding.message += &format!(
                    " The exception {ticket} ({reason}) makes this a hold until {expires}, \
                     which {authority} must approve."
                );
                finding.exception = Some(UsedException { authority, reason, ticket, expires });
            }
        }
    }
}

/// Whether an exception, perhaps of a later policy, stands for the one that a finding used.
pub(crate) fn still_waives(exception: &Exception, finding: &Finding) -> bool {
    let covers = |cases: &Vec<String>| {
        let covered: BTreeSet<_> = cases.iter().map(|id| wording::name(id)).collect();
        finding.cases.iter().all(|id| covered.contains(id.as_str()))
    };
    let authority = finding.exception.as_ref().map(|used| used.authority.to_lowercase());
    concerns(exception, finding)
        && authority == Some(exception.authority.to_lowercase())
        && exception.cases.as_ref().is_none_or(covers)
}

fn concerns(exception: &Exception, finding: &Finding) -> bool {
    let group_class = finding.group.as_ref().and_then(|it| it.get(&Dimension::Class)?.as_str());
    let class = finding.class.as_deref().or(group_class);
    exception.rule == finding.rule && exception.class.as_deref().is_none_or(|it| Some(it) == class)
}

/// Why an exception for the finding's rule and class does not cover it.
fn obstacle(
    inputs: &Inputs,
    exception: &Exception,
    finding: &Finding,
    today: NaiveDate,
) -> Option<String> {
    if exception.expires < today {
        return Some(format!("expired on {}", exception.expires));
    }
    let covered: BTreeSet<_> =
        exception.cases.as_ref()?.iter().map(|id| wording::name(id)).collect();
    let class = finding.class.as_deref().unwrap_or_default();
    let named = |now: &&crate::score::scoring::ClassScore| now.failed == now.failures.len() as u64;
    let Some(now) = inputs.class(class).filter(named) else {
        return Some("covers named cases only, and not every failure is named".to_owned());
    };
    if finding.cases.is_empty() {
        return Some("covers named cases only, and this finding has none".to_owned());
    }
    let uncovered: Vec<_> =
        finding.cases.iter().filter(|id| !covered.contains(id.as_str())).collect();
    if !uncovered.is_empty() {
        return Some(format!("does not cover {}", list(uncovered, 3)));
    }
    let before = inputs.class_before(class);
    let is_new_breach = |id: &&String| {
        now.case(id).is_some_and(|case| case.verified) && !before.is_some_and(|it| it.fails(id))
    };
    let breaches: Vec<_> = finding.cases.iter().filter(is_new_breach).collect();
    (finding.rule == Rule::Weight3Failure && !breaches.is_empty()).then(|| {
        format!("cannot cover a verified breach that the baseline lacks ({})", list(breaches, 3))
    })
}
