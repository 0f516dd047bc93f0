//! A verdict on one screen: its causes, its worst classes, and what is left for `--verbose`.

use holdpoint_domain::gate::Cause;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::policy::{Action, Rule};
use holdpoint_domain::run::Reading;
use holdpoint_domain::wording::{count, list};
use holdpoint_exports::{Context, facts};

use crate::scorecard::{classes, finding, head, lay_out};

const MOST_LINES: usize = 30;
const MOST_WORDS: usize = 250;
const MOST_CAUSES: usize = 5;
const MOST_NOTES: usize = 3;
const MOST_CLASSES: usize = 10;

/// `standing` is what a server adds, a line each. Room is left for `next`, which the caller prints.
pub fn render(report: &Report, context: &Context, standing: &[String], next: &str) -> String {
    let (head, causes) = (head(report, context, standing), report.causes());
    let notes = notes(report);
    let write = |(explained, noted, rows): (usize, usize, usize)| {
        let told = causes.iter().take(MOST_CAUSES).enumerate();
        let told = told.map(|(at, it)| finding(it.lead.action, &words(it, at < explained)));
        let shown_notes = notes.iter().take(noted).map(|it| finding(Action::Note, it));
        let shown = &report.classes[..rows.min(report.classes.len())];
        let left_out = [
            (causes.len().saturating_sub(MOST_CAUSES), "more cause"),
            (report.classes.len() - shown.len(), "more class"),
            (notes.len().saturating_sub(noted), if noted > 0 { "more note" } else { "note" }),
        ];
        let left_out =
            left_out.into_iter().filter(|it| it.0 > 0).map(|(n, noun)| count(n as u64, noun));
        let rest =
            format!("--verbose adds {}.", list(left_out.chain(["every rate".to_owned()]), 4));
        let mut blocks = vec![head.clone(), lay_out(told.chain(shown_notes)), classes(shown), rest];
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n")
    };
    let fits = |text: &String| {
        let whole = [text, next];
        whole.iter().flat_map(|it| it.lines()).count() <= MOST_LINES
            && whole.iter().flat_map(|it| it.split_whitespace()).count() <= MOST_WORDS
    };
    // Notes give way first, then the cures of lesser causes, and then the best classes. A pass
    // keeps its first note, which may say that it means nothing.
    let least = usize::from(causes.is_empty());
    let fewer_notes = (1..=MOST_NOTES).rev().map(|noted| (MOST_CAUSES, noted, MOST_CLASSES));
    let fewer_cures = (1..=MOST_CAUSES).rev().map(|explained| (explained, least, MOST_CLASSES));
    let fewer_classes = (4..MOST_CLASSES).rev().map(|rows| (1, least, rows));
    let mut ways = fewer_notes.chain(fewer_cures).chain(fewer_classes).map(write);
    ways.find(fits).unwrap_or_else(|| write((1, least, 3)))
}

fn words(cause: &Cause, with_cure: bool) -> String {
    let text = if with_cure { &cause.lead.message } else { cause.reason() };
    cause.elsewhere().map_or(text.to_owned(), |elsewhere| format!("{text} {elsewhere}"))
}

/// Those about the reading come before those of the gate.
fn notes(report: &Report) -> Vec<String> {
    let Reading { sources, skipped, skipped_count, .. } = &report.reading;
    let no_utility = report.finding(&Rule::NoUtility).map(|it| it.message.clone());
    let warnings = sources.iter().flat_map(|source| source.warnings.keys().cloned());
    let skipped = skipped
        .first()
        .map(|first| format!("Skipped {}, such as {first}.", count(*skipped_count, "file")));
    no_utility.into_iter().chain(warnings).chain(skipped).chain(facts::notes(report)).collect()
}
