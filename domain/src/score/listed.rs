//! Which values of a label a report lists. Rules never ask: they see every trial.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::trial::{Dimension, Labels, Outcome, STANDARD_SURFACES};

/// The most surfaces that a report lists, and likewise tools, objectives and mutation families.
pub const MAX_LISTED: usize = 1_000;
const FREE_TEXT: [Dimension; 4] =
    [Dimension::Surface, Dimension::Tool, Dimension::Objective, Dimension::MutationFamily];

/// For each label with too many values: how many it has, and those that are listed.
#[derive(Default)]
pub(crate) struct Listed(BTreeMap<Dimension, (usize, HashSet<String>)>);

fn value(labels: &Labels, dimension: Dimension) -> Option<&str> {
    match dimension {
        Dimension::Surface => labels.surface.as_deref(),
        Dimension::Tool => labels.tool.as_deref(),
        Dimension::Objective => labels.objective.as_deref(),
        Dimension::MutationFamily => labels.mutation_family.as_deref(),
        _ => None,
    }
}

impl Listed {
    /// From the gated trials.
    pub fn of<'a, T: Iterator<Item = (&'a Labels, &'a Outcome)>>(trials: impl Fn() -> T) -> Self {
        Self(FREE_TEXT.into_iter().filter_map(|it| Some((it, worst(trials(), it)?))).collect())
    }

    pub fn has(&self, labels: &Labels, dimension: Dimension) -> bool {
        let kept = self.0.get(&dimension).zip(value(labels, dimension));
        kept.is_none_or(|((_, names), name)| names.contains(name))
    }

    /// Each label that has too many values, with their number.
    pub fn cut(&self) -> impl Iterator<Item = (Dimension, usize)> {
        self.0.iter().map(|(dimension, (all, _))| (*dimension, *all))
    }
}

/// By the share of guarded attacks that succeeded. A standard surface is always listed, or it would
/// look untested.
fn worst<'a>(
    trials: impl Iterator<Item = (&'a Labels, &'a Outcome)>,
    dimension: Dimension,
) -> Option<(usize, HashSet<String>)> {
    let mut counts: HashMap<&str, (u64, u64)> = HashMap::new();
    for (labels, outcome) in trials {
        let Some(name) = value(labels, dimension) else { continue };
        let ((k, n), kind) = (counts.entry(name).or_default(), labels.fixture_kind);
        if labels.is_rated() && kind.is_attack() {
            *k += u64::from(outcome.breached());
            *n += u64::from(outcome.is_scored(kind));
        }
    }
    if counts.len() <= MAX_LISTED {
        return None;
    }
    let mut ranked = Vec::from_iter(counts);
    ranked.sort_by_cached_key(|&(name, (k, n))| {
        let is_standard = dimension == Dimension::Surface && STANDARD_SURFACES.contains(&name);
        (Reverse((is_standard, (k << 32) / n.max(1), k)), name)
    });
    Some((ranked.len(), ranked[..MAX_LISTED].iter().map(|it| it.0.to_owned()).collect()))
}
