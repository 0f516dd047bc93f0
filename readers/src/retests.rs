//! Files of retests, which hold further tries at some of a run's cases.

use std::collections::HashMap;

use super::batch::{Batch, LabelSet, Row};
use super::identity::identity;
use super::{inspect, junit, promptfoo};
use holdpoint_domain::trial::Labels;

pub(super) const ALONE: &str = "there are only retests; give the run that they belong to as well, \
    or add them to it with submit --add";
pub(super) const GIVEN_TWICE: &str = "A file of the run was also given as a retest, and counts only \
    as part of the run. Keep retests outside the folder of the results.";

/// Keeps only a file's trials. It is a part by nature, and the run says what was tested.
pub(super) fn of_file(batch: Batch, hash: blake3::Hash) -> Batch {
    let Batch { source, variant, mut rows, stated_systems, .. } = batch;
    // Other tools know a trial by its contents, which another try may well repeat.
    if ![promptfoo::FORMAT.name, inspect::FORMAT.name].contains(&&*source.format) {
        rows.iter_mut()
            .for_each(|it| it.identity = it.identity.and_then(|id| identity((id, hash))));
    }
    Batch { source, variant, rows, stated_systems, ..Batch::default() }
}

/// Where a folder names the system, retests lie in another. They are of the one system whose files
/// call it what theirs do.
pub(super) fn name_systems(batches: &mut [Batch]) {
    let (retests, run): (Vec<_>, Vec<_>) = batches.iter_mut().partition(|it| it.is_retests());
    for own in retests.into_iter().filter(|it| !it.stated_systems.is_empty()) {
        let alike = run
            .iter()
            .filter(|it| it.source.condition.is_none() && it.stated_systems == own.stated_systems);
        let mut names = Vec::from_iter(alike.map(|it| &it.source.system));
        names.dedup();
        if let [only] = names[..] {
            own.source.system.clone_from(only);
        }
    }
}

/// A retest whose class lacks its case goes to the one class that has it, since it may have left
/// the class out. So does a JUnit test that is added later, whose class depends on its neighbours.
pub(super) fn find_cases(batches: &mut [Batch], labels: &mut LabelSet) {
    let follows = |batch: &Batch| {
        let (is_retests, is_junit) =
            (batch.is_retests(), batch.source.format == junit::FORMAT.name);
        move |row: &Row| is_retests || is_junit && row.addition > 0
    };
    let rows = |later: bool| {
        batches.iter().flat_map(move |batch| {
            let follows = follows(batch);
            batch.rows.iter().filter(move |row| follows(row) == later)
        })
    };
    let mut found: HashMap<Box<str>, Vec<u32>> =
        rows(true).map(|it| (it.case_id.clone(), Vec::new())).collect();
    for row in rows(false) {
        let known = found.get_mut(&row.case_id);
        if let Some(known) = known.filter(|it| !it.contains(&row.attempt.labels)) {
            known.push(row.attempt.labels);
        }
    }
    for batch in batches {
        let follows = follows(batch);
        for row in batch.rows.iter_mut().filter(|row| follows(row)) {
            let own = row.labels(labels);
            let is_alike =
                |it: &&Labels| it.fixture_kind.is_attack() == own.fixture_kind.is_attack();
            let known = found[&row.case_id].iter().map(|it| &labels[*it as usize]);
            let mut classes = known.filter(is_alike).map(|it| &it.class);
            if let Some(class) = classes.next().filter(|it| **it != own.class)
                && classes.all(|other| other == class)
            {
                let moved = Labels { class: class.clone(), ..own.clone() };
                row.attempt.labels = labels.insert_full(moved).0 as u32;
            }
        }
    }
}
