//! A split as a CSV file.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use moodnet::{Error, spreadsheet_text, write_whole};

use super::song_table::SongTable;
use crate::dataset::table::TableRow;
use crate::splits::Role;
use crate::{Corpus, Part, SplitKind, Splits};

pub(super) const FOLD: &[&str] = &["fold", "split"];

impl Splits {
    /// Writes a row for each song and repeat: its fold, and its artist, file and labels.
    ///
    /// It never replaces a file that differs, which may hold the user's predictions or earlier folds.
    pub fn export(&self, corpus: &Corpus, path: &Path) -> Result<(), Error> {
        let mut bytes = Vec::new();
        let unwritable = |error| Error::file(path, format!("cannot write the folds: {error}"));
        self.write(corpus, &mut bytes).map_err(unwritable)?;
        match path.metadata() {
            Err(_) => write_whole(path, |file| file.write_all(&bytes)).map_err(unwritable),
            Ok(file)
                if file.len() == bytes.len() as u64
                    && std::fs::read(path).is_ok_and(|known| known == bytes) =>
            {
                Ok(())
            }
            Ok(_) => Err(Error::file(
                path,
                "this exists and differs from these folds, so it is not replaced; delete it, or name another file",
            )),
        }
    }

    fn write(&self, corpus: &Corpus, file: impl Write) -> io::Result<()> {
        let (mut table, holds_out) = (csv::Writer::from_writer(file), self.holds_out());
        let sets = corpus.label_sets.iter().map(|set| spreadsheet_text(&set.name));
        table.write_record(
            ["dataset", "id", "repeat", "fold", "artist", "file"]
                .into_iter()
                .map(String::from)
                .chain(sets),
        )?;
        for (repeat, roles) in (1_usize..).zip(&self.roles) {
            for (song, role) in corpus.examples.iter().zip(roles) {
                let fold = match role {
                    Role::Fold(_) if holds_out => "test".into(),
                    Role::Fold(fold) => (fold + 1).to_string(),
                    Role::Train => "train".into(),
                    Role::Validation => "validation".into(),
                    Role::Unused => continue,
                };
                let file = song.file.as_deref().map(Path::to_string_lossy).unwrap_or_default();
                let (repeat, artist) =
                    (repeat.to_string(), song.artist.as_deref().unwrap_or_default());
                let labels = corpus
                    .label_sets
                    .iter()
                    .zip(&song.labels)
                    .map(|(set, class)| class.map_or("", |class| &set.classes[class]));
                let cells = [
                    corpus.datasets[song.dataset].as_str(),
                    &song.id,
                    &repeat,
                    &fold,
                    artist,
                    &file,
                ];
                table.write_record(cells.into_iter().chain(labels).map(spreadsheet_text))?;
            }
        }
        table.flush()
    }

    /// Reads a file with the columns `id` and `fold`, and perhaps `dataset` and `repeat`. Also
    /// gives what was wrong with its rows.
    pub fn import(corpus: &Corpus, path: &Path) -> Result<(Self, Vec<String>), Error> {
        let file = SongTable::read(path, corpus)?;
        let column = file.table.required(FOLD)?;
        let (rows, problems) = file.rows(|row| role(row, column));
        let mut repeats: BTreeMap<usize, Vec<Role>> = BTreeMap::new();
        for ((song, repeat), role) in rows {
            repeats.entry(repeat).or_insert_with(|| vec![Role::Unused; corpus.examples.len()])
                [song] = role;
        }
        let splits = Self::of_roles(SplitKind::Imported, repeats.into_values().collect());
        let why = problems.first().map(|problem| format!(" ({problem})")).unwrap_or_default();
        let splits = splits.ok_or_else(|| Error::file(path, format!("it must put songs of these data sets in two or more folds, or in train and test{why}")))?;
        Ok((splits, problems))
    }
}

/// The role that a row's cell names. -1 is scikit-learn's "always train".
pub(super) fn role(row: &TableRow, column: usize) -> Result<Role, String> {
    let cell = row.get(Some(column)).unwrap_or_default();
    let number = row
        .number(column)
        .ok()
        .filter(|number| number.fract() == 0.0 && (-1.0..1e6).contains(number));
    let role =
        number.map(|number| if number < 0.0 { Role::Train } else { Role::Fold(number as usize) });
    role.or(Part::parse(cell).map(Role::from)).ok_or_else(|| {
        format!("`{cell}` is not a fold; write a whole number, train, validation or test")
    })
}
