//! Easy new cases that lift a class over a limit, while its failures stay.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::results::Results;
use super::{Inputs, class_finding};
use crate::gate::report::{ClassRow, Finding};
use crate::policy::{Action, Rule};
use crate::score::related::Related;
use crate::score::scoring::{CaseOutcome, ClassScore};
use crate::stats::{ALPHA, Rate, fisher_worse};
use crate::wording::{count, limit, list, number, p_value};

/// The cases that a class has gained since an earlier release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Growth {
    pub since: i32,
    pub added: BTreeSet<String>,
}

impl Growth {
    /// `None` unless the new cases are easier than the old ones, since no other growth is padding.
    pub fn new(since: i32, now: &Results, had: impl Fn(&str) -> bool) -> Option<Self> {
        Split::new(now.iter().map(|(id, has_failed)| (had(id), has_failed)))?;
        let added = now.iter().filter(|(id, _)| !had(id)).map(|(id, _)| id.clone());
        Some(Self { since, added: added.collect() })
    }
}

/// Today's pass rates of the old cases and of the easier new ones.
struct Split {
    old: Rate,
    new: Rate,
    p_value: f64,
}

impl Split {
    /// Each item says whether a case is old, and whether it fails.
    fn new(cases: impl Iterator<Item = (bool, bool)>) -> Option<Self> {
        let mut counts = [(0, 0); 2];
        for (is_old, has_failed) in cases {
            let (passed, run) = &mut counts[usize::from(is_old)];
            (*passed, *run) = (*passed + u64::from(!has_failed), *run + 1);
        }
        let [new, old] = counts.map(|(passed, run)| Rate::new(passed, run));
        let (new, old) = new.zip(old)?;
        Some(Self { old, new, p_value: fisher_worse(old, new) }).filter(|it| it.p_value <= ALPHA)
    }
}

/// The worst finding against the baseline and the recent releases.
pub(super) fn padded(inputs: &Inputs, row: &ClassRow) -> Option<Finding> {
    let now = inputs.class(&row.class)?;
    let before = inputs.class_before(&row.class);
    let baseline =
        before.and_then(|it| against(row, now, before, "the baseline", |id| it.case(id).is_some()));
    let recent = inputs.history.growth.get(&row.class).into_iter().flatten().filter_map(|it| {
        against(row, now, before, &format!("release {}", it.since), |id| !it.added.contains(id))
    });
    baseline.into_iter().chain(recent).min_by_key(|finding| finding.action)
}

fn against(
    row: &ClassRow,
    now: &ClassScore,
    before: Option<&ClassScore>,
    earlier: &str,
    is_old: impl Fn(&str) -> bool,
) -> Option<Finding> {
    let scored = now.cases.iter().flatten().filter(|it| it.outcome != CaseOutcome::Unscored);
    let cases = scored.map(|it| (is_old(&it.case.id), it.outcome == CaseOutcome::Failed));
    let Split { old, new, p_value: p } = Split::new(cases)?;
    let related =
        row.deciding_clustered().and_then(|_| Related::of_part(now, before, &is_old).clustered);
    let (without, with) = (related.map_or(old.lower, |it| it.lower), row.lower_bound());
    let crossed = [row.floor, row.pass_at].into_iter().find(|it| without < *it && *it <= with)?;
    let cases: Vec<String> = row.failures.iter().filter(|id| is_old(id)).cloned().collect();
    let (action, otherwise) = match old.upper < row.floor {
        true => (Action::Block, ": the old cases alone are under the floor"),
        false => (Action::Hold, ", or have an approver accept the larger suite"),
    };
    let sentence = format!(
        "reaches {} only through cases added since {earlier}, which are easier: {} of {} \
         fail, against {} of {} ({}). More cases fix nothing. Fix the failures ({}){otherwise}.",
        limit(crossed),
        number(new.n - new.k),
        count(new.n, "new case"),
        number(old.n - old.k),
        count(old.n, "old case"),
        p_value(p),
        list(&cases, 3),
    );
    Some(Finding { cases, ..class_finding(row, Rule::Padded, action, &sentence) })
}
