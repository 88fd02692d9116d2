//! The 4Q set of Panda et al. (2018): clips in `Q1` to `Q4`, with two CSV files.

use std::collections::HashMap;
use std::path::Path;

use moodnet::model::QUADRANTS;
use moodnet::{Error, is_audio_file};

use super::table::Table;
use super::{ADJECTIVES, Dataset, Entry, child, files_by_stem, known_label, tidy};
use crate::Grade;

const METADATA_FILE: &str = "panda_dataset_taffc_metadata.csv";

pub(super) fn read(folder: &Path, annotations: &Path) -> Result<Dataset, Error> {
    let metadata = child(folder, METADATA_FILE).unwrap_or_else(|| folder.join(METADATA_FILE));
    let mut dataset = Dataset::default();
    let (metadata, problems) = (Table::read(&metadata, &["song"])?, &mut dataset.problems);
    let artists: HashMap<&str, &str> =
        by_song(&metadata, Some(metadata.required(&["artist"])?), problems).into_iter().collect();
    let words: HashMap<&str, &str> =
        by_song(&metadata, metadata.column(&["moodsstr"]), &mut Vec::new()).into_iter().collect();
    let (table, mut audio) =
        (Table::read(annotations, &["song"])?, files_by_stem(folder, is_audio_file));
    for (song, quadrant) in by_song(&table, Some(table.required(&["quadrant"])?), problems) {
        let labels = known_label("mood", quadrant, &QUADRANTS)
            .map_err(|cause| Error::file(annotations, format!("{song}: {cause}")))?;
        let artist = artists.get(song).map(|&artist| artist.to_owned());
        // Of a pair such as "Calm/Peaceful", the first stands for both.
        let listed = words.get(song).into_iter().flat_map(|words| words.split(';'));
        let grades =
            Grade::listed(ADJECTIVES, listed.filter_map(|word| word.split('/').next().map(tidy)));
        match audio.remove(song) {
            None => dataset.absent += 1,
            audio => {
                dataset.entries.push(Entry { audio, artist, labels, grades, ..Entry::default() });
            }
        }
    }
    Ok(dataset)
}

/// Each song with its cell in the column, if that is filled.
fn by_song<'a>(
    table: &'a Table,
    column: Option<usize>,
    problems: &mut Vec<String>,
) -> Vec<(&'a str, &'a str)> {
    let (song, mut pairs) = (table.column(&["song"]), Vec::new());
    problems.extend(table.for_each_row(|row| {
        pairs.extend(row.get(song).zip(row.get(column)));
        Ok(())
    }));
    pairs
}
