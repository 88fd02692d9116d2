//! A folder per label, holding audio files, lyrics files or both.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use moodnet::model::QUADRANTS;
use moodnet::{Error, is_audio_file, walk_files};
use moodnet_lyrics::LyricsFinder;

use super::{CLUSTERS, Dataset, Entry, LyricsSource, label_name};
use crate::corpus::MIN_SONGS_PER_LABEL;

pub(super) fn read(folder: &Path) -> Result<Dataset, Error> {
    let mut dataset = Dataset::default();
    let mut files: Vec<(String, PathBuf)> = Vec::new();
    for input in walk_files(folder) {
        match input {
            Ok(path) => match label_of(&path, folder) {
                Some(label) => files.push((label, path)),
                None if is_audio_file(&path) => {
                    dataset
                        .problems
                        .push(format!("{}: it is in no label's folder", path.display()));
                }
                None => {}
            },
            Err((_, error)) => dataset.problems.push(error.to_string()),
        }
    }
    if files.is_empty() {
        let cause = "not a data set; give a CSV file, or a folder that holds a folder of songs for each label";
        return Err(Error::file(folder, cause));
    }
    // A stray folder, too small to be learned, does not decide the set's name.
    let labels: Vec<&[(String, PathBuf)]> = files.chunk_by(|a, b| a.0 == b.0).collect();
    let least = labels.iter().map(|files| files.len()).max().unwrap_or(0).min(MIN_SONGS_PER_LABEL);
    let are_all = |names: &[&str]| {
        labels.iter().all(|files| files.len() < least || names.contains(&files[0].0.as_str()))
    };
    let set = if are_all(&QUADRANTS) {
        "mood"
    } else if are_all(&CLUSTERS) {
        "cluster"
    } else {
        "label"
    };

    let finder = LyricsFinder::default();
    let songs = files.iter().map(|(_, path)| path).filter(|path| is_audio_file(path));
    let companions: HashSet<PathBuf> =
        songs.flat_map(|song| finder.beside(song)).flatten().collect();
    for (label, path) in files.iter().filter(|(_, path)| !companions.contains(path)) {
        let (audio, lyrics) = if is_audio_file(path) {
            (Some(path.clone()), LyricsSource::Find)
        } else {
            (None, LyricsSource::File(path.clone()))
        };
        dataset.entries.push(Entry {
            audio,
            lyrics,

            labels: vec![(set.into(), label.clone())],
            ..Entry::default()
        });
    }
    Ok(dataset)
}

/// The name of the top folder that the file is in.
fn label_of(file: &Path, root: &Path) -> Option<String> {
    let top = file.strip_prefix(root).ok()?.parent()?.iter().next()?;
    Some(label_name(&top.to_string_lossy()))
}
