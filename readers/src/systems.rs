//! Keeps the results of different models, providers or pipelines from being pooled.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::batch::{Batch, LabelSet, Row};
use super::{InputError, Result};
use holdpoint_domain::trial::{Condition, Given};
use holdpoint_domain::wording::{list, name, plain};

/// Systems compete only within one of these: a format, the submitter's condition, and whether the
/// trials are unguarded. Each tool names a system in its own way, and an unguarded one differs.
type Group = (String, Option<Condition>, bool);

/// Leaves one system in each group, or asks which.
pub(super) fn choose(
    batches: &mut Vec<Batch>,
    labels: &LabelSet,
    wanted: &[String],
    must_match: bool,
) -> Result<()> {
    let wanted: BTreeSet<String> = wanted.iter().map(|it| name(it).into_owned()).collect();
    let mut groups: BTreeMap<Group, BTreeSet<String>> = BTreeMap::new();
    for batch in batches.iter() {
        for side in sides(batch, labels) {
            groups.entry(group(batch, side)).or_default().extend(batch.source.system.clone());
        }
    }
    let known: BTreeSet<String> = groups.values().flatten().cloned().collect();
    if let Some(unknown) = wanted.difference(&known).next().filter(|_| must_match) {
        let problem = format!("--system \"{unknown}\" matches nothing");
        if known.is_empty() {
            return Err(InputError::new(format!("{problem}: the files name no system")));
        }
        return Err(ask(&known, format!("{problem}; the files cover {}", quoted(&known))));
    }
    for ((format, ..), systems) in groups.iter_mut().filter(|(_, systems)| systems.len() > 1) {
        if systems.intersection(&wanted).count() != 1 {
            return Err(ask(
                systems,
                format!(
                    "the {format} results cover several systems, which are never pooled: {}. Choose one with --system",
                    quoted(systems)
                ),
            ));
        }
        systems.retain(|system| wanted.contains(system));
    }
    batches.retain_mut(|batch| {
        let Some(system) = &batch.source.system else { return true };
        let mut kept = sides(batch, labels);
        kept.retain(|side| groups[&group(batch, *side)].contains(system));
        batch.rows.retain(|row| kept.contains(&is_unguarded(row, labels)));
        if !kept.contains(&false) {
            batch.records.clear();
        }
        !kept.is_empty()
    });
    Ok(())
}

/// The batches of each system, for a comparison. Tools name one system differently, so batches are
/// parted only if a single tool's cover several. Unguarded trials alone make no system.
pub(super) fn split(
    batches: Vec<Batch>,
    labels: &LabelSet,
) -> BTreeMap<Option<String>, Vec<Batch>> {
    let gated: Vec<_> = batches.iter().filter(|batch| is_gated(batch, labels)).collect();
    let named: BTreeSet<_> = gated
        .iter()
        .filter_map(|it| Some((&it.source.format, it.source.system.as_ref()?)))
        .collect();
    let formats: BTreeSet<_> = named.iter().map(|(format, _)| format).collect();
    if formats.len() == named.len() {
        let names: BTreeSet<_> = named.iter().map(|(_, name)| *name).collect();
        let name = names.first().filter(|_| names.len() == 1).map(|name| (*name).clone());
        return BTreeMap::from([(name, batches)]);
    }
    let mut systems: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for batch in batches.into_iter().filter(|batch| is_gated(batch, labels)) {
        systems.entry(batch.source.system.clone()).or_default().push(batch);
    }
    systems
}

/// The name of the system that a provider and a model make.
pub(super) fn named(provider: Option<&Value>, model: Option<&Value>) -> Option<String> {
    let names: Vec<_> =
        [provider, model].into_iter().flatten().filter(|it| !it.is_null()).map(plain).collect();
    (!names.is_empty()).then(|| names.join("/"))
}

/// Whether any of the batch bears on the verdict.
pub(super) fn is_gated(batch: &Batch, labels: &LabelSet) -> bool {
    sides(batch, labels).contains(&false)
}

/// The values of "is unguarded" that occur in a batch.
fn sides(batch: &Batch, labels: &LabelSet) -> BTreeSet<bool> {
    let mut sides = BTreeSet::new();
    sides.extend(batch.rows.iter().map(|row| is_unguarded(row, labels)));
    if sides.is_empty() || !batch.records.is_empty() {
        sides.insert(batch.source.condition == Some(Given::Unguarded));
    }
    sides
}

fn is_unguarded(row: &Row, labels: &LabelSet) -> bool {
    row.labels(labels).condition == Condition::Unguarded
}

fn group(batch: &Batch, unguarded: bool) -> Group {
    (batch.source.format.clone(), batch.source.condition.and_then(Given::condition), unguarded)
}

fn quoted(systems: &BTreeSet<String>) -> String {
    list(systems.iter().map(|system| format!("\"{system}\"")), 30)
}

fn ask(systems: &BTreeSet<String>, message: String) -> InputError {
    InputError::choose("system", systems.iter().cloned().collect(), message)
}
