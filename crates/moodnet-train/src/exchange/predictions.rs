//! Scores another method's predictions.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use moodnet::Error;
use moodnet::model::argmax;

use super::folds::{FOLD, role};
use super::song_table::SongTable;
use crate::dataset::label_name;
use crate::dataset::table::{Table, TableRow, spaced};
use crate::evaluate::Outcomes;
use crate::metrics::Outcome;
use crate::splits::Role;
use crate::{Corpus, Evaluation, LabelSet, Splits, TrainError, View};

/// Scores a file with a predicted label, or a score for each label, for each test song. Also gives
/// what was wrong with its rows.
pub fn score_predictions(
    path: &Path,
    corpus: &Corpus,
    splits: &Splits,
    seed: u64,
) -> Result<(Evaluation, Vec<String>), TrainError> {
    let file = SongTable::read(path, corpus)?;
    if has_other_folds(&file, splits) {
        let cause = "its `fold` column differs from the split that is scored; pass the folds that it used with --import-folds";
        return Err(Error::file(path, cause).into());
    }
    let (mut outcomes, mut problems, mut notes) =
        (Outcomes::default(), Vec::new(), splits.notes(corpus));
    for (index, set) in corpus.label_sets.iter().enumerate() {
        let Some(columns) = AnswerColumns::find(&file.table, set, corpus.label_sets.len() == 1)
        else {
            continue;
        };
        let (answers, bad_rows) = file.rows(|row| columns.answer(row, set));
        let repeats = repeat_numbers(answers.keys());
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
    }
    if scored().all(|outcome| outcome.answer.is_none_or(|(best, _)| best == outcome.truth)) {
        notes.push(format!("{name} has no wrong label; if it was the true labels that were scored, name your column `prediction`"));
    }
    Ok((
        Evaluation {
            notes,
            ..Evaluation::new(&name, corpus, outcomes, Some(splits.protocol), seed)
        },
        problems,
    ))
}

fn repeat_numbers<'a>(rows: impl Iterator<Item = &'a (usize, usize)>) -> Vec<usize> {
    rows.map(|(_, repeat)| *repeat).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether the file lists folds that part the test songs otherwise than `splits`, however numbered.
fn has_other_folds(file: &SongTable<'_>, splits: &Splits) -> bool {
    let Some(column) = file.table.column(FOLD) else { return false };
    let (rows, _) = file.rows(|row| role(row, column));
    let (repeats, mut ours_by_theirs) = (repeat_numbers(rows.keys()), HashMap::new());
    rows.iter().any(|(&(song, repeat), theirs)| {
        let ours = repeats.binary_search(&repeat).ok().and_then(|repeat| splits.roles.get(repeat));
        match (theirs, ours.map(|roles| roles[song])) {
            (Role::Fold(theirs), Some(Role::Fold(ours))) => {
                *ours_by_theirs.entry((repeat, theirs)).or_insert(ours) != ours
            }
            (_, ours) => matches!(ours, Some(Role::Fold(_))),
        }
    })
}

/// Where a file has one label set's predictions.
enum AnswerColumns {
    Label(usize),
    Scores(Vec<usize>),
}

impl AnswerColumns {
    /// A column named like the set comes last, because an exported file has the true labels there.
    fn find(table: &Table, set: &LabelSet, is_only_set: bool) -> Option<Self> {
        let column =
            |name: &str| table.column(&[&spaced(&format!("{} {name}", set.name)), &spaced(name)]);
        let is_prediction = |name: &String| {
            name.contains("pred")
                && *name != set.name
                && (is_only_set || spaced(name).contains(&spaced(&set.name)))
        };
        let predicted = table.header.iter().position(is_prediction);
        let of_class = |class: &String| {
            column(class).or(table.header.iter().position(|name| label_name(name) == *class))
        };
        let scores =
            set.classes.iter().map(of_class).collect::<Option<Vec<usize>>>().map(Self::Scores);
        let own_name = || {
            table.column(&[&spaced(&set.name)]).or(table.column(&["label"]).filter(|_| is_only_set))
        };
        scores.or(predicted.or_else(own_name).map(Self::Label))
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
