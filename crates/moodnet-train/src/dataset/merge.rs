//! MERGE (Louro et al. 2024): its audio, lyrics and bimodal sets, each with its own split.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use moodnet::model::QUADRANTS;
use moodnet::{Error, is_audio_file, walk_matching};
use moodnet_lyrics::is_lyrics_file;

use super::table::{Table, TableRow};
use super::{
    Dataset, Entry, LyricsSource, Part, files_by_stem, is_table, known_label, label_name,
    lowercase_name, quadrant,
};

const AUDIO_ID: &[&str] = &["audio song", "song"];
const LYRICS_ID: &[&str] = &["lyric song", "song"];
/// Arousal and valence run from 0 to 1.
const NEUTRAL: f64 = 0.5;

pub(super) fn is_layout(folder: &Path) -> bool {
    !listings(folder).is_empty()
}

/// The metadata, which has the artists and the quadrants, before the ratings.
fn listings(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    let ending = |ending: &'static str| {
        files.iter().filter(move |path| {
            lowercase_name(path).strip_prefix("merge_").is_some_and(|rest| rest.ends_with(ending))
        })
    };
    ending("_metadata.csv").chain(ending("_av_values.csv")).cloned().collect()
}

pub(super) fn read(folder: &Path) -> Result<Dataset, Error> {
    let (mut dataset, mut listed) = (Dataset::default(), HashSet::new());
    let parts = own_split(folder, &mut dataset.problems)?;
    let (audio, lyrics) =
        (files_by_stem(folder, is_audio_file), files_by_stem(folder, is_lyrics_file));
    for listing in listings(folder) {
        let table = Table::read(&listing, &[AUDIO_ID, LYRICS_ID].concat())?;
        let [audio_id, lyrics_id, artist] =
            [AUDIO_ID, LYRICS_ID, &["artist"]].map(|names| table.column(names));
        let problems = table.for_each_row(|row| {
            let (audio_id, lyrics_id) = (row.get(audio_id), row.get(lyrics_id));
            let id = audio_id.or(lyrics_id).ok_or("the row names no song")?;
            if !listed.insert(id.to_owned()) {
                return Ok(());
            }
            let mut entry = Entry {
                id: id.to_owned(),
                part: [audio_id, lyrics_id].into_iter().find_map(|id| parts.get(id?)).copied(),
                audio: audio_id.and_then(|id| audio.get(id)).cloned(),
                lyrics: lyrics_id
                    .and_then(|id| lyrics.get(id))
                    .cloned()
                    .map(LyricsSource::File)
                    .unwrap_or_default(),
                artist: row.get(artist).map(String::from),
                ..Entry::default()
            };
            match entry.file().map(|file| label(&table, row, file)).transpose()? {
                None => dataset.absent += 1,
                Some(None) => dataset.undecided += 1,
                Some(Some(label)) => {
                    entry.labels = known_label("mood", &label, &QUADRANTS)?;
                    dataset.entries.push(entry);
                }
            }
            Ok(())
        });
        dataset.problems.extend(problems);
    }
    Ok(dataset)
}

/// The listed quadrant, or that of the file's folder, or that of the ratings.
fn label(table: &Table, row: &TableRow, file: &Path) -> Result<Option<String>, String> {
    let folder = file.parent().map(|folder| label_name(&lowercase_name(folder)));
    let listed = row.get(table.column(&["quadrant"])).map(String::from);
    match (
        listed.or(folder.filter(|name| QUADRANTS.contains(&name.as_str()))),
        table.column(&["valence"]),
        table.column(&["arousal"]),
    ) {
        (None, Some(valence), Some(arousal)) => {
            Ok(quadrant(row.number(valence)?, row.number(arousal)?, NEUTRAL).map(String::from))
        }
        (label, ..) => Ok(label),
    }
}

/// Each song's part in the 70:15:15 split, or in whichever split is there.
fn own_split(folder: &Path, problems: &mut Vec<String>) -> Result<HashMap<String, Part>, Error> {
    let mut files: Vec<PathBuf> =
        walk_matching(folder, |path| is_table(path, "tvt_")).flatten().collect();
    let is_usual = |path: &PathBuf| lowercase_name(path).starts_with("tvt_70_15_15");
    if files.iter().any(is_usual) {
        files.retain(is_usual);
    }
    let mut parts = HashMap::new();
    for file in files {
        let Some(part) = lowercase_name(&file).split(['_', '.']).find_map(Part::parse) else {
            continue;
        };
        let table = Table::read(&file, &[AUDIO_ID, LYRICS_ID].concat())?;
        let song = table.column(&[AUDIO_ID, LYRICS_ID].concat());
        problems.extend(table.for_each_row(|row| {
            parts.extend(row.get(song).map(|song| (song.to_owned(), part)));
            Ok(())
        }));
    }
    Ok(parts)
}
