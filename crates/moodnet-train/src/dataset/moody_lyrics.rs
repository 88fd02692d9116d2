//! `MoodyLyrics4Q` with its lyrics: one JSON object a line.

use std::path::Path;

use moodnet::Error;
use moodnet::model::QUADRANTS;
use serde::Deserialize;

use super::{Dataset, Entry, LyricsSource, known_label, read_listing};

#[derive(Deserialize)]
struct Record {
    artist: Option<String>,
    mood: String,
    lyrics: Option<String>,
}

pub(super) fn read(path: &Path) -> Result<Dataset, Error> {
    let mut dataset = Dataset::default();
    for (number, line) in
        (1..).zip(read_listing(path)?.lines()).filter(|(_, line)| !line.trim().is_empty())
    {
        match entry(line) {
            Ok(Some(entry)) => dataset.entries.push(entry),
            Ok(None) => dataset.absent += 1,
            Err(cause) => {
                dataset.problems.push(format!("{}: line {number}: {cause}", path.display()));
            }
        }
    }
    Ok(dataset)
}

fn entry(line: &str) -> Result<Option<Entry>, String> {
    let record: Record =
        serde_json::from_str(line).map_err(|error| error.to_string().replace("line 1 ", ""))?;
    let labels = known_label("mood", &record.mood, &QUADRANTS)?;
    let lyrics = record.lyrics.filter(|text| !text.trim().is_empty()).map(LyricsSource::Text);
    Ok(lyrics.map(|lyrics| Entry { lyrics, artist: record.artist, labels, ..Entry::default() }))
}
