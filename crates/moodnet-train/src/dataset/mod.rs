//! Labelled songs, from a CSV file, a folder per label, or a public set's own layout.

mod cells;
mod deam;
mod emotify;
mod folders;
mod lastfm;
mod listing;
mod merge;
mod mirex;
mod moody_lyrics;
mod nju;
mod numbers;
mod panda_4q;
pub(crate) mod table;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use moodnet::model::QUADRANTS;
use moodnet::{Error, LabelKind};

use crate::Grade;

/// The MIREX clusters I to V.
pub(crate) const CLUSTERS: [&str; 5] = ["rousing", "cheerful", "wistful", "witty", "aggressive"];
/// The set of AllMusic's mood words, which 4Q and MIREX both have.
const ADJECTIVES: &str = "adjectives";
const MAX_LISTING_BYTES: u64 = 2 << 30;

/// How data sets are opened.
#[derive(Clone, Debug, Default)]
pub struct DatasetOptions {
    /// If not empty, only these label sets (a CSV file's columns) are kept.
    pub label_sets: Vec<String>,
    /// The kinds of some of a CSV file's columns. The others' are told from their cells.
    pub kinds: Vec<(String, LabelKind)>,
    /// For Last.fm tags: where the audio and lyrics are, if not with the tags.
    pub media: Option<PathBuf>,
    /// For Last.fm tags: use only this many of the commonest.
    pub top_tags: Option<usize>,
}

impl DatasetOptions {
    /// Keeps only these label sets, if there are any, each perhaps as a given kind.
    pub fn of_labels(labels: &[(String, Option<LabelKind>)]) -> Self {
        let kinds = labels.iter().filter_map(|(name, kind)| Some((name.clone(), (*kind)?)));
        let label_sets = labels.iter().map(|(name, _)| name.clone()).collect();
        Self { label_sets, kinds: kinds.collect(), ..Self::default() }
    }
}

/// A list of labelled songs. No audio has been read yet.
#[derive(Debug, Default)]
pub struct Dataset {
    /// Its file's or folder's name.
    pub name: String,
    /// Its songs.
    pub entries: Vec<Entry>,
    /// How many songs a public set lists whose files are not there.
    pub absent: usize,
    /// How many songs are there, but between two labels or without any.
    pub undecided: usize,
    /// Rows and folders that were passed over, and why.
    pub problems: Vec<String>,
    /// How its columns were understood, where that may surprise.
    pub notes: Vec<String>,
}

/// One labelled song.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// Its name in fold and prediction files, which no other song of its data set has.
    pub id: String,
    /// Its place in the data set's own split, if there is one.
    pub part: Option<Part>,
    /// Its audio file.
    pub audio: Option<PathBuf>,
    /// Its lyrics.
    pub lyrics: LyricsSource,
    /// Its artist. If `None`, the audio file's tags are asked.
    pub artist: Option<String>,
    /// The name of each label set that it belongs to, and its label there.
    pub labels: Vec<(String, String)>,
    /// Its independent labels and its quantities.
    pub grades: Vec<Grade>,
}

/// The parts of a data set's own split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Trained on.
    Train,
    /// Chooses a network's best epoch. Other methods train on it.
    Validation,
    /// Scored.
    Test,
}

impl Part {
    /// Reads the usual names, in any letter case.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        match tidy(name).as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validate" | "validation" | "dev" => Some(Self::Validation),
            "test" | "testing" | "eval" | "evaluation" => Some(Self::Test),
            _ => None,
        }
    }
}

impl Entry {
    /// The label set of each of its labels and grades.
    fn sets(&self) -> impl Iterator<Item = &String> {
        self.labels.iter().map(|(set, _)| set).chain(self.grades.iter().map(|grade| &grade.set))
    }

    /// The file of its lyrics, if the data set names one.
    pub(crate) fn lyrics_file(&self) -> Option<&Path> {
        if let LyricsSource::File(path) = &self.lyrics { Some(path) } else { None }
    }

    /// Its audio file, or else that of its lyrics.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.audio.as_deref().or(self.lyrics_file())
    }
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
    /// Recognises the layout and lists the songs.
    pub fn open(path: &Path, options: &DatasetOptions) -> Result<Self, Error> {
        let label_sets = &options.label_sets;
        path.metadata()
            .map_err(|error| Error::file(path, format!("cannot read the data set: {error}")))?;
        let mut dataset = if let Some(tags) = lastfm::Tags::find(path) {
            lastfm::read(&tags, options)?
        } else if path.is_dir() {
            open_folder(path)?
        } else if has_extension(path, "jsonl") {
            moody_lyrics::read(path)?
        } else {
            listing::read(path, options)?
        };
        dataset.name_songs(if path.is_dir() { path } else { path.parent().unwrap_or(path) });
        if !label_sets.is_empty() && !dataset.entries.is_empty() {
            for entry in &mut dataset.entries {
                let is_wanted = |set: &String| label_sets.iter().any(|wanted| tidy(wanted) == *set);
                entry.labels.retain(|(set, _)| is_wanted(set));
                entry.grades.retain(|grade| is_wanted(&grade.set));
            }
            dataset.entries.retain(|entry| entry.sets().next().is_some());
            if dataset.entries.is_empty() {
                return Err(Error::file(
                    path,
                    format!(
                        "the data set has no labelled songs in `{}`",
                        label_sets.join("` or `")
                    ),
                ));
            }
        }
        if dataset.entries.is_empty() {
            let why = match (
                dataset.problems.first(),
                options.top_tags.filter(|_| Self::is_last_fm(path)),
            ) {
                (_, Some(top)) => format!(
                    " (the {top} commonest tags give no song such a label; raise --top-tags, or leave it out)"
                ),
                (Some(problem), _) => format!(" ({problem})"),
                _ if dataset.absent > 0 => {
                    format!(" ({} are listed, and their files are not there)", dataset.absent)
                }
                _ => String::new(),
            };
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

    /// Whether [`DatasetOptions::media`] and [`DatasetOptions::top_tags`] apply to this data set.
    pub fn is_last_fm(path: &Path) -> bool {
        lastfm::Tags::find(path).is_some()
    }

    /// Listed ids stand, but for a blank or repeated one, which gets the song's number. Without any,
    /// ids are the first of these that tells all songs apart: the files' stems, their paths under
    /// `folder` without and with the extension, and the songs' numbers.
    fn name_songs(&mut self, folder: &Path) {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        self.entries.iter().for_each(|entry| *uses.entry(&entry.id).or_default() += 1);
        let relative = |path: &Path| {
            path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace('\\', "/")
        };
        let named = |name: &dyn Fn(&Entry) -> Option<String>| {
            let numbered = (1..).zip(&self.entries);
            let ids: Vec<String> = numbered
                .map(|(number, entry)| name(entry).unwrap_or_else(|| format!("song-{number}")))
                .collect();
            let distinct: HashSet<&String> = ids.iter().filter(|id| !id.is_empty()).collect();
            (distinct.len() == ids.len()).then_some(ids)
        };
        let listed = |entry: &Entry| {
            Some(entry.id.clone()).filter(|id| !id.is_empty() && uses[id.as_str()] == 1)
        };
        let has_listed = uses.keys().any(|id| !id.is_empty());
        let ids = has_listed
            .then(|| named(&listed))
            .flatten()
            .or_else(|| named(&|entry| entry.file().map(stem)))
            .or_else(|| named(&|entry| Some(relative(&entry.file()?.with_extension("")))))
            .or_else(|| named(&|entry| entry.file().map(relative)))
            .or_else(|| named(&|_| None))
            .unwrap_or_default();
        self.entries.iter_mut().zip(ids).for_each(|(entry, id)| entry.id = id);
    }

    /// Whether any song is labelled in the set of this name.
    pub fn has_label_set(&self, name: &str) -> bool {
        let name = tidy(name);
        self.entries.iter().flat_map(Entry::sets).any(|set| *set == name)
    }
}

fn open_folder(folder: &Path) -> Result<Dataset, Error> {
    if let Some(clusters) = child(folder, "clusters.txt") {
        mirex::read(folder, &clusters)
    } else if let Some(annotations) = child(folder, "panda_dataset_taffc_annotations.csv") {
        panda_4q::read(folder, &annotations)
    } else if let Some(songs) = child(folder, "songs.jsonl") {
        moody_lyrics::read(&songs)
    } else if let Some(votes) = emotify::votes(folder) {
        emotify::read(folder, &votes)
    } else if nju::is_layout(folder) {
        nju::read(folder)
    } else if merge::is_layout(folder) {
        merge::read(folder)
    } else if let ratings @ [_, ..] = &deam::rating_files(folder)[..] {
        deam::read(folder, ratings)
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

/// The file's name in lowercase.
fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether the path has this extension, in any letter case.
pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Whether it is a CSV file whose name in lowercase has this start.
fn is_table(path: &Path, start: &str) -> bool {
    lowercase_name(path).starts_with(start) && has_extension(path, "csv")
}

/// The quadrant of two ratings whose scale is neutral at `middle`. `None` on an axis.
fn quadrant(valence: f64, arousal: f64, middle: f64) -> Option<&'static str> {
    let side = |rating: f64| {
        rating.partial_cmp(&middle).filter(|side| side.is_ne()).map(std::cmp::Ordering::is_gt)
    };
    let index = match (side(valence)?, side(arousal)?) {
        (true, true) => 0,
        (false, true) => 1,
        (false, false) => 2,
        (true, false) => 3,
    };
    Some(QUADRANTS[index])
}

fn read_listing(path: &Path) -> Result<String, Error> {
    moodnet_lyrics::read_text(path, MAX_LISTING_BYTES).map_err(|error| Error::file(path, error))
}

/// Lowercase, in plain letters, and with single spaces.
pub(crate) fn tidy(name: &str) -> String {
    let name: String = unicode_normalization::UnicodeNormalization::nfkc(name).collect();
    name.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A label's usual name: "Q1" is "happy", and "Cluster 1" is "rousing".
pub(crate) fn label_name(label: &str) -> String {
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
