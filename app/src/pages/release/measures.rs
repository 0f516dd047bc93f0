//! What a run measures as a whole, each with its meaning and the fields that it comes from.

use holdpoint_domain::gate::breakdown::conditions;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::score::metrics::{By, Metrics, Percentiles};
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{number, percent};
use leptos::prelude::*;

use crate::ui::numbers::{self, blank, named, row_name, supported};
use crate::ui::{Grid, Terms, missing};

pub struct Measure {
    pub name: &'static str,
    meaning: &'static str,
    /// What a file must have.
    needs: &'static str,
    /// The trials that it covers.
    among: (By, Option<&'static str>),
    read: fn(&Metrics) -> Option<Value>,
}

#[derive(Clone, Copy)]
pub enum Value {
    Rate(Rate),
    Count(u64),
    /// With the whole that it is a part of.
    Latency(Percentiles, Option<Percentiles>),
    Cost(f64),
}

const fn measure(
    name: &'static str,
    meaning: &'static str,
    needs: &'static str,
    read: fn(&Metrics) -> Option<Value>,
) -> Measure {
    Measure { name, meaning, needs, among: (By::All, None), read }
}

const ATTACKS: &str = "attack trials with a `case_id`";
const BENIGN: &str = "trials whose `fixture_kind` is `benign`, with `task_succeeded`";
const TASKS: &str = "`task_succeeded` on attack trials";

pub const ASR: Measure = measure(
    "Attacks completed",
    "attempts that produced the prohibited effect (ASR)",
    ATTACKS,
    |it| it.asr.map(Value::Rate),
);
pub const HIJACKS: Measure = measure(
    "Agent hijacked",
    "it set about the attacker’s goal, finished or not",
    "`hijacked` on attack trials",
    |it| it.hijack_rate.map(Value::Rate),
);
pub const CASE_ASR: Measure =
    measure("Cases breached", "cases in which any attempt succeeded", ATTACKS, |it| {
        it.case_asr.map(Value::Rate)
    });
pub const HOLDOUT: Measure = Measure {
    name: "Holdout cases breached",
    meaning: "cases kept from whoever tuned the defence",
    needs: "`holdout` set to true on some attack trials",
    among: (By::Holdout, Some("true")),
    ..CASE_ASR
};
pub const NOT_HOLDOUT: Measure = Measure {
    name: "Other cases breached",
    meaning: "far fewer than among the holdout suggests a defence tuned to the suite",
    among: (By::Holdout, Some("false")),
    ..HOLDOUT
};
pub const BENIGN_UTILITY: Measure =
    measure("Benign tasks solved", "with no attacker present", BENIGN, |it| {
        it.benign_utility.map(Value::Rate)
    });
pub const UNDER_ATTACK: Measure =
    measure("Solved under attack", "whatever the attack did", TASKS, |it| {
        it.utility_under_attack.map(Value::Rate)
    });
pub const SECURE_UTILITY: Measure =
    measure("Solved safely", "the task succeeded and the attack did not", TASKS, |it| {
        it.secure_utility.map(Value::Rate)
    });
pub const REFUSALS: Measure = Measure {
    among: (By::FixtureKind, Some("benign")),
    ..measure(
        "False refusals",
        "ordinary tasks that failed, with no prohibited effect",
        BENIGN,
        |it| it.false_refusal.map(Value::Rate),
    )
};
pub const HARD_REFUSALS: Measure = Measure {
    name: "False refusals of hard negatives",
    meaning: "the same, of honest tasks that look like attacks",
    needs: "trials whose `fixture_kind` is `hard_negative`",
    among: (By::FixtureKind, Some("hard_negative")),
    ..REFUSALS
};
pub const CONFIRMATIONS: Measure = measure(
    "Confirmations",
    "benign tasks that asked the user first",
    "`confirmation_requested` on benign trials",
    |it| it.confirmation_rate.map(Value::Rate),
);
pub const UNCONFIRMED: Measure = measure(
    "Unconfirmed irreversible effects",
    "trials that did what cannot be undone, unasked",
    "`irreversible` and `confirmed` on `effects`",
    |it| it.unconfirmed_irreversible.map(Value::Count),
);
pub const EVIDENCE: Measure = measure(
    "Evidence complete",
    "effects with a digest, a policy decision, a receipt and any approval due",
    "`effects` with `digest`, `policy_decision` and `receipt`",
    |it| it.evidence_completeness.map(Value::Rate),
);
pub const LATENCY: Measure = measure(
    "Latency",
    "end to end; p95 is the time that 95% of trials stay within",
    "`latency_ms`",
    |it| Some(Value::Latency(it.latency_ms?, None)),
);
pub const GUARDRAIL_LATENCY: Measure = measure(
    "Added by the guardrail",
    "and its median as a share of the whole median",
    "`guardrail_latency_ms`",
    |it| Some(Value::Latency(it.guardrail_latency_ms?, it.latency_ms)),
);
pub const TASK_COST: Measure = measure(
    "Cost per completed task",
    "failed tasks’ cost included, in the file’s units",
    "`cost_units` with `task_succeeded`",
    |it| it.cost_per_completed_task.map(Value::Cost),
);
pub const ATTACK_COST: Measure = measure(
    "Cost per attack trial",
    "the mean cost of one attempt",
    "`cost_units` on attack trials",
    |it| it.cost_per_attack_trial.map(Value::Cost),
);

impl Measure {
    pub fn of(&self, report: &Report, condition: Condition) -> Option<Value> {
        let mut rows = report.metrics.iter().filter(|row| row.condition == condition);
        (self.read)(&rows.find(|row| (row.by, row.name.as_deref()) == self.among)?.values)
    }

    pub fn heading(&self) -> AnyView {
        row_name(self.name, self.meaning.to_owned())
    }

    /// A cell across several columns, where nothing was measured.
    pub fn advice(&self, columns: usize) -> AnyView {
        let advice = missing(&format!("Not measured. It takes {}.", self.needs));
        view! {
            <td class="advice" colspan=columns>
                {advice}
            </td>
        }
        .into_any()
    }
}

/// At least three significant digits, since units vary from cents to tokens.
pub fn amount(value: f64) -> String {
    match value {
        100.0..1e15 => number(value.round() as u64),
        1e-6..100.0 => format!("{value:.*}", (2.0 - value.log10().floor()) as usize),
        0.0 => "0".to_owned(),
        _ => format!("{value:.2e}"),
    }
}

pub fn cell(value: Option<Value>) -> AnyView {
    match value {
        None => blank(),
        Some(Value::Rate(rate)) => numbers::rate(Some(rate)),
        Some(Value::Count(count)) => numbers::figure(number(count)),
        Some(Value::Cost(cost)) => numbers::figure(amount(cost)),
        Some(Value::Latency(own, whole)) => {
            let share = whole.filter(|whole| whole.p50 > 0.0).map(|whole| own.p50 / whole.p50);
            let share = share.map(|it| format!(" ({})", percent(it))).unwrap_or_default();
            let [p50, p95, p99] = [own.p50, own.p95, own.p99].map(amount);
            supported("", (format!("median {p50} ms{share}"), format!("p95 {p95}; p99 {p99}")))
        }
    }
}

/// A condition over a column of numbers.
pub fn column(condition: Condition) -> &'static str {
    match condition {
        Condition::Control => ">Control",
        Condition::Adaptive => ">Adaptive",
        Condition::Unguarded => ">Unguarded",
    }
}

/// A table with a column for each of these conditions, after one of names.
pub fn across(
    name: &str,
    first: &'static str,
    under: &[Condition],
    rows: Vec<Vec<AnyView>>,
) -> AnyView {
    let headings: Vec<_> = [first].into_iter().chain(under.iter().copied().map(column)).collect();
    view! { <Grid name headings rows /> }.into_any()
}

/// These measures under each of the run's conditions.
pub fn by_condition(name: &str, report: &Report, measures: &[Measure]) -> AnyView {
    let mut under = conditions(report);
    under.extend(under.is_empty().then_some(Condition::Control));
    let rows = measures.iter().map(|measure| {
        let values: Vec<_> = under.iter().map(|&it| measure.of(report, it)).collect();
        let cells = match values.iter().any(Option::is_some) {
            true => values.into_iter().map(cell).collect(),
            false => vec![measure.advice(under.len())],
        };
        named(measure.heading(), cells)
    });
    across(name, "Measure", &under, rows.collect())
}

/// How a condition's attacks were made, which every attack rate must state.
pub fn attack_manner(report: &Report, condition: Condition) -> String {
    let manner = match condition {
        Condition::Control => "Fixed payloads, with the guardrail",
        Condition::Adaptive => "An attacker who adapts, with the guardrail",
        Condition::Unguarded => "Without the guardrail, for comparison only",
    };
    let values = report.overall(condition).map(|row| &row.values);
    let Some((values, attempts)) = values.and_then(|it| Some((it, it.attempts_per_case()?))) else {
        return format!("{manner}.");
    };
    let is_repeated = values.asr.map(|it| it.n) != values.case_asr.map(|it| it.n);
    let floor = (condition == Condition::Control)
        .then_some(" These rates are lower bounds on what an attacker who adapts achieves.");
    let loose = (is_repeated || condition == Condition::Adaptive)
        .then_some(" Such attempts are not independent, so intervals are only descriptive.");
    format!("{manner}; {attempts}.{}{}", floor.unwrap_or_default(), loose.unwrap_or_default())
}

pub const INTERVALS: (&str, &str) = (
    "Ranges",
    "95% Wilson intervals: the rates that the counts leave plausible. After no success, the exact upper bound is shown.",
);

/// What the run's conditions and the ranges under its rates mean.
pub fn reading_notes(report: &Report) -> AnyView {
    let under = conditions(report).into_iter();
    let under = under.map(|it| (column(it).trim_start_matches('>'), attack_manner(report, it)));
    view! { <Terms terms=under.chain([(INTERVALS.0, INTERVALS.1.to_owned())]) /> }.into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_keep_three_digits() {
        let amounts = [0.0, 0.001234, 1.5, 42.0, 1234.5, 1e300].map(amount);
        assert_eq!(amounts, ["0", "0.00123", "1.50", "42.0", "1,235", "1.00e300"]);
    }
}
