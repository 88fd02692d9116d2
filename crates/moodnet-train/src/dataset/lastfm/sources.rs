//! Reads the tags from JSON files or from the database.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use moodnet::{Error, walk_matching};
use rayon::prelude::*;
use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;

use super::moods::is_mood_tag;
use super::{Tagged, Track, track_id};
use crate::dataset::{Entry, Part, child, has_extension, lowercase_name, read_listing};

pub(super) fn read_json(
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
        let files = walk_matching(folder, |path| has_extension(path, "json"));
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

pub(super) fn read_database(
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
