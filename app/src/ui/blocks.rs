//! Remarks, lists and folded parts, of which a card's content is made.

use leptos::prelude::*;

use super::{link, text};

/// A paragraph that explains, or says why something is not offered.
pub fn muted(text: impl IntoAny) -> AnyView {
    view! { <p class="muted">{text.into_any()}</p> }.into_any()
}

pub fn fine_print(text: impl IntoAny) -> AnyView {
    view! { <small>{text.into_any()}</small> }.into_any()
}

/// Stands in for an empty section, and says what would fill it. Field names stand between backticks.
pub fn missing(advice: &str) -> AnyView {
    view! { <p class="empty">{text::prose(advice)}</p> }.into_any()
}

/// Stands in for a list that its filters have emptied. `all` is its address without them.
pub fn no_match(noun: &str, all: impl Into<String>) -> AnyView {
    view! { <p class="empty">{format!("No {noun} matches. ")}{link(all, "Show them all")}</p> }
        .into_any()
}

/// A list of `li` elements, with a rule between them.
pub fn ruled(items: impl IntoIterator<Item = impl IntoAny>) -> AnyView {
    let items = items.into_iter().map(IntoAny::into_any);
    view! { <ul class="lines">{items.collect_view()}</ul> }.into_any()
}

/// `body` shows once its summary is opened.
pub fn folded(summary: impl IntoAny, body: impl IntoAny) -> AnyView {
    view! {
        <details>
            <summary>{summary.into_any()}</summary>
            {body.into_any()}
        </details>
    }
    .into_any()
}

/// The same, under a rule.
pub fn folded_line(summary: impl IntoAny, is_open: bool, body: impl IntoAny) -> AnyView {
    view! {
        <details class="line" open=is_open>
            <summary>{summary.into_any()}</summary>
            {body.into_any()}
        </details>
    }
    .into_any()
}
