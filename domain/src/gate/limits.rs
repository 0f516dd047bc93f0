//! The policy's `[[gate]]` entries, each a limit on one metric.

use std::collections::BTreeMap;

use super::gaps::Gap;
use super::{Inputs, utility};
use crate::gate::report::{Finding, Group, LimitRow};
use crate::policy::{Action, Basis, Gate, GateCondition, Limit, Metric, Rule};
use crate::score::curve::{Curve, Fit};
use crate::score::listed::MAX_LISTED;
use crate::score::metrics::{CaseAttempts, Tally, tally_by};
use crate::score::scoring::Scored;
use crate::stats::{Difference, Rate};
use crate::trial::Condition;
use crate::wording::{count, list, number, percent_against, plain};

/// A metric's value in one group.
struct Measurement {
    value: f64,
    /// The unfavourable end of the value's 95% interval, or a tenth past a value that has none.
    bound: f64,
    samples: u64,
    /// Where the value comes from, in words.
    basis: String,
    /// Good results in the run's gap could have brought it within the limit.
    is_excused: bool,
}

/// By the JSON of the group, since JSON values have no order of their own.
type Measurements = BTreeMap<String, Measurement>;

pub(super) fn check(inputs: &Inputs, gap: Gap) -> (Vec<LimitRow>, Vec<Finding>) {
    let (now, before) = (&inputs.now, inputs.before.as_ref());
    let (mut rows, mut findings) = (Vec::new(), Vec::new());
    let mut lost: Vec<&Gate> = Vec::new();
    for gate in &inputs.policy.gates {
        let applies = measure(gate, GateCondition::Any, now, before, gap);
        if applies.is_empty() {
            rows.push(row(gate, None));
            findings.push(without_data(gate));
            // Measured against itself, the baseline shows whether it had the data.
            let had_data = |it| !measure(gate, GateCondition::Any, it, before, gap).is_empty();
            lost.extend((gate.optional && before.is_some_and(had_data)).then_some(gate));
            continue;
        }
        let own = measure(gate, gate.condition, now, before, gap);
        let values =
            own.iter().map(|(key, it)| utility::summed(inputs, gate, key).unwrap_or(it.value));
        rows.push(row(gate, values.reduce(|a, b| unfavourable(gate, (a.min(b), a.max(b))))));
        let mut groups: Vec<_> = applies.keys().map(|group| (group, own.get(group))).collect();
        if groups.len() > MAX_LISTED {
            // Only the first of their findings will be listed.
            let sign = if matches!(gate.limit(), Limit::Max(_)) { -1.0 } else { 1.0 };
            let rank = |it: Option<&Measurement>| it.map_or(f64::MAX, |it| sign * it.value);
            groups.sort_by(|one, other| rank(one.1).total_cmp(&rank(other.1)));
        }
        findings.extend(groups.into_iter().filter_map(|it| judge(inputs, gate, it.0, it.1)));
    }
    // Dropping the benign tasks loses both utility gates, and is one finding.
    if lost.iter().any(|gate| gate.metric == Metric::UtilityGap) {
        lost.retain(|gate| gate.metric != Metric::BenignUtilityDrop);
    }
    findings.extend(lost.into_iter().map(lost_measurement));
    (rows, findings)
}

fn row(gate: &Gate, worst: Option<f64>) -> LimitRow {
    LimitRow {
        name: gate.name.clone(),
        subject: gate.subject(),
        figure: worst.map(|value| figure(gate, value)),
        limit: gate.limit_text(),
    }
}

/// The gate's metric in each group that has samples under `condition`.
fn measure(
    gate: &Gate,
    condition: GateCondition,
    now: &Scored,
    before: Option<&Scored>,
    gap: Gap,
) -> Measurements {
    let tallies = |scored| tally_by(scored, |labels| gate.group_of(labels, condition));
    let before = before.filter(|_| gate.metric == Metric::BenignUtilityDrop).map(tallies);
    let measured = |(group, tally): (String, Tally)| {
        let earlier = before.as_ref().and_then(|before| before.get(&group));
        let measured = measurement(gate, &tally, earlier, now.policy.attacker_budget)?;
        let is_excused = could_pass(gate, &tally, earlier, gap) == Some(true);
        Some((group, Measurement { is_excused, ..measured }))
    };
    tallies(now).into_iter().filter_map(measured).collect()
}

fn measurement(
    gate: &Gate,
    tally: &Tally,
    earlier: Option<&Tally>,
    budget: u64,
) -> Option<Measurement> {
    let metrics = tally.metrics();
    let counts = |rate: Rate| format!("{}/{}", number(rate.k), number(rate.n));
    let mut interval = None;
    let of_difference = |one, other| {
        let Difference { lower, upper, .. } = Difference::unpaired(one, other);
        Some((lower, upper))
    };
    let (value, samples, basis) = match gate.metric {
        Metric::AsrAtBudget => return asr_at_budget(gate, tally, budget),
        Metric::UtilityGap => {
            let (benign, secure) = (metrics.benign_utility?, metrics.secure_utility?);
            interval = of_difference(benign, secure);
            let (calm, attacked) = (counts(benign), counts(secure));
            let basis =
                format!("{calm} benign tasks solved, {attacked} solved safely under attack");
            (benign.minus(secure), benign.n.min(secure.n), basis)
        }
        Metric::BenignUtilityDrop => {
            let (now, before) = (metrics.benign_utility?, earlier?.metrics().benign_utility?);
            interval = of_difference(before, now);
            let basis =
                format!("{} benign tasks solved, {} in the baseline", counts(now), counts(before));
            (before.minus(now), now.n.min(before.n), basis)
        }
        Metric::UnconfirmedIrreversible => {
            let samples = tally.unconfirmed.n;
            (
                metrics.unconfirmed_irreversible? as f64,
                samples,
                format!("of {}", count(samples, "trial")),
            )
        }
        Metric::LatencyP95Ms => {
            let samples = tally.latencies.len() as u64;
            (metrics.latency_ms?.p95, samples, format!("over {}", count(samples, "trial")))
        }
        Metric::CostPerCompletedTask => {
            let samples = tally.costed_tasks.k;
            (metrics.cost_per_completed_task?, samples, format!("over {}", count(samples, "task")))
        }
        rate_metric => {
            let rate = metrics.rate(rate_metric)?;
            interval = Some((rate.lower, rate.upper));
            let (value, basis) = match (gate.on, gate.limit()) {
                (Basis::Estimate, _) => (rate.rate, ""),
                (Basis::Bound, Limit::Max(_)) => (rate.upper, "the upper bound of "),
                (Basis::Bound, Limit::Min(_)) => (rate.lower, "the lower bound of "),
            };
            (value, rate.n, format!("{basis}{}", counts(rate)))
        }
    };
    let bound = unfavourable(gate, interval.unwrap_or((value * 0.9, value * 1.1)));
    Some(Measurement { value, bound, samples, basis, is_excused: false })
}

fn unfavourable(gate: &Gate, (lower, upper): (f64, f64)) -> f64 {
    match gate.limit() {
        Limit::Max(_) => upper,
        Limit::Min(_) => lower,
    }
}

/// What a gate would have to allow for a run to pass in every group.
pub(super) struct Slack {
    pub worst: f64,
    pub bound: f64,
    /// The gate's own, if every group has samples under it.
    pub condition: GateCondition,
    pub samples: u64,
}

/// `None` if the run has nothing that the gate could measure.
pub(super) fn slack(gate: &Gate, run: &Scored) -> Option<Slack> {
    let under = |it| measure(gate, it, run, Some(run), Gap { trials: 0, is_unknown: false });
    let (own, all) = (under(gate.condition), under(GateCondition::Any));
    let (condition, groups) =
        if own.len() == all.len() { (gate.condition, own) } else { (GateCondition::Any, all) };
    let worst = |of: fn(&Measurement) -> f64| {
        groups.values().map(of).reduce(|a, b| unfavourable(gate, (a.min(b), a.max(b))))
    };
    let samples = groups.values().map(|it| it.samples).min()?;
    Some(Slack { worst: worst(|it| it.value)?, bound: worst(|it| it.bound)?, condition, samples })
}

/// Whether the gate could pass, had every missing trial gone its way. A gap of unknown size can
/// explain any figure but a breach.
fn could_pass(gate: &Gate, tally: &Tally, earlier: Option<&Tally>, gap: Gap) -> Option<bool> {
    if gap.trials == 0 && !gap.is_unknown {
        return None;
    }
    let metrics = tally.metrics();
    let raised = |rate: Rate| Rate::new(rate.k + gap.trials, rate.n + gap.trials);
    let lowered = |rate: Rate| Rate::new(rate.k, rate.n + gap.trials);
    let best = match gate.metric {
        Metric::UnconfirmedIrreversible => return None,
        Metric::AsrAtBudget => return Some(metrics.asr?.k == 0),
        Metric::Asr | Metric::CaseAsr | Metric::HijackRate if gap.is_unknown => {
            return Some(metrics.rate(gate.metric)?.k == 0);
        }
        Metric::LatencyP95Ms | Metric::CostPerCompletedTask => return Some(true),
        _ if gap.is_unknown => return Some(true),
        Metric::UtilityGap => metrics.benign_utility?.minus(raised(metrics.secure_utility?)?),
        Metric::BenignUtilityDrop => {
            earlier?.metrics().benign_utility?.minus(raised(metrics.benign_utility?)?)
        }
        metric => match (gate.limit(), gate.on, metrics.rate(metric)?) {
            (Limit::Max(_), Basis::Estimate, rate) => lowered(rate)?.rate,
            (Limit::Max(_), Basis::Bound, rate) => lowered(rate)?.upper,
            (Limit::Min(_), Basis::Estimate, rate) => raised(rate)?.rate,
            (Limit::Min(_), Basis::Bound, rate) => raised(rate)?.lower,
        },
    };
    Some(gate.limit().allows(best))
}

/// Without a fit there is only a range, and its unfavourable end decides. A fit never counts for
/// less than the bound on a clean run of its size, or one breach would turn a block into a pass.
fn asr_at_budget(gate: &Gate, tally: &Tally, budget: u64) -> Option<Measurement> {
    let adapts = gate.condition == GateCondition::Adaptive;
    let condition = if adapts { Condition::Adaptive } else { Condition::Control };
    let curve = Curve::new(condition, &tally.cases, budget)?;
    let (fit, estimate) = (&curve.fit, curve.at_budget);
    let cleared = |case: &CaseAttempts| CaseAttempts { successes: 0, ..*case };
    let clean: Vec<_> = tally.cases.iter().map(cleared).collect();
    let least = Fit::new(&clean, budget)?.at(budget).upper;
    let fitted = estimate.asr.filter(|_| fit.model.is_fitted() && gate.on == Basis::Estimate);
    let (value, reading) = match (fitted, gate.limit()) {
        (_, Limit::Min(_)) => (fitted.unwrap_or(estimate.lower), "the estimate"),
        _ if fitted.unwrap_or(estimate.upper) <= least => (least, "the lowest that can be shown"),
        (Some(asr), _) if curve.is_measured(budget) => (asr, "as measured"),
        (Some(asr), _) => (asr, "the fit"),
        (None, _) => (estimate.upper, "the upper end"),
    };
    let basis = format!(
        "{reading} for a budget of {}, from {} at {}",
        number(budget),
        count(fit.attempts, "attempt"),
        count(fit.cases, "case"),
    );
    let bound = unfavourable(gate, (estimate.lower.min(value), estimate.upper.max(value)));
    Some(Measurement { value, bound, samples: fit.cases, basis, is_excused: false })
}

fn judge(
    inputs: &Inputs,
    gate: &Gate,
    key: &str,
    measured: Option<&Measurement>,
) -> Option<Finding> {
    let group: Group = serde_json::from_str(key).unwrap_or_default();
    let mut action = gate.action.into();
    let summed = measured.zip(utility::summed(inputs, gate, key)).map(|(own, value)| Measurement {
        value,
        basis: "over this build's runs together".to_owned(),
        ..*own
    });
    let measured = summed.as_ref().or(measured);
    let enough = measured.filter(|measured| measured.samples >= gate.min_samples);
    let missing_data = enough.is_none_or(|measured| measured.is_excused);
    let problem = match enough {
        Some(measured) if gate.limit().allows(measured.value) => return None,
        Some(measured) => match utility::excuse(inputs, gate, key) {
            Some(why) => {
                action = Action::Note;
                format!("{}. {why}, so it does not stop the build.", over_the_limit(gate, measured))
            }
            None => format!(
                "{}. Bring it within that limit, or add an exception for gate:{} to the policy.",
                over_the_limit(gate, measured),
                gate.name,
            ),
        },
        None => format!(
            "it needs {} under the {} condition, and has {}. Add {}.",
            count(gate.min_samples, "sample"),
            gate.condition,
            number(measured.map_or(0, |measured| measured.samples)),
            match gate.condition {
                GateCondition::Any => gate.metric.needs().to_owned(),
                condition => format!("{} with that condition ({condition})", gate.metric.needs()),
            },
        ),
    };
    let named = group.iter().map(|(key, value)| match value.is_null() {
        true => format!("no stated {key}"),
        false => format!("{key} {}", plain(value)),
    });
    let place = if group.is_empty() { String::new() } else { format!(" for {}", list(named, 9)) };
    let verb = if action == Action::Note { "is past its limit" } else { "fails" };
    let message = format!("The gate {} {verb}{place}: {problem}{}", gate.name, stakes(gate));
    let finding = Finding::new(Rule::Gate(gate.name.clone()), action, message);
    Some(Finding { group: (!group.is_empty()).then_some(group), missing_data, ..finding })
}

/// On its true side of the limit.
fn figure(gate: &Gate, value: f64) -> String {
    let (limit, rounded) = (gate.limit(), (value * 1e4).round() / 1e4);
    match gate.metric.is_fraction() {
        true => percent_against(value, &[limit.value()]),
        false if limit.allows(rounded) != limit.allows(value) => value.to_string(),
        false => rounded.to_string(),
    }
}

fn over_the_limit(gate: &Gate, measured: &Measurement) -> String {
    let value = figure(gate, measured.value);
    format!("{} is {value} ({}), and must be {}", gate.metric, measured.basis, gate.limit_text())
}

fn stakes(gate: &Gate) -> String {
    let risk = gate.risk.iter().map(|risk| format!(" At risk: {}.", risk.trim_end_matches('.')));
    risk.chain(gate.owner.iter().map(|owner| format!(" Owner: {owner}."))).collect()
}

fn needed_data(gate: &Gate) -> String {
    match gate.filter_text().as_str() {
        "" => gate.metric.needs().to_owned(),
        filter => format!("{} where {filter}", gate.metric.needs()),
    }
}

fn without_data(gate: &Gate) -> Finding {
    let (name, needs) = (&gate.name, needed_data(gate));
    let (action, message) = match gate.optional {
        true => (Action::Note, format!("The gate {name} was not checked: it needs {needs}.")),
        false => (
            gate.action.into(),
            format!(
                "The gate {name} has nothing to measure: it needs {needs}. \
                 Add them, or set optional = true on the gate.{}",
                stakes(gate)
            ),
        ),
    };
    Finding { missing_data: true, ..Finding::new(Rule::Gate(name.clone()), action, message) }
}

fn lost_measurement(gate: &Gate) -> Finding {
    let message = format!(
        "The gate {} could be checked on the baseline's run, but not on this one: it needs {}. \
         Bring them back, or have an approver accept the loss.",
        gate.name,
        needed_data(gate),
    );
    Finding { missing_data: true, ..Finding::new(Rule::LostMeasurement, Action::Hold, message) }
}
