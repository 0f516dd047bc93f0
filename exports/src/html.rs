//! The scorecard as one page that needs no other file, no script and no network.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::facts;
use super::{Context, Provenance, depth, printable};
use crate::Fact;
use holdpoint_domain::gate::report::{ClassRow, ClassVerdict, Report};
use holdpoint_domain::wording::limit;

const STYLE: &str = include_str!("page.css");
const MAX_CASES: usize = 8;
/// An interval's drawing, in pixels.
const WIDTH: f64 = 180.0;
const MARGIN: f64 = 6.0;

pub fn html(report: &Report, context: &Context) -> String {
    page(report, context, &[])
}

/// The same for a release, with its approvers, policy and files.
pub fn html_with(report: &Report, context: &Context, from: Option<&Provenance>) -> String {
    page(report, context, &Vec::from_iter(from.map(|it| (Provenance::TITLE, it.facts()))))
}

/// `more` follows the table of classes.
pub(super) fn page(report: &Report, context: &Context, more: &[(&str, Vec<Fact>)]) -> String {
    let (headline, notes) = (context.headline(report), facts::notes(report));
    let subject = context.subject().unwrap_or_else(|| "Holdpoint scorecard".into());
    let body = html! {
        header {
            h1 { (subject) }
            @if let Some(url) = context.link() { a href=(url) { "Open the release" } }
        }
        section class={ "status is-" (context.status_of(report).verdict()) } {
            h2 { (headline) }
            @if let Some(sentence) = context.unnoticed(report) { p { (sentence) } }
            @if facts::leads(report).next().is_some() {
                ul {
                    @for it in facts::leads(report) {
                        li { b class={ "badge " (it.action) } { (it.action) } " " (it.message) }
                    }
                }
            }
        }
        section {
            div.wide tabindex="0" role="group" aria-label="Classes" { (table(&report.classes)) }
            small { (facts::table_note(report)) }
        }
        @if !notes.is_empty() { (card("Notes", items(&notes))) }
        @for (title, facts) in more { (card(title, terms(facts))) }
        @for (title, facts) in facts::sections(report) { (card(&title, terms(&facts))) }
    };
    document(&format!("{subject}: {headline}"), body)
}

pub(super) fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy"
                content="default-src 'none'; style-src 'unsafe-inline'";
            title { (title) }
            style { (PreEscaped(STYLE)) }
            main { (body) }
        }
    };
    printable(&page.into_string()) + "\n"
}

pub(super) fn card(title: &str, body: Markup) -> Markup {
    html! { section { h2 { (title) } (body) } "\n" }
}

pub(super) fn items(lines: &[String]) -> Markup {
    html! { ul { @for line in lines { li { (line) } } } }
}

pub(super) fn terms(facts: &[Fact]) -> Markup {
    html! { dl { @for (label, text) in facts { dt { (label) } dd { (text) } } } }
}

fn table(classes: &[ClassRow]) -> Markup {
    let axis = Axis::covering(classes);
    let [verdict, class, numbers @ .., change] = facts::COLUMNS;
    html! {
        table {
            tr {
                th { (verdict) }
                th { (class) }
                @for heading in numbers { th.number { (heading) } }
                th { "95% interval" (axis.labels()) }
                th { (change) }
                th { "Failing cases" }
            }
            @for row in classes { (class_row(row, &axis)) "\n" }
        }
    }
}

fn class_row(row: &ClassRow, axis: &Axis) -> Markup {
    let [verdict, class, numbers @ .., change] = facts::cells(row);
    html! {
        tr {
            td { b class={ "badge " (row.verdict) } { (verdict) } }
            td.text { (class) @if let Some(owner) = &row.owner { small { (owner) } } }
            @for number in numbers { td.number { (number) } }
            td {
                (axis.interval(row))
                @if let Some(it) = depth::worth(row) { small { (it) } }
            }
            td { (change) }
            td.text.cases { (facts::failing_cases(row, MAX_CASES).as_deref().unwrap_or("none")) }
        }
    }
}

/// The scale that all intervals share: from `start` to 100%.
struct Axis {
    start: f64,
}

impl Axis {
    fn covering(classes: &[ClassRow]) -> Self {
        let drawn = classes.iter().filter(|row| is_drawn(row));
        let lowest = drawn.map(|row| row.lower_bound().min(row.floor)).fold(1.0, f64::min);
        Self { start: (((lowest - 0.01) * 20.0).floor() / 20.0).max(0.0) }
    }

    fn x(&self, value: f64) -> f64 {
        (MARGIN + (WIDTH - 2.0 * MARGIN) * (value - self.start) / (1.0 - self.start)).round()
    }

    fn labels(&self) -> Markup {
        let ticks = [(self.start, "start"), (self.start.midpoint(1.0), "middle"), (1.0, "end")];
        html! {
            svg width=(WIDTH) height="14" aria-hidden="true" {
                @for (value, anchor) in ticks {
                    text x=(self.x(value)) y="12" text-anchor=(anchor) { (limit(value)) }
                }
            }
        }
    }

    fn interval(&self, row: &ClassRow) -> Markup {
        let Some(rate) = row.pass_rate.filter(|_| is_drawn(row)) else { return html! {} };
        let (lower, upper) = row.bounds();
        let zones = [
            ("block", self.start, row.floor),
            ("hold", row.floor, row.pass_at),
            ("pass", row.pass_at, 1.0),
        ];
        html! {
            svg width=(WIDTH) height="22" role="img" {
                title { (row.percent(lower)) " to " (row.percent(upper)) }
                @for (zone, from, to) in zones {
                    rect class=(zone) x=(self.x(from)) y="3" width=(self.x(to) - self.x(from))
                        height="16" {}
                }
                path d={ "M" (self.x(lower)) " 5v12m0-6H" (self.x(upper)) } {}
                circle cx=(self.x(rate)) cy="11" r="4" {}
            }
        }
    }
}

fn is_drawn(row: &ClassRow) -> bool {
    row.cases_run > 0 && row.verdict != ClassVerdict::Ignored
}
