//! The tracks of an index in memory, column by column. A query takes a millisecond here, and fifty in `SQLite`.

mod connections;
mod live;
mod selection;
#[cfg(test)]
mod tests;
mod texts;

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::column::{Cells, Column, StoredCells};
use crate::scores::{Packed, PackedScore, narrowed};
use crate::{Filter, Index, Labels, Result, SoundId};
pub use live::{LiveIndex, Snapshot};
pub use selection::Selection;
use texts::Texts;

/// So many of each track's scores are held apart too, because most queries read only those of the first sets.
const FRONT: usize = 10;
const BUCKET_BITS: u32 = 14;
const COLUMNS: usize = Column::ALL.len();
/// The texts that are searched or sorted by.
const QUERIED: [Column; 6] = [
    Column::Title,
    Column::Artist,
    Column::Album,
    Column::Genre,
    Column::Language,
    Column::NameIfUntagged,
];
const OTHER_TEXTS: [Column; 4] = [Column::Folder, Column::Name, Column::Error, Column::Key];

/// Its rows are in the order of their paths.
pub struct Catalog {
    pub labels: Labels,
    /// NaN where a track has none. A column of another type is empty here.
    numbers: [Vec<f64>; COLUMNS],
    texts: [Texts; COLUMNS],
    sounds: Vec<Option<SoundId>>,
    /// Each sound with its row, sorted.
    by_sound: Vec<(SoundId, u32)>,
    /// Where those start that share their top bits. Sounds are hashes, so each has few.
    bucket_starts: Vec<u32>,
    has_mood: Vec<bool>,
    has_scores: Vec<bool>,
    scores: Vec<PackedScore>,
    fronts: Vec<[PackedScore; FRONT]>,
    score_count: usize,
}

impl Catalog {
    pub fn load(index: &Index) -> Result<Self> {
        let labels = index.stored_labels()?;
        // Columns that grew by doubling would leave as much memory again behind them.
        let count = index.count(&Filter::default().with_any_status(), "")?;
        let mut catalog = Self {
            score_count: labels.score_count(),
            scores: Vec::with_capacity(count * labels.score_count()),
            labels,
            numbers: <_>::default(),
            texts: <_>::default(),
            sounds: Vec::with_capacity(count),
            by_sound: Vec::new(),
            bucket_starts: Vec::new(),
            has_mood: Vec::new(),
            has_scores: Vec::new(),
            fronts: Vec::with_capacity(count),
        };
        let texts = [&QUERIED[..], &OTHER_TEXTS].concat();
        let others = [&texts[..], &[Column::Sound, Column::Scores, Column::HasMood]].concat();
        let numbers: Vec<_> =
            Column::ALL.iter().filter(|column| !others.contains(column)).collect();
        for &&column in &numbers {
            catalog.numbers[column as usize].reserve_exact(count);
        }
        let last = Column::ALL[COLUMNS - 1];
        let sql = format!("SELECT {} FROM tracks ORDER BY folder, name, part", last.sql_up_to());
        let mut query = index.database.prepare(&sql)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let cells = StoredCells { row, last };
            for &&column in &numbers {
                catalog.numbers[column as usize].push(cells.number(column).unwrap_or(f64::NAN));
            }
            for &column in &texts {
                catalog.texts[column as usize].push(cells.bytes(column));
            }
            catalog.push_scores(cells.scores());
            catalog.has_mood.push(cells.number(Column::HasMood) > Some(0.0));
            catalog.sounds.push(cells.sound());
        }
        for column in QUERIED {
            catalog.texts[column as usize].prepare_queries();
        }
        let known =
            catalog.sounds.iter().zip(0..).filter_map(|(sound, row)| Some(((*sound)?, row)));
        catalog.by_sound = known.collect();
        catalog.by_sound.sort_unstable();
        let start = |bucket| {
            catalog.by_sound.partition_point(|(sound, _)| bucket_of(*sound) < bucket) as u32
        };
        catalog.bucket_starts = (0..=1 << BUCKET_BITS).map(start).collect();
        Ok(catalog)
    }

    fn push_scores(&mut self, scores: Option<Packed<'_>>) {
        let (own, absent) = (scores.map_or(&[][..], |packed| packed.all), narrowed(f32::NAN));
        let end = self.scores.len() + self.score_count;
        self.scores.extend_from_slice(own);
        self.scores.resize(end, absent);
        self.fronts.push(std::array::from_fn(|place| own.get(place).copied().unwrap_or(absent)));
        self.has_scores.push(scores.is_some());
    }

    /// They are NaN for a track without any.
    #[inline]
    fn scores_of(&self, row: usize) -> Packed<'_> {
        Packed {
            all: &self.scores[row * self.score_count..][..self.score_count],
            front: &self.fronts[row],
        }
    }

    fn rows_of(&self, sound: SoundId) -> impl Iterator<Item = usize> {
        let [start, end] = [0, 1].map(|next| self.bucket_starts[bucket_of(sound) + next] as usize);
        let own = self.by_sound[start..end].iter().filter(move |(other, _)| *other == sound);
        own.map(|(_, row)| *row as usize)
    }
}

fn bucket_of(sound: SoundId) -> usize {
    (sound.0 >> (u64::BITS - BUCKET_BITS)) as usize
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct HeldCells<'a> {
    catalog: &'a Catalog,
    row: usize,
}

impl Cells for HeldCells<'_> {
    fn number(&self, column: Column) -> Option<f64> {
        Some(self.catalog.numbers[column as usize][self.row]).filter(|number| !number.is_nan())
    }

    fn bytes(&self, column: Column) -> Option<&[u8]> {
        self.catalog.texts[column as usize].get(self.row)
    }

    fn sound(&self) -> Option<SoundId> {
        self.catalog.sounds[self.row]
    }

    fn scores(&self) -> Option<Packed<'_>> {
        self.catalog.has_scores[self.row].then(|| self.catalog.scores_of(self.row))
    }
}
