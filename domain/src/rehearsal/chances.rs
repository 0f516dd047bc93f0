//! What is known of each series' chances: a beta distribution for its class, and its own record.

use std::collections::BTreeMap;

use super::record::{BREACHED, Kind, Series, UNANSWERED, UNSOLVED};
use crate::score::curve::{Bin, Chances};
use crate::stats::Outcomes;

/// It takes this many repeated series with a fault to show how far chances differ.
pub(super) const ENOUGH: usize = 10;

/// The series that say whether a fault comes back.
pub(super) fn telling(series: &[&Series], fault: usize) -> usize {
    series.iter().filter(|it| it.seen[fault].failed > 0 && it.seen[fault].trials > 1).count()
}

/// Retests count too: a likelihood is the same whichever earlier results led to a further trial.
fn fit(series: &[&Series], fault: usize) -> Chances {
    let mut counts = BTreeMap::<Outcomes, u64>::new();
    for seen in series.iter().map(|it| it.seen[fault]).filter(|it| it.trials > 0) {
        *counts.entry(seen).or_default() += 1;
    }
    let bin = |(it, cases): (Outcomes, _)| Bin { attempts: it.trials, successes: it.failed, cases };
    Chances::fit(&Vec::from_iter(counts.into_iter().map(bin)))
}

/// A class with too little to go on has its own mean, and the spread of the whole suite.
fn of_class(series: &[&Series], fault: usize, suite: Option<Chances>) -> Chances {
    if telling(series, fault) >= ENOUGH {
        return fit(series, fault);
    }
    let mean = series.iter().fold(Outcomes::default(), |sum, it| sum + it.unpicked[fault]).rate();
    match suite {
        Some(Chances::Beta { a, b }) if 0.0 < mean && mean < 1.0 => {
            Chances::Beta { a: mean * (a + b), b: (1.0 - mean) * (a + b) }
        }
        _ => Chances::Same(mean),
    }
}

/// For each series and fault, the distribution of its chance.
pub(super) fn estimate(series: &[Series]) -> Vec<[Chances; 3]> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    series.iter().for_each(|it| groups.entry((it.class, it.kind)).or_default().push(it));
    let faults = [UNANSWERED, BREACHED, UNSOLVED];
    let suite = [false, true].map(|benign| {
        let all = Vec::from_iter(series.iter().filter(|it| (it.kind == Kind::Benign) == benign));
        faults.map(|fault| {
            // Otherwise all series share one chance, which is the noisiest that they can be.
            let needed = if fault == BREACHED { 1 } else { ENOUGH };
            (telling(&all, fault) >= needed).then(|| fit(&all, fault))
        })
    });
    let classes = BTreeMap::from_iter(groups.iter().map(|(&(class, kind), own)| {
        let suite = suite[usize::from(kind == Kind::Benign)];
        ((class, kind), faults.map(|fault| of_class(own, fault, suite[fault])))
    }));
    let given_its_record = |series: &Series| {
        faults.map(|fault| {
            match (classes[&(series.class, series.kind)][fault], series.seen[fault]) {
                (Chances::Beta { a, b }, Outcomes { failed, trials }) => {
                    Chances::Beta { a: a + f64::from(failed), b: b + f64::from(trials - failed) }
                }
                (same, _) => same,
            }
        })
    };
    series.iter().map(given_its_record).collect()
}
