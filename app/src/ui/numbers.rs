//! Measured figures in tables, and the notes that explain them.

use holdpoint_domain::stats::Rate;
use leptos::prelude::*;

use super::widgets::table;

/// A table whose rows start with a name. On a phone each row becomes a card of labelled cells.
pub fn grid(name: &str, headings: &[&'static str], rows: Vec<Vec<AnyView>>) -> AnyView {
    let labelled = |(cell, heading): (AnyView, &&'static str)| {
        cell.attr("data-label", heading.trim_start_matches('>')).into_any()
    };
    let rows = rows.into_iter().map(|cells| row(cells.into_iter().zip(headings).map(labelled)));
    view! { <div class="grid">{table(name, headings, rows.collect())}</div> }.into_any()
}

/// A row of a [`grid`].
pub fn named(name: AnyView, cells: impl IntoIterator<Item = AnyView>) -> Vec<AnyView> {
    [name].into_iter().chain(cells).collect()
}

/// A figure over what supports it, which wraps at its semicolons. `tone` is a class that colours it.
pub fn supported(tone: &str, (figure, support): (impl IntoAny, String)) -> AnyView {
    let parts = support
        .split_inclusive("; ")
        .map(|part| view! { <span>{part.trim().to_owned()}</span>" " });
    view! { <td class=format!("number supported {tone}")>{figure.into_any()}<small>{parts.collect_view()}</small></td> }.into_any()
}

/// A rate with its counts and its interval.
pub fn rate(rate: Option<Rate>) -> AnyView {
    rate.map_or_else(blank, |rate| supported("", rate.in_words()))
}

/// A cell for what was not measured.
pub fn blank() -> AnyView {
    view! { <td class="number muted" title="Not measured">"–"</td> }.into_any()
}

/// The name of a table's row, over a remark.
pub fn row_name(name: impl IntoAny, remark: impl Into<Option<String>>) -> AnyView {
    let remark = remark.into().map(|remark| view! { <small>{remark}</small> });
    view! { <th scope="row" class="name">{name.into_any()}{remark}</th> }.into_any()
}

pub fn row(cells: impl IntoIterator<Item = AnyView>) -> AnyView {
    view! { <tr>{cells.into_iter().collect_view()}</tr> }.into_any()
}

/// Terms with their meanings, to stand beside the figures that use them.
pub fn terms<T: Into<String>>(terms: impl IntoIterator<Item = (&'static str, T)>) -> AnyView {
    let terms = terms.into_iter().map(|(term, meaning)| {
        view! { <div><dt>{term}</dt>" "<dd>{meaning.into()}</dd></div> }
    });
    view! { <dl class="terms">{terms.collect_view()}</dl> }.into_any()
}

/// Says what would fill an empty section. Field names stand between backticks.
pub fn missing(advice: &str) -> AnyView {
    let pieces = advice.split('`').map(str::to_owned).enumerate().map(|(index, piece)| {
        if index % 2 == 1 { view! { <code>{piece}</code> }.into_any() } else { piece.into_any() }
    });
    view! { <p class="muted">{pieces.collect_view()}</p> }.into_any()
}

/// A titled card that an address can point to.
pub fn section(id: &'static str, title: &'static str, body: impl IntoAny) -> AnyView {
    view! { <section class="card analysis" id=id><h2>{title}</h2>{body.into_any()}</section> }
        .into_any()
}
