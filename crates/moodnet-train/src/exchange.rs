//! Folds and predictions as CSV files, for comparing with a method that runs elsewhere.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use moodnet::model::argmax;
use moodnet::{Error, spreadsheet_text, write_whole};

use crate::dataset::table::{Table, TableRow};
use crate::dataset::{label_name, tidy};
use crate::evaluate::Outcomes;
use crate::metrics::Outcome;
use crate::splits::Role;
use crate::{Corpus, Evaluation, LabelSet, Part, SplitKind, Splits, TrainError, View};

/// How an exported file of folds starts.
pub const FOLDS_FILE_START: &str = "dataset,id,repeat,fold,";
const ID: &[&str] = &["id", "song", "song id", "track id", "file", "path", "audio"];
const PREDICTION: &[&str] = &["prediction", "predicted", "pred"];
const MAX_REPEATS: usize = 100;

impl Splits {
    /// Writes a row for each song and repeat: its fold, and its artist, file and labels.
    pub fn export(&self, corpus: &Corpus, path: &Path) -> Result<(), Error> {
        let write = |file: &mut dyn std::io::Write| {
            let mut table = csv::Writer::from_writer(file);
            let sets = corpus.label_sets.iter().map(|set| spreadsheet_text(&set.name));
            table.write_record(
                FOLDS_FILE_START
                    .split(',')
                    .take(4)
                    .chain(["artist", "file"])
                    .map(String::from)
                    .chain(sets),
            )?;
            for (repeat, roles) in (1_usize..).zip(&self.roles) {
                for (song, role) in corpus.examples.iter().zip(roles) {
                    let fold = match role {
                        Role::Fold(_) if self.runs_in_a_repeat() == 1 => "test".into(),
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
        };
        write_whole(path, write)
            .map_err(|error| Error::file(path, format!("cannot write the folds: {error}")))
    }

    /// Reads a file with the columns `id` and `fold`, and perhaps `dataset` and `repeat`. Also
    /// gives what was wrong with its rows.
    pub fn import(corpus: &Corpus, path: &Path) -> Result<(Self, Vec<String>), Error> {
        let file = SongTable::read(path, corpus)?;
        let column = file.table.required(&["fold", "split"])?;
        let (rows, problems) = file.rows(|row| {
            let cell = row.get(Some(column)).unwrap_or_default();
            let number = row
                .number(column)
                .ok()
                .filter(|number| number.fract() == 0.0 && (0.0..1e6).contains(number));
            let role = number
                .map(|number| Role::Fold(number as usize))
                .or(Part::parse(cell).map(Role::from));
            role.ok_or_else(|| {
                format!("`{cell}` is not a fold; write a whole number, train, validation or test")
            })
        });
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

    fn runs_in_a_repeat(&self) -> usize {
        if self.protocol.split == SplitKind::Holdout { 1 } else { self.protocol.folds }
    }
}

/// Scores a file with a predicted label, or a score for each label, for each test song. Also gives
/// what was wrong with its rows.
pub fn score_predictions(
    path: &Path,
    corpus: &Corpus,
    splits: &Splits,
    seed: u64,
) -> Result<(Evaluation, Vec<String>), TrainError> {
    let file = SongTable::read(path, corpus)?;
    let (mut outcomes, mut problems, mut notes) =
        (Outcomes::default(), Vec::new(), splits.notes(corpus));
    for (index, set) in corpus.label_sets.iter().enumerate() {
        let Some(columns) = AnswerColumns::find(&file.table, set, corpus.label_sets.len() == 1)
        else {
            continue;
        };
        let (answers, bad_rows) = file.rows(|row| columns.answer(row, set));
        let mut repeats: Vec<usize> = answers.keys().map(|(_, repeat)| *repeat).collect();
        repeats.sort_unstable();
        repeats.dedup();
        if repeats.len() != splits.protocol.repeats && !repeats.is_empty() {
            let cause = format!(
                "it has {} of the split's {} repeats; number them in a `repeat` column",
                repeats.len(),
                splits.protocol.repeats
            );
            return Err(Error::file(path, cause).into());
        }
        problems.extend(
            bad_rows.into_iter().filter(|problem| !problems.contains(problem)).collect::<Vec<_>>(),
        );
        for run in splits.runs().filter(|_| !repeats.is_empty()) {
            for &song in &run.test {
                let example = &corpus.examples[song];
                let Some(truth) = example.labels[index] else { continue };
                let answer = answers.get(&(song, repeats[run.repeat])).copied().flatten();
                let outcome =
                    Outcome { song: (song, run.repeat), group: example.group, truth, answer };
                outcomes
                    .by_key
                    .entry((example.dataset, index, View::All))
                    .or_default()
                    .push(outcome);
            }
        }
        outcomes.classes.insert(index, set.classes.clone());
    }
    outcomes.by_key.retain(|_, outcomes| outcomes.iter().any(|outcome| outcome.answer.is_some()));
    if outcomes.by_key.is_empty() {
        let set = corpus.label_sets.first().map_or("", |set| &set.name);
        let why = problems.first().cloned().unwrap_or(format!("it needs an `id` column, and `{set}`, `prediction` or a column of scores for each label"));
        return Err(
            Error::file(path, format!("it has no prediction for a test song ({why})")).into()
        );
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let scored = || outcomes.by_key.values().flatten();
    if let missing @ 1.. = scored().filter(|outcome| outcome.answer.is_none()).count() {
        notes.push(format!(
            "{name} lacks {missing} of {} predictions, which count as mistakes",
            scored().count()
        ));
    } else if scored().all(|outcome| outcome.answer.is_some_and(|(best, _)| best == outcome.truth))
    {
        notes.push(format!("{name} has every label right; if that column holds the true labels, name yours `prediction`"));
    }
    Ok((
        Evaluation {
            notes,
            ..Evaluation::new(&name, corpus, outcomes, Some(splits.protocol), seed)
        },
        problems,
    ))
}

/// Where a file has one label set's predictions.
enum AnswerColumns {
    Label(usize),
    Scores(Vec<usize>),
}

impl AnswerColumns {
    /// A column named like the set comes last, because an exported file has the true labels there.
    fn find(table: &Table, set: &LabelSet, is_only_set: bool) -> Option<Self> {
        let spaced = |name: &str| name.replace(['_', '-'], " ");
        let column =
            |name: &str| table.column(&[&spaced(&format!("{} {name}", set.name)), &spaced(name)]);
        let named = |name: &&str| {
            if is_only_set {
                column(name)
            } else {
                table.column(&[&spaced(&format!("{} {name}", set.name))])
            }
        };
        let of_class = |class: &String| {
            column(class).or(table.header.iter().position(|name| label_name(name) == *class))
        };
        let scores =
            set.classes.iter().map(of_class).collect::<Option<Vec<usize>>>().map(Self::Scores);
        let own_name = || {
            table.column(&[&spaced(&set.name)]).or(table.column(&["label"]).filter(|_| is_only_set))
        };
        scores.or(PREDICTION.iter().find_map(named).or_else(own_name).map(Self::Label))
    }

    /// The best class and its score. `None` if the cells are empty.
    fn answer(&self, row: &TableRow, set: &LabelSet) -> Result<Option<(usize, f32)>, String> {
        match self {
            Self::Label(column) => {
                let Some(cell) = row.get(Some(*column)) else { return Ok(None) };
                let class = set
                    .classes
                    .iter()
                    .position(|class| *class == label_name(cell.trim_start_matches('\'')));
                class
                    .map(|class| Some((class, 1.0)))
                    .ok_or_else(|| format!("`{cell}` is not one of: {}", set.classes.join(", ")))
            }
            Self::Scores(columns)
                if columns.iter().all(|column| row.get(Some(*column)).is_none()) =>
            {
                Ok(None)
            }
            Self::Scores(columns) => {
                let scores: Vec<f32> = columns
                    .iter()
                    .map(|column| row.number(*column).map(|score| score as f32))
                    .collect::<Result<_, _>>()?;
                let are_shares = scores.iter().all(|score| (0.0..=1.0).contains(score));
                let scores = if are_shares { scores } else { moodnet::model::softmax(&scores) };
                Ok(Some((argmax(&scores), scores[argmax(&scores)])))
            }
        }
    }
}

/// A CSV file whose rows name songs of a corpus.
struct SongTable<'a> {
    table: Table,
    corpus: &'a Corpus,
    /// The songs by id, and by what is left of it once a spreadsheet or script has handled it.
    exact: HashMap<&'a str, Vec<usize>>,
    loose: HashMap<String, Vec<usize>>,
}

impl<'a> SongTable<'a> {
    fn read(path: &Path, corpus: &'a Corpus) -> Result<Self, Error> {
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
    fn rows<T>(
        &self,
        read: impl Fn(&TableRow) -> Result<T, String>,
    ) -> (BTreeMap<(usize, usize), T>, Vec<String>) {
        let [id, dataset, repeat] =
            [ID, &["dataset", "data set"], &["repeat"]].map(|names| self.table.column(names));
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
        let dataset = dataset.filter(|_| self.corpus.datasets.len() > 1).map(loosely);
        let is_in_dataset = |song: &usize| {
            dataset.as_ref().is_none_or(|name| {
                *name == loosely(&self.corpus.datasets[self.corpus.examples[*song].dataset])
            })
        };
        let path = id.replace('\\', "/");
        let stem = Path::new(&path).file_stem().unwrap_or_default().to_string_lossy();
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

/// An id without its letter case, a guarding apostrophe and leading zeros.
fn loosely(id: &str) -> String {
    tidy(id).trim_start_matches(['\'', '0']).to_owned()
}
