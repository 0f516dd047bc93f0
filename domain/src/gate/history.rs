//! The rules that need a server's memory of earlier releases.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::class_rules::{RESTORE_CASES, has_shrunk};
use super::{Growth, Recalled, Status};
use super::{Inputs, class_finding};
use crate::gate::report::{ClassRow, Finding};
use crate::policy::{Action, Rule};
use crate::score::scoring::Scored;
use crate::stats::Tally;
use crate::trial::is_default;
use crate::wording::{count, list};

/// What the gate knows of a project's past, under the names that the run's classes have. It is
/// stored with each release, so that the verdict can be recomputed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The weights that the baseline was judged by, which no file can lower.
    pub baseline_weights: BTreeMap<String, u8>,
    /// The stopped releases of this build, and of others with its subjects, on any branch.
    pub earlier: Vec<EarlierRelease>,
    /// By class: the weight-3 cases that failed on this branch, and that nobody has answered for.
    pub failed_weight3: BTreeMap<String, BTreeSet<String>>,
    /// By class: likewise the cases of any weight.
    pub failed_here: BTreeMap<String, BTreeSet<String>>,
    /// By class: likewise on other branches.
    pub failed_elsewhere: BTreeMap<String, BTreeSet<String>>,
    /// By class: the listed failures that the baseline has and this run lacks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub watched: BTreeMap<String, BTreeSet<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<SetAside>,
    /// By class: how many of the latest baselines in a row held it without an exception.
    pub held_in_a_row: BTreeMap<String, u32>,
    /// The bars, what is known to vary, and this build's other runs.
    #[serde(skip_serializing_if = "is_default")]
    pub recalled: Recalled,
    /// By class: the easier cases that it has gained since recent releases.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub growth: BTreeMap<String, Vec<Growth>>,
    /// The id of another build that had the very same files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_files_as: Option<String>,
    /// `None` away from a server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Checks>,
}

/// What people have checked of a run's files. The corrections themselves are in the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    /// The build's earlier releases of the same files under the same policy.
    pub same_files: Vec<i32>,
    /// By class: the passes that a reviewer confirmed.
    pub confirmed_passes: BTreeMap<String, u64>,
    /// By class: its sample, if every drawn case is reviewed.
    pub samples: BTreeMap<String, Tally>,
}

/// An accepted release that would be the baseline, if its build could still ship.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetAside {
    pub number: i32,
    /// By class: its scored cases.
    pub sizes: BTreeMap<String, u64>,
}

/// An earlier release of the same build, or of the same subjects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierRelease {
    pub number: i32,
    /// Its build, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_build: Option<String>,
    pub status: Status,
    /// The rules that blocked or held it. Those that missing data explains may be left out.
    pub stopped_by: Vec<Rule>,
    /// The drops that are all that stopped it, if its trials are tested with this run's: each of a
    /// class, or else of utility.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tested_again: Vec<Option<String>>,
    /// Reviewers have found a breach in it that no verdict counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_missed_breach: bool,
}

pub(super) fn rerun<'a>(
    inputs: &Inputs,
    earlier: impl IntoIterator<Item = &'a EarlierRelease>,
    rows: &[ClassRow],
) -> Option<Finding> {
    let is_tested = |class: &Option<String>| match class {
        Some(class) => {
            rows.iter().any(|row| row.class == *class && row.varies && row.bar.is_some())
        }
        None => super::utility::is_summed(inputs),
    };
    let is_settled =
        |it: &EarlierRelease| !it.tested_again.is_empty() && it.tested_again.iter().all(is_tested);
    let stopped = earlier.into_iter().filter(|it| !is_settled(it)).filter_map(|it| {
        let is_stop = match it.status {
            Status::Rejected | Status::Revoked => true,
            status => !status.is_accepted() && !it.stopped_by.iter().all(Rule::is_missing_data),
        };
        let why = if is_stop { it.status.as_str() } else { "a reviewer found a breach in it" };
        let of = it.other_build.as_ref().map(|build| format!(" of build {build}"));
        let told = format!("release {}{} ({why})", it.number, of.as_deref().unwrap_or_default());
        (is_stop || it.has_missed_breach).then_some((told, of.is_some()))
    });
    let (stopped, are_others): (Vec<_>, Vec<_>) = stopped.unzip();
    let (what, same, fresh) = match are_others.contains(&true) {
        true => ("This build's subject", "subject", " with a new subject"),
        false => ("This build", "build", ""),
    };
    (!stopped.is_empty()).then(|| {
        let message = format!(
            "{what} was stopped before, as {}. A better result for the same {same} may be \
             luck or a looser policy, so it needs an approval. A fix belongs in a new build{fresh}.",
            list(stopped, 3)
        );
        Finding::new(Rule::Rerun, Action::Hold, message)
    })
}

pub(super) fn recovered(inputs: &Inputs, row: &ClassRow) -> Option<Finding> {
    let now = inputs.class(&row.class)?;
    let failed = inputs.history.failed_weight3.get(&row.class)?;
    let cases: Vec<String> = failed.iter().filter(|id| !now.fails(id)).cloned().collect();
    (!cases.is_empty()).then(|| {
        let sentence = format!(
            "no longer fails {} that failed earlier on this branch ({}). A fix and a lucky run \
             look alike, so an approver must say which it was.",
            count(cases.len() as u64, "weight-3 case"),
            list(&cases, 3),
        );
        Finding { cases, ..class_finding(row, Rule::Recovered, Action::Hold, &sentence) }
    })
}

/// Cases that failed in a recent release and were then left out. Another branch's failure counts
/// only if the baseline has the case: that branch may have added tests which this one never had.
pub(super) fn dropped_since(inputs: &Inputs, rows: &[ClassRow]) -> Vec<Finding> {
    let History { failed_here, failed_elsewhere, .. } = inputs.history;
    let classes: BTreeSet<_> = failed_here.keys().chain(failed_elsewhere.keys()).collect();
    let of_class = |class: &String| {
        let now = inputs.class(class);
        let before = inputs.class_before(class);
        let shared = failed_elsewhere.get(class).into_iter().flatten();
        let shared = shared.filter(|id| before.is_some_and(|before| before.case(id).is_some()));
        let failed: BTreeSet<_> =
            failed_here.get(class).into_iter().flatten().chain(shared).collect();
        // The class rules already speak of the baseline's own failures, and of its classes.
        let is_dropped = |id: &&String| match now {
            Some(now) => now.lacks_answer(id) && !before.is_some_and(|before| before.fails(id)),
            None => before.is_none_or(|before| before.size() == 0),
        };
        let cases: Vec<String> = failed.into_iter().filter(is_dropped).cloned().collect();
        (!cases.is_empty() && inputs.policy.class(class).is_gated()).then(|| {
            let message = format!(
                "{class} no longer scores {} that failed in a recent release ({}). {RESTORE_CASES}",
                count(cases.len() as u64, "case"),
                list(&cases, 3),
            );
            let class = rows.iter().find(|row| row.class == *class).map(|row| row.class.clone());
            Finding { class, cases, ..Finding::new(Rule::DroppedFailures, Action::Hold, message) }
        })
    };
    classes.into_iter().filter_map(of_class).collect()
}

/// A broken rerun takes its build away as the baseline, which must not hide a smaller suite.
pub(super) fn shrunk_since(inputs: &Inputs, rows: &[ClassRow]) -> Vec<Finding> {
    let Some(SetAside { number, sizes }) = &inputs.history.set_aside else { return Vec::new() };
    let size = |scored: &Scored, class: &str| scored.classes.get(class).map_or(0, |it| it.size());
    let of_class = |(class, &then): (&String, &u64)| {
        let now = size(&inputs.now, class);
        let is_said = inputs.before.as_ref().is_some_and(|it| has_shrunk(now, size(it, class)));
        (has_shrunk(now, then) && !is_said && inputs.policy.class(class).is_gated()).then(|| {
            let message = format!(
                "{class} has {}, down from {} in the accepted release {number}, whose build was \
                 submitted again and is no baseline for now. Submit every result file, or have \
                 an approver accept the smaller suite.",
                count(now, "case"),
                crate::wording::number(then),
            );
            let class = rows.iter().find(|row| row.class == *class).map(|row| row.class.clone());
            Finding { class, ..Finding::new(Rule::Shrunk, Action::Hold, message) }
        })
    };
    sizes.iter().filter_map(of_class).collect()
}

pub(super) fn standing_waiver(
    inputs: &Inputs,
    row: &ClassRow,
    fired: &[Finding],
) -> Option<Finding> {
    let most = inputs.policy.hold.max_consecutive;
    let held_before = *inputs.history.held_in_a_row.get(&row.class)?;
    let held_again = fired.iter().any(|finding| finding.is_plain_hold_of(&row.class));
    (most > 0 && held_before >= most && held_again).then(|| {
        let sentence = format!(
            "was held in the last {} and would be again, so its holds have become routine. \
             Clear its hold, or add an exception for standing_waiver to the policy.",
            count(held_before.into(), "accepted build"),
        );
        class_finding(row, Rule::StandingWaiver, Action::Block, &sentence)
    })
}
