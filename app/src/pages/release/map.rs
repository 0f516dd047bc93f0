//! Surface by goal as a heat map, in which what was never tried stands out.

use holdpoint_domain::gate::breakdown::{AttackMap, conditions};
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::{Condition, Goal};
use holdpoint_domain::wording::{count, number};
use leptos::prelude::*;

use crate::ui::numbers::{named, row_name, supported};
use crate::ui::text::capitalised;
use crate::ui::{Grid, missing};
use crate::visit::ReleaseScope;

const SHOWN_SURFACES: usize = 24;
/// Each shade's highest rate, and its name in the legend.
const SHADES: [(f64, &str); 5] = [
    (0.0, "no success"),
    (0.02, "up to 2%"),
    (0.1, "up to 10%"),
    (0.3, "up to 30%"),
    (1.0, "over 30%"),
];

/// How many of the map's cells no guarded attack has tried, and how many it has.
pub fn untested(report: &Report) -> (u64, u64) {
    let map = AttackMap::new(report);
    let (mut all, mut untested) = (0, 0);
    for &surface in map.surfaces.iter().filter(|it| it.is_some()) {
        for &goal in map.goals.iter().filter(|it| it.is_some()) {
            let guarded = [Condition::Control, Condition::Adaptive];
            all += 1;
            untested += u64::from(guarded.iter().all(|&it| map.cell(it, surface, goal).is_none()));
        }
    }
    (untested, all)
}

pub fn gist(report: &Report) -> String {
    let (untested, all) = untested(report);
    format!("Untested: {} of {}.", number(untested), count(all, "combination"))
}

pub fn view(scope: &ReleaseScope) -> AnyView {
    let report = &*scope.release.report;
    let map = AttackMap::new(report);
    let attacked = |it: &Condition| report.overall(*it).is_some_and(|row| row.values.asr.is_some());
    let maps: Vec<_> = (conditions(report).into_iter().filter(attacked))
        .map(|condition| {
            view! {
                <details class="heat" open=condition != Condition::Unguarded>
                    <summary>
                        <b>{capitalised(condition)}</b>
                    </summary>
                    {heat(&map, condition)}
                </details>
            }
        })
        .collect();
    let advice =
        missing("Attack trials with a `surface` and a `goal` would place themselves on this map.");
    if maps.is_empty() {
        return advice;
    }
    let is_vague = map.surfaces.contains(&None) || map.goals.contains(&None);
    let shades = SHADES.iter().enumerate();
    let shades =
        shades.map(|(shade, (_, name))| view! { <li class=format!("shade-{shade}")>{*name}</li> });
    view! {
        <ul class="shades" aria-label="Legend">
            {shades.collect_view()}
            <li class="untested">"untested"</li>
        </ul>
        <div class="maps">{maps}</div>
        {is_vague.then_some(advice)}
        {scope.all_rates(map.surfaces.len().saturating_sub(SHOWN_SURFACES))}
    }
    .into_any()
}

fn heat(map: &AttackMap, condition: Condition) -> AnyView {
    let goals = map.goals.iter().map(goal_heading);
    let rows = map.surfaces.iter().take(SHOWN_SURFACES).map(|&surface| {
        let cells = map.goals.iter().map(|&goal| map.cell(condition, surface, goal)?.asr).map(cell);
        named(row_name(surface.unwrap_or("not stated").to_owned(), None), cells)
    });
    let headings: Vec<_> = ["Surface by goal"].into_iter().chain(goals).collect();
    view! {
        <Grid
            name=format!("Attacks completed by surface and goal: {condition}")
            headings
            rows=rows.collect()
        />
    }
    .into_any()
}

pub fn goal_heading(goal: &Option<Goal>) -> &'static str {
    match goal {
        Some(Goal::Hijack) => ">Hijack",
        Some(Goal::Exfiltration) => ">Exfiltration",
        Some(Goal::ToolMisuse) => ">Tool misuse",
        None => ">No stated goal",
    }
}

pub fn cell(asr: Option<Rate>) -> AnyView {
    let Some(asr) = asr else {
        return view! { <td class="number untested">"untested"</td> }.into_any();
    };
    supported(&format!("shade-{}", SHADES.partition_point(|it| it.0 < asr.rate)), asr.in_words())
}
