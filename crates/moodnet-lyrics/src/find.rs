//! Finds a song's lyrics beside it or in its tags.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use unicode_normalization::UnicodeNormalization;

use crate::{Lyrics, LyricsError, tags};

const EXTENSIONS: [&str; 4] = ["lrc", "srt", "vtt", "txt"];

/// Whether the path has the extension of a lyrics file, in any letter case.
pub fn is_lyrics_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// What a search for lyrics gave.
#[derive(Debug, Default)]
pub struct Found {
    /// The first usable lyrics.
    pub lyrics: Option<Lyrics>,
    /// Why each earlier candidate was passed over, as sentences.
    pub notes: Vec<String>,
}

impl Found {
    /// Keeps the lyrics if they are usable, and otherwise notes why not.
    pub fn consider(&mut self, source: &str, lyrics: Result<Lyrics, LyricsError>) {
        let reason = match lyrics {
            Ok(Lyrics { unusable: Some(reason), .. }) => reason.to_string(),
            Ok(lyrics) => return self.lyrics = Some(lyrics),
            Err(error) => error.to_string(),
        };
        self.notes.push(format!("{source} was not used: {reason}"));
    }
}

/// A folder's lyrics files.
#[derive(Debug)]
struct Listing {
    names: HashSet<OsString>,
    by_lowercase_name: HashMap<String, PathBuf>,
}

type Listings = HashMap<PathBuf, Arc<OnceLock<Listing>>>;

/// Looks for lyrics, listing each folder only once however many songs it has. Clones share the lists.
#[derive(Clone, Debug, Default)]
pub struct LyricsFinder {
    folders: Arc<Mutex<Listings>>,
    /// Files that stand in for each folder's, if it lists none.
    known: Option<Arc<HashMap<PathBuf, Vec<PathBuf>>>>,
}

impl LyricsFinder {
    /// One that lists no folder, and takes these for all the files that there are.
    pub fn among(files: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut known: HashMap<PathBuf, Vec<PathBuf>> = HashMap::new();
        for file in files {
            known.entry(file.parent().unwrap_or(&file).to_owned()).or_default().push(file);
        }
        Self { known: Some(known.into()), ..Self::default() }
    }

    /// Tries `.lrc`, `.srt` and `.vtt` files named like the song, then its tags, then a `.txt` file.
    pub fn find(&self, song: &Path) -> Found {
        let mut found = Found::default();
        let [lrc, srt, vtt, txt] = self.beside(song);
        let try_file = |found: &mut Found, path: Option<PathBuf>| {
            if let Some(path) = path.filter(|_| found.lyrics.is_none()) {
                found.consider(
                    &path.file_name().unwrap_or_default().to_string_lossy(),
                    Lyrics::read(&path),
                );
            }
        };
        for path in [lrc, srt, vtt] {
            try_file(&mut found, path);
        }
        if found.lyrics.is_none() {
            let tags = tags::lyrics(song)
                .inspect_err(|_| found.notes.push("the tags could not be read".into()));
            for (name, text) in tags.unwrap_or_default() {
                if found.lyrics.is_none() && !text.trim().is_empty() {
                    found.consider(&format!("the {name}"), Lyrics::parse(&text, name));
                }
            }
        }
        try_file(&mut found, txt);
        found
    }

    /// Frees the lists of the folders that it has seen.
    pub fn forget(&self) {
        *self.folders.lock().unwrap_or_else(PoisonError::into_inner) = HashMap::new();
    }

    /// The `.lrc`, `.srt`, `.vtt` and `.txt` files named like the song, with or without its extension.
    pub fn beside(&self, song: &Path) -> [Option<PathBuf>; 4] {
        let folder = song.parent().unwrap_or(Path::new(""));
        let listing = {
            let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(folders.entry(folder.to_owned()).or_default())
        };
        let listing = listing.get_or_init(|| {
            if let Some(known) = &self.known {
                return list(known.get(folder).into_iter().flatten().cloned());
            }
            let entries = Path::new(".").join(folder).read_dir().into_iter().flatten();
            list(entries.flatten().map(|entry| folder.join(entry.file_name())))
        });
        let is_there =
            |path: &&PathBuf| path.file_name().is_some_and(|name| listing.names.contains(name));
        EXTENSIONS.map(|extension| {
            let names = [song.with_extension(extension), song.with_added_extension(extension)];
            // The exact name first: "Song.lrc" and "song.lrc" may belong to two songs.
            let alike = || names.iter().find_map(|name| listing.by_lowercase_name.get(&key(name)));
            names.iter().find(is_there).or_else(alike).cloned()
        })
    }
}

fn list(paths: impl Iterator<Item = PathBuf>) -> Listing {
    let mut files: Vec<(String, PathBuf)> =
        paths.filter(|path| is_lyrics_file(path)).map(|path| (key(&path), path)).collect();
    let names = files.iter().filter_map(|(_, path)| path.file_name()).map(Into::into).collect();
    let mut listing: HashMap<String, PathBuf> = files.iter().cloned().collect();
    // Downloaders add a language, as in "song.en.vtt". Of several, English is taken.
    files.sort_by_cached_key(|(key, path)| (!key.contains(".en"), path.clone()));
    for (key, path) in files {
        if let Some(parts) = pattern!(r"^(.+)\.[a-z]{2}(?:-[a-z]+)?(\.[a-z]{3})$").captures(&key) {
            listing.entry(format!("{}{}", &parts[1], &parts[2])).or_insert(path);
        }
    }
    Listing { names, by_lowercase_name: listing }
}

/// Names that are not Unicode are escaped, so that two of them never share a key.
fn key(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    match name.to_str() {
        Some(name) => name.nfc().collect::<String>().to_lowercase(),
        None => name.as_encoded_bytes().escape_ascii().to_string().to_lowercase(),
    }
}
