//! Filters and sorts a catalog's rows, to the same result as the SQL.

use moodnet::Position;

use super::{Catalog, HeldCells};
use crate::column::Column;
use crate::query::{Condition, Order, Test, wanted_score, wheel_place};
use crate::{Candidate, Filter, Label, Page, SoundId, Track};

pub struct Selection<'a> {
    catalog: &'a Catalog,
    wanted: &'a [Label],
    is_taken: Vec<bool>,
}

fn merge(into: &mut [bool], others: Vec<bool>, join: impl Fn(bool, bool) -> bool) {
    into.iter_mut().zip(others).for_each(|(own, other)| *own = join(*own, other));
}

impl Catalog {
    pub fn select<'a>(&'a self, filter: &'a Filter) -> Selection<'a> {
        let is_taken =
            if filter.has_status { vec![true; self.sounds.len()] } else { self.has_mood.clone() };
        let mut selection = Selection { catalog: self, wanted: &filter.labels, is_taken };
        for Condition { choices, is_negated } in &filter.conditions {
            let passes = selection.any(choices.iter().map(|test| selection.passing(test)));
            merge(&mut selection.is_taken, passes, |own, passes| own && (passes != *is_negated));
        }
        selection
    }
}

impl Selection<'_> {
    fn any(&self, choices: impl Iterator<Item = Vec<bool>>) -> Vec<bool> {
        let mut passes = vec![false; self.is_taken.len()];
        choices.for_each(|choice| merge(&mut passes, choice, |own, other| own | other));
        passes
    }

    /// Rows that are out already may get either answer.
    fn passing(&self, test: &Test) -> Vec<bool> {
        let Catalog { numbers, texts, .. } = self.catalog;
        let within = |[low, high]: [f64; 2], value: f64| (low..=high).contains(&value);
        match test {
            Test::Within(column, range) => {
                numbers[*column as usize].iter().map(|value| within(*range, *value)).collect()
            }
            Test::Score(range) => self.each(|row| within(*range, self.score(row))),
            Test::Contains(columns, parts) => {
                let mut passes = self.is_taken.clone();
                for part in parts {
                    let found =
                        columns.iter().map(|column| texts[*column as usize].containing(part));
                    merge(&mut passes, self.any(found), |own, other| own & other);
                }
                passes
            }
            Test::Text(column, test) => texts[*column as usize].map(&**test),
            Test::Path(test) => self.each(|row| {
                let part = |column: Column| texts[column as usize].get(row).unwrap_or_default();
                test(part(Column::Folder), part(Column::Name))
            }),
            Test::Label(label) => self.each(|row| {
                let scores = self.catalog.scores_of(row);
                label.fits(|place| scores.at(place))
            }),
            Test::Inside(region) => self.each(|row| {
                let axis = |column: Column| numbers[column as usize][row] as f32;
                region.contains([axis(Column::Valence), axis(Column::Energy)])
            }),
        }
    }

    fn each(&self, test: impl Fn(usize) -> bool) -> Vec<bool> {
        self.is_taken.iter().enumerate().map(|(row, is_taken)| *is_taken && test(row)).collect()
    }

    fn score(&self, row: usize) -> f64 {
        if self.wanted.is_empty() {
            return self.catalog.numbers[Column::Score as usize][row];
        }
        let scores = self.catalog.scores_of(row);
        wanted_score(self.wanted, |place| scores.at(place)).into()
    }

    /// Without a branch, which would be a guess for each row.
    fn rows(&self) -> Vec<u32> {
        let (mut rows, mut count) = (vec![0; self.count() + 1], 0);
        for (is_taken, row) in self.is_taken.iter().zip(0..) {
            rows[count] = row;
            count += usize::from(*is_taken);
        }
        rows.truncate(count);
        rows
    }

    pub fn count(&self) -> usize {
        self.is_taken.iter().map(|is_taken| u32::from(*is_taken)).sum::<u32>() as usize
    }

    pub fn tracks(&self, page: &Page) -> Vec<Track> {
        let Catalog { numbers, texts, .. } = self.catalog;
        let rows = match page.sort.0 {
            Order::Path if page.is_reversed => self.rows().into_iter().rev().collect(),
            Order::Path => self.rows(),
            Order::Score => self.sorted(page, |row| -self.score(row)),
            Order::Number(column) => self.sorted(page, |row| numbers[column as usize][row]),
            Order::Lyrics => self.sorted(page, |row| -numbers[Column::HasLyrics as usize][row]),
            Order::Text(column) => self
                .sorted(page, |row| texts[column as usize].rank(row).map_or(f64::NAN, f64::from)),
            Order::Key => {
                let places =
                    texts[Column::Key as usize].map(|key| wheel_place(str::from_utf8(key).ok()?));
                self.sorted(page, |row| places[row].map_or(f64::NAN, f64::from))
            }
        };
        let rows = rows.into_iter().skip(page.offset).take(page.limit.unwrap_or(usize::MAX));
        rows.map(|row| self.track(row as usize)).collect()
    }

    /// At least the rows up to the page's end. NaN comes last either way.
    fn sorted(&self, page: &Page, key: impl Fn(usize) -> f64) -> Vec<u32> {
        let needed = page.limit.map_or(usize::MAX, |limit| page.offset.saturating_add(limit));
        let order = |a: &(f64, u32), b: &(f64, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let (sign, room) =
            (if page.is_reversed { -1.0 } else { 1.0 }, needed.saturating_mul(4).max(512));
        let (mut best, mut worst) = (Vec::new(), f64::INFINITY);
        for row in self.rows() {
            // Adding zero makes -0 into 0, and `min` makes NaN into the largest number.
            let key = (sign * key(row as usize) + 0.0).min(f64::MAX);
            if key < worst {
                best.push((key, row));
                if best.len() > room {
                    worst = best.select_nth_unstable_by(needed, order).1.0;
                    best.truncate(needed);
                }
            }
        }
        best.sort_unstable_by(order);
        best.into_iter().map(|(_, row)| row).collect()
    }

    #[inline]
    pub fn for_each_candidate(&self, mut take: impl FnMut(Candidate<'_>)) {
        let Catalog { numbers, sounds, has_mood, .. } = self.catalog;
        let [valence, energy, mood] = [Column::Valence, Column::Energy, Column::Mood]
            .map(|column| &numbers[column as usize][..]);
        for row in self.rows().into_iter().map(|row| row as usize) {
            let Some(sound) = sounds[row].filter(|_| has_mood[row]) else { continue };
            let get = |column: &[f64]| Some(column[row] as f32).filter(|number| !number.is_nan());
            take(Candidate {
                sound,
                position: Position { valence: get(valence), energy: get(energy) },
                mood: get(mood).map(|mood| mood as u32),
                scores: self.catalog.scores_of(row),
            });
        }
    }

    pub fn track_of(&self, sound: SoundId) -> Option<Track> {
        let mut rows = self.catalog.rows_of(sound);
        rows.find(|row| self.is_taken[*row] && self.catalog.has_mood[*row])
            .map(|row| self.track(row))
    }

    fn track(&self, row: usize) -> Track {
        Track::from_cells(&HeldCells { catalog: self.catalog, row })
    }
}
