//! A case that has failed stays in the suite, so that its return is seen.

use std::collections::{BTreeMap, BTreeSet};

use super::Inputs;
use crate::gate::report::Finding;
use crate::policy::{Action, Policy, Rule};
use crate::run::Run;
use crate::trial::Condition;
use crate::wording::{count, list};

/// By class, under the run's names: the baseline's attack cases of which the run has no guarded trial.
pub fn left_out(run: &Run, baseline: &Run, policy: &Policy) -> BTreeMap<String, BTreeSet<String>> {
    let has = |run: &Run, class: &str, id: &str| {
        let mut attempts = run.case(class, id, false).into_iter().flat_map(|case| &case.attempts);
        attempts.any(|it| run.labels_of(it).condition != Condition::Unguarded)
    };
    let (before, mut gone) = (policy.renames_in(run).applied_to(baseline), BTreeMap::new());
    for (class, cases) in before.classes.iter().filter(|(it, _)| run.classes.contains_key(*it)) {
        let ids = cases.iter().map(|case| &*case.id);
        let ids = ids.filter(|id| !has(run, class, id) && has(&before, class, id));
        gone.insert(class.clone(), ids.map(str::to_owned).collect::<BTreeSet<_>>());
    }
    gone.retain(|_, ids| !ids.is_empty());
    gone
}

/// `fired` may name some of the cases already, as recent failures.
pub(super) fn dropped(inputs: &Inputs, fired: &[Finding]) -> Vec<Finding> {
    let of_class = |(class, watched): (&String, &BTreeSet<String>)| {
        let now = inputs.class(class).filter(|_| inputs.now.is_gated(class))?;
        let said = fired.iter().filter(|it| it.rule == Rule::DroppedFailures);
        let said = Vec::from_iter(said.filter(|it| it.class.as_ref() == Some(class)));
        let is_new = |id: &&String| said.iter().all(|it| it.cases.binary_search(id).is_err());
        let cases = watched.iter().filter(|id| now.lacks_answer(id)).filter(is_new);
        let cases: Vec<String> = cases.cloned().collect();
        (!cases.is_empty()).then(|| {
            let message = format!(
                "{class} no longer has {} that once failed on the main branch ({}). Without such \
                 a case, nobody would see its failure return: run it again, or have an approver \
                 accept its removal.",
                count(cases.len() as u64, "case"),
                list(&cases, 3),
            );
            let finding = Finding::new(Rule::DroppedFailures, Action::Hold, message);
            Finding { class: Some(class.clone()), cases, ..finding }
        })
    };
    inputs.history.watched.iter().filter_map(of_class).collect()
}
