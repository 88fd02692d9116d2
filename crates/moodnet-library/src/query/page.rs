//! The order of tracks, and which of them are given.

use std::str::FromStr;

use super::condition::SCORE;
use crate::column::Column;

/// What tracks are sorted by. Those that lack it come last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Path,
    /// The highest first.
    Score,
    Number(Column),
    /// With capitals from A to Z as small letters.
    Text(Column),
    /// Round the Camelot wheel.
    Key,
    /// Those with lyrics first.
    Lyrics,
}

const ORDERS: [(&str, Order); 16] = [
    ("path", Order::Path),
    ("folder", Order::Path),
    ("mood", Order::Number(Column::Mood)),
    ("score", Order::Score),
    ("valence", Order::Number(Column::Valence)),
    ("energy", Order::Number(Column::Energy)),
    ("artist", Order::Text(Column::Artist)),
    ("album", Order::Text(Column::Album)),
    ("title", Order::Text(Column::Title)),
    ("genre", Order::Text(Column::Genre)),
    ("year", Order::Number(Column::Year)),
    ("bpm", Order::Number(Column::Bpm)),
    ("key", Order::Key),
    ("language", Order::Text(Column::Language)),
    ("lyrics", Order::Lyrics),
    ("duration", Order::Number(Column::Duration)),
];

/// An order of tracks: from low to high, but the highest score and those with lyrics first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sort(pub(crate) Order);

impl Sort {
    /// What it is parsed from.
    pub fn names() -> impl Iterator<Item = &'static str> {
        ORDERS.iter().map(|(name, _)| *name)
    }
}

impl FromStr for Sort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = ORDERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|(_, order)| Self(*order)).ok_or(format!("there is no order `{text}`"))
    }
}

/// Which of the matching tracks are given, and in which order. Ties are in the order of their paths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    /// The order.
    pub sort: Sort,
    /// Whether it is turned round.
    pub is_reversed: bool,
    /// How many are passed over.
    pub offset: usize,
    /// The most tracks.
    pub limit: Option<usize>,
    /// Whether only a track's path, part, status, mood, position, duration and error are needed, which is faster.
    pub is_brief: bool,
}

impl Page {
    pub(crate) fn sql(&self) -> String {
        let way = if self.is_reversed { "DESC" } else { "ASC" };
        let by = |value: &str| format!("{value} {way} NULLS LAST, folder, name, part");
        let order = match self.sort.0 {
            Order::Path => format!("folder {way}, name {way}, part {way}"),
            Order::Score => by(&format!("-{SCORE}")),
            Order::Number(column) => by(column.sql()),
            Order::Text(column) => by(&format!("{} COLLATE NOCASE", column.sql())),
            Order::Key => by("wheel_place(key)"),
            Order::Lyrics => by("NOT has_lyrics"),
        };
        // With any LIMIT, even -1, SQLite sorts in a B-tree, which is slow for a whole library.
        let [offset, limit] = [self.offset, self.limit.unwrap_or(usize::MAX)]
            .map(|count| count.min(u32::MAX as usize));
        if offset == 0 && self.limit.is_none() {
            format!("ORDER BY {order}")
        } else {
            format!("ORDER BY {order} LIMIT {limit} OFFSET {offset}")
        }
    }
}
