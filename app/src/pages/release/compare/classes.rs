//! Each class's pass rate on both sides, and how much the difference means.

use holdpoint_domain::gate::changes::ClassChange;
use holdpoint_domain::gate::report::Comparison as Test;
use holdpoint_domain::stats::{ALPHA, Difference};
use holdpoint_domain::wording::{count, list, number, p_value, percent};
use leptos::prelude::*;

use super::{Comparison, Query};
use crate::ui::numbers::{self, blank, row_name, supported};
use crate::ui::{Grid, Pager, Terms, link};

const PAGE_SIZE: usize = 50;

const TERMS: [(&str, &str); 4] = [
    (
        "Difference",
        "This release’s pass rate minus the other’s, in percentage points, with Newcombe’s 95% interval. An interval that spans 0 is consistent with no change.",
    ),
    (
        "Paired",
        "At least 80% of the other side’s cases were scored again, so only shared cases count, and newly failing ones are tested against fixed ones. Otherwise the two rates go through Fisher’s exact test.",
    ),
    (
        "p-value",
        "The chance of a drop at least this large if nothing had changed. The adjusted one allows for testing many classes at once (Holm); at 0.05 or less, the drop is significant.",
    ),
    (
        "Detectable drop",
        "The smallest true drop that samples of these sizes would show four times in five. Finding no change says little about smaller ones.",
    ),
];

fn is_significant(test: &Test) -> bool {
    test.worse && test.p_adjusted.is_some_and(|p| p <= ALPHA)
}

pub fn view(comparison: &Comparison) -> AnyView {
    let mut classes: Vec<_> = comparison.classes.iter().collect();
    // A class that is gone comes first, and a new one last.
    let gain = |it: &ClassChange| match it.comparison.difference {
        Some(difference) => difference.estimate,
        None if it.before.is_some() => f64::NEG_INFINITY,
        None => f64::INFINITY,
    };
    classes.sort_by(|a, b| gain(a).total_cmp(&gain(b)));
    let skip = comparison.query.skip.unwrap_or(0).min(classes.len());
    let rows = classes.iter().skip(skip).take(PAGE_SIZE).map(|class| line(comparison, class));
    let from = |skip, text| {
        (comparison.address(Query { skip: Some(skip), ..Query::default() }, "classes"), text)
    };
    let previous = (skip > 0).then(|| from(skip.saturating_sub(PAGE_SIZE), "Previous classes"));
    let next = (skip + PAGE_SIZE < classes.len()).then(|| from(skip + PAGE_SIZE, "More classes"));
    let headings = [
        "Class",
        comparison.other_column(),
        ">This release",
        ">Difference",
        ">p-value of a drop",
        ">Detectable drop",
    ];
    view! {
        <p class="lead">{summary(&classes)}</p>
        <Grid name="Pass rates on both sides" headings rows=rows.collect() />
        {like_for_like(&classes)}
        <Pager previous next />
        <Terms terms=TERMS />
        <p class="download">
            {link("/planner#difference", "Plan the cases that a smaller drop would take")}
        </p>
    }
    .into_any()
}

/// The classes that the two sides attacked differently, on the attacks that both have.
fn like_for_like(classes: &[&ClassChange]) -> Option<AnyView> {
    let rows = classes.iter().filter_map(|class| {
        let (now, before) = class.like_for_like?;
        let rates = [before, now].map(|rate| numbers::rate(Some(rate)));
        Some(numbers::named(row_name(class.class.clone(), None), rates))
    });
    let rows = Vec::from_iter(rows.take(PAGE_SIZE));
    (!rows.is_empty()).then(|| {
        view! {
            <p class="warning">
                "These classes were attacked differently, so their pass rates are not like for \
                 like. This is how often the attacks that both sides have succeeded."
            </p>
            <Grid name="Shared attacks" headings=["Class", ">Other side", ">This release"] rows />
        }
        .into_any()
    })
}

fn summary(classes: &[&ClassChange]) -> String {
    let tested = classes.iter().filter(|it| it.gated && it.comparison.difference.is_some());
    let worse = tested.clone().filter(|it| it.comparison.worse).count() as u64;
    let significant = tested.clone().filter(|it| is_significant(&it.comparison));
    let significant = list(significant.map(|it| &it.class), 5);
    let gains =
        tested.clone().filter(|it| it.comparison.difference.is_some_and(|it| it.lower > 0.0));
    let gains = list(gains.map(|it| &it.class), 5);
    let gains = if gains.is_empty() { gains } else { format!(" Clearly better in {gains}.") };
    let all = count(tested.count() as u64, "compared class");
    let drops = match worse {
        _ if classes.iter().all(|it| it.comparison.difference.is_none()) => {
            "No class has scored cases on both sides.".to_owned()
        }
        0 => format!("Worse in none of {all}."),
        _ if significant.is_empty() => {
            format!("Worse in {} of {all}, but never significantly.", number(worse))
        }
        _ => format!("Worse in {} of {all}, and significantly in {significant}.", number(worse)),
    };
    drops + &gains
}

fn line(comparison: &Comparison, class: &ClassChange) -> Vec<AnyView> {
    let test = &class.comparison;
    let method = match (class.before, class.now, test.shared_cases) {
        (None, ..) => "scored only in this release".to_owned(),
        (_, None, _) => "not scored in this release".to_owned(),
        (.., Some(shared)) if test.paired => format!("paired on {}", count(shared, "case")),
        (.., Some(shared)) => format!("unpaired: {} shared", count(shared, "case")),
        (.., None) => "unpaired: only counts".to_owned(),
    };
    let method = if class.gated { method } else { format!("{method}; not gated") };
    let name = match class.cases.as_ref().filter(|cases| !cases.is_empty()) {
        None => class.class.clone().into_any(),
        Some(_) => {
            let query = Query {
                class: Some(class.class.clone()),
                skip: comparison.query.skip,
                ..Query::default()
            };
            link(comparison.address(query, "cases"), &class.class)
        }
    };
    let tone = |it: Difference| match it.estimate {
        ..0.0 => "worse",
        0.0 => "",
        _ => "better",
    };
    let verdict = if is_significant(test) { "; significant" } else { "" };
    let adjusted = test.p_adjusted.map(|p| format!("adjusted {}{verdict}", p_value(p)));
    let detectable = match test.detectable_drop {
        Some(drop) => percent(drop).replace('%', " points"),
        None if test.difference.is_some() => "none at this size".to_owned(),
        None => "–".to_owned(),
    };
    vec![
        row_name(name, method),
        numbers::rate(class.before),
        numbers::rate(class.now),
        test.difference.map_or_else(blank, |it| supported(tone(it), it.in_words())),
        match test.p_value {
            Some(p) if test.worse => supported("", (p_value(p), adjusted.unwrap_or_default())),
            Some(_) => view! { <td class="number muted">"no drop"</td> }.into_any(),
            None => blank(),
        },
        view! { <td class="number">{detectable}</td> }.into_any(),
    ]
}
