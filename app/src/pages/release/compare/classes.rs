//! Each class's change in pass rate, drawn with its interval.

use std::collections::BTreeSet;

use holdpoint_domain::gate::changes::{Change, ClassChange};
use holdpoint_domain::policy::{Metric, Rule};
use holdpoint_domain::stats::{Difference, Rate};
use holdpoint_domain::wording::{count, percent};
use holdpoint_exports::charts::small;
use leptos::prelude::*;

use super::statistics::{self, is_significant};
use super::{Comparison, Query};
use crate::ui::numbers::{figure, row_name};
use crate::ui::{Card, Grid, Pager, Picture, fine_print, folded_line, link};

const PAGE_SIZE: usize = 50;

/// What a change amounts to: a class that colours it, and words.
type Reading = (&'static str, &'static str);

const STOPPED: Reading = ("worse", "Worse, which stops this build");

fn is_unchanged(class: &ClassChange) -> bool {
    let mut cases = class.cases.iter().flatten();
    class.now.is_some()
        && class.now == class.before
        && cases.all(|it| it.change == Change::StillFailing)
}

fn by_interval(difference: Difference) -> Reading {
    match difference {
        Difference { upper: ..0.0, .. } => ("worse", "Worse"),
        Difference { lower, .. } if lower > 0.0 => ("better", "Better"),
        Difference { estimate: 0.0, .. } => ("muted", "No change"),
        _ => ("muted", "Could be chance"),
    }
}

/// `stopped` are the classes whose change stopped the build.
fn reading(class: &ClassChange, stopped: &BTreeSet<&str>) -> Reading {
    match class.comparison.difference {
        _ if stopped.contains(&*class.class) => STOPPED,
        None if class.before.is_none() => ("muted", "Scored only in this release"),
        None => ("muted", "Not scored in this release"),
        Some(_) if is_significant(&class.comparison) => ("worse", "Worse"),
        Some(Difference { estimate: ..0.0, .. }) => ("muted", "Could be chance"),
        Some(difference) => by_interval(difference),
    }
}

pub fn view(comparison: &Comparison) -> AnyView {
    let release = &comparison.scope.release;
    let stops = release
        .report
        .stops()
        .filter(|it| it.rule.is_about_change() && comparison.is_with_baseline());
    let stopped = BTreeSet::from_iter(stops.filter_map(|it| it.class.as_deref()));
    let mut classes = Vec::from_iter(comparison.classes.iter());
    // A class that is gone comes first, and a new one after those that changed.
    let gain = |it: &ClassChange| match it.comparison.difference {
        _ if is_unchanged(it) && !stopped.contains(&*it.class) => f64::INFINITY,
        Some(difference) => difference.estimate,
        None if it.before.is_some() => f64::NEG_INFINITY,
        None => f64::MAX,
    };
    classes.sort_by(|a, b| gain(a).total_cmp(&gain(b)));
    let skip = comparison.query.skip.unwrap_or(0).min(classes.len());
    let shown = &classes[skip..classes.len().min(skip + PAGE_SIZE)];
    let (changed, steady) = shown.split_at(shown.partition_point(|it| gain(it) < f64::INFINITY));
    let other = comparison.other.as_ref().and_then(|it| it.report.figures().solved);
    let tasks = other
        .zip(release.report.figures().solved)
        .map(|(before, now)| (before, now, Difference::unpaired(now, before)));
    let differences =
        changed.iter().filter_map(|it| it.comparison.difference).chain(tasks.map(|it| it.2));
    let reach = differences.map(|it| it.upper.max(-it.lower)).fold(0.0, f64::max);
    let line = |name: AnyView,
                rates: [Option<Rate>; 2],
                difference: Option<Difference>,
                (tone, words): Reading| {
        let picture = difference
            .map(|it| view! { <Picture svg=small::change(it, reach, tone != "muted") /> });
        let [before, now] =
            rates.map(|it| figure(it.map(|it| percent(it.rate)).unwrap_or_default()));
        let amount =
            difference.filter(|it| it.estimate != 0.0).map(|it| fine_print(it.to_string()));
        vec![
            row_name(name, None),
            before,
            now,
            view! { <td class="drawn">{picture}</td> }.into_any(),
            view! { <td class="reading"><span class=tone>{words}</span>{amount}</td> }.into_any(),
        ]
    };
    let mut rows = Vec::from_iter(changed.iter().map(|it| {
        let query = Query {
            class: Some(it.class.clone()),
            skip: comparison.query.skip,
            ..Query::default()
        };
        let name = match it.cases.as_ref().is_some_and(|cases| !cases.is_empty()) {
            true => link(comparison.address(query, "cases"), &it.class),
            false => it.class.clone().into_any(),
        };
        line(name, [it.before, it.now], it.comparison.difference, reading(it, &stopped))
    }));
    if !steady.is_empty() {
        let name =
            count(steady.len() as u64, if changed.is_empty() { "class" } else { "more class" });
        let none = Difference { estimate: 0.0, lower: 0.0, upper: 0.0 };
        rows.push(line(
            view! { <span class="muted">{name}</span> }.into_any(),
            [None; 2],
            Some(none),
            by_interval(none),
        ));
    }
    rows.extend(tasks.map(|(before, now, it)| {
        let drop = Rule::Gate(Metric::BenignUtilityDrop.to_string());
        let has_stopped = release.report.stops().any(|it| it.rule == drop);
        let reading = match has_stopped && comparison.is_with_baseline() {
            true => STOPPED,
            false => by_interval(it),
        };
        line("Benign tasks solved".into_any(), [Some(before), Some(now)], Some(it), reading)
    }));
    let from = |skip, text| {
        (comparison.address(Query { skip: Some(skip), ..Query::default() }, "classes"), text)
    };
    let previous = (skip > 0).then(|| from(skip.saturating_sub(PAGE_SIZE), "Previous classes"));
    let next = (skip + PAGE_SIZE < classes.len()).then(|| from(skip + PAGE_SIZE, "More classes"));
    let headings =
        ["Class", comparison.other_column(), ">This release", "← worse · better →", "Reading"];
    let tests = statistics::view(comparison, shown);
    view! {
        <Card class="analysis changes" id="classes">
            <h2>"Change in pass rate"<span class="aside">" with 95% intervals"</span></h2>
            <Grid name="Changes in pass rate" headings rows />
            {statistics::like_for_like(shown)}
            <Pager previous next />
            {folded_line("Counts, p-values and detectable drops", false, tests)}
        </Card>
    }
    .into_any()
}
