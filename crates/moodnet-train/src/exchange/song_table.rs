//! Finds the songs that a file's rows name.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use moodnet::{Error, is_audio_file, is_lyrics_file};

use crate::dataset::table::{Table, TableRow};
use crate::dataset::tidy;
use crate::{Corpus, OwnFeatures};

const ID: &[&str] = &["id", "song", "song id", "track id", "file", "path", "audio"];
const MAX_REPEATS: usize = 100;

/// A CSV file whose rows name songs of a corpus.
pub(super) struct SongTable<'a> {
    pub table: Table,
    corpus: &'a Corpus,
    /// The songs by id, and by what is left of it once a spreadsheet or script has handled it.
    exact: HashMap<&'a str, Vec<usize>>,
    loose: HashMap<String, Vec<usize>>,
}

impl<'a> SongTable<'a> {
    pub fn read(path: &Path, corpus: &'a Corpus) -> Result<Self, Error> {
        let (mut exact, mut loose) =
            (HashMap::<_, Vec<usize>>::new(), HashMap::<_, Vec<usize>>::new());
        for (song, example) in corpus.examples.iter().enumerate() {
            exact.entry(example.id.as_str()).or_default().push(song);
            loose.entry(loosely(&example.id)).or_default().push(song);
        }
        Ok(Self { table: Table::read(path, ID)?, corpus, exact, loose })
    }

    /// What `read` makes of each row, by song and repeat, and the problems. Rows for songs that
    /// are not here are one problem, and only if no row has a song.
    pub fn rows<T>(
        &self,
        read: impl Fn(&TableRow) -> Result<T, String>,
    ) -> (BTreeMap<(usize, usize), T>, Vec<String>) {
        let [id, dataset, repeat] =
            [ID, &["dataset", "data set"], &["repeat"]].map(|names| self.table.column(names));
        // A single data set may have been renamed since the file was written.
        let is_ours =
            |name: &str| self.corpus.datasets.iter().any(|ours| loosely(ours) == loosely(name));
        let names_ours = self.table.rows.iter().filter_map(|row| row.get(dataset)).any(is_ours);
        let dataset = dataset.filter(|_| names_ours || self.corpus.datasets.len() > 1);
        let (mut rows, mut stranger) = (BTreeMap::new(), None);
        let mut problems = self.table.for_each_row(|row| {
            let id = row.get(id).ok_or("the row has no id")?;
            let Some(song) = self.song(id, row.get(dataset))? else {
                stranger.get_or_insert(id);
                return Ok(());
            };
            let repeat = repeat.map_or(Ok(0.0), |column| row.number(column))? as usize;
            if repeat > MAX_REPEATS {
                return Err(format!("there are at most {MAX_REPEATS} repeats"));
            }
            if rows.contains_key(&(song, repeat)) {
                return Err(format!("`{id}` has a row already"));
            }
            rows.insert((song, repeat), read(row)?);
            Ok(())
        });
        if let Some((stranger, example)) =
            stranger.zip(self.corpus.examples.first()).filter(|_| rows.is_empty())
        {
            problems.push(format!("its ids are like `{stranger}`, and the songs' like `{}`; --export-folds lists them", example.id));
        }
        (rows, problems)
    }

    fn song(&self, id: &str, dataset: Option<&str>) -> Result<Option<usize>, String> {
        let dataset = dataset.map(loosely);
        let is_in_dataset = |song: &usize| {
            dataset.as_ref().is_none_or(|name| {
                *name == loosely(&self.corpus.datasets[self.corpus.examples[*song].dataset])
            })
        };
        let path = id.replace('\\', "/");
        let is_file = [is_audio_file, is_lyrics_file, OwnFeatures::is_file]
            .iter()
            .any(|is_kind| is_kind(Path::new(&path)));
        let stem = Path::new(&path)
            .file_stem()
            .filter(|_| is_file)
            .map_or(id.into(), |stem| stem.to_string_lossy());
        for songs in
            [self.exact.get(id), self.loose.get(&loosely(id)), self.loose.get(&loosely(&stem))]
        {
            match songs.into_iter().flatten().copied().filter(is_in_dataset).collect::<Vec<_>>()[..]
            {
                [] => {}
                [song] => return Ok(Some(song)),
                _ => {
                    return Err(format!(
                        "`{id}` could be several songs; add the `dataset` column, and ids as --export-folds writes them"
                    ));
                }
            }
        }
        Ok(None)
    }
}

/// An id without its letter case, a guarding apostrophe, leading zeros, and the `.0` that pandas gives a number.
fn loosely(id: &str) -> String {
    let id = tidy(id);
    let whole = id.strip_suffix(".0").filter(|digits| digits.parse::<u64>().is_ok());
    whole.unwrap_or(&id).trim_start_matches(['\'', '0']).to_owned()
}
