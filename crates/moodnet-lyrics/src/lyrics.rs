use std::path::Path;

use crate::text::unify_line_ends;
use crate::{
    Language, LyricsError, Unusable, clean, lrc, read_text, screen, subtitles, tokenize,
    translations,
};

/// The most text that one song's lyrics may have, with repeated lines written out.
pub const MAX_LYRICS_BYTES: u64 = 4 << 20;

/// One line of lyrics.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// When it is sung, in seconds, if the lyrics are timed.
    pub start: Option<f64>,
    /// Its words, without stamps or markup.
    pub text: String,
}

impl Line {
    /// Its text, the same in any letter case and with any kind of apostrophe.
    pub fn plain_text(&self) -> String {
        crate::tokens::plain(&self.text)
    }

    /// The words of each of these lines that has any.
    pub fn words_of(lines: &[Self]) -> Vec<Vec<String>> {
        lines.iter().map(|line| tokenize(&line.text)).filter(|words| !words.is_empty()).collect()
    }
}

/// A song's lyrics, without credits, translations, section marks or a web page's leftovers.
#[derive(Clone, Debug, PartialEq)]
pub struct Lyrics {
    /// The file or tag that they came from.
    pub source: String,
    /// The lines in the order in which they are sung. Either all are timed or none.
    pub lines: Vec<Line>,
    /// Why they say nothing about the song, if so.
    pub unusable: Option<Unusable>,
}

impl Lyrics {
    /// Reads plain text, LRC, SRT or `WebVTT`, whatever the file's extension and encoding.
    pub fn read(path: &Path) -> Result<Self, LyricsError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::parse(&read_text(path, MAX_LYRICS_BYTES)?, &name)
    }

    /// Parses plain text, LRC, SRT or `WebVTT`.
    pub fn parse(text: &str, source: &str) -> Result<Self, LyricsError> {
        if text.len() as u64 > MAX_LYRICS_BYTES {
            return Err(LyricsError::TooLarge(MAX_LYRICS_BYTES));
        }
        let text = unify_line_ends(text.trim_start_matches('\u{feff}'));
        let lines = match subtitles::parse(&text) {
            Some(lines) => translations::without(clean::lines(lines)),
            None => match lrc::parse(&text)? {
                Some(lines) => lines,
                None => translations::without(clean::plain_text(&text)),
            },
        };
        Ok(Self { source: source.to_owned(), unusable: screen::check(&text, &lines), lines })
    }

    /// Every word in order, as [`tokenize`] writes them.
    pub fn words(&self) -> Vec<String> {
        self.words_by_line().concat()
    }

    /// The words of each line that has any.
    pub fn words_by_line(&self) -> Vec<Vec<String>> {
        Line::words_of(&self.lines)
    }

    /// The language of most of the text.
    pub fn language(&self) -> Option<Language> {
        Language::of(&self.lines)
    }
}
