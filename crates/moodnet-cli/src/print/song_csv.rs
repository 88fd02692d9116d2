//! Analyses as CSV.

use moodnet::table::{Cell, ColumnKind, Table};
use moodnet::{Analysis, csv_record, spreadsheet_text};

pub fn header(table: &Table<'_>) -> Vec<u8> {
    csv_record(table.columns().iter().map(|(name, _)| spreadsheet_text(name)))
}

pub fn rows(table: &Table<'_>, analysis: &Analysis) -> Vec<u8> {
    let spelled = |(cell, (_, kind)): (Cell, &(String, ColumnKind))| match (cell, kind) {
        (Cell::Empty, _) => String::new(),
        (Cell::Text(text), _) => spreadsheet_text(&text),
        (Cell::Number(seconds), ColumnKind::Seconds) => format!("{seconds:.3}"),
        (Cell::Number(quantity), ColumnKind::Quantity) => (quantity as f32).to_string(),
        (Cell::Number(score), _) => format!("{score:.4}"),
    };
    let record = |row: Vec<Cell>| csv_record(row.into_iter().zip(table.columns()).map(spelled));
    table.rows(analysis).into_iter().flat_map(record).collect()
}
