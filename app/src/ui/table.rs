//! Tables. A heading that starts with `>` is over numbers.

use leptos::prelude::*;

use super::numbers::row;

/// A table that scrolls sideways where it must.
#[component]
pub fn Table<H>(
    /// For someone who cannot see it.
    #[prop(into)]
    name: String,
    headings: H,
    rows: Vec<AnyView>,
    /// Takes its place if it has no rows.
    #[prop(optional)]
    otherwise: Option<AnyView>,
    /// On a phone, each row wraps into a block. Its cells must be clear without headings.
    #[prop(optional)]
    stacked: bool,
) -> AnyView
where
    H: IntoIterator,
    H::Item: ToString,
{
    if let Some(otherwise) = otherwise.filter(|_| rows.is_empty()) {
        return otherwise;
    }
    let headings = headings.into_iter().map(|it| it.to_string()).map(|heading| {
        let class = heading.starts_with('>').then_some("number");
        view! {
            <th scope="col" class=class>
                {heading.strip_prefix('>').unwrap_or(&heading).to_owned()}
            </th>
        }
    });
    let table = view! {
        <div class="scroll" role="group" aria-label=name tabindex="0">
            <table>
                <thead>
                    <tr>{headings.collect_view()}</tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
    }
    .into_any();
    if stacked { view! { <div class="stacked">{table}</div> }.into_any() } else { table }
}

/// A table whose rows start with a name. On a phone each row becomes a card of labelled cells.
#[component]
pub fn Grid(
    #[prop(into)] name: String,
    #[prop(into)] headings: Vec<&'static str>,
    rows: Vec<Vec<AnyView>>,
) -> AnyView {
    let labelled = |(cell, heading): (AnyView, &&'static str)| {
        cell.attr("data-label", heading.trim_start_matches('>')).into_any()
    };
    let rows = rows.into_iter().map(|cells| row(cells.into_iter().zip(&headings).map(labelled)));
    let rows = rows.collect();
    view! {
        <div class="grid">
            <Table name headings rows />
        </div>
    }
    .into_any()
}
