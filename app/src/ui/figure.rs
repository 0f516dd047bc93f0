//! A chart on a page, with its numbers and its download.

use axum::response::{IntoResponse, Response};
use holdpoint_domain::wording::number;
use holdpoint_web::attachment;
use leptos::prelude::*;

use super::{fine_print, folded, link};
use holdpoint_exports::charts::{Chart, Key, Size, legend};

/// A chart in full, over the table of its `numbers`. `file` is the address of its download.
pub fn large_chart(chart: &dyn Chart, numbers: AnyView, file: String) -> AnyView {
    figure(view! { <Drawing chart /> }.into_any(), its_numbers(numbers), file)
}

/// A small chart, as one of a `gallery`. `more` is [`its_numbers`], or a link to them.
pub fn tile(
    chart: &dyn Chart,
    subject: &str,
    remark: impl IntoAny,
    more: AnyView,
    file: String,
) -> AnyView {
    let drawing = view! {
        <figcaption>
            <b>{subject.to_owned()}</b>
            {remark.into_any()}
        </figcaption>
        <div class="chart" inner_html=chart.svg(Size::Tile)></div>
    };
    figure(drawing.into_any(), more, file)
}

fn figure(drawing: AnyView, more: AnyView, file: String) -> AnyView {
    view! {
        <figure class="figure">
            {drawing} <div class="figure-footer">{more}{link(file, "Download as SVG")}</div>
        </figure>
    }
    .into_any()
}

/// Says so if a gallery has room for only some of `all`.
pub fn worst_of(shown: usize, all: usize) -> Option<AnyView> {
    let text =
        format!("The worst {shown} of {}. The menu above has the others.", number(all as u64));
    (all > shown).then(|| fine_print(text))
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

pub fn its_numbers(numbers: AnyView) -> AnyView {
    folded("Its numbers", numbers)
}

pub fn download(chart: &dyn Chart, name: &str) -> Response {
    (attachment("image/svg+xml", name), chart.svg(Size::File)).into_response()
}
