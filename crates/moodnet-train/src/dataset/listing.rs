//! The user's own CSV file: audio, lyrics, artist, and a column for each label set.

use std::path::{Path, PathBuf};

use moodnet::{Error, LabelKind};
use moodnet_lyrics::is_lyrics_file;

use super::cells::LabelColumn;
use super::table::{Table, TableRow, is_named};
use super::{Dataset, DatasetOptions, Entry, LyricsSource, Part, tidy};

const AUDIO: &[&str] =
    &["audio", "audio file", "audio path", "path", "file", "filename", "file name", "file path"];
const LYRICS: &[&str] = &["lyrics", "lyric", "lyrics file", "lyrics path"];
const ARTIST: &[&str] = &[
    "artist",
    "artists",
    "artist name",
    "artist name(s)",
    "artist(s)",
    "band",
    "singer",
    "performer",
];
/// Columns that describe a song without labelling it.
const DETAILS: &[&str] = &[
    "",
    "#",
    "album",
    "album artist",
    "album name",
    "track name",
    "track uri",
    "bpm",
    "comment",
    "comments",
    "date",
    "duration",
    "id",
    "index",
    "length",
    "name",
    "no",
    "note",
    "notes",
    "song",
    "song id",
    "split",
    "title",
    "track",
    "track id",
    "unnamed: 0",
    "url",
    "year",
];
/// What spreadsheets and data frames write for an empty cell.
const BLANKS: &[&str] = &["-", "?", "#n/a", "n/a", "na", "nan", "null"];

struct Columns {
    audio: Option<usize>,
    lyrics: Option<usize>,
    artist: Option<usize>,
    labels: Vec<(usize, LabelColumn)>,
    id: Option<usize>,
    split: Option<usize>,
}

/// Paths are relative to the file. Columns that the options name are labels whatever they are called.
pub(super) fn read(path: &Path, options: &DatasetOptions) -> Result<Dataset, Error> {
    let wanted = &options.label_sets;
    let table = Table::read(path, &[&["audio", "lyrics"], AUDIO, LYRICS].concat())?;
    let is_label = |column: &str| {
        wanted.iter().any(|name| tidy(name) == column)
            || (wanted.is_empty()
                && ![AUDIO, LYRICS, ARTIST, DETAILS]
                    .concat()
                    .iter()
                    .any(|name| is_named(column, name)))
    };
    let (mut labels, mut notes, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for (column, name) in table.header.iter().enumerate().filter(|(_, name)| is_label(name)) {
        let given = options.kinds.iter().find(|(set, _)| tidy(set) == *name).map(|(_, kind)| *kind);
        let cells: Vec<&str> =
            table.rows.iter().filter_map(|row| filled(row, Some(column))).collect();
        match LabelColumn::new(name.clone(), given, &cells) {
            Ok(label) => {
                if given.is_none() && label.kind != LabelKind::One {
                    let content =
                        if label.kind == LabelKind::Many { "lists of labels" } else { "numbers" };
                    notes.push(format!(
                        "`{name}` is read as {content}; --label NAME=KIND chooses otherwise"
                    ));
                }
                labels.push((column, label));
            }
            Err(cause) => problems.push(Error::file(path, cause).to_string()),
        }
    }
    let columns = Columns {
        id: table.column(&["id", "song id", "track id"]),
        split: table.column(&["split"]),
        audio: table.column(AUDIO),
        lyrics: table.column(LYRICS),
        artist: table.column(ARTIST),
        labels,
    };
    if columns.labels.is_empty() && problems.is_empty() {
        let example = wanted.first().map_or("mood", String::as_str);
        let cause = format!(
            "there is no label column, such as `{example}`, among: {}",
            table.header.join(", ")
        );
        return Err(Error::file(path, cause));
    }
    let (folder, mut entries) = (path.parent().unwrap_or(Path::new("")), Vec::new());
    problems.extend(table.for_each_row(|row| {
        let (entry, fault) = columns.entry(row, folder)?;
        entries.push(entry);
        fault.map_or(Ok(()), Err)
    }));
    Ok(Dataset { entries, problems, notes, ..Dataset::default() })
}

impl Columns {
    /// The song, and what is wrong with a label that it must do without.
    fn entry(&self, row: &TableRow, folder: &Path) -> Result<(Entry, Option<String>), String> {
        let cell = |column| filled(row, column);
        let label_columns = self.labels.iter().map(|(column, ..)| Some(*column));
        if label_columns
            .chain([self.audio, self.artist])
            .filter_map(cell)
            .any(|cell| cell.contains('\n'))
        {
            return Err("a cell runs over several lines; is a closing quote missing?".into());
        }
        let (mut entry, mut fault) = (Entry::default(), None);
        for (column, label) in &self.labels {
            fault =
                fault.or(cell(Some(*column)).and_then(|cell| label.add(&mut entry, cell).err()));
        }
        if entry.sets().next().is_none() {
            return Err(fault.unwrap_or("the row has no label".into()));
        }
        let mut audio = cell(self.audio).map(|name| locate(folder, name)).transpose()?;
        let lyrics = match cell(self.lyrics) {
            Some(cell) => match locate(folder, cell) {
                Ok(path) => LyricsSource::File(path),
                Err(missing) if is_file_name(cell) => return Err(missing),
                Err(_) => LyricsSource::Text(cell.to_owned()),
            },
            None => match audio.take_if(|path| is_lyrics_file(path)) {
                Some(path) => LyricsSource::File(path),
                None if audio.is_none() => {
                    return Err("the row has neither audio nor lyrics".into());
                }
                None if self.lyrics.is_none() => LyricsSource::Find,
                None => LyricsSource::None,
            },
        };
        let entry = Entry {
            id: cell(self.id).unwrap_or_default().into(),
            part: cell(self.split).and_then(Part::parse),
            audio,
            lyrics,
            artist: cell(self.artist).map(String::from),
            ..entry
        };
        Ok((entry, fault))
    }
}

/// The cell's text, unless it is empty or stands for that.
fn filled(row: &TableRow, column: Option<usize>) -> Option<&str> {
    row.get(column).filter(|cell| !BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank)))
}

fn is_file_name(cell: &str) -> bool {
    !cell.contains('\n')
        && (is_lyrics_file(Path::new(cell)) || (cell.contains(['/', '\\']) && !cell.contains(' ')))
}

/// Also tries a Windows path with its backslashes turned round.
fn locate(folder: &Path, name: &str) -> Result<PathBuf, String> {
    let mut candidates = [folder.join(name), folder.join(name.replace('\\', "/"))].into_iter();
    candidates
        .find(|path| path.exists())
        .ok_or_else(|| format!("{} does not exist", folder.join(name).display()))
}
