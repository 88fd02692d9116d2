//! Analyses as flat rows: one for each song and, with a timeline, one more for each moment.
//!
//! CSV, Parquet and Python's data frames all have these columns.

#[cfg(feature = "parquet")]
mod parquet;

use std::collections::HashSet;

use crate::model::Head;
use crate::{Analysis, Label, LabelKind, Model, Position};
#[cfg(feature = "parquet")]
pub use parquet::ParquetWriter;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    /// Text.
    Text,
    /// A time.
    Seconds,
    /// A number from -1 to 1, of 32 bits.
    Score,
    /// A number of 32 bits in the unit that it was trained on.
    Quantity,
}

/// One value of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// The song has none.
    Empty,
    /// In a column of text.
    Text(String),
    /// In any other column.
    Number(f64),
}

impl Cell {
    /// Its text, if it has any.
    pub fn into_text(self) -> Option<String> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Its number, if it has one.
    pub fn into_number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    fn text(text: Option<impl Into<String>>) -> Self {
        text.map(Into::into).filter(|text| !text.is_empty()).map_or(Self::Empty, Self::Text)
    }

    fn number(number: Option<impl Into<f64>>) -> Self {
        number.map_or(Self::Empty, |number| Self::Number(number.into()))
    }
}

/// The layout of a model's results.
///
/// ```
/// use moodnet::table::{Cell, Table};
/// use moodnet::{Model, Song};
///
/// let table = Table::new(Model::builtin(), false);
/// let song = Song::from_lyrics("Cold rain on the grave, and I cry alone with my sorrow")?;
/// let rows = table.rows(&Model::builtin().analyze(&song, false));
/// let mood = table.columns().iter().position(|(name, _)| name == "mood").unwrap();
/// assert_eq!(rows[0][mood], Cell::Text("sad".into()));
/// # Ok::<(), moodnet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table<'a> {
    heads: &'a [Head],
    timeline: bool,
    columns: Vec<(String, ColumnKind)>,
}

impl<'a> Table<'a> {
    /// With `timeline`, it has the columns `start` and `end`.
    pub fn new(model: &'a Model, timeline: bool) -> Self {
        let named = |names: &[&str], kind| -> Vec<(String, ColumnKind)> {
            names.iter().map(|name| ((*name).to_owned(), kind)).collect()
        };
        let mut columns = [
            named(&["path", "status"], ColumnKind::Text),
            named(
                if timeline { &["duration", "start", "end"] } else { &["duration"] },
                ColumnKind::Seconds,
            ),
            named(&["valence", "energy"], ColumnKind::Score),
        ]
        .concat();
        let last =
            named(&["lyrics_source", "language", "words", "notes", "error"], ColumnKind::Text);
        // A user's label set may be called `language`, and most readers ignore letter case.
        let mut taken: HashSet<String> =
            columns.iter().chain(&last).map(|(name, _)| name.clone()).collect();
        for (plain, kind) in model.heads.iter().flat_map(label_columns) {
            let (mut name, mut number) = (plain.clone(), 1);
            while !taken.insert(name.to_lowercase()) {
                number += 1;
                name = format!("{plain}_{number}");
            }
            columns.push((name, kind));
        }
        columns.extend(last);
        Self { heads: &model.heads, timeline, columns }
    }

    /// Each column's name, which no other has, and its kind.
    pub fn columns(&self) -> &[(String, ColumnKind)] {
        &self.columns
    }

    /// The song's row, and then its moments'.
    pub fn rows(&self, analysis: &Analysis) -> Vec<Vec<Cell>> {
        let row = |times: [Option<f64>; 2], position: Position, labels: &Labels| {
            let mut cells = vec![
                Cell::Text(analysis.path.clone()),
                Cell::Text(analysis.status.name().into()),
                Cell::number(analysis.duration),
            ];
            cells.extend(times.map(Cell::number).into_iter().filter(|_| self.timeline));
            cells.extend([position.valence, position.energy].map(Cell::number));
            cells.extend(
                self.heads.iter().flat_map(|head| label_cells(head, labels.get(&head.name))),
            );
            cells
        };
        let lyrics = analysis.lyrics.as_ref();
        let details = [
            lyrics.map(|lyrics| lyrics.source.clone()),
            lyrics.and_then(|lyrics| lyrics.language.clone()),
            lyrics.map(|lyrics| lyrics.words.join(" ")),
            Some(analysis.notes.join(". ")),
            analysis.error.clone(),
        ];
        let mut rows = vec![row([None; 2], analysis.position, &analysis.labels)];
        rows[0].extend(details.map(Cell::text));
        for moment in analysis.timeline.iter().flatten().filter(|_| self.timeline) {
            let mut cells =
                row([moment.start, moment.end].map(Some), moment.position, &moment.labels);
            cells.resize(self.columns.len(), Cell::Empty);
            rows.push(cells);
        }
        rows
    }
}

type Labels = indexmap::IndexMap<String, Label>;

fn label_columns(head: &Head) -> impl Iterator<Item = (String, ColumnKind)> {
    let kind = if has_best(head) { ColumnKind::Score } else { ColumnKind::Quantity };
    let scores = head.classes.iter().map(move |class| (format!("{}_{class}", head.name), kind));
    has_best(head).then(|| (head.name.clone(), ColumnKind::Text)).into_iter().chain(scores)
}

fn label_cells(head: &Head, label: Option<&Label>) -> impl Iterator<Item = Cell> {
    let scores =
        head.classes.iter().map(move |class| Cell::number(label.map(|label| label.scores[class])));
    has_best(head).then(|| Cell::text(label.map(|label| &label.best))).into_iter().chain(scores)
}

/// The largest of some quantities means nothing.
fn has_best(head: &Head) -> bool {
    head.kind != LabelKind::Number
}
