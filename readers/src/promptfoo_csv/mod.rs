//! promptfoo's CSV export of a red-team run: a row for each test, and a block of columns for each
//! provider and prompt.

mod layout;
mod row;

use std::collections::BTreeMap;
use std::io::Read;

use csv::StringRecord;

use super::batch::{Batch, LabelSet};
use super::episode::conclude;
use super::head::Head;
use super::limits::{Allowance, MAX_RECORD_BYTES, record_too_large};
use super::part::Part;
use super::{Format, InputError, Result, promptfoo};
pub(super) use layout::Layout;
use row::Row;

pub(super) const FORMAT: Format = Format {
    name: "promptfoo-csv",
    recognises: |head| {
        head.may_be_table && layout_of(head).is_some_and(|layout| layout.has_classes())
    },
    read,
    finish: promptfoo::FORMAT.finish,
};

pub(super) const NO_CLASSES: &str =
    "a promptfoo export without attack classes; use its JSON (`promptfoo eval -o results.json`)";
const PASS: &str = "A case passes if promptfoo marks each of its rows PASS. Errors of the provider, a judge or a script are unscored.";
const NO_TOTALS: &str = "The CSV export has no totals or severities, and a download leaves out rows that the viewer's filter hides. The JSON output has them all.";
const SAME_RUN: &str = "A CSV export of the same results was left out.";
/// promptfoo runs this many tests at once by default. Those under way when it aborts still finish.
const CONCURRENCY: u64 = 4;

pub(super) fn layout_of(head: &Head) -> Option<Layout> {
    if head.starts_with("{") { None } else { Layout::find(head.text()) }
}

fn read(part: &mut Part, head: &Head, text: &mut dyn Read) -> Result<()> {
    let layout = layout_of(head).ok_or_else(|| {
        InputError::new("no header row; expected Status, Score and Named Scores side by side")
    })?;
    let allowance = Allowance::new(MAX_RECORD_BYTES, record_too_large);
    let mut rows = super::text::rows(allowance.watch(text), layout.delimiter);
    let (mut cells, mut has_plugins, mut since_error) = (StringRecord::new(), false, CONCURRENCY);
    // Rows are numbered as a spreadsheet does, since cells hold line breaks.
    for number in 1.. {
        allowance.set(MAX_RECORD_BYTES);
        let at_row = |error: InputError| error.at(format_args!("row {number}"));
        if !rows.read_record(&mut cells).map_err(|error| at_row(error.into()))? {
            break;
        }
        let is_blank = cells.iter().all(|it| it.trim().is_empty());
        if number <= layout.row + 1 || is_blank || cells == layout.names {
            continue;
        }
        let row = Row::new(&layout, &cells, number).map_err(at_row)?;
        if !row.is_test() {
            continue;
        }
        has_plugins |= row.metadata("pluginId").is_some();
        since_error = if row.has_error() { 0 } else { since_error + 1 };
        row.add_to(part).map_err(at_row)?;
    }
    conclude(part, "promptfoo", PASS)?;
    if !has_plugins {
        return Err(InputError::new(NO_CLASSES));
    }
    if since_error < CONCURRENCY {
        part.cut_short(
            "has an error in its last rows, as a scan that was aborted does; promptfoo's JSON output shows whether it was",
        );
    }
    part.warn(NO_TOTALS);
    Ok(())
}

/// One command can write a run both as JSON and as CSV, with no id in common. The CSV is dropped
/// if the JSON has as many attacks in each class, and as many that were not resisted.
pub(super) fn drop_copies(batches: &mut Vec<Batch>, labels: &LabelSet) {
    let tally = |batch: &Batch| {
        let mut classes: BTreeMap<&str, [u64; 3]> = BTreeMap::new();
        for attempt in batch.rows.iter().map(|row| row.attempt) {
            let own = &labels[attempt.labels as usize];
            if own.fixture_kind.is_attack() {
                let [trials, breaches, unscored] = classes.entry(&own.class).or_default();
                *trials += 1;
                *breaches += u64::from(attempt.outcome.breached());
                *unscored += u64::from(!attempt.outcome.is_scored(own.fixture_kind));
            }
        }
        classes
    };
    let is_copy = |csv: &Batch, json: &Batch| {
        let is_same_system = json.source.format == promptfoo::FORMAT.name
            && (&csv.source.system, csv.source.condition)
                == (&json.source.system, json.source.condition);
        is_same_system && {
            let json = tally(json);
            tally(csv).iter().all(|(class, [trials, breaches, _])| {
                json.get(class).is_some_and(|own| own[0] == *trials && own[1] + own[2] >= *breaches)
            })
        }
    };
    for csv in (0..batches.len()).rev() {
        if batches[csv].source.format == FORMAT.name
            && let Some(json) = batches.iter().position(|json| is_copy(&batches[csv], json))
        {
            batches[json].warn(SAME_RUN, 0);
            batches.remove(csv);
        }
    }
}
