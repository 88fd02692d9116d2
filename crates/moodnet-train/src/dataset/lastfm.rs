//! The Million Song Dataset's Last.fm tags, joined by track id to the user's audio and lyrics.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use moodnet::model::QUADRANTS;
use moodnet::{Error, is_audio_file, walk_files, walk_matching};
use rayon::prelude::*;
use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;

use super::{
    CLUSTERS, Dataset, DatasetOptions, Entry, LyricsSource, Part, child, lowercase_name,
    read_listing, stem, tidy,
};

const DATABASE: &str = "lastfm_tags.db";
const JSON_FOLDERS: [&str; 3] = ["lastfm_train", "lastfm_test", "lastfm_subset"];
const TRACK_ID_LENGTH: usize = 18;
/// Table 3 of the `MoodNet` paper.
const CLUSTER_TAGS: [&[&str]; 5] = [
    &["passionate", "rousing", "confident", "boisterous"],
    &["cheerful", "fun", "sweet", "amiable"],
    &["poignant", "wistful", "bittersweet", "autumnal"],
    &["humorous", "silly", "campy", "quirky", "witty"],
    &["aggressive", "fiery", "intense", "volatile"],
];
const QUADRANT_TAGS: [&[&str]; 4] = [
    &["happy", "happiness", "joyful", "joyous", "cheerful", "upbeat", "fun", "feel good"],
    &["angry", "anger", "aggressive", "fierce", "hostile", "rage", "tense", "anxious"],
    &["sad", "sadness", "melancholy", "melancholic", "depressing", "gloomy", "sorrow", "tragic"],
    &["relaxed", "relaxing", "relax", "calm", "mellow", "peaceful", "soothing", "gentle"],
];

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
            let is_database =
                path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("db"));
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
        let labels = [
            ("cluster", heaviest(&tags, &CLUSTERS, &CLUSTER_TAGS)),
            ("mood", heaviest(&tags, &QUADRANTS, &QUADRANT_TAGS)),
        ];
        let labels: Vec<(String, String)> = labels
            .into_iter()
            .filter_map(|(set, label)| Some((set.into(), label?.into())))
            .collect();
        if labels.is_empty() {
            dataset.undecided += 1;
        } else {
            dataset.entries.push(Entry { id, part, artist, labels, ..entry });
        }
    }
    Ok(dataset)
}

/// The label whose tags weigh most, unless another's weigh the same.
fn heaviest(
    tags: &[(String, f64)],
    labels: &[&'static str],
    words: &[&[&str]],
) -> Option<&'static str> {
    let weight = |words: &&[&str]| {
        tags.iter()
            .filter(|(tag, _)| words.contains(&tidy(tag).as_str()))
            .map(|(_, weight)| weight)
            .sum()
    };
    let mut weights: Vec<(f64, &str)> =
        words.iter().map(weight).zip(labels.iter().copied()).collect();
    weights.sort_by(|a, b| b.0.total_cmp(&a.0));
    (weights[0].0 > weights[1].0).then_some(weights[0].1)
}

fn is_mood_tag(tag: &str) -> bool {
    let tag = tidy(tag);
    CLUSTER_TAGS.iter().chain(&QUADRANT_TAGS).any(|words| words.contains(&tag.as_str()))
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

fn read_json(
    folders: &[PathBuf],
    media: &BTreeMap<String, Entry>,
    counts_tags: bool,
    problems: &mut Vec<String>,
) -> Tagged {
    #[derive(Deserialize)]
    struct Record {
        artist: Option<String>,
        tags: Vec<(String, serde_json::Value)>,
    }
    let read = |(id, path): &(String, PathBuf)| {
        let record = serde_json::from_str::<Record>(&read_listing(path)?)
            .map_err(|error| Error::file(path, format!("not a file of Last.fm tags: {error}")))?;
        Ok::<_, Error>((id.clone(), record))
    };
    let (mut tracks, mut counts, mut seen) = (HashMap::new(), HashMap::new(), HashSet::new());
    for folder in folders {
        let part = lowercase_name(folder).strip_prefix("lastfm_").and_then(Part::parse);
        let files = walk_matching(folder, |path| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        });
        let files = files.flatten().filter_map(|path| Some((track_id(&path)?, path)));
        let files: Vec<_> = files
            .filter(|(id, _)| (counts_tags || media.contains_key(id)) && seen.insert(id.clone()))
            .collect();
        // A million records at once would not fit in memory.
        for record in
            files.chunks(4096).flat_map(|files| files.par_iter().map(read).collect::<Vec<_>>())
        {
            let Ok((id, Record { artist, tags })) =
                record.map_err(|error| problems.push(error.to_string()))
            else {
                continue;
            };
            tags.iter()
                .filter(|_| counts_tags)
                .for_each(|(tag, _)| *counts.entry(tag.clone()).or_default() += 1);
            if media.contains_key(&id) {
                let weight = |value: &serde_json::Value| {
                    value.as_f64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0.0)
                };
                let tags = tags
                    .into_iter()
                    .filter(|(tag, _)| is_mood_tag(tag))
                    .map(|(tag, value)| (tag, weight(&value)));
                tracks.insert(id, Track { artist, part, tags: tags.collect() });
            }
        }
    }
    (tracks, counts)
}

fn read_database(
    path: &Path,
    media: &BTreeMap<String, Entry>,
    counts_tags: bool,
) -> Result<Tagged, Error> {
    let query = || -> rusqlite::Result<Tagged> {
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut names: HashMap<i64, String> = HashMap::new();
        let mut tags = database.prepare("SELECT rowid, tag FROM tags")?;
        for row in tags.query_map([], |row| {
            Ok((
                row.get(0)?,
                String::from_utf8_lossy(row.get_ref(1)?.as_bytes().unwrap_or_default())
                    .into_owned(),
            ))
        })? {
            names.extend([row?]);
        }
        let moods: Vec<String> = names
            .iter()
            .filter(|(_, tag)| is_mood_tag(tag))
            .map(|(number, _)| number.to_string())
            .collect();
        let select = "SELECT tids.tid, tid_tag.tag, CAST(val AS REAL) FROM tid_tag JOIN tids ON tids.rowid = tid_tag.tid";
        let mut weights =
            database.prepare(&format!("{select} WHERE tid_tag.tag IN ({})", moods.join(",")))?;
        let (mut tracks, mut counts) = (HashMap::<String, Track>::new(), HashMap::new());
        for row in weights.query_map([], |row| <(String, i64, f64)>::try_from(row))? {
            let (id, tag, weight) = row?;
            if media.contains_key(&id) {
                tracks
                    .entry(id)
                    .or_default()
                    .tags
                    .extend(names.get(&tag).map(|tag| (tag.clone(), weight)));
            }
        }
        if counts_tags {
            let mut totals = database.prepare("SELECT tag, COUNT(*) FROM tid_tag GROUP BY tag")?;
            for row in totals.query_map([], |row| <(i64, u32)>::try_from(row))? {
                let (tag, count) = row?;
                counts.extend(names.remove(&tag).map(|tag| (tag, count as usize)));
            }
        }
        Ok((tracks, counts))
    };
    let (mut tracks, counts) = query()
        .map_err(|error| Error::file(path, format!("not a database of Last.fm tags: {error}")))?;
    // The database has no artists. Lines of this list are `track<SEP>song<SEP>artist<SEP>title`.
    if let Some(list) = child(
        &std::path::absolute(path).unwrap_or_default().with_file_name(""),
        "unique_tracks.txt",
    ) {
        for line in read_listing(&list)?.lines() {
            if let [id, _, artist, ..] = line.split("<SEP>").collect::<Vec<_>>()[..]
                && let Some(track) = tracks.get_mut(id)
            {
                track.artist = Some(artist.to_owned());
            }
        }
    }
    Ok((tracks, counts))
}
