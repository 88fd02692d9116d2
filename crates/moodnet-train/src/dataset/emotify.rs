//! Emotify (Aljanaki, Wiering and Veltkamp 2015): listeners' votes on the nine GEMS emotions.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use moodnet::{Error, is_audio_file};

use super::table::Table;
use super::{Dataset, Entry, child, files_by_stem, tidy};
use crate::Grade;

const EMOTIONS: [&str; 9] = [
    "amazement",
    "solemnity",
    "tenderness",
    "nostalgia",
    "calmness",
    "power",
    "joyful activation",
    "tension",
    "sadness",
];
/// Track ids run on through the genres, and each genre's file names start again at 1.
const TRACKS_PER_GENRE: u32 = 100;

/// The file of votes, if the folder has one.
pub(super) fn votes(folder: &Path) -> Option<Table> {
    let table = Table::read(&child(folder, "data.csv")?, &["track id"]).ok()?;
    EMOTIONS.iter().any(|emotion| table.column(&[emotion]).is_some()).then_some(table)
}

/// A clip's value for an emotion is the share of its listeners who felt it.
pub(super) fn read(folder: &Path, table: &Table) -> Result<Dataset, Error> {
    let (track, genre) = (table.required(&["track id"])?, table.required(&["genre"])?);
    let columns =
        EMOTIONS.iter().map(|emotion| table.required(&[emotion])).collect::<Result<Vec<_>, _>>()?;
    let mut votes: BTreeMap<(u32, String), Vec<Vec<f64>>> = BTreeMap::new();
    let problems = table.for_each_row(|row| {
        let vote = columns
            .iter()
            .map(|&column| Ok(row.number(column)?.clamp(0.0, 1.0)))
            .collect::<Result<_, String>>()?;
        let genre = tidy(row.get(Some(genre)).unwrap_or_default());
        votes.entry((row.number(track)? as u32, genre)).or_default().push(vote);
        Ok(())
    });
    let mut dataset = Dataset { problems, ..Dataset::default() };
    let mut files: HashMap<&str, HashMap<String, PathBuf>> = HashMap::new();
    for ((track, genre), votes) in &votes {
        let in_genre = || {
            child(folder, genre)
                .map(|folder| files_by_stem(&folder, is_audio_file))
                .unwrap_or_default()
        };
        let name = (track.saturating_sub(1) % TRACKS_PER_GENRE + 1).to_string();
        let grade = |(index, emotion): (usize, &&str)| {
            let share = votes.iter().map(|vote| vote[index]).sum::<f64>() / votes.len() as f64;
            Grade::share("emotion", emotion, share)
        };
        match files.entry(genre).or_insert_with(in_genre).remove(&name) {
            None => dataset.absent += 1,
            audio => dataset.entries.push(Entry {
                id: track.to_string(),
                audio,
                grades: EMOTIONS.iter().enumerate().map(grade).collect(),
                ..Entry::default()
            }),
        }
    }
    Ok(dataset)
}
