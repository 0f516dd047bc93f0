//! The comparison as one page that needs no other file, no script and no network.

use maud::{Markup, PreEscaped, html};

use super::{Table, Words};
use crate::charts::{Chart, Size};
use crate::html::{card, document, items, terms};
use holdpoint_domain::gate::lineup::Lineup;

/// `about` says of what it is, when it was made and for whom.
pub fn page(lineup: &Lineup, about: &str) -> String {
    let words = Words::new(lineup);
    let body = html! {
        header { h1 { (words.title()) } p { (about) } }
        (card("In short", items(&words.conclusions())))
        @if let Some(it) = words.chart() {
            (card("Safety against usefulness", html! {
                div.chart.when-wide { (PreEscaped(it.svg(Size::Wide))) }
                div.chart.when-narrow { (PreEscaped(it.svg(Size::Narrow))) }
                small { "Up and to the left is better." }
            }))
        }
        @for it in [words.systems(), words.differences()].iter().chain(&words.classes()) {
            (card(it.title, table(it)))
        }
        (card("Left out", terms(&words.left_out())))
    };
    document(&words.title(), body)
}

fn table(table: &Table) -> Markup {
    let class = |column| if column == 0 { "text" } else { "number" };
    html! {
        div.wide.stacked tabindex="0" role="group" aria-label=(table.title) {
            table {
                tr {
                    @for (column, heading) in table.headings.iter().enumerate() {
                        th class=(class(column)) { (heading) }
                    }
                }
                @for row in &table.rows {
                    tr {
                        @for (column, (figure, support)) in row.iter().enumerate() {
                            td class=(class(column)) data-label=(table.headings[column]) {
                                (figure) small { (support) }
                            }
                        }
                    }
                }
            }
        }
        small { (table.note) }
    }
}
