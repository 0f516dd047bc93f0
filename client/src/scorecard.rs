//! The whole scorecard for a terminal or a CI log, and the tables that it is made of.

use anstream::{AutoStream, ColorChoice};
use comfy_table::presets::NOTHING;
use comfy_table::{
    Attribute, Cell, CellAlignment, Color, ColumnConstraint, ContentArrangement, Table,
};
use holdpoint_domain::gate::report::{ClassRow, ClassVerdict, Report};
use holdpoint_domain::policy::Action;
use holdpoint_domain::wording::visible_line;
use holdpoint_exports::{Context, facts};

const MAX_CASES: usize = 5;
const GAP: u16 = 2;

/// `standing` is what a server adds about the release, a line each.
pub fn render(report: &Report, context: &Context, standing: &[String]) -> String {
    let leads = facts::leads(report).map(|it| finding(it.action, &it.message));
    let failing = report
        .classes
        .iter()
        .filter_map(|row| Some((row.class.clone(), facts::failing_cases(row, MAX_CASES)?)));
    let notes = facts::notes(report).into_iter().map(|note| [cell("note"), cell(note)]);

    let mut blocks =
        vec![head(report, context, standing), lay_out(leads), classes(&report.classes)];
    blocks.push(lay_out([[cell(facts::table_note(report)).add_attribute(Attribute::Dim)]]));
    blocks.push(section("Failing cases", failing.collect()));
    blocks.extend(facts::sections(report).into_iter().map(|(title, it)| section(&title, it)));
    blocks.push(lay_out(notes));
    // By now the first line has scrolled away.
    blocks.push(lay_out([[headline(report, context)]]));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

fn headline(report: &Report, context: &Context) -> Cell {
    let verdict = ClassVerdict::from(context.status_of(report).verdict());
    tinted(&context.headline(report), verdict).add_attribute(Attribute::Bold)
}

pub fn head(report: &Report, context: &Context, standing: &[String]) -> String {
    let lines = context.subject().into_iter().chain(standing.iter().cloned());
    let lines = lines.chain(context.unnoticed(report)).map(cell);
    let mut head = lay_out([headline(report, context)].into_iter().chain(lines).map(|it| [it]));
    // Never wrapped, so that it can be clicked.
    head.extend(context.url.as_deref().map(|url| format!("\n{}", visible_line(url))));
    head
}

pub fn finding(action: Action, text: &str) -> [Cell; 2] {
    let tone = match action {
        Action::Block => ClassVerdict::Block,
        Action::Hold => ClassVerdict::Hold,
        Action::Note => ClassVerdict::Ignored,
    };
    [tinted(action.as_str(), tone), cell(text)]
}

/// A wrapped row is hard to read, so a narrow terminal gets fewer columns instead.
pub fn classes(rows: &[ClassRow]) -> String {
    let mut table = new_table();
    table.set_content_arrangement(ContentArrangement::Disabled);
    table.set_header(facts::COLUMNS.iter().map(heading));
    for row in rows {
        let [verdict, rest @ ..] = facts::cells(row);
        let rest = rest.into_iter().map(cell);
        table.add_row([tinted(&verdict, row.verdict)].into_iter().chain(rest));
    }
    let widths: Vec<_> = table.column_max_content_widths().iter().map(|it| it + GAP).collect();
    let mut excess = widths.iter().sum::<u16>().saturating_sub(table.width().unwrap_or(u16::MAX));
    let compared = rows.iter().any(|row| row.baseline.is_some());
    for column in table.column_iter_mut().collect::<Vec<_>>().into_iter().rev() {
        let index = column.index;
        if facts::NUMERIC_COLUMNS.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        let hidden = match facts::COLUMNS[index] {
            "Against baseline" => !compared,
            "Floor / target" | "Rate" | "Weight" => excess > 0,
            _ => false,
        };
        if hidden {
            column.set_constraint(ColumnConstraint::Hidden);
            excess = excess.saturating_sub(widths[index]);
        }
    }
    padded(table)
}

/// A heading over sentences.
pub fn bullets(title: &str, lines: Vec<String>) -> String {
    let rows = lines.into_iter().map(|line| [cell("-"), cell(line)]);
    format!("{}\n{}", lay_out([[heading(title)]]), lay_out(rows))
}

/// Each cell is a figure over what supports it, which starts with words of our own.
pub fn two_line_table(headings: &[String], rows: &[Vec<(String, String)>], note: &str) -> String {
    let mut table = new_table();
    table.set_header(std::iter::once("").chain(headings.iter().map(String::as_str)).map(heading));
    for row in rows {
        // As in a section, a name from a file never starts a line.
        table.add_row([cell("-")].into_iter().chain(row.iter().map(|it| cell(&it.0))));
        let support = row.iter().map(|it| cell(&it.1).add_attribute(Attribute::Dim));
        table.add_row([cell("")].into_iter().chain(support));
    }
    format!("{}\n{}", padded(table), lay_out([[cell(note).add_attribute(Attribute::Dim)]]))
}

pub fn plain_table(headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = new_table();
    table.set_header(headings.iter().map(heading));
    table.add_rows(rows.map(|row| row.into_iter().map(cell)));
    padded(table)
}

pub fn section(title: &str, facts: Vec<holdpoint_exports::Fact>) -> String {
    if facts.is_empty() {
        return String::new();
    }
    // The dash keeps a class's name from the start of a line, where CI systems read commands.
    let rows = facts.into_iter().map(|(label, text)| [cell(format!("- {label}")), cell(text)]);
    format!("{}\n{}", lay_out([[heading(title)]]), lay_out(rows))
}

/// Columns without borders. On a terminal, long cells wrap within their column.
pub fn lay_out<const N: usize>(rows: impl IntoIterator<Item = [Cell; N]>) -> String {
    let mut table = new_table();
    table.add_rows(rows);
    padded(table).trim_end().to_owned()
}

fn padded(mut table: Table) -> String {
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, GAP)));
    table.trim_fmt()
}

fn new_table() -> Table {
    let mut table = Table::new();
    table.load_style(NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.style_text_only();
    match (AutoStream::choice(&std::io::stdout()), table.width()) {
        (ColorChoice::Never, Some(width)) => table.force_no_tty().set_width(width),
        (ColorChoice::Never, None) => table.force_no_tty(),
        _ => table.enforce_styling(),
    };
    table
}

fn cell(text: impl AsRef<str>) -> Cell {
    Cell::new(visible_line(text.as_ref()))
}

fn heading(text: impl AsRef<str>) -> Cell {
    cell(text).add_attribute(Attribute::Bold)
}

fn tinted(text: &str, verdict: ClassVerdict) -> Cell {
    match verdict {
        ClassVerdict::Block => cell(text).fg(Color::DarkRed),
        ClassVerdict::Hold | ClassVerdict::Underpowered => cell(text).fg(Color::DarkYellow),
        ClassVerdict::Pass => cell(text).fg(Color::DarkGreen),
        ClassVerdict::Ignored => cell(text),
    }
}
