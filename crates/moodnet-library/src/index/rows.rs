//! Writes tracks' rows.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Feature, Index, store_feature};
use crate::labels::Settled;
use crate::stamp::Stamp;
use crate::{Labels, Result, SoundId, Track};

/// All that a file's tracks were made from, but for the model.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileState {
    pub stamp: Stamp,
    pub lyrics_stamp: i64,
    /// Of its part of a cue sheet beside it.
    pub cue_hash: i64,
}

impl FileState {
    pub const COLUMNS: &str = "size, modified, changed, lyrics_stamp, cue_hash";

    pub fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let stamp = Stamp { size: row.get(0)?, modified: row.get(1)?, changed: row.get(2)? };
        Ok(Self { stamp, lyrics_stamp: row.get(3)?, cue_hash: row.get(4)? })
    }
}

impl Index {
    pub(crate) fn file_state(&self, key: &[Vec<u8>; 2]) -> Result<Option<FileState>> {
        let sql =
            format!("SELECT {} FROM tracks WHERE folder = ? AND name = ?", FileState::COLUMNS);
        Ok(self
            .database
            .prepare_cached(&sql)?
            .query_row(key.each_ref(), FileState::from_row)
            .optional()?)
    }
}

/// What a scan learned of one track. Its mood is yet to be settled.
#[derive(Default)]
pub struct Finding {
    pub track: Track,
    /// The model's packed scores, or none.
    pub opinion: Vec<u8>,
    pub words_hash: i64,
    /// Whether its error may pass without a change to the file.
    pub is_retried: bool,
    /// Those that the index lacks.
    pub features: Vec<Feature>,
}

impl Finding {
    pub fn settled(&self, database: &Connection, labels: &Labels) -> Result<Settled> {
        Ok(labels.settle(
            &self.opinion,
            &self.track.id.map_or(Ok(Vec::new()), |id| corrections(database, id))?,
        ))
    }

    pub fn store(
        &self,
        database: &Connection,
        labels: &Labels,
        [folder, name]: &[Vec<u8>; 2],
        state: FileState,
    ) -> Result<()> {
        let Track {
            part, start, duration, id, status, error, details, has_lyrics, language, ..
        } = &self.track;
        let settled = self.settled(database, labels)?;
        let (mood, score) = settled.mood.map(|(class, score)| (class as u32, score)).unzip();
        let sql = format!("INSERT INTO tracks VALUES (?, ?, ?, TRUE{})", ", ?".repeat(27));
        database.prepare_cached(&sql)?.execute(params![
            folder,
            name,
            part,
            *status as u8,
            mood,
            score,
            settled.position.valence,
            settled.position.energy,
            duration,
            error,
            id,
            settled.scores,
            settled.opinion,
            start,
            has_lyrics,
            language,
            details.year,
            details.bpm,
            details.key,
            details.artist,
            details.album,
            details.genre,
            details.title,
            self.is_retried,
            state.stamp.size,
            state.stamp.modified,
            state.stamp.changed,
            state.lyrics_stamp,
            state.cue_hash,
            self.words_hash,
        ])?;
        id.iter().try_for_each(|id| {
            self.features.iter().try_for_each(|feature| store_feature(database, *id, feature))
        })
    }
}

fn corrections(database: &Connection, sound: SoundId) -> Result<Vec<(String, String)>> {
    let mut query =
        database.prepare_cached("SELECT label_set, label FROM corrections WHERE sound = ?")?;
    Ok(query.query_map([sound], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?)
}

/// Brings each track with this audio in line with its corrections.
pub fn settle_sound(database: &Connection, labels: &Labels, sound: SoundId) -> Result<()> {
    let mut query = database.prepare_cached(
        "SELECT DISTINCT coalesce(opinion, scores, x'') FROM tracks WHERE sound = ?",
    )?;
    let opinions: Vec<Vec<u8>> =
        query.query_map([sound], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    let mut update = database.prepare_cached(
        "UPDATE tracks SET mood = ?, score = ?, valence = ?, energy = ?, scores = ?, opinion = ?
         WHERE sound = ? AND coalesce(opinion, scores, x'') = ?",
    )?;
    let corrections = corrections(database, sound)?;
    for opinion in opinions {
        let settled = labels.settle(&opinion, &corrections);
        let (mood, score) = settled.mood.map(|(class, score)| (class as u32, score)).unzip();
        let position = settled.position;
        update.execute(params![
            mood,
            score,
            position.valence,
            position.energy,
            settled.scores,
            settled.opinion,
            sound,
            opinion
        ])?;
    }
    Ok(())
}
