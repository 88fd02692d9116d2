//! CSV files as people and spreadsheets save them.

use std::path::Path;

use moodnet::Error;

use super::{read_listing, tidy};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A title and notes may stand above the header.
const MAX_LINES_ABOVE_HEADER: usize = 100;

pub(super) struct Table {
    /// The columns' names in lowercase.
    pub header: Vec<String>,
    pub rows: Vec<TableRow>,
}

pub(super) struct TableRow {
    /// The line of the file on which the row starts.
    pub line: usize,
    pub cells: Vec<String>,
}

impl TableRow {
    /// The cell's text, unless it is empty.
    pub fn get(&self, column: Option<usize>) -> Option<&str> {
        self.cells.get(column?).map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

impl Table {
    /// The header is the first line with two or more names, one of them among `key_columns`.
    pub fn read(path: &Path, key_columns: &[&str]) -> Result<Self, Error> {
        let text = read_listing(path)?;
        let Some((skipped, separator)) = find_header(&text, key_columns) else {
            let cause = format!(
                "no header row was found; it needs a column named `{}` and at least one more",
                key_columns[..key_columns.len().min(2)].join("` or `")
            );
            return Err(Error::file(path, cause));
        };
        let start: usize = text.split_inclusive('\n').take(skipped).map(str::len).sum();
        let mut rows = parse(&text[start..], separator, skipped);
        let header: Vec<String> =
            rows.next().iter().flat_map(|row| &row.cells).map(|name| tidy(name)).collect();
        let repeats_header =
            |row: &TableRow| row.cells.iter().map(|cell| tidy(cell)).eq(header.iter().cloned());
        let rows: Vec<TableRow> =
            rows.filter(|row| !row.cells.is_empty() && !repeats_header(row)).collect();

        let mut named = header.iter().enumerate().filter(|(_, name)| !name.is_empty());
        if let Some((_, name)) = named.find(|(index, name)| header[..*index].contains(name)) {
            return Err(Error::file(path, format!("two columns are named `{name}`")));
        }
        Ok(Self { header, rows })
    }

    /// The column with the earliest of these names.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header.iter().position(|column| is_named(column, name)))
    }
}

/// Whether a lowercase column name is `name`, with a space, dash or underscore between words.
pub(super) fn is_named(column: &str, name: &str) -> bool {
    column.replace(['_', '-'], " ") == name
}

/// How many lines stand above the header, and the separator.
fn find_header(text: &str, key_columns: &[&str]) -> Option<(usize, u8)> {
    let width_as_header = |line: &str, separator: u8| {
        let names = parse(line, separator, 0).next()?.cells;
        let has_key =
            names.iter().any(|name| key_columns.iter().any(|key| is_named(&tidy(name), key)));
        Some(names.iter().filter(|name| !name.is_empty()).count())
            .filter(|width| has_key && *width >= 2)
    };
    text.lines().take(MAX_LINES_ABOVE_HEADER).enumerate().find_map(|(index, line)| {
        let widths = SEPARATORS
            .iter()
            .filter_map(|&separator| Some((width_as_header(line, separator)?, separator)));
        Some((index, widths.max()?.1))
    })
}

/// Rows with trimmed cells and no empty ones at the end.
fn parse(text: &str, separator: u8, lines_above: usize) -> impl Iterator<Item = TableRow> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    // Flexible reading of valid UTF-8 from memory has no way to fail.
    builder.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        let mut cells: Vec<String> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let position = record.position().cloned().unwrap_or_else(csv::Position::new);
        let empty_lines =
            text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| **byte == b'\n');
        TableRow { line: lines_above + position.line() as usize + empty_lines.count(), cells }
    })
}
