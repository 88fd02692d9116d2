//! The MIREX-like set of Panda et al. (2013): line N of `clusters.txt` and of `categories.txt` labels clip N.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use moodnet::{Error, is_audio_file};
use moodnet_lyrics::is_lyrics_file;

use super::{
    ADJECTIVES, CLUSTERS, Dataset, Entry, LyricsSource, child, files_by_stem, known_label,
    read_listing, stem, tidy,
};
use crate::Grade;

const INFO_FILE: &str = "dataset info.csv";
/// The info file quotes nothing and a title may hold a `;`, so fields are counted from the end.
const FIELDS_FROM_ARTIST_TO_FILE: usize = 7;

pub(super) fn read(folder: &Path, clusters: &Path) -> Result<Dataset, Error> {
    let info = child(folder, INFO_FILE).unwrap_or_else(|| folder.join(INFO_FILE));
    let artists: HashMap<usize, String> =
        read_listing(&info)?.lines().filter_map(clip_and_artist).collect();
    let numbered = |is_wanted| -> HashMap<usize, PathBuf> {
        files_by_stem(folder, is_wanted)
            .into_iter()
            .filter_map(|(stem, path)| Some((stem.parse().ok()?, path)))
            .collect()
    };
    let (mut audio, mut lyrics) = (numbered(is_audio_file), numbered(is_lyrics_file));

    let categories = child(folder, "categories.txt")
        .map(|path| read_listing(&path))
        .transpose()?
        .unwrap_or_default();
    let categories: Vec<&str> = categories.lines().collect();

    let mut dataset = Dataset::default();
    for (clip, label) in (1..).zip(read_listing(clusters)?.trim_end().lines()) {
        let labels = known_label("cluster", label, &CLUSTERS)
            .map_err(|cause| Error::file(clusters, format!("line {clip}: {cause}")))?;
        match (audio.remove(&clip), lyrics.remove(&clip)) {
            (None, None) => dataset.absent += 1,
            (audio, lyrics) => {
                let lyrics = lyrics.map(LyricsSource::File).unwrap_or_default();
                dataset.entries.push(Entry {
                    audio,
                    lyrics,
                    artist: artists.get(&clip).cloned(),
                    labels,
                    grades: Grade::listed(
                        ADJECTIVES,
                        categories.get(clip - 1).map(|category| adjective(category)),
                    ),

                    ..Entry::default()
                });
            }
        }
    }
    Ok(dataset)
}

/// As AllMusic spells it. Of a pair such as "Tense - Anxious", the first stands for both.
fn adjective(category: &str) -> String {
    tidy(category.split('-').next().unwrap_or_default()).replace("agressive", "aggressive")
}

fn clip_and_artist(line: &str) -> Option<(usize, String)> {
    let mut fields = line.trim_end().trim_end_matches(';').rsplit(';');
    let clip = stem(Path::new(fields.next()?)).parse().ok()?;
    Some((clip, fields.nth(FIELDS_FROM_ARTIST_TO_FILE - 1)?.to_owned()))
}
