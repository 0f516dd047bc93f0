//! A chart on a page, with its numbers and its download.

use axum::response::{IntoResponse, Response};
use leptos::prelude::*;

use super::widgets::link;
use crate::charts::{Chart, Size};
use crate::web::attachment;

/// Drawn twice, so that the style sheet can show the one that fits. `numbers` is [`folded`].
pub fn large(chart: &dyn Chart, numbers: AnyView, file: String) -> AnyView {
    view! {
        <figure class="figure">
            <div class="chart when-wide" inner_html=chart.svg(Size::Wide)></div>
            <div class="chart when-narrow" inner_html=chart.svg(Size::Narrow)></div>
            {footer(numbers, file)}
        </figure>
    }
    .into_any()
}

/// One of several in a `gallery`. `numbers` is [`folded`], or a link to them.
pub fn small(caption: AnyView, chart: &dyn Chart, numbers: AnyView, file: String) -> AnyView {
    view! {
        <figure class="figure">
            <figcaption>{caption}</figcaption>
            <div class="chart" inner_html=chart.svg(Size::Narrow)></div>
            {footer(numbers, file)}
        </figure>
    }
    .into_any()
}

pub fn folded(numbers: AnyView, is_open: bool) -> AnyView {
    view! { <details open=is_open><summary>"Its numbers"</summary>{numbers}</details> }.into_any()
}

fn footer(numbers: AnyView, file: String) -> AnyView {
    view! { <div class="figure-footer">{numbers}{link(file, "Download as SVG")}</div> }.into_any()
}

pub fn download(chart: &dyn Chart, name: &str) -> Response {
    (attachment("image/svg+xml", name), chart.svg(Size::File)).into_response()
}
