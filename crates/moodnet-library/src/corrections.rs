//! Labels that were set by hand. They belong to a track's audio, and so outlast its file, its tags and the model.

use std::collections::{BTreeMap, BTreeSet};

use std::path::Path;

use moodnet::{Error, LabelKind, csv_record, spreadsheet_text};
use moodnet_train::Table;
use rusqlite::{OptionalExtension, params};

use crate::index::settle_sound;
use crate::paths::path_of;
use crate::{Index, Label, Labels, LibraryError, Result, SoundId, Track};

const PATH_COLUMNS: [&str; 4] = ["audio", "path", "file", "filename"];

/// What [`Index::import_corrections`] did.
#[derive(Debug, Default)]
pub struct Import {
    /// The rows that it took.
    pub taken: usize,
    /// How many of those are for audio that the index has yet to meet.
    pub waiting: usize,
    /// The columns that name no set of one label a track of the index's model.
    pub unused_columns: Vec<String>,
    /// Each row that it could not take, and why.
    pub problems: Vec<String>,
}

fn sound_of(track: &Track) -> Result<SoundId> {
    let cause = "it could not be analysed, and so cannot be corrected";
    Ok(track.id.ok_or_else(|| Error::file(&track.path(), cause))?)
}

impl Index {
    /// Sets these labels, of different sets, for the track and its copies. With none, it takes back all its corrections.
    pub fn correct(&self, track: &Track, labels: &[Label]) -> Result<()> {
        let (sound, change) = (sound_of(track)?, self.begin()?);
        if labels.is_empty() {
            change.execute("DELETE FROM corrections WHERE sound = ?", [sound])?;
        }
        self.store_corrections(sound, labels, &self.stored_labels()?)?;
        Ok(change.commit()?)
    }

    /// Takes back its correction in one set, given by its place, and keeps the others.
    pub fn clear_correction(&self, track: &Track, set: usize) -> Result<()> {
        let (sound, change) = (sound_of(track)?, self.begin()?);
        let sql = "DELETE FROM corrections WHERE sound = ? AND label_set = ? COLLATE NOCASE";
        change.execute(sql, params![sound, self.labels.0[set].name])?;
        settle_sound(&change, &self.stored_labels()?, sound)?;
        Ok(change.commit()?)
    }

    /// The `current` sets differ from this index's if a scan has changed the model since it was opened.
    fn store_corrections(&self, sound: SoundId, labels: &[Label], current: &Labels) -> Result<()> {
        for (place, label) in labels.iter().enumerate() {
            let set = &self.labels.0[label.set];
            let (name, class) = (&set.name, &set.classes[label.class]);
            if set.kind != LabelKind::One {
                return Err(LibraryError::Request(format!(
                    "`{class}` cannot be set: `{name}` is not a set of one label a track"
                )));
            } else if labels[..place].iter().any(|other| other.set == label.set) {
                return Err(LibraryError::Request(format!(
                    "`{class}` cannot be set: it is a second label of `{name}`"
                )));
            }
            let sql = "INSERT OR REPLACE INTO corrections VALUES (?, ?, ?)";
            self.database.prepare_cached(sql)?.execute(params![
                sound,
                set.name,
                set.classes[label.class]
            ])?;
        }
        settle_sound(&self.database, current, sound)
    }

    /// Them all as CSV, and how many tracks have any. A cue track, or one that is missing, has no `audio`.
    pub fn export_corrections(&self) -> Result<(Vec<u8>, usize)> {
        let mut all: BTreeMap<SoundId, BTreeMap<String, String>> = BTreeMap::new();
        for row in self
            .database
            .prepare("SELECT * FROM corrections")?
            .query_map([], |row| row.try_into())?
        {
            let (sound, set, label) = row?;
            all.entry(sound).or_default().insert(set, label);
        }
        let main = self.labels.0.first().filter(|_| all.is_empty()).map(|set| &set.name);
        let mut sets = Vec::from_iter(
            all.values().flat_map(BTreeMap::keys).chain(main).collect::<BTreeSet<_>>(),
        );
        sets.sort_by_key(|set| self.labels.set(set).unwrap_or(usize::MAX));
        let mut describe = self.database.prepare(
            "SELECT iif(is_present AND part = 0, CAST(folder || name AS BLOB), x''), artist, title FROM tracks WHERE sound = ? ORDER BY is_present DESC",
        )?;
        let mut rows = Vec::new();
        for (sound, labels) in &all {
            let found = describe.query_row([sound], |row| row.try_into()).optional()?;
            let (path, artist, title): (Vec<u8>, Option<String>, Option<String>) =
                found.unwrap_or_default();
            let first = [
                path_of(path).to_string_lossy().into(),
                artist.unwrap_or_default(),
                title.unwrap_or_default(),
                sound.to_string(),
            ];
            rows.push(
                first
                    .into_iter()
                    .chain(sets.iter().map(|set| labels.get(*set).cloned().unwrap_or_default()))
                    .collect::<Vec<_>>(),
            );
        }
        rows.sort();
        let header = ["audio", "artist", "title", "id"]
            .into_iter()
            .chain(sets.iter().map(|set| set.as_str()))
            .map(String::from)
            .collect();
        let record = |row: &Vec<String>| csv_record(row.iter().map(|cell| spreadsheet_text(cell)));
        Ok(([header].iter().chain(&rows).flat_map(record).collect(), rows.len()))
    }

    /// Reads such a file, or any with a column of paths and one for each label set. A row goes by its `id`, or
    /// else by its path, from the file's folder.
    pub fn import_corrections(&self, path: &Path) -> Result<Import> {
        let table = Table::read(path, &[&["audio", "id"], &PATH_COLUMNS[1..]].concat())?;
        let sets = table
            .header
            .iter()
            .enumerate()
            .filter_map(|(column, name)| Some((column, self.labels.set(name).ok()?)));
        let sets: Vec<(usize, usize)> =
            sets.filter(|(_, set)| self.labels.0[*set].kind == LabelKind::One).collect();
        if sets.is_empty() {
            let example = self.labels.0.first().map_or("mood", |set| &set.name);
            return Err(Error::file(
                path,
                format!(
                    "no column has the name of one of the index's label sets, such as `{example}`"
                ),
            )
            .into());
        }
        let (ids, files, folder) = (
            table.column(&["id"]),
            table.column(&PATH_COLUMNS),
            path.parent().unwrap_or(Path::new("")),
        );
        let is_used = |column: usize| {
            [ids, files].contains(&Some(column)) || sets.iter().any(|(own, _)| *own == column)
        };
        let unused = table.header.iter().enumerate().filter(|(column, name)| {
            !is_used(*column) && !["", "artist", "title"].contains(&name.as_str())
        });
        let unused_columns = unused.map(|(_, name)| name.clone()).collect();
        let mut rows: BTreeMap<SoundId, Vec<Label>> = BTreeMap::new();
        let problems = table.for_each_row(|row| {
            let label = |&(column, set): &(usize, usize)| {
                let name = row.get(Some(column))?;
                let label = self
                    .labels
                    .in_set(set, name)
                    .or_else(|| self.labels.in_set(set, name.strip_prefix('\'')?));
                Some(label.ok_or(format!("`{}` has no label `{name}`", self.labels.0[set].name)))
            };
            let labels: Vec<Label> =
                sets.iter().filter_map(label).collect::<std::result::Result<_, _>>()?;
            let by_path = || {
                let file = folder.join(
                    row.get(files).ok_or("the row has no file, and no id that moodnet wrote")?,
                );
                let track = self.track(&file, None).map_err(|error| error.to_string())?;
                track.and_then(|track| track.id).ok_or(format!(
                    "{} is not in the index, or has changed since its scan",
                    file.display()
                ))
            };
            if labels.is_empty() {
                return Err("the row has no label of this index's sets".into());
            }
            let earlier = rows
                .entry(row.get(ids).and_then(|id| id.parse().ok()).map_or_else(by_path, Ok)?)
                .or_default();
            if labels
                .iter()
                .any(|label| earlier.iter().any(|other| other.set == label.set && other != label))
            {
                return Err(
                    "an earlier row gives the same audio another label, which is kept".into()
                );
            }
            earlier.retain(|other| !labels.contains(other));
            earlier.extend(labels);
            Ok(())
        });
        let (change, mut waiting) = (self.begin()?, 0);
        let current = self.stored_labels()?;
        for (sound, labels) in &rows {
            self.store_corrections(*sound, labels, &current)?;
            let mut is_new = change
                .prepare_cached("SELECT NOT EXISTS (SELECT * FROM tracks WHERE sound = ?)")?;
            waiting += usize::from(is_new.query_row([sound], |row| row.get::<_, bool>(0))?);
        }
        change.commit()?;
        Ok(Import { taken: rows.len(), waiting, unused_columns, problems })
    }
}
