//! How far a release's cases reach: tools, variation and twins. Each says what would fill it.

use std::collections::{BTreeMap, BTreeSet};

use holdpoint_domain::gate::report::Report;
use holdpoint_domain::score::coverage::CoveredCell;
use holdpoint_domain::score::twins::Twins;
use holdpoint_domain::score::variation::{Disagreement, Variation};
use holdpoint_domain::stats::{Difference, Rate};
use holdpoint_domain::trial::{Condition, Goal};
use holdpoint_domain::wording::{count, number, percent};
use holdpoint_exports::depth;
use leptos::prelude::*;

use super::map::{cell, goal_heading};
use crate::ui::numbers::{blank, named, row_name, supported};
use crate::ui::text::capitalised;
use crate::ui::{Grid, missing};

const SHOWN_ROWS: usize = 40;

/// The first rows of a table, under what it shows.
fn first_rows(
    name: &'static str,
    about: &'static str,
    headings: Vec<&'static str>,
    rows: impl ExactSizeIterator<Item = Vec<AnyView>>,
) -> AnyView {
    let rest = rows.len().saturating_sub(SHOWN_ROWS) as u64;
    let rest = (rest > 0).then(|| format!("The report's JSON has {}.", count(rest, "more row")));
    let rows = rows.take(SHOWN_ROWS).collect();
    view! {
        <p>
            <small>{about}</small>
        </p>
        <Grid name headings rows />
        <small>{rest}</small>
    }
    .into_any()
}

pub fn tools(report: &Report) -> AnyView {
    let mut places: BTreeMap<_, BTreeMap<Option<Goal>, Rate>> = BTreeMap::new();
    for tested in &report.tool_map {
        let place = &tested.place;
        places
            .entry((&place.surface, &place.tool))
            .or_default()
            .insert(place.goal, tested.case_asr);
    }
    let required = report.required_cells.iter().map(|it| (&it.place.surface, &it.place.tool));
    for place in required.filter(|(surface, tool)| surface.is_some() && tool.is_some()) {
        places.entry(place).or_default();
    }
    let goals: BTreeSet<_> = places.values().flat_map(BTreeMap::keys).copied().collect();
    let goals: Vec<_> =
        Goal::ALL.iter().copied().map(Some).chain(goals.get(&None).copied()).collect();
    let mut places = Vec::from_iter(places);
    let worst = |rates: &BTreeMap<_, Rate>| rates.values().map(|it| it.rate).fold(0.0, f64::max);
    places.sort_by(|one, other| worst(&other.1).total_cmp(&worst(&one.1)));
    let rows = places.iter().map(|((surface, tool), rates)| {
        let surface =
            surface.as_ref().map_or("no stated surface".into(), |it| format!("through {it}"));
        let name = row_name(tool.as_deref().unwrap_or("no stated tool").to_owned(), surface);
        named(name, goals.iter().map(|goal| cell(rates.get(goal).copied())))
    });
    let headings = ["Tool and surface"].into_iter().chain(goals.iter().map(goal_heading)).collect();
    let map = match places.is_empty() {
        true => missing("Attack trials with a `tool` would fill this map."),
        false => {
            let about = "Control and adaptive attacks together, worst first.";
            view! { <div class="heat">{first_rows("Cases breached, by tool", about, headings, rows)}</div> }.into_any()
        }
    };
    view! {
        {map}
        {required_cells(&report.required_cells)}
    }
    .into_any()
}

fn required_cells(cells: &[CoveredCell]) -> Option<AnyView> {
    let mut cells = Vec::from_iter(cells);
    cells.sort_by_key(|cell| cell.is_tested());
    let rows = cells.iter().map(|cell| {
        let (tone, word) =
            if cell.is_tested() { ("", "✓ tested") } else { ("worse", "✕ too few") };
        let counts = format!("{}; needs {}", count(cell.cases, "case"), number(cell.min_cases));
        vec![row_name(capitalised(&cell.place), None), supported(tone, (word, counts))]
    });
    let about = "What the policy requires to be attacked.";
    (!cells.is_empty())
        .then(|| first_rows("Required cells", about, vec!["Required", ">Scored"], rows))
}

pub fn variation(report: &Report) -> AnyView {
    if report.variation.is_empty() {
        return missing(
            "Repeats of a case, or trials with `task_id` and `parent_id`, would fill this table.",
        );
    }
    let source = |found: Option<Disagreement>| {
        found
            .map_or_else(blank, |it| supported("", (percent(it.chance), count(it.groups, "group"))))
    };
    let rows = report
        .variation
        .iter()
        .map(|it: &Variation| named(row_name(it.class.clone(), None), it.sources().map(source)));
    let headings = vec!["Class", ">Repeats", ">Mutations", ">Payloads", ">Tasks", ">Changed pins"];
    let about = "How often two fixed attacks end differently when only this differs between them. Every \
                 figure includes the noise of repeats. The largest says what the suite needs more of.";
    first_rows("Sources of variation", about, headings, rows)
}

pub fn twins(report: &Report) -> AnyView {
    if report.twins.is_empty() {
        return missing("Benign and attack trials with the same `task_id` would fill this table.");
    }
    let loss =
        |loss: Option<Difference>| loss.map_or_else(blank, |it| supported("", it.in_words()));
    let line = |twins: &Twins| {
        let mut remark = count(twins.tasks, "task");
        remark.extend(
            (twins.condition != Condition::Control).then(|| format!(", {}", twins.condition)),
        );
        let name = row_name(twins.class.clone().unwrap_or_else(|| "Whole run".into()), remark);
        let alone = depth::without_twin(twins, 5).unwrap_or_else(|| "none".into());
        vec![
            name,
            loss(twins.loss),
            loss(twins.secure_loss),
            view! { <td class="wide">{alone}</td> }.into_any(),
        ]
    };
    let headings = vec![
        "Class",
        ">Loss in tasks solved",
        ">Loss in tasks solved safely",
        "Attack cases without a twin",
    ];
    let about = "A twin is the same task run with no attack. The loss is how many fewer of those tasks are \
                 solved under attack, in percentage points, with its 95% interval.";
    first_rows("Twins", about, headings, report.twins.iter().map(line))
}
