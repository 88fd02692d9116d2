//! What queries read of a track, from the index's file or from a catalog in memory.

use rusqlite::Row;
use rusqlite::types::ValueRef;

use crate::SoundId;
use crate::scores::Packed;

macro_rules! columns {
    ($($name:ident: $sql:literal),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Column { $($name),* }

        impl Column {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn sql(self) -> &'static str {
                match self { $(Self::$name => $sql),* }
            }
        }
    };
}

// A brief track needs those up to `Error`, a whole one those up to `Scores`, and only filters the rest.
columns! {
    Folder: "folder",
    Name: "name",
    Part: "part",
    Status: "iif(is_present, status, 5)",
    Mood: "mood",
    Score: "score",
    Valence: "valence",
    Energy: "energy",
    Duration: "duration",
    Error: "error",
    Start: "start",
    Title: "title",
    Artist: "artist",
    Album: "album",
    Genre: "genre",
    Year: "year",
    Bpm: "bpm",
    Key: "key",
    HasLyrics: "has_lyrics",
    Language: "language",
    IsCorrected: "(opinion IS NOT NULL)",
    Sound: "sound",
    Scores: "scores",
    HasMood: "(is_present AND scores IS NOT NULL)",
    NameIfUntagged: "iif(title IS NULL OR artist IS NULL, name, NULL)",
}

impl Column {
    /// What a search looks in.
    pub const SEARCHED: [Self; 4] = [Self::Title, Self::Artist, Self::Album, Self::NameIfUntagged];

    /// This and all before it, for a `SELECT`.
    pub fn sql_up_to(self) -> String {
        let columns = Self::ALL[..=self as usize].iter().map(|column| column.sql());
        columns.collect::<Vec<_>>().join(", ")
    }
}

/// One track's values. Each is `None` if the track lacks it, or if it is of another type.
pub trait Cells {
    fn number(&self, column: Column) -> Option<f64>;
    fn bytes(&self, column: Column) -> Option<&[u8]>;
    fn sound(&self) -> Option<SoundId>;
    fn scores(&self) -> Option<Packed<'_>>;
}

/// A row that has the columns up to `last`.
pub struct StoredCells<'a> {
    pub row: &'a Row<'a>,
    pub last: Column,
}

impl StoredCells<'_> {
    fn get(&self, column: Column) -> Option<ValueRef<'_>> {
        (column <= self.last).then(|| self.row.get_ref(column as usize).ok())?
    }
}

impl Cells for StoredCells<'_> {
    fn number(&self, column: Column) -> Option<f64> {
        match self.get(column)? {
            ValueRef::Integer(number) => Some(number as f64),
            ValueRef::Real(number) => Some(number),
            _ => None,
        }
    }

    fn bytes(&self, column: Column) -> Option<&[u8]> {
        self.get(column)?.as_bytes().ok()
    }

    fn sound(&self) -> Option<SoundId> {
        Some(SoundId(self.get(Column::Sound)?.as_i64().ok()?.cast_unsigned()))
    }

    fn scores(&self) -> Option<Packed<'_>> {
        self.bytes(Column::Scores).map(Packed::new)
    }
}
