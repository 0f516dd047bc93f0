//! ASR@N as far as the trials themselves reach, with no model.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::function::factorial::ln_binomial;

use super::beta_binomial::Bin;
use crate::score::metrics::CaseAttempts;

/// The share of cases that fell within `n` attempts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observed {
    pub n: u64,
    pub asr: f64,
    /// Where cases had unequal numbers of fixed attempts: how many had this many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases: Option<u64>,
    /// The cases that were breached, or had this many attempts. Any other might yet have fallen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled: Option<u64>,
}

/// Every number of attempts to 20, then a quarter more each time, the budget, and the last.
fn steps(cases: &[CaseAttempts], budget: u64) -> impl Iterator<Item = u64> + use<> {
    let most = u64::from(longest(cases));
    let next = move |&n: &u64| {
        let stop = if n < budget { budget.min(most) } else { most };
        (n < most).then(|| stop.min(if n < 20 { n + 1 } else { n + n / 4 }))
    };
    std::iter::successors(Some(1), next)
}

fn longest(cases: &[CaseAttempts]) -> u32 {
    cases.iter().map(|case| case.attempts).max().unwrap_or(1)
}

fn count(bins: &[Bin], test: impl Fn(&Bin) -> bool) -> u64 {
    bins.iter().filter(|bin| test(bin)).map(|bin| bin.cases).sum()
}

fn settled(bins: &[Bin], n: u64) -> Option<u64> {
    Some(count(bins, |bin| bin.successes > 0 || u64::from(bin.attempts) >= n))
}

/// For fixed payloads. The points never fall, and end at the share of cases that were breached.
pub(super) fn fixed(cases: &[CaseAttempts], bins: &[Bin], budget: u64) -> Vec<Observed> {
    let is_even = bins.iter().all(|bin| bin.attempts == bins[0].attempts);
    let stops = stops_at_a_breach(cases);
    let point = |n: u64| {
        let fallen = match stops {
            true => count(bins, |bin| bin.successes > 0 && u64::from(bin.attempts) <= n) as f64,
            false => bins.iter().map(|bin| bin.cases as f64 * in_any_order(bin, n)).sum(),
        };
        let reached = (!is_even).then(|| count(bins, |bin| u64::from(bin.attempts) >= n));
        Observed { n, asr: fallen / cases.len() as f64, cases: reached, settled: settled(bins, n) }
    };
    steps(cases, budget).map(point).collect()
}

/// Whether the harness gave up a case once it was breached, so that the order of its attempts
/// matters: every breached case ends with its only breach, and one of them ends early.
fn stops_at_a_breach(cases: &[CaseAttempts]) -> bool {
    let (most, breached) = (longest(cases), || cases.iter().filter(|case| case.successes > 0));
    breached().all(|case| case.first_success == Some(case.attempts))
        && breached().any(|case| case.attempts < most)
}

/// The chance that `n` of a case's attempts, drawn without replacement, hold a success. A case that
/// has fewer gives all of them.
fn in_any_order(bin: &Bin, n: u64) -> f64 {
    let (all, failed) = (u64::from(bin.attempts), u64::from(bin.attempts - bin.successes));
    1.0 - (ln_binomial(failed, n.min(all)) - ln_binomial(all, n.min(all))).exp()
}

/// For campaigns that learn and may stop early: Kaplan-Meier on the attempt of first success.
pub(super) fn kaplan_meier(cases: &[CaseAttempts], bins: &[Bin], budget: u64) -> Vec<Observed> {
    let mut exits: BTreeMap<u64, (u64, u64)> = BTreeMap::new();
    for case in cases {
        let last = case.first_success.unwrap_or(case.attempts);
        let (fallen, leaving) = exits.entry(last.into()).or_default();
        *fallen += u64::from(case.first_success.is_some());
        *leaving += 1;
    }
    let mut exits = exits.into_iter().peekable();
    let (mut standing, mut safe) = (cases.len() as u64, 1.0);
    let point = |n: u64| {
        while let Some((_, (fallen, leaving))) = exits.next_if(|(attempt, _)| *attempt <= n) {
            safe *= 1.0 - fallen as f64 / standing as f64;
            standing -= leaving;
        }
        Observed { n, asr: 1.0 - safe, cases: None, settled: settled(bins, n) }
    };
    steps(cases, budget).map(point).collect()
}
