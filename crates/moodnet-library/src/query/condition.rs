//! A filter's conditions, and their SQL. Users' text reaches `SQLite` only through functions.

use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};

use super::text::{contains, wheel_place};
use crate::column::Column;
use crate::scores::Packed;
use crate::shapes::Region;
use crate::{Filter, Label, Result};

/// Stands for the score that [`Test::Score`] means.
pub const SCORE: &str = "{score}";

type OfText = dyn Fn(&[u8]) -> bool + Send + Sync;
type OfPath = dyn Fn(&[u8], &[u8]) -> bool + Send + Sync;

/// A track that lacks the value fails it.
#[derive(Clone)]
pub enum Test {
    /// Both ends count.
    Within(Column, [f64; 2]),
    /// Likewise, for the wanted labels' highest score, or else the mood's.
    Score([f64; 2]),
    /// Each of these folded texts is in one of the columns.
    Contains(Vec<Column>, Vec<String>),
    Text(Column, Arc<OfText>),
    /// Of the folder and the name.
    Path(Arc<OfPath>),
    Label(Label),
    Inside(Arc<Region>),
}

/// Any of some tests, or none of them.
#[derive(Clone)]
pub struct Condition {
    pub choices: Vec<Test>,
    pub is_negated: bool,
}

/// The highest of these labels' scores, or NaN.
pub fn wanted_score(labels: &[Label], score_at: impl Fn(usize) -> f32) -> f32 {
    labels.iter().map(|label| label.score(&score_at)).fold(f32::NAN, f32::max)
}

fn flags() -> FunctionFlags {
    FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC
}

fn bytes<'a>(call: &'a Context<'_>, place: usize) -> Option<&'a [u8]> {
    call.get_raw(place).as_bytes().ok()
}

fn scores<'a>(call: &'a Context<'_>) -> impl Fn(usize) -> f32 + 'a {
    let packed = Packed::new(bytes(call, 0).unwrap_or_default());
    move |place| packed.at(place)
}

/// An SQL function that is yet to be made.
struct Function<'a> {
    database: &'a Connection,
    name: String,
}

impl Function<'_> {
    /// Makes it, and gives its call.
    fn of(
        self,
        columns: &[Column],
        test: impl Fn(&Context<'_>) -> Option<bool> + Send + 'static,
    ) -> Result<String> {
        let run = move |call: &mut Context<'_>| Ok(test(call) == Some(true));
        self.database.create_scalar_function(self.name.as_str(), -1, flags(), run)?;
        let columns: Vec<&str> = columns.iter().map(|column| column.sql()).collect();
        Ok(format!("{}({})", self.name, columns.join(", ")))
    }
}

impl Test {
    pub fn equals(column: Column, value: usize) -> Self {
        Self::Within(column, [value as f64; 2])
    }

    fn sql(self, function: Function<'_>) -> Result<String> {
        let within =
            |value: &str, [low, high]: [f64; 2]| format!("{value} BETWEEN {low:e} AND {high:e}");
        match self {
            Self::Within(column, range) => Ok(within(column.sql(), range)),
            Self::Score(range) => Ok(within(SCORE, range)),
            Self::Contains(columns, parts) => function.of(&columns, move |call| {
                let texts = || (0..call.len()).filter_map(|place| bytes(call, place));
                Some(parts.iter().all(|part| texts().any(|text| contains(text, part))))
            }),
            Self::Text(column, test) => {
                function.of(&[column], move |call| Some(test(bytes(call, 0)?)))
            }
            Self::Path(test) => function.of(&[Column::Folder, Column::Name], move |call| {
                Some(test(bytes(call, 0)?, bytes(call, 1)?))
            }),
            Self::Label(label) => {
                function.of(&[Column::Scores], move |call| Some(label.fits(scores(call))))
            }
            Self::Inside(region) => function.of(&[Column::Valence, Column::Energy], move |call| {
                Some(region.contains([call.get(0).ok()?, call.get(1).ok()?]))
            }),
        }
    }
}

impl Filter {
    /// The conditions, whose functions it gives the connection. `after` is more SQL, which may use [`SCORE`].
    pub(crate) fn sql(&self, database: &Connection, after: &str) -> Result<String> {
        let (mut conditions, mut numbers) = (Vec::new(), 0..);
        for Condition { choices, is_negated } in &self.conditions {
            let choices = choices.iter().cloned().zip(&mut numbers).map(|(test, number)| {
                test.sql(Function { database, name: format!("test{number}") })
            });
            let any = choices.collect::<Result<Vec<_>>>()?.join(" OR ");
            let any = if any.is_empty() { "FALSE" } else { &any };
            conditions.push(format!("({any}){}", if *is_negated { " IS NOT TRUE" } else { "" }));
        }
        conditions.push(if self.has_status { "TRUE" } else { Column::HasMood.sql() }.into());
        let labels = self.labels.clone();
        database.create_scalar_function("wanted_score", 1, flags(), move |call| {
            Ok(wanted_score(&labels, scores(call)))
        })?;
        database.create_scalar_function("wheel_place", 1, flags(), |call| {
            Ok(call.get_raw(0).as_str().ok().and_then(wheel_place))
        })?;
        let score = if self.labels.is_empty() { "score" } else { "wanted_score(scores)" };
        Ok(format!("{} {after}", conditions.join(" AND ")).replace(SCORE, score))
    }
}
