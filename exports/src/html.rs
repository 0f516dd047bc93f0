//! The scorecard as one page that needs no other file, no script and no network.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::facts;
use super::{Context, Provenance, depth, printable};
use crate::Fact;
use crate::charts::{self, small::Scale};
use holdpoint_domain::gate::report::{ClassRow, ClassVerdict, Report};

const STYLE: &str = include_str!("page.css");
const MAX_CASES: usize = 8;

/// `from` adds a release's approvers, policy and files.
pub fn html(report: &Report, context: &Context, from: Option<&Provenance>) -> String {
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
            style { (PreEscaped(STYLE)) (PreEscaped(charts::STYLE)) }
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
    let is_gated = |row: &&ClassRow| row.verdict != ClassVerdict::Ignored;
    let scale = Scale::fitting(classes.iter().filter(is_gated));
    let [verdict, class, numbers @ .., change] = facts::COLUMNS;
    html! {
        table {
            tr {
                th { (verdict) }
                th { (class) }
                @for heading in numbers { th.number { (heading) } }
                th { "95% interval, " (scale.range()) }
                th { (change) }
                th { "Failing cases" }
            }
            @for row in classes { (class_row(row, scale)) "\n" }
        }
    }
}

fn class_row(row: &ClassRow, scale: Scale) -> Markup {
    let [verdict, class, numbers @ .., change] = facts::cells(row);
    html! {
        tr {
            td { b class={ "badge " (row.verdict) } { (verdict) } }
            td.text { (class) @if let Some(owner) = &row.owner { small { (owner) } } }
            @for number in numbers { td.number { (number) } }
            td {
                @if row.verdict != ClassVerdict::Ignored { (PreEscaped(scale.interval(row))) }
                @if let Some(it) = depth::worth(row) { small { (it) } }
            }
            td { (change) }
            td.text.cases { (facts::failing_cases(row, MAX_CASES).as_deref().unwrap_or("none")) }
        }
    }
}
