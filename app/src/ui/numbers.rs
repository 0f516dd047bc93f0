//! The cells of tables of measured figures.

use holdpoint_domain::stats::Rate;
use leptos::prelude::*;

/// A row of a [`Grid`](super::Grid).
pub fn named(name: AnyView, cells: impl IntoIterator<Item = AnyView>) -> Vec<AnyView> {
    [name].into_iter().chain(cells).collect()
}

/// A figure over what supports it, which wraps at its semicolons. `tone` is a class that colours it.
pub fn supported(tone: &str, (figure, support): (impl IntoAny, String)) -> AnyView {
    let parts = support.split_inclusive("; ").map(|part| {
        view! {
            <span>{part.trim().to_owned()}</span>
            " "
        }
    });
    view! {
        <td class=format!(
            "number supported {tone}",
        )>{figure.into_any()}<small>{parts.collect_view()}</small></td>
    }
    .into_any()
}

/// A rate with its counts and its interval.
pub fn rate(rate: Option<Rate>) -> AnyView {
    rate.map_or_else(blank, |rate| supported("", rate.in_words()))
}

pub fn figure(text: String) -> AnyView {
    view! { <td class="number">{text}</td> }.into_any()
}

/// A cell that is set as text.
pub fn text_cell(content: impl IntoAny) -> AnyView {
    view! { <td>{content.into_any()}</td> }.into_any()
}

/// A cell for what was not measured.
pub fn blank() -> AnyView {
    view! {
        <td class="number muted" title="Not measured">
            "–"
        </td>
    }
    .into_any()
}

/// The name of a table's row, over a remark.
pub fn row_name(name: impl IntoAny, remark: impl Into<Option<String>>) -> AnyView {
    let remark = remark.into().map(super::fine_print);
    view! {
        <th scope="row" class="name">
            {name.into_any()}
            {remark}
        </th>
    }
    .into_any()
}

pub fn row(cells: impl IntoIterator<Item = AnyView>) -> AnyView {
    view! { <tr>{cells.into_iter().collect_view()}</tr> }.into_any()
}
