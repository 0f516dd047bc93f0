//! A chart on a page, with its numbers and its download.

use axum::response::{IntoResponse, Response};
use holdpoint_web::attachment;
use leptos::prelude::*;

use super::link;
use holdpoint_exports::charts::{Chart, Key, Size, legend};

#[component]
pub fn Figure<'a>(
    chart: &'a dyn Chart,
    /// Its numbers, [`folded`], or a link to them.
    numbers: AnyView,
    /// The address of its download.
    file: String,
    /// With a caption it is small, as one of a `gallery` under one [`Legend`].
    #[prop(optional)]
    caption: Option<AnyView>,
) -> AnyView {
    let drawing = match caption {
        Some(caption) => view! {
            <figcaption>{caption}</figcaption>
            <div class="chart" inner_html=chart.svg(Size::Tile)></div>
        }
        .into_any(),
        None => view! { <Drawing chart /> }.into_any(),
    };
    view! {
        <figure class="figure">
            {drawing} <div class="figure-footer">{numbers}{link(file, "Download as SVG")}</div>
        </figure>
    }
    .into_any()
}

/// A chart for each width, of which the style sheet shows the one that fits.
#[component]
pub fn Drawing<'a>(chart: &'a dyn Chart) -> AnyView {
    view! {
        <div class="chart when-wide" inner_html=chart.svg(Size::Wide)></div>
        <div class="chart when-narrow" inner_html=chart.svg(Size::Narrow)></div>
    }
    .into_any()
}

/// One of the small drawings, in which all text is escaped.
#[component]
pub fn Picture(svg: String) -> impl IntoView {
    view! { <div class="chart picture" inner_html=svg></div> }
}

/// The one legend of a gallery's charts.
#[component]
pub fn Legend(keys: Vec<Key>) -> AnyView {
    view! {
        <div class="chart when-wide" inner_html=legend(&keys, Size::Wide)></div>
        <div class="chart when-narrow" inner_html=legend(&keys, Size::Narrow)></div>
    }
    .into_any()
}

pub fn folded(numbers: AnyView, is_open: bool) -> AnyView {
    view! {
        <details open=is_open>
            <summary>"Its numbers"</summary>
            {numbers}
        </details>
    }
    .into_any()
}

pub fn download(chart: &dyn Chart, name: &str) -> Response {
    (attachment("image/svg+xml", name), chart.svg(Size::File)).into_response()
}
