//! Native records as CSV, the way spreadsheets and people save it.

use std::cmp::Reverse;
use std::io::Read;

use csv::StringRecord;
use serde_json::Value;

use super::fields::Fields;
use super::mapping::{Mapping, advice};
use crate::field::{Field, TRANSCRIPT, spells};
use crate::head::Head;
use crate::limits::{Allowance, MAX_RECORD_BYTES, record_too_large};
use crate::text::{DELIMITERS, first_rows, rows};
use crate::{InputError, Result};

pub(super) const SAMPLED_ROWS: usize = 500;
/// Follows the text as a row of its own, unless an open quote swallows it with all rows before it.
const LAST_ROW: &str = "\n\u{4}";

/// The first row that has several cells and names a case or its counts.
pub(super) struct Header {
    delimiter: u8,
    /// The number of rows above it.
    row: usize,
    pub names: StringRecord,
}

impl Header {
    pub fn find(text: &str, mapping: Option<&Mapping>) -> Option<Self> {
        let is_telling = |cell: &str| {
            Field::named(cell).is_some_and(Field::is_telling)
                || mapping.is_some_and(|it| it.gives(cell, Field::is_telling))
        };
        let with = |delimiter| {
            let (row, names) = first_rows(text, delimiter)
                .enumerate()
                .find(|(_, cells)| cells.len() > 1 && cells.iter().any(is_telling))?;
            Some(Self { delimiter, row, names })
        };
        DELIMITERS.iter().copied().filter_map(with).min_by_key(|header| {
            (header.row, Reverse(header.names.iter().filter_map(Field::named).count()))
        })
    }
}

/// What to tell someone whose table has no header that Holdpoint knows. Its header is taken to be
/// the first of its fullest rows.
pub(crate) fn unknown(text: &str) -> Option<InputError> {
    let rows = sample(text);
    let is_text = !text.contains('\0') && !text.trim_start().starts_with('<');
    let problem = format!(
        "not a result file that Holdpoint knows: as a table, it has no column case_id or cases_run. {}",
        advice("column", rows.first().filter(|_| is_text)?.iter().map(String::as_str))
    );
    Some(InputError::new(problem).with_table(rows))
}

/// From its header on, as far as a file's head goes.
pub(super) fn sample(text: &str) -> Vec<Vec<String>> {
    let text = text.rsplit_once('\n').map_or(text, |(whole_lines, _)| whole_lines);
    let filled = |cells: &StringRecord| cells.iter().filter(|it| !it.trim().is_empty()).count();
    let all =
        |delimiter: u8| rows(text.as_bytes(), delimiter).into_records().map_while(|it| it.ok());
    let headers = DELIMITERS.iter().flat_map(|&delimiter| {
        all(delimiter).take(10).enumerate().map(move |(row, cells)| (delimiter, row, cells))
    });
    let header = headers.min_by_key(|it| Reverse(filled(&it.2))).filter(|it| filled(&it.2) > 1);
    let rows = header.into_iter().flat_map(|(delimiter, row, _)| all(delimiter).skip(row));
    let rows = rows.filter(|cells| filled(cells) > 0).take(SAMPLED_ROWS);
    rows.map(|cells| cells.iter().map(|it| it.trim().to_owned()).collect()).collect()
}

impl Header {
    /// Calls `each` with every row's fields, line and bytes. A sheet's lines are its rows.
    pub fn read(
        &self,
        head: &Head,
        text: &mut dyn Read,
        is_sheet: bool,
        mapping: &mut Mapping,
        mut each: impl FnMut(Fields, u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let columns: Vec<_> = self.names.iter().map(Field::named).collect();
        let is_crlf = head.text().split('\n').next().is_some_and(|line| line.ends_with('\r'));
        let allowance = Allowance::new(MAX_RECORD_BYTES, record_too_large);
        let ending = format!("{}{LAST_ROW}", if is_crlf { "\r" } else { "" });
        let mut rows = rows(allowance.watch(text.chain(ending.as_bytes())), self.delimiter);
        let (mut cells, mut line) = (StringRecord::new(), 1);
        // Short rows are a habit of some writers, but a single one at the very end is a cut.
        let (mut short_rows, mut last_is_short) = (0, false);
        for row in 0.. {
            allowance.set(MAX_RECORD_BYTES);
            // The csv crate takes the line feed of a CRLF with the next row.
            let start = rows.position().line() + u64::from(is_crlf && row > 0);
            if !rows.read_record(&mut cells).map_err(|it| InputError::from(it).at_line(start))? {
                break;
            }
            if cells.len() == 1 && cells[0] == LAST_ROW[1..] {
                if last_is_short && short_rows == 1 && !is_sheet {
                    let problem = "the last row has fewer cells than the header; the file was probably cut short";
                    return Err(InputError::new(problem).at_line(line));
                }
                return Ok(());
            }
            if row <= self.row || cells.iter().all(|it| it.trim().is_empty()) || cells == self.names
            {
                continue;
            }
            // The csv crate counts line feeds, and takes that of a CRLF with the next row.
            let is_unclosed = cells.as_slice().ends_with(LAST_ROW);
            let own_feeds =
                cells.as_slice().matches('\n').count() + usize::from(!is_crlf && !is_unclosed);
            line = rows.position().line().saturating_sub(own_feeds as u64).max(row as u64 + 1);
            if is_sheet {
                line = row as u64 + 1;
                cells.truncate(columns.len());
            }
            if is_unclosed {
                break;
            }
            last_is_short = cells.len() < columns.len();
            short_rows += u64::from(last_is_short);
            let added = self
                .fields(&columns, &cells, is_sheet, mapping)
                .and_then(|it| each(it, line, cells.as_slice().as_bytes()));
            added.map_err(|error| error.at_line(line))?;
        }
        Err(InputError::new("a quote is opened and never closed").at_line(line))
    }

    fn fields(
        &self,
        columns: &[Option<Field>],
        cells: &StringRecord,
        is_sheet: bool,
        mapping: &mut Mapping,
    ) -> Result<Fields> {
        if cells.iter().skip(columns.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(InputError::new(format!(
                "the row has {} cells and the header {}; put quotes around a cell that contains \"{}\"",
                cells.len(),
                columns.len(),
                char::from(self.delimiter)
            )));
        }
        // A sheet leaves out the empty cells at the end of a row.
        let cells =
            cells.iter().chain(std::iter::repeat_n("", if is_sheet { columns.len() } else { 0 }));
        let (mut fields, named) = (Fields::default(), self.names.iter().zip(cells));
        // An empty cell is null, and teams keep transcripts only of some trials.
        let value =
            |name: &str, cell: &str| match cell.trim().is_empty() && spells(name, TRANSCRIPT) {
                true => Value::Null,
                false => cell.into(),
            };
        if mapping.is_needed() {
            fields = mapping
                .fields(named.map(|(name, cell)| (name.to_owned(), value(name, cell))).collect())?;
        } else {
            for (column, (name, cell)) in columns.iter().zip(named) {
                match column {
                    Some(field) => fields.set(*field, cell.into())?,
                    None => fields.add_other(name.trim(), value(name, cell)),
                }
            }
        }
        fields.decimal_comma = self.delimiter == b';';
        Ok(fields)
    }
}
