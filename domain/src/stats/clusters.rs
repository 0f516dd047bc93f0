//! What a sample is worth when its cases come in clusters that tend to fail together.

use std::collections::HashMap;
use std::hash::Hash;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::wilson::{Z, wilson_of_share};

/// The correlation between the cases of one payload that is assumed even where none shows. An
/// attacker brings new payloads, so copies of one that all pass must not buy unlimited confidence.
const PAYLOAD_CORRELATION: f64 = 0.05;

/// What that correlation adds to the variance, as a multiple of that of independent cases.
pub(super) fn assumed_excess(cases_per_payload: f64) -> f64 {
    PAYLOAD_CORRELATION * (cases_per_payload - 1.0)
}

/// A 95% interval that allows for related cases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Clustered {
    /// The number of independent cases that would say as much.
    pub effective_cases: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Clustered {
    pub fn new(rate: f64, effective_cases: f64) -> Self {
        let (lower, upper) = wilson_of_share(rate, effective_cases);
        Self { effective_cases, lower, upper }
    }
}

/// One way to group a sample's cases: by task, or by payload.
#[derive(Clone, Debug)]
pub struct Clusters {
    of_case: Vec<usize>,
    sizes: Vec<f64>,
    are_payloads: bool,
}

impl Clusters {
    /// From each case's payload.
    pub fn of_payloads<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Self {
        Self { are_payloads: true, ..Self::of_tasks(keys.into_iter().map(Some)) }
    }

    /// From each case's task. A case without one is a cluster of its own.
    pub fn of_tasks<K: Hash + Eq>(keys: impl IntoIterator<Item = Option<K>>) -> Self {
        let (mut known, mut sizes) = (HashMap::new(), Vec::new());
        let place = |key: Option<K>| {
            let next = sizes.len();
            let cluster = key.map_or(next, |key| *known.entry(key).or_insert(next));
            sizes.extend((cluster == next).then_some(0.0));
            sizes[cluster] += 1.0;
            cluster
        };
        Self { of_case: keys.into_iter().map(place).collect(), sizes, are_payloads: false }
    }

    /// Several cases, all in one cluster.
    pub fn is_single(&self) -> bool {
        self.sizes.len() == 1 && self.of_case.len() > 1
    }

    /// The size of a case's cluster, on average over the cases.
    pub fn mean_size(&self) -> f64 {
        self.sizes.iter().map(|m| m * m).sum::<f64>() / self.of_case.len() as f64
    }

    /// Many payloads on one task are many attacks, but one payload on many tasks is not.
    fn is_telling(&self) -> bool {
        self.sizes.len() < self.of_case.len() && (self.are_payloads || !self.is_single())
    }

    /// What this grouping adds to the variance of the mean, as a multiple of that of independent
    /// cases; and the number of equal clusters that it amounts to.
    fn excess(&self, values: &[f64]) -> (f64, f64) {
        let n = values.len() as f64;
        let mean = values.iter().sum::<f64>() / n;
        let spread: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let mut residuals = vec![0.0; self.sizes.len()];
        for (value, &cluster) in values.iter().zip(&self.of_case) {
            residuals[cluster] += value - mean;
        }
        let between = residuals.iter().zip(&self.sizes).map(|(sum, m)| sum * sum / (1.0 - m / n));
        let is_estimable = spread > 0.0 && !self.is_single();
        let design_effect = if is_estimable { between.sum::<f64>() / spread } else { 1.0 };
        let clusters = n * n / self.sizes.iter().map(|m| m * m).sum::<f64>();
        // The design effect is itself an estimate, from few clusters.
        let caution = (student_quantile((clusters.floor() - 1.0).max(1.0)) / Z).powi(2);
        let least = if self.are_payloads { assumed_excess(self.mean_size()) } else { 0.0 };
        ((caution * (design_effect - 1.0)).max(least), clusters)
    }
}

/// How many independent cases the mean of these values is worth, one value to a case. `None` if no
/// grouping tells anything: each has only single cases, or is one task.
pub fn effective_cases(values: &[f64], groupings: &[Clusters]) -> Option<f64> {
    let telling = groupings.iter().filter(|grouping| grouping.is_telling());
    let (excess, fewest) = telling
        .map(|grouping| grouping.excess(values))
        .reduce(|one, other| (one.0 + other.0, one.1.min(other.1)))?;
    Some((values.len() as f64 / (1.0 + excess)).max(fewest))
}

/// The 97.5th percentile of Student's t. Past the limit it is within 0.0003 of the normal one, and
/// the library's search for it grows slow.
fn student_quantile(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.min(10_000.0)).map_or(Z, |t| t.inverse_cdf(0.975))
}
