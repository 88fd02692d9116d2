//! Removes what is written in lyrics files but is not sung.

use crate::Line;

/// Section names that stand alone on a line, with a number or a repeat count at most.
const SECTION_WORDS: &[&str] = &[
    "bridge",
    "chorus",
    "coda",
    "hook",
    "interlude",
    "intro",
    "outro",
    "post",
    "pre",
    "prechorus",
    "refrain",
    "repeat",
    "solo",
    "verse",
    "x",
];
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
        r"(?i-u)(?:see [[:print:]]+ live)?get tickets as low as \$\d+|you might also like|[\d.]*k?embed$"
    );
    let text = advertisements.replace_all(text, "\n");
    lines(text.lines().map(|text| Line { start: None, text: text.into() }).collect())
}

/// Drops the "Title Lyrics" head, which may run straight into a blurb or the first line.
fn without_page_head(text: &str) -> &str {
    let first_line = text.lines().next().unwrap_or_default().to_ascii_lowercase();
    let Some(head) = first_line.find(" lyrics") else { return text };
    let rest = &text[head + " lyrics".len()..];
    let is_scraped = text.ends_with("Embed");
    if !is_scraped
        && rest.starts_with([' ', ',', '.', '!', '?'])
        && !first_line.trim_end().ends_with("lyrics")
    {
        return text;
    }
    rest.split_once("Read More").map_or(rest, |(_, lyrics)| lyrics)
}

/// Strips each line's markup, and drops lines that are not sung.
pub(crate) fn lines(mut lines: Vec<Line>) -> Vec<Line> {
    lines.retain_mut(|line| {
        line.text = without_markup(&line.text);
        let lowercase = line.text.to_lowercase();
        let mut words = words(&lowercase);
        !words.all(|word| SECTION_WORDS.contains(&word)) && !is_credit(&lowercase)
    });
    lines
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
    if ["http://", "https://", "www.", ".com", "©", "qq:", "qq："]
        .iter()
        .any(|mark| line.contains(mark))
    {
        return true;
    }
    let is_label = |label: &str| {
        words(label).count() > 0 && words(label).all(|word| CREDIT_WORDS.contains(&word))
    };
    if let Some((label, _)) = line.split_once([':', '：', '∶']) {
        let is_asian_label = label.chars().count() <= 24
            && label.contains(|letter| CREDIT_CHARACTERS.contains(letter));
        if is_asian_label || is_label(label) {
            return true;
        }
    }
    line.split_once(" by ")
        .is_some_and(|(label, _)| is_label(label) && !SUNG_BEFORE_BY.contains(&label))
}
