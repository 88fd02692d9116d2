//! Removes what is written in lyrics files but is not sung.

use crate::Line;

/// A line of only these words, with [`SECTION_DETAILS`] at most, names a section.
const SECTION_WORDS: &[&str] = &[
    "bridge",
    "chorus",
    "coda",
    "hook",
    "instrumental",
    "interlude",
    "intro",
    "outro",
    "prechorus",
    "refrain",
    "repeat",
    "solo",
    "verse",
    "x",
];
const SECTION_DETAILS: &[&str] = &[
    "break", "fade", "final", "first", "four", "guitar", "last", "one", "piano", "post", "pre",
    "sax", "second", "three", "to", "two",
];
/// These make "label: name" a credit too, but are sung before "by".
const ROLE_WORDS: &[&str] = &[
    "acoustic",
    "backing",
    "bass",
    "drums",
    "electric",
    "engineer",
    "guitar",
    "guitars",
    "keyboard",
    "keyboards",
    "lead",
    "percussion",
    "piano",
    "recording",
    "strings",
    "studio",
    "violin",
];
/// A longer line is a whole song whose line ends were lost.
const MAX_CREDIT_BYTES: usize = 200;
const MAX_HEAD_LINES: usize = 40;
/// Words that make "label: name" or "label by name" a credit.
const CREDIT_WORDS: &[&str] = &[
    "album",
    "and",
    "arranged",
    "arrangement",
    "arranger",
    "artist",
    "author",
    "by",
    "composed",
    "composer",
    "composers",
    "copyright",
    "edited",
    "lrc",
    "lyric",
    "lyricist",
    "lyrics",
    "made",
    "mastered",
    "mastering",
    "mixed",
    "mixing",
    "music",
    "performed",
    "produced",
    "producer",
    "producers",
    "publisher",
    "s",
    "singer",
    "song",
    "songwriter",
    "songwriters",
    "source",
    "submitted",
    "synced",
    "title",
    "translated",
    "translation",
    "vocal",
    "vocals",
    "words",
    "writer",
    "writers",
    "written",
];
/// With "by" and no colon, "Made by hand" and "Words by the fire" could be sung.
const SUNG_BEFORE_BY: &[&str] = &["and", "made", "song", "words"];
/// Chinese, Japanese and Korean credits have one of these before the colon.
const CREDIT_CHARACTERS: &str =
    "词詞曲唱歌辑輯制製编編混音监監录錄琴他斯鼓声聲带帶行品译譯划劃筹籌작편";

/// Cleans untimed text, which is often copied from a lyrics site.
pub(crate) fn plain_text(text: &str) -> Vec<Line> {
    let text = without_page_head(text.trim());
    let advertisements = pattern!(
        r"(?i-u)(?:see [[:print:]]+ live)?get tickets as low as \$\d+|you might also like|<br ?/?>|[\d.]*k?embed$"
    );
    let text = advertisements.replace_all(text, "\n");
    // A section mark that lists its singers may be wrapped.
    let text = pattern!(r"\[[^\[\]\n]*\n[^\[\]\n]*\]").replace_all(&text, "\n");
    lines(text.lines().map(|text| Line { start: None, text: text.into() }).collect())
}

/// Drops the "Title Lyrics" head, which may run straight into a blurb or the first line.
fn without_page_head(text: &str) -> &str {
    // A count of contributors is followed by a list of translations, on lines of their own.
    let has_contributors =
        text.split_whitespace().nth(1).is_some_and(|word| word.starts_with("Contributor"));
    let head_lines =
        text.split_inclusive('\n').take(if has_contributors { MAX_HEAD_LINES } else { 1 });
    let head = head_lines.collect::<String>().to_ascii_lowercase();
    let Some(title_end) = head.find(" lyrics") else { return text };
    let rest = &text[title_end + " lyrics".len()..];
    let is_scraped = has_contributors || text.ends_with("Embed");
    let is_mid_sentence =
        rest.starts_with([' ', ',', '.', '!', '?']) && !head.trim_end().ends_with("lyrics");
    if !is_scraped && (is_mid_sentence || title_end > MAX_CREDIT_BYTES) {
        return text;
    }
    // A blurb breaks off with an ellipsis.
    let blurb = rest
        .split_once("Read More")
        .filter(|(blurb, _)| blurb.trim_end_matches([' ', '\u{a0}']).ends_with('…'));
    blurb.map_or(rest, |(_, lyrics)| lyrics)
}

/// Strips each line's markup, and drops lines that are not sung.
pub(crate) fn lines(mut lines: Vec<Line>) -> Vec<Line> {
    lines.retain_mut(|line| {
        line.text = without_markup(&line.text);
        if let Some((_, sung)) =
            line.text.split_once(':').filter(|(label, _)| is_section(&label.to_lowercase()))
        {
            line.text = sung.trim_start().to_owned();
        }
        let lowercase = line.text.to_lowercase();
        lowercase.contains(char::is_alphabetic) && !is_section(&lowercase) && !is_credit(&lowercase)
    });
    lines
}

fn is_section(text: &str) -> bool {
    words(text).all(|word| SECTION_WORDS.contains(&word) || SECTION_DETAILS.contains(&word))
        && words(text).any(|word| SECTION_WORDS.contains(&word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty())
}

fn without_markup(text: &str) -> String {
    let mut text = text.to_owned();
    if text.contains(['[', '<', '{', '【']) {
        // Section marks, word stamps, tags, and the reading in furigana's {word|reading}.
        let markup = pattern!(r"\[[^\]]*\]|【[^】]*】|<[^<>]*>|\{([^{}|]*)\|[^{}]*\}|\{[^{}]*\}");
        text = markup.replace_all(&text, "$1").into_owned();
    }
    if text.contains('&') {
        for (entity, character) in
            [("&#39;", "'"), ("&apos;", "'"), ("&quot;", "\""), ("&amp;", "&")]
        {
            text = text.replace(entity, character);
        }
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_credit(line: &str) -> bool {
    if line.len() > MAX_CREDIT_BYTES {
        return false;
    }
    let marks = ["http://", "https://", "www.", "©", "qq:", "qq：", "not for commercial use"];
    let has_address = line.contains(".com") && pattern!(r"(?-u)\w\.com\b").is_match(line);
    if has_address || marks.iter().any(|mark| line.contains(mark)) {
        return true;
    }
    let is_label = |label: &str, others: &[&str]| {
        words(label).count() > 0
            && words(label).all(|word| CREDIT_WORDS.contains(&word) || others.contains(&word))
    };
    if let Some((label, _)) = line.split_once([':', '：', '∶']) {
        let is_asian_label = label.chars().count() <= 24
            && label.contains(|letter| CREDIT_CHARACTERS.contains(letter));
        if is_asian_label || is_label(label, ROLE_WORDS) {
            return true;
        }
    }
    line.split_once(" by ")
        .is_some_and(|(label, _)| is_label(label, &[]) && !SUNG_BEFORE_BY.contains(&label))
}
