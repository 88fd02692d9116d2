//! Lyrics for moodnet: files and tags to clean, timed lines, and those to word features.
//!
//! ```
//! use moodnet_lyrics::Lyrics;
//!
//! let lyrics = Lyrics::parse("[00:12.50]We’re dancin' in the sun", "song.lrc")?;
//! assert_eq!(lyrics.lines[0].start, Some(12.5));
//! assert_eq!(lyrics.words(), ["we're", "dancing", "in", "the", "sun"]);
//! # Ok::<(), moodnet_lyrics::LyricsError>(())
//! ```

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*COMPILED
    }};
}

mod chi_squared;
mod clean;
mod cover;
mod details;
mod error;
mod find;
mod language;
mod lrc;
mod lyrics;
mod screen;
mod subtitles;
mod tags;
mod text;
mod tokens;
mod translations;
mod vectors;
mod vocabulary;
mod word2vec;

pub use chi_squared::chi_squared;
pub use cover::Cover;
pub use details::Details;
pub use error::LyricsError;
pub use find::{Found, LyricsFinder, is_lyrics_file};
pub use language::Language;
pub use lyrics::{Line, Lyrics, MAX_LYRICS_BYTES};
pub use screen::Unusable;

pub use text::read_text;
pub use tokens::{SHAPE_COUNT, TEXT_VERSION, shape, tokenize};
pub use vectors::WordVectors;
pub use vocabulary::Vocabulary;
pub use word2vec::SkipGram;
