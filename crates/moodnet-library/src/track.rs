//! One song of the library.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use moodnet::Position;
use moodnet_lyrics::Details;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};

use crate::column::{Cells, Column};
use crate::paths::path_of;
use crate::scores::Packed;

/// Names a track's audio, wherever the file is and whatever its tags say. It is shown as `t` and 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SoundId(pub u64);

impl fmt::Display for SoundId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The letter keeps a spreadsheet from taking it for a number.
        write!(formatter, "t{:016x}", self.0)
    }
}

impl FromStr for SoundId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let digits = text.strip_prefix(['t', 'T']).filter(|digits| digits.len() == 16).ok_or(())?;
        u64::from_str_radix(digits, 16).map(Self).map_err(drop)
    }
}

impl rusqlite::ToSql for SoundId {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.0.cast_signed().to_sql(target)
    }
}

impl FromSql for SoundId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(value.as_i64()?.cast_unsigned()))
    }
}

/// What the last scan made of a track. The index holds these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TrackStatus {
    /// It has scores.
    #[default]
    Ok = 0,
    /// There is nothing to hear.
    Silent = 1,
    /// There are under 3 s of sound.
    TooShort = 2,
    /// It could not be analysed.
    Error = 3,
    /// The model has changed, and the scan that scores it again has not reached it.
    Pending = 4,
    /// Its file was not there.
    Missing = 5,
}

impl TrackStatus {
    /// In the order of their numbers.
    pub const ALL: [Self; 6] =
        [Self::Ok, Self::Silent, Self::TooShort, Self::Error, Self::Pending, Self::Missing];

    fn numbered(number: usize) -> Self {
        Self::ALL.get(number).copied().unwrap_or(Self::Error)
    }

    /// Its name in output and in filters.
    pub fn name(self) -> &'static str {
        ["ok", "silent", "too-short", "error", "pending", "missing"][self as usize]
    }
}

impl FromSql for TrackStatus {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self::numbered(value.as_i64()? as usize))
    }
}

/// A file, or one track of a file with a cue sheet.
#[derive(Clone, Debug, Default)]
pub struct Track {
    /// The file's folder and then its name.
    pub(crate) path: Vec<u8>,
    /// Its number among its file's tracks, or 0 if it is the whole file.
    pub part: u32,
    /// Where it starts in its file, in seconds, unless it is the whole file.
    pub start: Option<f64>,
    /// Its length in seconds.
    pub duration: Option<f64>,
    /// `None` if the file could not be read.
    pub id: Option<SoundId>,
    /// How its scan ended.
    pub status: TrackStatus,
    /// Why it has [`TrackStatus::Error`].
    pub error: Option<String>,
    /// What its tags or its cue sheet say.
    pub details: Details,
    /// Whether usable lyrics were found, in whichever language.
    pub has_lyrics: bool,
    /// Their ISO 639-3 code.
    pub language: Option<String>,
    /// The best label of the model's main set, as its place in that set, and its score.
    pub mood: Option<(usize, f32)>,
    /// Its valence and energy.
    pub position: Position,
    /// Whether any label was set by hand.
    pub is_corrected: bool,
    /// A score for each label of each set in turn. A set that could not be scored has NaN.
    pub scores: Vec<f32>,
}

impl Track {
    /// Its stretch of its file, in seconds.
    pub fn seconds(&self) -> Range<f64> {
        self.start
            .zip(self.duration)
            .map_or(moodnet_audio::WHOLE, |(start, length)| start..start + length)
    }

    /// Its file.
    pub fn path(&self) -> PathBuf {
        path_of(self.path.clone())
    }

    /// NaN if it has none.
    pub(crate) fn score_at(&self, place: usize) -> f32 {
        self.scores.get(place).copied().unwrap_or(f32::NAN)
    }

    pub(crate) fn from_cells(cells: &impl Cells) -> Self {
        let float = |column| cells.number(column).map(|number| number as f32);
        let flag = |column| cells.number(column) > Some(0.0);
        let text = |column| String::from_utf8(cells.bytes(column)?.into()).ok();
        Self {
            path: [Column::Folder, Column::Name]
                .map(|column| cells.bytes(column).unwrap_or_default())
                .concat(),
            part: cells.number(Column::Part).unwrap_or(0.0) as u32,
            start: cells.number(Column::Start),
            duration: cells.number(Column::Duration),
            id: cells.sound(),
            status: TrackStatus::numbered(cells.number(Column::Status).unwrap_or(0.0) as usize),
            error: text(Column::Error),
            details: Details {
                title: text(Column::Title),
                artist: text(Column::Artist),
                album: text(Column::Album),
                genre: text(Column::Genre),
                year: cells.number(Column::Year).map(|year| year as u16),
                bpm: float(Column::Bpm),
                key: text(Column::Key),
            },
            has_lyrics: flag(Column::HasLyrics),
            language: text(Column::Language),
            mood: cells.number(Column::Mood).map(|mood| mood as usize).zip(float(Column::Score)),
            position: Position { valence: float(Column::Valence), energy: float(Column::Energy) },
            is_corrected: flag(Column::IsCorrected),
            scores: cells.scores().map(Packed::to_vec).unwrap_or_default(),
        }
    }
}
