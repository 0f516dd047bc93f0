//! Files that are added to a run later, and whether they show it to be whole.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::num::NonZeroU64;

use super::batch::{Batch, CutFile, LabelSet, Row};
use super::identity::identity;

fn case(row: &Row, labels: &LabelSet) -> Option<NonZeroU64> {
    let own = row.labels(labels);
    identity((&own.class, &row.case_id, own.condition, &own.mutation_family))
}

fn trials<'a>(batch: &'a Batch, labels: &'a LabelSet) -> impl Iterator<Item = &'a Row> {
    batch.rows.iter().filter(|row| !row.labels(labels).retest)
}

/// Keeps the signs of one file's batch with what it would take to clear them.
pub(super) fn set_signs_apart(batch: &mut Batch, labels: &LabelSet) {
    let tasks = take(&mut batch.unfinished_tasks).into_iter().map(|(it, sign)| (Some(it), sign));
    let signs = take(&mut batch.incomplete).into_iter().map(|sign| (None, sign));
    let signs = Vec::from_iter(signs.chain(tasks));
    if !signs.is_empty() {
        let shortfall = batch.shortfall.filter(|_| signs.len() == 1);
        let cases = trials(batch, labels).map(|row| case(row, labels)).collect();
        batch.cut_files.push(CutFile { signs, shortfall, cases });
    }
}

/// Clears the signs of each file that the addition completes. Where a file says how many trials it
/// lacks, it takes so many new ones. Otherwise it takes a finished run of all its cases and more.
pub(super) fn make_up(earlier: &mut Batch, added: &mut Batch, labels: &LabelSet) {
    let mut new = new_trials(earlier, added, labels);
    for (_, plan) in added.plans.iter_mut().filter(|(it, _)| earlier.plans.contains_key(*it)) {
        plan.found = plan.found.min(new);
    }
    // A harness may state the whole run's count in every file. The earlier file answers for that.
    let due = |file: &CutFile| file.shortfall.map(|it| it.due);
    let stated: HashSet<_> = earlier.cut_files.iter().filter_map(due).collect();
    added.cut_files.retain(|file| due(file).is_none_or(|it| !stated.contains(&it)));

    let cases: HashSet<_> = trials(added, labels).map(|row| case(row, labels)).collect();
    for mut file in take(&mut earlier.cut_files) {
        let is_whole = match &mut file.shortfall {
            Some(count) => {
                let taken = new.min(count.due - count.found);
                (count.found, new) = (count.found + taken, new - taken);
                count.found == count.due && (taken > 0 || !cases.is_disjoint(&file.cases))
            }
            None => {
                added.cut_files.is_empty()
                    && cases.len() > file.cases.len()
                    && cases.is_superset(&file.cases)
            }
        };
        if is_whole {
            for (_, sign) in file.signs {
                earlier.warn(&format!("{sign}, and the rest was added."), 0);
            }
        } else {
            earlier.cut_files.push(file);
        }
    }
}

/// The added trials that the run lacked: those that bring a case up to the trials of the fullest,
/// and those of a repeat that the run had not reached.
fn new_trials(earlier: &Batch, added: &Batch, labels: &LabelSet) -> u64 {
    let (mut counts, mut numbers) = (HashMap::<_, u64>::new(), HashSet::new());
    for row in trials(earlier, labels) {
        *counts.entry(case(row, labels)).or_default() += u64::from(row.addition == 0);
        numbers.insert((case(row, labels), row.order));
    }
    let fullest = counts.values().copied().max().unwrap_or(u64::MAX);
    for row in trials(earlier, labels).filter(|row| row.addition > 0) {
        *counts.entry(case(row, labels)).or_default() += 1;
    }
    let (mut new, last) = (0, numbers.iter().map(|(_, order)| *order).max());
    for row in trials(added, labels) {
        let count = counts.entry(case(row, labels)).or_default();
        *count += 1;
        let is_later = Some(row.order) > last && row.order != i64::MAX;
        new += u64::from(
            *count <= fullest || is_later && numbers.insert((case(row, labels), row.order)),
        );
    }
    new
}
