//! LRC files, read as players read them.

use crate::{Line, LyricsError, MAX_LYRICS_BYTES, clean, translations};

/// A title line is looked for among this many first lines.
const HEAD_LINES: usize = 3;

/// The cleaned lines in time order, or `None` if the text is not LRC.
pub(crate) fn parse(text: &str) -> Result<Option<Vec<Line>>, LyricsError> {
    let mut header = Header::default();
    let entries: Vec<(Vec<f64>, &str)> =
        text.lines().map(|line| split_brackets(line, &mut header)).collect();
    let untimed_line = |(_, text): &(Vec<f64>, &str)| Line { start: None, text: (*text).into() };
    let (timed, untimed): (Vec<_>, Vec<_>) = entries
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .partition(|(stamps, _)| !stamps.is_empty());
    if timed.is_empty() || timed.len() * 3 < untimed.len() {
        return Ok(None);
    }
    // A line without a stamp is a translation, unless it carries on in the same language.
    let carries_on = !untimed.is_empty() && {
        let [timed, untimed] = [timed, untimed]
            .map(|entries| clean::lines(entries.into_iter().map(untimed_line).collect()));
        translations::share_a_language(&timed, &untimed)
    };
    let (mut lines, mut expanded_bytes) = (Vec::new(), 0);
    let mut current: &[f64] = &[];
    for (stamps, text) in &entries {
        if !stamps.is_empty() || !carries_on {
            current = stamps;
        }
        expanded_bytes += (current.len() * (text.len() + 1)) as u64;
        if expanded_bytes > MAX_LYRICS_BYTES {
            return Err(LyricsError::TooLarge(MAX_LYRICS_BYTES));
        }
        lines
            .extend(current.iter().map(|&start| Line { start: Some(start), text: (*text).into() }));
    }
    let mut lines = clean::lines(lines);
    lines.sort_by(|a, b| a.start.unwrap_or(0.0).total_cmp(&b.start.unwrap_or(0.0)));
    let mut position = 0;
    lines.retain(|line| {
        position += 1;
        position > HEAD_LINES || !header.is_title(line, position == 1)
    });
    let mut lines = translations::without(lines);
    for line in &mut lines {
        // A positive offset shows the lines sooner.
        line.start = line.start.map(|start| (start - header.offset_seconds).max(0.0));
    }
    Ok(Some(lines))
}

#[derive(Default)]
struct Header {
    offset_seconds: f64,
    title: String,
    artist: String,
}

impl Header {
    fn read(&mut self, key: &str, value: &str) {
        match key.trim().to_ascii_lowercase().as_str() {
            "offset" => {
                let milliseconds = value.trim().parse::<i32>().unwrap_or(0);
                self.offset_seconds = f64::from(milliseconds) / 1000.0;
            }
            "ti" | "title" => self.title = value.trim().to_lowercase(),
            "ar" | "artist" => self.artist = value.trim().to_lowercase(),
            _ => {}
        }
    }

    /// Whether the line announces the song, as in "Title - Artist". A title alone may be sung.
    fn is_title(&self, line: &Line, is_first: bool) -> bool {
        let text = line.text.to_lowercase();
        let names = |name: &str| !name.is_empty() && text.contains(name);
        let is_early = line.start.is_some_and(|start| start < 1.0);
        (names(&self.title) && names(&self.artist))
            || text == self.artist
            || (is_early && (text == self.title || (is_first && text.contains(" - "))))
    }
}

/// Takes the stamps and `[key:value]` tags off the front of a line.
fn split_brackets<'a>(line: &'a str, header: &mut Header) -> (Vec<f64>, &'a str) {
    let (mut stamps, mut rest) = (Vec::new(), line.trim());
    while let Some((inside, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        match (seconds(inside), inside.split_once(':')) {
            (Some(stamp), _) => stamps.push(stamp),
            (None, Some((key, value))) => header.read(key, value),
            (None, None) => break,
        }
        rest = after.trim_start();
    }
    (stamps, rest)
}

/// Reads `mm:ss`, `mm:ss.xx`, `mm:ss:xx` and `hh:mm:ss.xx`.
fn seconds(stamp: &str) -> Option<f64> {
    let stamp = stamp.trim().replace(',', ".");
    if stamp.len() > 20 || !stamp.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte))
    {
        return None;
    }
    let number = |text: &str| text.parse::<f64>().ok();
    match stamp.split(':').collect::<Vec<_>>()[..] {
        [minutes, seconds] => Some(number(minutes)? * 60.0 + number(seconds)?),
        [hours, minutes, seconds] if seconds.contains('.') => {
            Some((number(hours)? * 60.0 + number(minutes)?) * 60.0 + number(seconds)?)
        }
        [minutes, seconds, fraction] => {
            Some(number(minutes)? * 60.0 + number(&format!("{seconds}.{fraction}"))?)
        }
        _ => None,
    }
}
