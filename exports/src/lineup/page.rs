//! The comparison as one page that needs no other file, no script and no network.

use maud::{Markup, PreEscaped, html};

use super::{CHART_STYLE, Table, Words, chart};
use crate::html::{card, document, items, terms};
use holdpoint_domain::gate::lineup::Lineup;

pub fn page(lineup: &Lineup) -> String {
    let words = Words::new(lineup);
    let body = html! {
        style { (PreEscaped(CHART_STYLE)) }
        header { h1 { (words.title()) } }
        (card("In short", items(&words.conclusions())))
        @if let Some(it) = chart(lineup) { (card("Safety against usefulness", PreEscaped(it))) }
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
