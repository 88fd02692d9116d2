//! Labelled songs, from a CSV file, a folder per label, or a public set's own layout.

mod folders;
mod listing;
mod mirex;
mod moody_lyrics;
mod nju;
mod panda_4q;
mod table;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use moodnet::Error;
use moodnet::model::QUADRANTS;

/// The MIREX clusters I to V.
pub(crate) const CLUSTERS: [&str; 5] = ["rousing", "cheerful", "wistful", "witty", "aggressive"];
const MAX_LISTING_BYTES: u64 = 2 << 30;

/// A list of labelled songs. No audio has been read yet.
#[derive(Debug, Default)]
pub struct Dataset {
    /// Its file's or folder's name.
    pub name: String,
    /// Its songs.
    pub entries: Vec<Entry>,
    /// How many songs a public set lists whose files are not there.
    pub absent: usize,
    /// Rows and folders that were passed over, and why.
    pub problems: Vec<String>,
}

/// One labelled song.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// Its audio file.
    pub audio: Option<PathBuf>,
    /// Its lyrics.
    pub lyrics: LyricsSource,
    /// Its artist. If `None`, the audio file's tags are asked.
    pub artist: Option<String>,
    /// The name of each label set that it belongs to, and its label there.
    pub labels: Vec<(String, String)>,
}

/// Where an entry's lyrics are.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum LyricsSource {
    /// It has none.
    #[default]
    None,
    /// Beside the audio file or in its tags, if anywhere.
    Find,
    /// In this file.
    File(PathBuf),
    /// In the listing itself.
    Text(String),
}

impl Dataset {
    /// Recognises the layout and lists the songs. If `label_sets` is not empty, only the label
    /// sets (a CSV file's columns) that it names are kept.
    pub fn open(path: &Path, label_sets: &[String]) -> Result<Self, Error> {
        path.metadata()
            .map_err(|error| Error::file(path, format!("cannot read the data set: {error}")))?;
        let mut dataset = if path.is_dir() {
            open_folder(path)?
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"))
        {
            moody_lyrics::read(path)?
        } else {
            listing::read(path, label_sets)?
        };
        if !label_sets.is_empty() {
            for entry in &mut dataset.entries {
                entry
                    .labels
                    .retain(|(set, _)| label_sets.iter().any(|wanted| tidy(wanted) == *set));
            }
            dataset.entries.retain(|entry| !entry.labels.is_empty());
        }
        if dataset.entries.is_empty() {
            let why =
                dataset.problems.first().map(|problem| format!(" ({problem})")).unwrap_or_default();
            return Err(Error::file(path, format!("the data set has no labelled songs{why}")));
        }
        let whole_path = path.canonicalize().unwrap_or_default();
        dataset.name = path
            .file_name()
            .or(whole_path.file_name())
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(dataset)
    }

    /// Whether any song is labelled in the set of this name.
    pub fn has_label_set(&self, name: &str) -> bool {
        let name = tidy(name);
        self.entries.iter().flat_map(|entry| &entry.labels).any(|(set, _)| *set == name)
    }
}

fn open_folder(folder: &Path) -> Result<Dataset, Error> {
    if let Some(clusters) = child(folder, "clusters.txt") {
        mirex::read(folder, &clusters)
    } else if let Some(annotations) = child(folder, "panda_dataset_taffc_annotations.csv") {
        panda_4q::read(folder, &annotations)
    } else if let Some(songs) = child(folder, "songs.jsonl") {
        moody_lyrics::read(&songs)
    } else if nju::is_layout(folder) {
        nju::read(folder)
    } else {
        folders::read(folder)
    }
}

/// The folder's entry with this name, in any letter case.
fn child(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut entries = folder.read_dir().ok()?.flatten();
    entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path())
}

/// The wanted files under `folder` by their stems, since a set's audio may have been converted.
fn files_by_stem(folder: &Path, is_wanted: fn(&Path) -> bool) -> HashMap<String, PathBuf> {
    let files = moodnet::walk_files(folder).flatten().filter(|path| is_wanted(path));
    files.map(|path| (stem(&path), path)).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn read_listing(path: &Path) -> Result<String, Error> {
    moodnet_lyrics::read_text(path, MAX_LISTING_BYTES).map_err(|error| Error::file(path, error))
}

/// Lowercase, in plain letters, and with single spaces.
fn tidy(name: &str) -> String {
    let name: String = unicode_normalization::UnicodeNormalization::nfkc(name).collect();
    name.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A label's usual name: "Q1" is "happy", and "Cluster 1" is "rousing".
fn label_name(label: &str) -> String {
    let label = tidy(label.trim_end_matches(['.', ' ']));
    let numbered = |prefix: &str, names: &[&'static str]| {
        let number: usize = label.strip_prefix(prefix)?.trim().parse().ok()?;
        names.get(number.checked_sub(1)?).copied()
    };
    numbered("q", &QUADRANTS).or(numbered("cluster", &CLUSTERS)).map_or(label.clone(), String::from)
}

/// The label list of a song of a public set, whose label must be one of `known`.
fn known_label(set: &str, label: &str, known: &[&str]) -> Result<Vec<(String, String)>, String> {
    let name = label_name(label);
    if known.contains(&name.as_str()) {
        Ok(vec![(set.to_owned(), name)])
    } else {
        Err(format!("`{label}` is not a {set}"))
    }
}
