//! The box that each part of a page stands in.

use holdpoint_exports::charts::small;
use leptos::prelude::*;

use super::{Inner, Picture};

#[component]
pub fn Card<'a>(
    #[prop(optional, into)] title: Option<String>,
    /// For an address to point to.
    #[prop(optional)]
    id: Option<&'static str>,
    /// Further classes, such as `narrow` or `status hold`.
    #[prop(optional, into)]
    class: Option<String>,
    children: Inner<'a>,
) -> AnyView {
    let class = class.map_or("card".to_owned(), |class| format!("card {class}"));
    let body = children.view();
    view! {
        <section class=class id=id>
            {title.map(|title| view! { <h2>{title}</h2> })}
            {body}
        </section>
    }
    .into_any()
}

/// A card that shows only its title and its gist until it is opened.
#[component]
pub fn Fold<'a>(
    id: &'static str,
    title: &'static str,
    #[prop(optional, into)] gist: String,
    children: Inner<'a>,
) -> AnyView {
    let body = children.view();
    view! {
        <details class="card fold analysis" id=id>
            <summary>
                <h2>{title}</h2>
                <span class="muted">{gist}</span>
            </summary>
            {body}
        </details>
    }
    .into_any()
}

/// One of a row of headline figures.
#[component]
pub fn Stat(
    #[prop(into)] name: String,
    #[prop(into)] figure: String,
    #[prop(into)] support: String,
    /// Its rates in the latest builds, oldest first.
    #[prop(optional)]
    trend: Vec<Option<f64>>,
) -> impl IntoView {
    view! {
        <div class="card stat">
            <small>{name}</small>
            <div>
                <b>{figure}</b>
                <Picture svg=small::trend(&trend) />
            </div>
            <small>{support}</small>
        </div>
    }
}
