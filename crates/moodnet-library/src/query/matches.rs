//! The tracks that a filter takes, from a catalog if the index has one and else from its file.

use moodnet::Position;

use crate::catalog::Selection;
use crate::column::{Column, StoredCells};
use crate::scores::Packed;
use crate::{Filter, Index, LibraryError, Page, Result, SoundId, Track};

/// The tracks that a filter takes.
pub struct Matches<'a> {
    index: &'a Index,
    filter: &'a Filter,
    held: Option<Selection<'a>>,
}

/// The little that is read of every matching track, for a map or while the best are looked for.
pub struct Candidate<'a> {
    /// Its audio.
    pub sound: SoundId,
    /// Its valence and energy.
    pub position: Position,
    /// Its best label's place in the main set.
    pub mood: Option<u32>,
    pub(crate) scores: Packed<'a>,
}

impl Index {
    /// The matching tracks, to be counted or read.
    pub fn matches<'a>(&'a self, filter: &'a Filter) -> Matches<'a> {
        let held = self.catalog.as_deref().map(|catalog| catalog.select(filter));
        Matches { index: self, filter, held }
    }
}

impl Matches<'_> {
    /// How many there are.
    pub fn count(&self) -> Result<usize> {
        match &self.held {
            Some(selection) => Ok(selection.count()),
            None => self.index.count(self.filter, ""),
        }
    }

    /// Some of them, in order.
    pub fn tracks(&self, page: &Page) -> Result<Vec<Track>> {
        if let Some(selection) = &self.held {
            return Ok(selection.tracks(page));
        }
        let mut tracks = Vec::new();
        self.index.for_each_track(self.filter, page, |track| {
            tracks.push(track);
            Ok::<_, LibraryError>(())
        })?;
        Ok(tracks)
    }

    /// Those that are there and have a mood, in the order of their paths.
    pub fn for_each_candidate(&self, mut take: impl FnMut(Candidate<'_>)) -> Result<()> {
        if let Some(selection) = &self.held {
            selection.for_each_candidate(take);
            return Ok(());
        }
        let mut query = self.prepare("valence, energy, mood, sound, scores", "")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            take(Candidate {
                position: Position { valence: row.get(0)?, energy: row.get(1)? },
                mood: row.get(2)?,
                sound: row.get(3)?,
                scores: Packed::new(row.get_ref(4)?.as_blob().unwrap_or_default()),
            });
        }
        Ok(())
    }

    /// The first such track of each of these sounds that has one, in their order.
    pub fn tracks_of(&self, sounds: impl IntoIterator<Item = SoundId>) -> Result<Vec<Track>> {
        if let Some(selection) = &self.held {
            return Ok(sounds.into_iter().filter_map(|sound| selection.track_of(sound)).collect());
        }
        let (last, mut tracks) = (Column::Scores, Vec::new());
        let mut query = self.prepare(&last.sql_up_to(), "AND sound = ? LIMIT 1")?;
        for sound in sounds {
            let mut rows = query.query([sound])?;
            tracks.extend(rows.next()?.map(|row| Track::from_cells(&StoredCells { row, last })));
        }
        Ok(tracks)
    }

    fn prepare(&self, columns: &str, after: &str) -> Result<rusqlite::Statement<'_>> {
        let (database, after) =
            (&self.index.database, format!("AND {} {after}", Column::HasMood.sql()));
        let conditions = self.filter.sql(database, &after)?;
        Ok(database.prepare(&format!("SELECT {columns} FROM tracks WHERE {conditions}"))?)
    }
}
