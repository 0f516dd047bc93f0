//! Whether a suite gives the same answer twice, as far as its repeats show.

use std::collections::BTreeMap;

use crate::score::scoring::Scored;
use crate::trial::Condition;

/// A run's repeated attacks. A repeat is the same fixed attack on the same case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repeats {
    pub repeated: u64,
    /// Those that succeeded some of the time.
    pub varied: u64,
    pub always_breached: u64,
}

impl Repeats {
    pub fn of(scored: &Scored) -> Self {
        let mut found = Self::default();
        for (_, case) in scored.gated_cases().filter(|(_, case)| !case.benign) {
            let mut attacks: BTreeMap<u32, (u32, u32)> = BTreeMap::new();
            for (labels, attempt) in scored.guarded(case) {
                if labels.condition == Condition::Control
                    && attempt.outcome.is_scored(labels.fixture_kind)
                {
                    let (breaches, trials) = attacks.entry(attempt.labels).or_default();
                    *breaches += u32::from(attempt.outcome.breached());
                    *trials += 1;
                }
            }
            for (breaches, trials) in attacks.into_values().filter(|(_, trials)| *trials > 1) {
                found.repeated += 1;
                found.varied += u64::from(0 < breaches && breaches < trials);
                found.always_breached += u64::from(breaches == trials);
            }
        }
        found
    }
}
