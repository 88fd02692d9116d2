//! The songs of one or more data sets, with their features read.

use std::collections::{BTreeMap, BTreeSet};

use moodnet::Error;
use moodnet::model::QUADRANTS;
use moodnet_lyrics::LyricsFinder;
use rayon::prelude::*;

use crate::dataset::CLUSTERS;
use crate::example::SongReader;
use crate::progress::Stage;
use crate::{
    Dataset, Entry, Example, FeatureCache, GradedSet, Needs, OnProgress, OwnFeatures, TrainError,
    groups, own_features,
};

/// A label needs this many songs to be learned.
pub(crate) const MIN_SONGS_PER_LABEL: usize = 3;
pub(crate) const MAX_LABELS: usize = 500;

/// Everything that training and scoring need to know about some songs.
#[derive(Debug, Default)]
pub struct Corpus {
    /// The data sets' names.
    pub datasets: Vec<String>,
    /// The label sets, in order of first use.
    pub label_sets: Vec<LabelSet>,
    /// The sets of independent labels and of quantities.
    pub graded_sets: Vec<GradedSet>,
    /// The songs.
    pub examples: Vec<Example>,
    /// Files and rows that could not be used, and why.
    pub problems: Vec<String>,
    /// The label set, name and songs of each label that [`Self::drop_rare_labels`] left out.
    pub rare_labels: Vec<(String, String, usize)>,
    /// Where each of the songs' [`Example::own`] is from.
    pub own_features: Vec<OwnFeatures>,
    /// Holds the songs' spectrograms, clips and lines.
    pub cache: FeatureCache,
}

/// Labels of which a song has one.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct LabelSet {
    /// Its name, such as `mood`.
    pub name: String,
    /// Its labels.
    pub classes: Vec<String>,
}

impl Corpus {
    /// Reads every song in parallel. A bad file costs that file and adds to [`Self::problems`].
    pub fn read(
        datasets: &[Dataset],
        needs: &Needs,
        cache: &FeatureCache,
        progress: &OnProgress<'_>,
    ) -> Result<Self, TrainError> {
        let entries = datasets.iter().enumerate();
        let entries: Vec<(usize, &Entry)> = entries
            .flat_map(|(index, dataset)| dataset.entries.iter().map(move |entry| (index, entry)))
            .collect();
        let mut corpus = Self {
            graded_sets: GradedSet::all_of(datasets)?,
            datasets: distinct_names(datasets),
            label_sets: label_sets(entries.iter().map(|(_, entry)| *entry)),
            problems: datasets.iter().flat_map(|dataset| dataset.problems.clone()).collect(),
            own_features: needs.own_features.clone(),
            cache: if needs.lines { cache.writable()? } else { cache.clone() },
            ..Self::default()
        };
        let stage = Stage::start("Reading songs", entries.len(), progress)?;
        let reader = SongReader { needs, cache: &corpus.cache, finder: LyricsFinder::default() };
        let outcomes = entries.par_iter().with_max_len(4).map(|&(dataset, entry)| {
            let labels = corpus.label_sets.iter().map(|set| set.class_of(entry)).collect();
            let grades =
                corpus.graded_sets.iter().map(|set| set.values_of(entry, dataset)).collect();
            let (example, errors) = reader.read(entry, &corpus.datasets[dataset])?;
            stage.step().map(|()| (Example { dataset, labels, grades, ..example }, errors))
        });
        for (example, errors) in outcomes.collect::<Result<Vec<_>, _>>()? {
            corpus.problems.extend(errors.iter().map(Error::to_string));
            if example.has_audio()
                || example.has_lyrics()
                || example.own.iter().any(Option::is_some)
            {
                corpus.examples.push(example);
            }
        }
        own_features::check(&mut corpus)?;
        groups::assign(&mut corpus.examples);
        Ok(corpus)
    }

    /// The songs at these positions.
    pub(crate) fn songs(&self, positions: &[usize]) -> Vec<&Example> {
        positions.iter().map(|&position| &self.examples[position]).collect()
    }

    /// How many of the songs have each label of a set.
    pub(crate) fn class_counts<'a>(
        &self,
        set: usize,
        songs: impl Iterator<Item = &'a Example>,
    ) -> Vec<usize> {
        let mut counts = vec![0; self.label_sets[set].classes.len()];
        songs.filter_map(|song| song.labels[set]).for_each(|class| counts[class] += 1);
        counts
    }

    /// Forgets labels with too few songs to learn, and label sets that this leaves without a
    /// choice. Returns a sentence on each.
    pub fn drop_rare_labels(&mut self) -> Vec<String> {
        let mut notes = Vec::new();
        for index in (0..self.label_sets.len()).rev() {
            let counts = self.class_counts(index, self.examples.iter());
            let set = &mut self.label_sets[index];
            let (kept, rare): (Vec<usize>, Vec<usize>) =
                (0..counts.len()).partition(|&class| counts[class] >= MIN_SONGS_PER_LABEL);
            let rare_songs: usize = rare.iter().map(|&class| counts[class]).sum();
            if !(2..=MAX_LABELS).contains(&kept.len()) || rare_songs * 2 > counts.iter().sum() {
                if counts.iter().any(|count| *count > 0) {
                    notes.push(format!(
                        "`{}` is not learned: it needs 2 to {MAX_LABELS} labels, with {MIN_SONGS_PER_LABEL} or more songs each",
                        set.name
                    ));
                }
                self.label_sets.remove(index);
                self.examples.iter_mut().for_each(|example| _ = example.labels.remove(index));
                continue;
            }
            if !rare.is_empty() {
                self.rare_labels.extend(
                    rare.iter().map(|&class| {
                        (set.name.clone(), set.classes[class].clone(), counts[class])
                    }),
                );
                let names: Vec<&str> =
                    rare.iter().map(|&class| set.classes[class].as_str()).collect();
                notes.push(format!(
                    "labels of `{}` with under {MIN_SONGS_PER_LABEL} songs are left out: {}",
                    set.name,
                    names.join(", ")
                ));
            }
            let classes =
                in_usual_order(kept.iter().map(|&class| set.classes[class].as_str()).collect());
            for label in self.examples.iter_mut().map(|example| &mut example.labels[index]) {
                *label = label
                    .and_then(|class| classes.iter().position(|name| *name == set.classes[class]));
            }
            set.classes = classes;
        }
        self.examples.retain(Example::is_labelled);
        notes
    }
}

impl LabelSet {
    fn class_of(&self, entry: &Entry) -> Option<usize> {
        let (_, label) = entry.labels.iter().find(|(set, _)| *set == self.name)?;
        let position = || self.classes.iter().position(|class| class == label);
        self.classes.binary_search(label).ok().or_else(position)
    }
}

fn label_sets<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<LabelSet> {
    let mut order = Vec::new();
    let mut classes: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (set, label) in entries.flat_map(|entry| &entry.labels) {
        if !classes.contains_key(set.as_str()) {
            order.push(set);
        }
        classes.entry(set).or_default().insert(label);
    }
    let set = |name: &String| LabelSet {
        name: name.clone(),
        classes: in_usual_order(classes[name.as_str()].clone()),
    };
    order.into_iter().map(set).collect()
}

/// Quadrants and clusters have an order of their own. Other labels go by the alphabet.
fn in_usual_order(classes: BTreeSet<&str>) -> Vec<String> {
    let mut orders = [&QUADRANTS[..], &CLUSTERS[..]].into_iter();
    match orders.find(|order| classes.iter().all(|class| order.contains(class))) {
        Some(order) => order
            .iter()
            .filter(|class| classes.contains(*class))
            .map(|&class| class.to_owned())
            .collect(),
        None => classes.into_iter().map(String::from).collect(),
    }
}

/// The data sets' names, with a number after one that came before.
fn distinct_names(datasets: &[Dataset]) -> Vec<String> {
    let name = |(index, dataset): (usize, &Dataset)| match datasets[..index]
        .iter()
        .filter(|other| other.name == dataset.name)
        .count()
    {
        0 => dataset.name.clone(),
        earlier => format!("{} ({})", dataset.name, earlier + 1),
    };
    datasets.iter().enumerate().map(name).collect()
}
