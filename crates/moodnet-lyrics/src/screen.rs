//! Tells lyrics from the other text that is found in their place.

use std::collections::HashSet;

use crate::{Line, tokenize};

const MIN_DISTINCT_WORDS: usize = 4;
/// Notices are shorter than this.
const MAX_NOTICE_WORDS: usize = 45;

/// The stem of "instrumental" or "no words" in many languages, and sites' apologies.
const NOTICES: &[&str] = &[
    "instrumenteel",
    "strumenta",
    "enstrüman",
    "hangszeres",
    "инструмент",
    "інструмент",
    "без слов",
    "ορχηστρικ",
    "纯音乐",
    "純音樂",
    "純音楽",
    "没有填词",
    "沒有填詞",
    "无歌词",
    "無歌詞",
    "暂无",
    "暫無",
    "インスト",
    "歌詞なし",
    "歌詞はありません",
    "연주곡",
    "가사가 없",
    "가사 없",
    "không lời",
    "บรรเลง",
    "موسيقى فقط",
    "sin letra",
    "sem letra",
    "sans paroles",
    "pas de paroles",
    "ohne text",
    "kein songtext",
    "senza testo",
    "no lyrics",
    "lyrics not",
    "lyrics for this",
    "lyrics are not",
    "these lyrics yet",
    "display these lyrics",
    "lyrics unavailable",
    "lyrics coming",
    "not found",
    "no results",
    "downloaded from",
];
/// Lines that ripping and analysis programs write.
const LOG_MARKS: &[&str] = &[
    "exact audio copy",
    "extraction logfile",
    "x lossless decoder",
    "accuraterip",
    "copy crc",
    "cueripper",
    "dbpoweramp",
    "foobar2000",
    "official dr value",
    "cdparanoia",
    "aucdtect",
    "index 01 ",
];
/// What remains of a sung syllable once its doubled letters are merged.
const VOCABLES: &[&str] = &[
    "a", "ah", "aha", "ay", "ba", "bop", "da", "de", "di", "do", "du", "dum", "eh", "ha", "hey",
    "hm", "ho", "huh", "la", "lo", "m", "mhm", "na", "nah", "o", "oh", "pa", "ra", "sha", "ta",
    "tra", "uh", "whoa", "wo", "woah", "woh", "ya", "ye", "yeah", "yeh", "啦", "ら", "ラ", "ля",
    "라",
];

/// Why a text says nothing about the song's mood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    /// A notice such as "Instrumental".
    #[error("it is a placeholder, not lyrics")]
    Placeholder,
    /// Hardly any words, or only syllables such as "la la la".
    #[error("it has too few real words")]
    TooFewWords,
    /// A rip log, a track list or release notes.
    #[error("it is a log or a list, not lyrics")]
    NotLyrics,
}

/// Judges the text as it was read, and the lines that cleaning left of it.
pub(crate) fn check(text: &str, lines: &[Line]) -> Option<Unusable> {
    let lowercase = text.to_lowercase();
    if LOG_MARKS.iter().any(|mark| lowercase.contains(mark)) || is_mostly_fields(lines) {
        return Some(Unusable::NotLyrics);
    }
    let words = || lines.iter().flat_map(|line| tokenize(&line.text));
    let is_notice = |text: &str| NOTICES.iter().any(|notice| text.contains(notice));
    if lines.len() <= 4
        && words().nth(MAX_NOTICE_WORDS).is_none()
        && (lines.iter().any(|line| is_notice(&line.text.to_lowercase()))
            || (lines.is_empty() && is_notice(&lowercase)))
    {
        return Some(Unusable::Placeholder);
    }
    let mut distinct = HashSet::new();
    let mut real_words = words().filter(|word| !is_vocable(word));
    let has_enough =
        real_words.any(|word| distinct.insert(word) && distinct.len() >= MIN_DISTINCT_WORDS);
    (!has_enough).then_some(Unusable::TooFewWords)
}

/// Whether most lines are like "03. Some Title", "Peak level 98%" or "Genre: Rock". Numbered verses
/// are not in title case, and a duet repeats its labels.
fn is_mostly_fields(lines: &[Line]) -> bool {
    let mut labels = HashSet::new();
    let has_figure = |text: &str| text.contains(|letter: char| letter.is_ascii_digit());
    let fields = lines.iter().filter(|line| {
        let (first, rest) = line.text.split_once(' ').unwrap_or((&line.text, ""));
        let is_title =
            !rest.split(' ').any(|word| word.len() > 3 && word.starts_with(char::is_lowercase));
        let label = line
            .text
            .split_once(": ")
            .map(|(label, _)| label)
            .filter(|label| label.split(' ').count() <= 2);
        (has_figure(first) && is_title && rest.split(' ').count() <= 6)
            || (has_figure(rest) && rest.contains([':', '=', '|', '%']))
            || label.is_some_and(|label| labels.insert(label))
    });
    lines.len() >= 3 && fields.count() * 2 > lines.len()
}

fn is_vocable(word: &str) -> bool {
    let mut letters: Vec<char> = word.chars().collect();
    letters.dedup();
    let merged: String = letters.into_iter().collect();
    VOCABLES.iter().any(|syllable| merged.trim_start_matches(syllable).is_empty())
}
