//! DEAM (Aljanaki, Yang and Soleymani 2017): each song's mean ratings, as a quadrant and as numbers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use moodnet::{Error, is_audio_file, walk_matching};

use super::table::Table;
use super::{Dataset, Entry, Part, files_by_stem, is_table, quadrant};
use crate::Grade;

const ID: &[&str] = &["song id", "id"];
/// Ratings run from 1 to 9.
const NEUTRAL: f64 = 5.0;
/// The songs after this one are the evaluation set of 2015.
const LAST_TRAINING_SONG: u32 = 2000;

pub(super) fn rating_files(folder: &Path) -> Vec<PathBuf> {
    walk_matching(folder, |path| is_table(path, "static_annotations_averaged_songs"))
        .flatten()
        .collect()
}

pub(super) fn read(folder: &Path, ratings: &[PathBuf]) -> Result<Dataset, Error> {
    let mut artists = HashMap::new();
    for metadata in walk_matching(folder, |path| is_table(path, "metadata_20")).flatten() {
        let table = Table::read(&metadata, ID)?;
        let (id, artist) = (table.column(ID), table.column(&["artist"]));
        // These rows run on past the header, with a cell for each of the song's tags.
        artists.extend(
            table
                .rows
                .iter()
                .filter_map(|row| Some((row.get(id)?.to_owned(), row.get(artist)?.to_owned()))),
        );
    }
    let (mut dataset, mut audio) = (Dataset::default(), files_by_stem(folder, is_audio_file));
    for ratings in ratings {
        let table = Table::read(ratings, ID)?;
        let (id, valence, arousal) = (
            table.required(ID)?,
            table.required(&["valence mean"])?,
            table.required(&["arousal mean"])?,
        );
        let problems = table.for_each_row(|row| {
            let (number, valence, arousal) =
                (row.number(id)? as u32, row.number(valence)?, row.number(arousal)?);
            let (mood, ratings) =
                (quadrant(valence, arousal, NEUTRAL), [("valence", valence), ("arousal", arousal)]);
            let id = number.to_string();
            match (audio.remove(&id), mood) {
                (None, _) => dataset.absent += 1,
                (_, None) => dataset.undecided += 1,
                (audio, Some(mood)) => dataset.entries.push(Entry {
                    part: Some(if number > LAST_TRAINING_SONG { Part::Test } else { Part::Train }),
                    artist: artists.remove(&id),
                    labels: vec![("mood".into(), mood.into())],
                    grades: ratings
                        .map(|(axis, rating)| Grade::number("rating", axis, rating))
                        .to_vec(),
                    id,
                    audio,
                    ..Entry::default()
                }),
            }
            Ok(())
        });
        dataset.problems.extend(problems);
    }
    Ok(dataset)
}
