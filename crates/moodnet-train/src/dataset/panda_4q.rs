//! The 4Q set of Panda et al. (2018): clips in `Q1` to `Q4`, with two CSV files.

use std::collections::HashMap;
use std::path::Path;

use moodnet::model::QUADRANTS;
use moodnet::{Error, is_audio_file};

use super::table::Table;
use super::{Dataset, Entry, LyricsSource, child, files_by_stem, known_label};

const METADATA_FILE: &str = "panda_dataset_taffc_metadata.csv";

pub(super) fn read(folder: &Path, annotations: &Path) -> Result<Dataset, Error> {
    let metadata = child(folder, METADATA_FILE).unwrap_or_else(|| folder.join(METADATA_FILE));
    let artists: HashMap<String, String> =
        column_by_song(&metadata, "artist")?.into_iter().collect();
    let mut audio = files_by_stem(folder, is_audio_file);

    let mut dataset = Dataset::default();
    for (song, quadrant) in column_by_song(annotations, "quadrant")? {
        let labels = known_label("mood", &quadrant, &QUADRANTS)
            .map_err(|cause| Error::file(annotations, format!("{song}: {cause}")))?;
        match audio.remove(&song) {
            None => dataset.absent += 1,
            audio => dataset.entries.push(Entry {
                audio,
                lyrics: LyricsSource::None,
                artist: artists.get(&song).cloned(),
                labels,
            }),
        }
    }
    Ok(dataset)
}

fn column_by_song(path: &Path, name: &str) -> Result<Vec<(String, String)>, Error> {
    let table = Table::read(path, &["song"])?;
    let song = table.column(&["song"]);
    let column = table
        .column(&[name])
        .ok_or_else(|| Error::file(path, format!("there is no `{name}` column")))?;
    Ok(table
        .rows
        .iter()
        .filter_map(|row| Some((row.get(song)?.into(), row.get(Some(column))?.into())))
        .collect())
}
