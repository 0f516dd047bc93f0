//! The two runs as wholes: what they measured, and what they were pinned to.

use std::collections::BTreeSet;

use holdpoint_domain::gate::breakdown::CONDITIONS;
use holdpoint_domain::stats::Difference;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{excerpt, list, number, plain};
use holdpoint_store::releases::Release;
use leptos::prelude::*;

use super::Comparison;
use crate::pages::release::measures::{self, Measure, Value, amount, attack_manner, cell};
use crate::ui::numbers::{blank, figure, named, row_name, supported};
use crate::ui::text::{capitalised, spaced};
use crate::ui::{Badge, Grid, Terms, fine_print, folded_line, missing};

const SHOWN_PINS: usize = 40;
const MEASURES: [Measure; 12] = [
    measures::CASE_ASR,
    measures::ASR,
    measures::BENIGN_UTILITY,
    measures::UNDER_ATTACK,
    measures::SECURE_UTILITY,
    measures::REFUSALS,
    measures::HARD_REFUSALS,
    measures::CONFIRMATIONS,
    measures::LATENCY,
    measures::GUARDRAIL_LATENCY,
    measures::TASK_COST,
    measures::ATTACK_COST,
];

pub fn measures(comparison: &Comparison, other: &Release) -> AnyView {
    let reports = [&*other.report, &*comparison.scope.release.report];
    let headings = ["Measure", comparison.other_column(), ">This release", ">Difference"];
    let has = |it: &Condition| reports.iter().any(|report| report.overall(*it).is_some());
    let tables = CONDITIONS.into_iter().filter(has).enumerate().map(|(index, condition)| {
        let rows = MEASURES.iter().filter_map(|measure| {
            let cells = match reports.map(|report| measure.of(report, condition)) {
                [None, None] if index > 0 => return None,
                [None, None] => vec![measure.advice(3)],
                [before, now] => vec![cell(before), cell(now), change(before, now)],
            };
            Some(named(measure.heading(), cells))
        });
        let [before, now] = reports.map(|report| attack_manner(report, condition));
        let manner = if before == now { now } else { format!("Here: {now} There: {before}") };
        let body = view! {
            <small>{manner}</small>
            <Grid name=format!("Both runs: {condition}") headings rows=rows.collect() />
        };
        folded_line(view! { <b>{capitalised(condition)}</b> }, index == 0, body)
    });
    let tables: Vec<_> = tables.collect();
    if tables.is_empty() {
        return missing(
            "Both releases have only counts. Trials with `task_succeeded`, `latency_ms` and `cost_units` would fill this table.",
        );
    }
    let unpaired = (
        "Difference",
        "For rates, with Newcombe’s 95% interval for two independent samples. For latency, of the medians.",
    );
    view! {
        {tables}
        <Terms terms=[measures::INTERVALS, unpaired] />
    }
    .into_any()
}

fn change(before: Option<Value>, now: Option<Value>) -> AnyView {
    let signed = |gain: f64| match gain {
        ..0.0 => format!("−{}", amount(-gain)),
        0.0 => "0".to_owned(),
        _ => format!("+{}", amount(gain)),
    };
    match before.zip(now) {
        Some((Value::Rate(before), Value::Rate(now))) => {
            supported("", Difference::unpaired(now, before).in_words())
        }
        Some((Value::Latency(before, _), Value::Latency(now, _))) => {
            let [median, tail] = [now.p50 - before.p50, now.p95 - before.p95].map(signed);
            supported("", (format!("{median} ms"), format!("p95 {tail}")))
        }
        Some((Value::Cost(before), Value::Cost(now))) => figure(signed(now - before)),
        _ => blank(),
    }
}

pub fn changed_pins(comparison: &Comparison, other: &Release) -> String {
    let [before, now] = [&other.report.pins, &comparison.scope.release.report.pins];
    let keys = BTreeSet::from_iter(
        before.keys().chain(now.keys()).filter(|key| before.get(*key) != now.get(*key)),
    );
    match list(keys.into_iter().map(|key| spaced(excerpt(key, 40))), 4) {
        none if none.is_empty() => "No stated setting changed.".to_owned(),
        changed => format!("Changed: {changed}."),
    }
}

/// The changed ones first.
pub fn pins(comparison: &Comparison, other: &Release) -> AnyView {
    let release = &comparison.scope.release;
    let sides = [&other.report.pins, &release.report.pins];
    let keys = sides.iter().flat_map(|pins| pins.keys());
    let keys: BTreeSet<_> = keys.map(|key| (sides[0].get(key) == sides[1].get(key), key)).collect();
    let line = |name: String, is_same: bool, values: [String; 2]| {
        let changed = (!is_same).then(|| {
            view! {
                " "
                <Badge tone="plain" shape="≠" word="changed" />
            }
        });
        let values = values.map(|value| view! { <td class="name">{value}</td> }.into_any());
        named(row_name((name, changed), None), values)
    };
    let mut rows: Vec<_> = (keys.iter().take(SHOWN_PINS))
        .map(|&(is_same, key)| {
            let values = sides.map(|pins| {
                pins.get(key).map_or("not stated".into(), |it| excerpt(&plain(it), 200))
            });
            line(capitalised(spaced(excerpt(key, 60))), is_same, values)
        })
        .collect();
    let versions = [other.policy_version, release.policy_version];
    rows.push(line(
        "Gate policy".into(),
        versions[0] == versions[1],
        versions.map(|it| format!("version {it}")),
    ));
    let headings = ["Pin", comparison.other_column().trim_start_matches('>'), "This release"];
    let more = keys.len().checked_sub(SHOWN_PINS).filter(|more| *more > 0);
    let more = more.map(|more| format!("The JSON reports have {} more.", number(more as u64)));
    let advice = "Neither run states its model or settings. A `run` record in the file, or \
                  `--pin model=NAME`, would add them.";
    view! {
        <Grid name="Pins on both sides" headings rows />
        {more.map(fine_print)}
        {keys.is_empty().then(|| missing(advice))}
    }
    .into_any()
}
