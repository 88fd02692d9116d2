//! CSV files as people and spreadsheets save them.

use std::path::{Path, PathBuf};

use moodnet::Error;

use super::{read_listing, tidy};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A title and notes may stand above the header.
const MAX_LINES_ABOVE_HEADER: usize = 100;

/// As in a spreadsheet. Finding columns by name takes time that grows with the square of this.
const MAX_COLUMNS: usize = 16_384;

/// A file with a header, whatever its separator and encoding.
pub struct Table {
    path: PathBuf,
    /// The columns' names in lowercase.
    pub header: Vec<String>,
    /// Those under the header that are not empty.
    pub rows: Vec<TableRow>,
}

/// One row.
pub struct TableRow {
    /// The line of the file on which the row starts.
    pub line: usize,
    /// Its cells, trimmed.
    pub cells: Vec<String>,
}

impl TableRow {
    /// The cell's text, unless it is empty.
    pub fn get(&self, column: Option<usize>) -> Option<&str> {
        self.cells.get(column?).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// The cell's number, written with a decimal point or comma.
    pub fn number(&self, column: usize) -> Result<f64, String> {
        let cell = self.get(Some(column)).unwrap_or_default();
        number(cell).ok_or_else(|| format!("`{cell}` is not a number"))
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
        if header.len() > MAX_COLUMNS {
            return Err(Error::file(
                path,
                format!("it has over the limit of {MAX_COLUMNS} columns"),
            ));
        }
        let repeats_header =
            |row: &TableRow| row.cells.iter().map(|cell| tidy(cell)).eq(header.iter().cloned());
        let rows: Vec<TableRow> =
            rows.filter(|row| !row.cells.is_empty() && !repeats_header(row)).collect();

        let mut named = header.iter().enumerate().filter(|(_, name)| !name.is_empty());
        if let Some((_, name)) = named.find(|(index, name)| header[..*index].contains(name)) {
            return Err(Error::file(path, format!("two columns are named `{name}`")));
        }
        Ok(Self { path: path.to_owned(), header, rows })
    }

    /// Calls `read` with each row, and gives a problem for each that it refuses or that has too many cells.
    pub fn for_each_row<'a>(
        &'a self,
        mut read: impl FnMut(&'a TableRow) -> Result<(), String>,
    ) -> Vec<String> {
        let mut check = |row: &'a TableRow| match (row.cells.len(), self.header.len()) {
            (cells, names) if cells > names => Err(format!(
                "the row has {cells} cells and the header {names}; a cell that holds the separator needs quotes"
            )),
            _ => read(row),
        };
        let problem = |row: &'a TableRow| {
            Some(format!("{}: line {}: {}", self.path.display(), row.line, check(row).err()?))
        };
        self.rows.iter().filter_map(problem).collect()
    }

    /// As [`Self::column`], for a column that must be there.
    pub fn required(&self, names: &[&str]) -> Result<usize, Error> {
        self.column(names)
            .ok_or_else(|| Error::file(&self.path, format!("there is no `{}` column", names[0])))
    }

    /// The column with the earliest of these names.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header.iter().position(|column| is_named(column, name)))
    }
}

/// A finite number, written with a decimal point or comma.
pub(crate) fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").replace('−', "-").parse().ok().filter(|number: &f64| number.is_finite())
}

/// Whether a lowercase column name is `name`, with a space, dash or underscore between words.
pub(crate) fn is_named(column: &str, name: &str) -> bool {
    spaced(column) == name
}

/// The name with spaces for its dashes and underscores.
pub(crate) fn spaced(name: &str) -> String {
    name.replace(['_', '-'], " ")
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
