//! The 4Q set of Panda et al. (2018): clips in `Q1` to `Q4`, with two CSV files.

use std::collections::HashMap;
use std::path::Path;

use moodnet::model::QUADRANTS;
use moodnet::{Error, is_audio_file};

use super::table::Table;
use super::{Dataset, Entry, child, files_by_stem, known_label};

const METADATA_FILE: &str = "panda_dataset_taffc_metadata.csv";

pub(super) fn read(folder: &Path, annotations: &Path) -> Result<Dataset, Error> {
    let metadata = child(folder, METADATA_FILE).unwrap_or_else(|| folder.join(METADATA_FILE));
    let mut dataset = Dataset::default();
    let artists: HashMap<String, String> =
        column_by_song(&metadata, "artist", &mut dataset.problems)?.into_iter().collect();
    let mut audio = files_by_stem(folder, is_audio_file);
    for (song, quadrant) in column_by_song(annotations, "quadrant", &mut dataset.problems)? {
        let labels = known_label("mood", &quadrant, &QUADRANTS)
            .map_err(|cause| Error::file(annotations, format!("{song}: {cause}")))?;
        let artist = artists.get(&song).cloned();
        match audio.remove(&song) {
            None => dataset.absent += 1,
            audio => dataset.entries.push(Entry { audio, artist, labels, ..Entry::default() }),
        }
    }
    Ok(dataset)
}

fn column_by_song(
    path: &Path,
    name: &str,
    problems: &mut Vec<String>,
) -> Result<Vec<(String, String)>, Error> {
    let table = Table::read(path, &["song"])?;
    let (song, column, mut pairs) = (table.column(&["song"]), table.required(&[name])?, Vec::new());
    problems.extend(table.for_each_row(|row| {
        pairs.extend(
            row.get(song).zip(row.get(Some(column))).map(|(song, cell)| (song.into(), cell.into())),
        );
        Ok(())
    }));
    Ok(pairs)
}
