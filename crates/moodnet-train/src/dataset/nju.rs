//! NJU-MusicMood: `Angry/Train/angry_1.txt` and so on, with an `info.txt` beside the lyrics.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use moodnet::model::QUADRANTS;
use moodnet::{Error, is_audio_file};
use moodnet_lyrics::is_lyrics_file;

use super::{Dataset, Entry, LyricsSource, Part, child, files_by_stem, read_listing};

pub(super) fn is_layout(folder: &Path) -> bool {
    info_files(folder).next().is_some()
}

fn info_files(folder: &Path) -> impl Iterator<Item = (&'static str, Option<Part>, PathBuf)> {
    let parts = QUADRANTS.into_iter().flat_map(|mood| [(mood, "train"), (mood, "test")]);
    parts.filter_map(|(mood, part)| {
        Some((mood, Part::parse(part), child(&child(&child(folder, mood)?, part)?, "info.txt")?))
    })
}

pub(super) fn read(folder: &Path) -> Result<Dataset, Error> {
    let mut dataset = Dataset::default();
    for (mood, part, info) in info_files(folder) {
        let numbered = |is_wanted| -> HashMap<usize, PathBuf> {
            let files = files_by_stem(info.parent().unwrap_or(folder), is_wanted).into_iter();
            files
                .filter_map(|(stem, path)| Some((stem.rsplit('_').next()?.parse().ok()?, path)))
                .collect()
        };
        let (mut audio, mut lyrics) = (numbered(is_audio_file), numbered(is_lyrics_file));
        for (number, artist) in read_listing(&info)?.lines().filter_map(number_and_artist) {
            let Some(lyrics) = lyrics.remove(&number).map(LyricsSource::File) else {
                dataset.absent += 1;
                continue;
            };
            let labels = vec![("mood".into(), mood.into())];
            dataset.entries.push(Entry {
                audio: audio.remove(&number),
                lyrics,
                artist,
                labels,
                part,
                ..Entry::default()
            });
        }
    }
    Ok(dataset)
}

/// Reads `number:title:artist:seconds`, where the artist may be missing.
fn number_and_artist(line: &str) -> Option<(usize, Option<String>)> {
    let fields: Vec<&str> = line.split(':').map(str::trim).collect();
    let artist = (fields.len() >= 4).then(|| fields[fields.len() - 2].to_owned());
    Some((fields[0].parse().ok()?, artist))
}
