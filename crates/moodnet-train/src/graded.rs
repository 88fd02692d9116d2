//! Label sets in which a song has a value for each label: independent labels, and quantities.

use std::collections::{BTreeMap, BTreeSet};

use moodnet::LabelKind;

use crate::corpus::MAX_LABELS;
use crate::{Dataset, Entry, TrainError};

/// An independent label needs this many songs.
const MIN_SONGS_PER_LABEL: usize = 5;

/// One value of one song.
#[derive(Clone, Debug, PartialEq)]
pub struct Grade {
    /// Its label set's name.
    pub set: String,
    /// [`LabelKind::Many`] or [`LabelKind::Number`].
    pub kind: LabelKind,
    /// Its label. Empty for a song that is known to have none.
    pub label: String,
    /// How far the label holds, from 0 to 1, or the quantity.
    pub value: f32,
}

impl Grade {
    /// Independent labels that hold for a song.
    pub(crate) fn listed(set: &str, labels: impl IntoIterator<Item = String>) -> Vec<Self> {
        labels
            .into_iter()
            .filter(|label| !label.is_empty())
            .map(|label| Self::share(set, &label, 1.0))
            .collect()
    }

    /// An independent label that holds this far.
    pub(crate) fn share(set: &str, label: &str, value: f64) -> Self {
        Self { kind: LabelKind::Many, ..Self::number(set, label, value) }
    }

    pub(crate) fn number(set: &str, label: &str, value: f64) -> Self {
        Self { set: set.into(), kind: LabelKind::Number, label: label.into(), value: value as f32 }
    }
}

/// Independent labels, or quantities.
#[derive(Clone, Debug, PartialEq)]
pub struct GradedSet {
    /// Its name, such as `emotion`.
    pub name: String,
    /// Which of the two it holds.
    pub kind: LabelKind,
    /// Those of its labels that have enough songs, by the alphabet.
    pub labels: Vec<String>,
    /// `[data sets, labels]`: the value of a label that a song does not list. It is 0 for an
    /// independent label that the data set uses, and otherwise unknown.
    unlisted: Vec<Vec<f32>>,
}

impl GradedSet {
    /// Those of the data sets, in order of first use.
    pub(crate) fn all_of(datasets: &[Dataset]) -> Result<Vec<Self>, TrainError> {
        let entries = || datasets.iter().flat_map(|dataset| &dataset.entries);
        let mut sets: Vec<(&str, LabelKind)> = Vec::new();
        let graded =
            entries().flat_map(|entry| &entry.grades).map(|grade| (&grade.set, grade.kind));
        let single =
            entries().flat_map(|entry| &entry.labels).map(|(set, _)| (set, LabelKind::One));
        for (name, kind) in graded.chain(single) {
            match sets.iter().find(|(known, _)| known == name) {
                None => sets.push((name, kind)),
                Some((_, other)) if *other == kind => {}
                Some((_, other)) => {
                    let [kind, other] = [kind.name(), other.name()];
                    return Err(TrainError::Data(format!(
                        "`{name}` is of the kind {kind} in one data set and {other} in another; rename a column, or choose with --label {name}={kind}"
                    )));
                }
            }
        }
        let sets = sets.into_iter().filter(|(_, kind)| *kind != LabelKind::One);
        Ok(sets.map(|(name, kind)| Self::new(name, kind, datasets)).collect())
    }

    fn new(name: &str, kind: LabelKind, datasets: &[Dataset]) -> Self {
        let count = |dataset: &'_ Dataset| -> BTreeMap<String, usize> {
            let mut counts = BTreeMap::new();
            for grade in dataset
                .entries
                .iter()
                .flat_map(|entry| &entry.grades)
                .filter(|grade| grade.set == name && !grade.label.is_empty())
            {
                *counts.entry(grade.label.clone()).or_default() += 1;
            }
            counts
        };
        let uses: Vec<BTreeMap<String, usize>> = datasets.iter().map(count).collect();
        let songs =
            |label: &String| uses.iter().filter_map(|counts| counts.get(label)).sum::<usize>();
        let mut labels =
            Vec::from_iter(uses.iter().flat_map(BTreeMap::keys).cloned().collect::<BTreeSet<_>>());
        labels.retain(|label| songs(label) >= MIN_SONGS_PER_LABEL);
        labels.sort_by_cached_key(|label| std::cmp::Reverse(songs(label)));
        labels.truncate(MAX_LABELS);
        labels.sort();
        let unlisted = |counts: &BTreeMap<String, usize>| {
            let value = |label| {
                if kind == LabelKind::Many && counts.contains_key(label) { 0.0 } else { f32::NAN }
            };
            labels.iter().map(value).collect()
        };
        Self { name: name.into(), kind, unlisted: uses.iter().map(unlisted).collect(), labels }
    }

    /// A song's value for each label, with NaN for the unknown. Empty if it is not in this set.
    pub(crate) fn values_of(&self, entry: &Entry, dataset: usize) -> Vec<f32> {
        let mut grades = entry.grades.iter().filter(|grade| grade.set == self.name).peekable();
        let mut values = grades.peek().map(|_| self.unlisted[dataset].clone()).unwrap_or_default();
        for grade in grades {
            if let Ok(label) = self.labels.binary_search(&grade.label) {
                values[label] = grade.value;
            }
        }
        values
    }
}
