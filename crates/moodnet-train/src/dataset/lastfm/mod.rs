//! The Million Song Dataset's Last.fm tags, joined by track id to the user's audio and lyrics.

mod moods;
mod sources;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use moodnet::{Error, is_audio_file, walk_files};

use super::{
    Dataset, DatasetOptions, Entry, LyricsSource, Part, child, has_extension, lowercase_name, stem,
};
use sources::{read_database, read_json};

const DATABASE: &str = "lastfm_tags.db";
const JSON_FOLDERS: [&str; 3] = ["lastfm_train", "lastfm_test", "lastfm_subset"];
const TRACK_ID_LENGTH: usize = 18;

/// Where the tags are.
pub(super) struct Tags {
    /// Where the audio and lyrics are looked for by default.
    home: PathBuf,
    /// Folders of JSON files. They also have the artists and the split, so they go before a database.
    folders: Vec<PathBuf>,
    database: Option<PathBuf>,
}

/// What the tags say of one track.
#[derive(Default)]
struct Track {
    artist: Option<String>,
    part: Option<Part>,
    /// Its mood tags as written, and their weights from 0 to 100.
    tags: Vec<(String, f64)>,
}

/// The wanted tracks by id, and how many tracks of all have each tag, if that was asked for.
type Tagged = (HashMap<String, Track>, HashMap<String, usize>);

impl Tags {
    /// `path` is the database, a folder of JSON files, or a folder that holds either.
    pub fn find(path: &Path) -> Option<Self> {
        let (name, parent) = (
            lowercase_name(path),
            path.parent().filter(|parent| *parent != "").unwrap_or(Path::new(".")).to_owned(),
        );
        let tags = if JSON_FOLDERS.contains(&name.as_str()) {
            Self { home: parent, folders: vec![path.to_owned()], database: None }
        } else if path.is_file() {
            let is_database = has_extension(path, "db");
            Self {
                home: parent,
                folders: Vec::new(),
                database: is_database.then(|| path.to_owned()),
            }
        } else {
            let folders = JSON_FOLDERS.iter().filter_map(|name| child(path, name)).collect();
            Self { home: path.to_owned(), folders, database: child(path, DATABASE) }
        };
        (tags.database.is_some() || !tags.folders.is_empty()).then_some(tags)
    }
}

pub(super) fn read(tags: &Tags, options: &DatasetOptions) -> Result<Dataset, Error> {
    let folder = options.media.as_ref().unwrap_or(&tags.home);
    let mut dataset = Dataset::default();
    let media = media_by_track(folder, &mut dataset.problems);
    if media.is_empty() {
        let cause = "no audio or lyrics file here has a track id in its name, such as TRAAAAW128F429D538.mp3; name their folder with --media";
        return Err(Error::file(folder, cause));
    }
    let (mut tracks, counts) = match &tags.database {
        Some(database) if tags.folders.is_empty() => {
            read_database(database, &media, options.top_tags.is_some())?
        }
        _ => read_json(&tags.folders, &media, options.top_tags.is_some(), &mut dataset.problems),
    };
    let mut commonest: Vec<(&String, &usize)> = counts.iter().collect();
    commonest.sort_by_key(|(tag, count)| (std::cmp::Reverse(**count), *tag));
    let allowed: Option<HashSet<&String>> =
        options.top_tags.map(|top| commonest.iter().take(top).map(|(tag, _)| *tag).collect());
    for (id, entry) in media {
        let Track { artist, part, mut tags } = tracks.remove(&id).unwrap_or_default();
        tags.retain(|(tag, _)| allowed.as_ref().is_none_or(|allowed| allowed.contains(tag)));
        let labels = moods::labels(&tags);
        if labels.is_empty() {
            dataset.undecided += 1;
        } else {
            dataset.entries.push(Entry { id, part, artist, labels, ..entry });
        }
    }
    Ok(dataset)
}

/// The track id in a file's name.
fn track_id(path: &Path) -> Option<String> {
    let name = stem(path).to_ascii_uppercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.find(|word| word.len() == TRACK_ID_LENGTH && word.starts_with("TR")).map(String::from)
}

fn media_by_track(folder: &Path, problems: &mut Vec<String>) -> BTreeMap<String, Entry> {
    let mut media: BTreeMap<String, Entry> = BTreeMap::new();
    for file in walk_files(folder)
        .filter_map(|file| file.map_err(|(_, error)| problems.push(error.to_string())).ok())
    {
        let Some(id) = track_id(&file) else { continue };
        let entry = media
            .entry(id)
            .or_insert_with(|| Entry { lyrics: LyricsSource::Find, ..Entry::default() });
        if is_audio_file(&file) {
            entry.audio = Some(file);
        } else {
            entry.lyrics = LyricsSource::File(file);
        }
    }
    media
}
