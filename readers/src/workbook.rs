//! Excel workbooks, each sheet of which is read as the CSV that it would be saved as.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, Seek};

use calamine::{Data, Reader as _, SheetType, Xlsx, XlsxError};
use zip::ZipArchive;

use super::limits::Allowance;
use super::part::File;
use super::{InputError, Reader, Result, native};
use holdpoint_domain::wording::{excerpt, list};

/// A workbook's texts are held in memory, and so is one sheet at a time.
const MAX_BYTES: u64 = 256 << 20;

pub(super) fn is_workbook(zip: &ZipArchive<impl Read + Seek>) -> bool {
    zip.index_for_name("xl/workbook.xml").is_some()
}

impl Reader<'_> {
    /// Sheets that hold no results are skipped and listed, like the files of a folder.
    pub(super) fn read_workbook(
        &mut self,
        file: &File,
        mut zip: ZipArchive<impl Read + Seek>,
    ) -> Result<()> {
        // calamine sets no limit, and a zip's own sizes may be false.
        let allowance = Allowance::new(MAX_BYTES, too_large);
        for index in 0..zip.len() {
            let entry = self.unpacked.watch(zip.by_index(index)?);
            io::copy(&mut allowance.watch(entry), &mut io::sink())?;
        }
        let mut input = zip.into_inner();
        input.rewind()?;
        let mut book = Xlsx::new(input)?;
        let (read_before, mut fullest, mut unfit) = (self.files_read, String::new(), None);
        let is_chosen = !self.options().sheets.is_empty();
        for sheet in self.choose_sheets(&book)? {
            let place = format!("sheet {}", excerpt(&sheet, 100));
            let table = as_csv(&mut book, &sheet).map_err(|error| error.at(&place))?;
            if table.is_empty() && !is_chosen {
                continue;
            }
            let name = format!("{}, {place}", file.name);
            let member = File { name, is_member: !is_chosen, is_sheet: true, ..file.clone() };
            if !is_chosen && native::lacks_outcomes(&table, self.options()) {
                self.pass_over(&member, "it names cases, but has no column for their outcomes")?;
                unfit.get_or_insert((member, table, place));
                continue;
            }
            self.read_sheet(&member, &table, &place)?;
            if table.len() > fullest.len() {
                fullest = table;
            }
        }
        // With no better sheet this one was meant, and reading it says what it lacks.
        if let Some((member, table, place)) = unfit.filter(|_| self.files_read == read_before) {
            self.read_sheet(&member, &table, &place)?;
        }
        if self.files_read == read_before && !file.is_member {
            let problem = native::unknown_table(&fullest);
            return Err(problem.unwrap_or_else(|| InputError::new("the workbook holds no table")));
        }
        Ok(())
    }

    fn read_sheet(&mut self, sheet: &File, table: &str, place: &str) -> Result<()> {
        let mut text = self.unpacked.watch(table.as_bytes());
        self.read_text(sheet, &mut text).map_err(|error| error.at(place))
    }

    /// The sheets that `--sheet` names, or all.
    fn choose_sheets(&self, book: &Xlsx<impl Read + Seek>) -> Result<Vec<String>> {
        let sheets = book.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        let mut names: Vec<String> = sheets.map(|it| it.name.clone()).collect();
        let is_same =
            |one: &str, other: &str| one.trim().to_lowercase() == other.trim().to_lowercase();
        let wanted = &self.options().sheets;
        if let Some(absent) = wanted.iter().find(|it| !names.iter().any(|own| is_same(own, it))) {
            let message = format!(
                "--sheet \"{}\" matches nothing; the sheets are {}",
                excerpt(absent, 60),
                list(&names, 30)
            );
            return Err(InputError::choose("sheet", names, message));
        }
        names.retain(|own| wanted.is_empty() || wanted.iter().any(|it| is_same(own, it)));
        Ok(names)
    }
}

/// One row of text for each of the sheet's. A cell merged over several rows stands in each.
fn as_csv(book: &mut Xlsx<impl Read + Seek>, sheet: &str) -> Result<String> {
    let merged = book.merge_cells_by_sheet_name(sheet)?;
    let last_rows: HashMap<_, _> = merged.iter().map(|it| (it.start, it.end.0)).collect();
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let mut table = Table::default();
    while let Some(cell) = cells.next_cell()? {
        let (row, column) = cell.get_position();
        let text = Data::from(cell.get_value().clone()).to_string();
        if text.is_empty() {
            continue;
        }
        if row < table.row {
            return Err(InputError::new("the rows are out of order; save the workbook again"));
        }
        while table.row < row {
            table.end_row()?;
        }
        table.take_room(text.len())?;
        table.cells.insert(column, (text, *last_rows.get(&(row, column)).unwrap_or(&row)));
    }
    if !table.cells.is_empty() {
        table.end_row()?;
    }
    Ok(table.text)
}

#[derive(Default)]
struct Table {
    text: String,
    row: u32,
    /// By column: the text, and the last row that it covers.
    cells: BTreeMap<u32, (String, u32)>,
    /// The bytes of this row's own cells.
    waiting: usize,
}

impl Table {
    fn take_room(&mut self, bytes: usize) -> Result<()> {
        self.waiting += bytes;
        if (self.text.len() + self.waiting) as u64 > MAX_BYTES { Err(too_large()) } else { Ok(()) }
    }

    fn end_row(&mut self) -> Result<()> {
        self.take_room(self.cells.last_key_value().map_or(0, |(column, _)| *column as usize))?;
        let mut written = 0;
        for (column, (text, _)) in &self.cells {
            self.text.extend((written..*column).map(|_| ','));
            self.text.extend(["\"", &text.replace('"', "\"\""), "\""]);
            written = *column;
        }
        // A line with nothing on it would not count as a row.
        self.text.push_str(if self.cells.is_empty() { ",\n" } else { "\n" });
        self.cells.retain(|_, (_, last_row)| *last_row > self.row);
        (self.row, self.waiting) = (self.row.saturating_add(1), 0);
        Ok(())
    }
}

fn too_large() -> InputError {
    InputError::too_large(format!(
        "the workbook unpacks to more than the limit of {} MiB; save the sheet as CSV",
        MAX_BYTES >> 20
    ))
}

impl From<XlsxError> for InputError {
    fn from(error: XlsxError) -> Self {
        Self::new(format!("the workbook cannot be read; it may be damaged ({error})"))
    }
}
