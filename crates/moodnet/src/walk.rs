//! Folders to the songs inside them.

use std::path::{Path, PathBuf};

use moodnet_lyrics::is_lyrics_file;

use crate::Error;

const AUDIO_EXTENSIONS: &[&str] = &[
    "3gp", "aac", "ac3", "aif", "aifc", "aiff", "alac", "amr", "ape", "asf", "au", "avi", "caf",
    "dff", "dsf", "dts", "flac", "flv", "m4a", "m4b", "m4r", "m4v", "mka", "mkv", "mov", "mp1",
    "mp2", "mp3", "mp4", "mpc", "mpeg", "mpg", "oga", "ogg", "ogv", "opus", "rf64", "shn", "spx",
    "tak", "tta", "w64", "wav", "wave", "weba", "webm", "wma", "wmv", "wv",
];
/// Thumbnails, deleted files and snapshots, as NAS boxes and Windows keep them.
const SYSTEM_FOLDERS: &[&str] = &[
    "@eaDir",
    "@Recycle",
    "@Recently-Snapshot",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "System Volume Information",
    "__MACOSX",
    "lost+found",
];

/// A file to read, or a path that could not be listed and why.
pub type Input = Result<PathBuf, (PathBuf, Error)>;

/// Whether the path has the extension of an audio or video file, in any letter case.
pub fn is_audio_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    AUDIO_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Whether a file or folder of this name is hidden, or a system's own.
pub fn is_passed_over(name: &std::ffi::OsStr) -> bool {
    let is_hidden =
        name.as_encoded_bytes().starts_with(b".") && !name.as_encoded_bytes().starts_with(b"...");
    is_hidden || SYSTEM_FOLDERS.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// The audio and lyrics files under `folder`, by name.
pub fn walk_files(folder: &Path) -> impl Iterator<Item = Input> + use<> {
    walk_matching(folder, |path| is_audio_file(path) || is_lyrics_file(path))
}

/// The wanted files under `folder`, by name. Links are followed, but not in circles, and hidden
/// files and system folders are passed over.
pub fn walk_matching(
    folder: &Path,
    is_wanted: fn(&Path) -> bool,
) -> impl Iterator<Item = Input> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| !is_passed_over(entry.file_name()));
    let folder = folder.to_owned();
    walk.build().filter_map(move |entry| match entry {
        Ok(entry) => {
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            (is_file && is_wanted(entry.path())).then(|| Ok(entry.into_path()))
        }
        Err(error) => {
            // Only a loop has no I/O error, and its files are reached by another way.
            let cause = error.io_error()?;
            let path =
                if let ignore::Error::WithPath { path, .. } = &error { path } else { &folder };
            Some(Err((
                path.clone(),
                Error::file(path, format!("cannot be read: {}", cause.kind())),
            )))
        }
    })
}

/// Replaces each folder by its audio files or, if it has none, by its lyrics files.
pub fn expand_inputs(paths: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            inputs.push(Ok(path.clone()));
            continue;
        }
        inputs.append(&mut songs_of(path, walk_files(path).collect()));
    }
    inputs
}

/// The same for a folder that cannot be walked, such as an object store's, given all its files.
pub fn expand_listing(folder: &Path, files: &[PathBuf]) -> Vec<Input> {
    let is_wanted = |file: &&PathBuf| {
        (is_audio_file(file) || is_lyrics_file(file))
            && file.strip_prefix(folder).is_ok_and(|inside| !inside.iter().any(is_passed_over))
    };
    let mut found: Vec<&PathBuf> = files.iter().filter(is_wanted).collect();
    found.sort();
    songs_of(folder, found.into_iter().cloned().map(Ok).collect())
}

fn songs_of(folder: &Path, mut found: Vec<Input>) -> Vec<Input> {
    if found.iter().flatten().any(|file| is_audio_file(file)) {
        found.retain(|input| !input.as_ref().is_ok_and(|file| is_lyrics_file(file)));
    }
    if found.is_empty() {
        let error = Error::file(folder, "the folder has no audio or lyrics files");
        found.push(Err((folder.to_owned(), error)));
    }
    found
}
