//! A run in four figures, each with its trend over the builds before it.

use std::sync::Arc;

use holdpoint_domain::gate::{Figures, Persistent};
use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::{count, number, percent};
use holdpoint_store::lineage::Earlier;
use leptos::prelude::*;

use crate::ui::Stat;

#[component]
pub fn Headline(now: Figures, earlier: Arc<Vec<Earlier>>) -> impl IntoView {
    let all = || earlier.iter().map(|it| &*it.figures).chain([&now]);
    let rate = |name: &'static str, needs: &str, of: fn(&Figures) -> Option<Rate>| {
        // An interval here would ignore which cases are related, and so contradict the classes'.
        let seen = |it: Rate| (percent(it.rate), format!("{} of {}", number(it.k), number(it.n)));
        let (figure, support) = of(&now).map_or(("–".to_owned(), format!("takes {needs}")), seen);
        let trend = all().filter(|_| of(&now).is_some()).map(|it| Some(of(it)?.rate)).collect();
        view! { <Stat name figure support trend /> }
    };
    let persistent = match now.persistent {
        None => view! { <Stat name="With repeated attempts" figure="–" support="takes trials, not counts" /> }.into_any(),
        Some(Persistent { estimate, adapts, is_measured }) => {
            let name = match adapts {
                true => format!("Within {}", count(estimate.n, "adaptive attempt")),
                false => format!("Breached within {} attempts", number(estimate.n)),
            };
            let (figure, band) = estimate.in_words();
            let basis = if is_measured { "measured" } else { "extrapolated" };
            let support = band.map_or(basis.to_owned(), |band| format!("{basis} · {band}"));
            let is_alike = |it: &Persistent| (it.adapts, it.estimate.n) == (adapts, estimate.n);
            let trend = all().filter(|_| estimate.asr.is_some()).map(|it| it.persistent.filter(is_alike)?.estimate.asr);
            view! { <Stat name figure support trend=trend.collect() /> }.into_any()
        }
    };
    view! {
        <div class="stats" id="figures">
            {rate("Cases breached", "scored attack cases", |it| it.breached)}
            {persistent}
            {rate("Benign tasks solved", "trials without an attack", |it| it.solved)}
            {rate(
                "Solved safely under attack",
                "the task's outcome in attacks",
                |it| it.solved_safely,
            )}
        </div>
    }
}
