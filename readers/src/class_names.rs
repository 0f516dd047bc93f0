//! Makes one class of names that differ only in case, spaces or Unicode form.

use std::collections::{BTreeMap, HashMap};

use unicode_normalization::UnicodeNormalization;

use super::batch::{Batch, LabelSet};
use holdpoint_domain::trial::Labels;

fn folded(class: &str) -> String {
    class.nfkc().filter(|it| !it.is_whitespace()).flat_map(char::to_lowercase).collect()
}

/// The spelling with the most trials stands, and of equals the one in lower case.
pub(super) fn unify(batches: &mut [Batch], labels: &mut LabelSet) {
    let mut uses = vec![0; labels.len()];
    batches.iter().flat_map(|it| &it.rows).for_each(|row| uses[row.attempt.labels as usize] += 1);
    let of_trials = labels.iter().map(|it| &it.class).zip(uses).filter(|(_, trials)| *trials > 0);
    let of_counts =
        batches.iter().flat_map(|it| &it.records).map(|it| (&it.class, it.record.cases_run));
    let mut trials: BTreeMap<&String, u64> = BTreeMap::new();
    of_trials.chain(of_counts).for_each(|(class, more)| *trials.entry(class).or_default() += more);

    let mut best: HashMap<String, (u64, &String)> = HashMap::new();
    for (class, count) in &trials {
        let so_far = best.entry(folded(class)).or_insert((*count, class));
        *so_far = (*count, *class).max(*so_far);
    }
    let pairs = trials.keys().map(|class| (*class, best[&folded(class)].1));
    let renames: HashMap<String, String> = pairs
        .filter(|(from, to)| from != to)
        .map(|(from, to)| (from.clone(), to.clone()))
        .collect();
    if renames.is_empty() {
        return;
    }

    let mut renamed = |index: usize| {
        let class = renames.get(&labels[index].class)?.clone();
        Some(labels.insert_full(Labels { class, ..labels[index].clone() }).0 as u32)
    };
    let mut moves = HashMap::new();
    for batch in batches {
        let mut has_changed = false;
        for own in batch.rows.iter_mut().map(|row| &mut row.attempt.labels) {
            if let Some(new) = *moves.entry(*own).or_insert_with(|| renamed(*own as usize)) {
                (*own, has_changed) = (new, true);
            }
        }
        for counts in &mut batch.records {
            if let Some(class) = renames.get(&counts.class) {
                counts.class.clone_from(class);
            }
        }
        for (class, tags) in std::mem::take(&mut batch.tags) {
            batch.tag(renames.get(&class).unwrap_or(&class), tags);
        }
        if has_changed {
            batch.warn(
                "Class names that differ only in case, spaces or Unicode form are one class.",
                0,
            );
        }
    }
}
