//! The tests behind each class's change.

use holdpoint_domain::gate::changes::ClassChange;
use holdpoint_domain::gate::report::Comparison as Test;
use holdpoint_domain::stats::ALPHA;
use holdpoint_domain::wording::{count, p_value, percent};
use leptos::prelude::*;

use super::Comparison;
use crate::ui::numbers::{self, blank, row_name, supported};
use crate::ui::{Grid, Terms, link};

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

pub fn is_significant(test: &Test) -> bool {
    test.worse && test.p_adjusted.is_some_and(|p| p <= ALPHA)
}

pub fn view(comparison: &Comparison, classes: &[&ClassChange]) -> AnyView {
    let rows = classes.iter().map(|class| line(class));
    let headings = [
        "Class",
        comparison.other_column(),
        ">This release",
        ">Difference",
        ">p-value of a drop",
        ">Detectable drop",
    ];
    view! {
        <Grid name="Pass rates on both sides" headings rows=rows.collect() />
        <Terms terms=TERMS />
        <p class="download">
            {link("/planner#difference", "Plan the cases that a smaller drop would take")}
        </p>
    }
    .into_any()
}

/// The classes that the two sides attacked differently, on the attacks that both have.
pub fn like_for_like(classes: &[&ClassChange]) -> Option<AnyView> {
    let rows = classes.iter().filter_map(|class| {
        let (now, before) = class.like_for_like?;
        let rates = [before, now].map(|rate| numbers::rate(Some(rate)));
        Some(numbers::named(row_name(class.class.clone(), None), rates))
    });
    let rows = Vec::from_iter(rows);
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

fn line(class: &ClassChange) -> Vec<AnyView> {
    let test = &class.comparison;
    let method = match (class.before, class.now, test.shared_cases) {
        (None, ..) => "scored only in this release".to_owned(),
        (_, None, _) => "not scored in this release".to_owned(),
        (.., Some(shared)) if test.paired => format!("paired on {}", count(shared, "case")),
        (.., Some(shared)) => format!("unpaired: {} shared", count(shared, "case")),
        (.., None) => "unpaired: only counts".to_owned(),
    };
    let method = if class.gated { method } else { format!("{method}; not gated") };
    let verdict = if is_significant(test) { "; significant" } else { "" };
    let adjusted = test.p_adjusted.map(|p| format!("adjusted {}{verdict}", p_value(p)));
    let detectable = match test.detectable_drop {
        Some(drop) => percent(drop).replace('%', " points"),
        None if test.difference.is_some() => "none at this size".to_owned(),
        None => "–".to_owned(),
    };
    vec![
        row_name(class.class.clone(), method),
        numbers::rate(class.before),
        numbers::rate(class.now),
        test.difference.map_or_else(blank, |it| supported("", it.in_words())),
        match test.p_value {
            Some(p) if test.worse => supported("", (p_value(p), adjusted.unwrap_or_default())),
            Some(_) => view! { <td class="number muted">"no drop"</td> }.into_any(),
            None => blank(),
        },
        numbers::figure(detectable),
    ]
}
