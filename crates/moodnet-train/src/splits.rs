//! Which songs are trained on, and which scored, in each run of an evaluation.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::{Corpus, Example, Part, TrainError, folds};

/// Where a split comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SplitKind {
    /// Folds grouped by artist, each scored in turn.
    Folds,
    /// The same folds, of which only the first is scored.
    Holdout,
    /// Folds of songs whatever their artists, as in most published work. They flatter.
    Ungrouped,
    /// The data sets' own training and test songs.
    Own,
    /// A file of folds.
    Imported,
}

/// How a recipe is scored.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Protocol {
    /// Where the split comes from.
    pub split: SplitKind,
    /// How many folds: at least 2 where moodnet makes them.
    pub folds: usize,
    /// How many times, with other folds each time.
    pub repeats: usize,
    /// The most training songs of a label: see [`Splits::limit`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub songs_per_label: Option<usize>,
}

impl Protocol {
    /// One that trains on every song that it may.
    pub const fn new(split: SplitKind, folds: usize, repeats: usize) -> Self {
        Self { split, folds, repeats, songs_per_label: None }
    }
}

impl std::fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { split, folds, repeats, songs_per_label } = self;
        match split {
            SplitKind::Folds => write!(formatter, "{folds} folds grouped by artist"),
            SplitKind::Holdout => write!(formatter, "one of {folds} folds grouped by artist"),
            SplitKind::Ungrouped => {
                write!(formatter, "{folds} folds that are not grouped by artist")
            }
            SplitKind::Own => write!(formatter, "the data set's own split"),
            SplitKind::Imported if *folds == 1 => write!(formatter, "an imported split"),
            SplitKind::Imported => write!(formatter, "{folds} imported folds"),
        }?;
        songs_per_label
            .iter()
            .try_for_each(|songs| write!(formatter, ", {songs} training songs a label"))?;
        if *repeats > 1 { write!(formatter, ", {repeats} repeats") } else { Ok(()) }
    }
}

/// What becomes of a song in one repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Scored in this fold's run, and trained on in the others.
    Fold(usize),
    Train,
    Validation,
    Unused,
}

impl From<Part> for Role {
    fn from(part: Part) -> Self {
        match part {
            Part::Train => Self::Train,
            Part::Validation => Self::Validation,
            Part::Test => Self::Fold(0),
        }
    }
}

/// One model's songs, as positions in the corpus.
#[derive(Debug, Default)]
pub(crate) struct Run {
    pub repeat: usize,
    pub train: Vec<usize>,
    /// If empty, a network holds back some of `train`.
    pub validation: Vec<usize>,
    pub test: Vec<usize>,
}

impl Run {
    /// The songs that the model may learn from.
    pub fn seen(&self) -> Vec<usize> {
        [&self.train[..], &self.validation].concat()
    }
}

/// A label set and a class.
type Label = (usize, usize);

/// A split of a corpus, which every method of a comparison shares.
#[derive(Clone, Debug)]
pub struct Splits {
    /// How it was made.
    pub protocol: Protocol,
    /// `[repeats, songs]`.
    pub(crate) roles: Vec<Vec<Role>>,
    /// With a limit on the songs of a label: each song's first label, and the seed of the draws.
    limited: Option<(Vec<Option<Label>>, u64)>,
}

impl Splits {
    /// Makes the split that the protocol describes. For an imported one, see [`Self::import`].
    pub fn new(corpus: &Corpus, protocol: Protocol, seed: u64) -> Result<Self, TrainError> {
        let examples: Vec<&Example> = corpus.examples.iter().collect();
        if protocol.split == SplitKind::Own {
            // A data set without a split only adds training songs.
            let has_split: BTreeSet<usize> =
                examples.iter().filter_map(|song| song.part.map(|_| song.dataset)).collect();
            let unplaced = |song: &Example| {
                if has_split.contains(&song.dataset) { Role::Unused } else { Role::Train }
            };
            let roles = examples
                .iter()
                .map(|song| song.part.map_or_else(|| unplaced(song), Role::from))
                .collect();
            let advice = "these data sets have no split of their own with both training and test songs; leave out --split own, or add a `split` column of train and test";
            return Self::of_roles(SplitKind::Own, vec![roles])
                .ok_or_else(|| TrainError::Data(advice.into()));
        }
        let loose: BTreeSet<usize> = examples
            .iter()
            .map(|song| song.group)
            .filter(|_| protocol.split == SplitKind::Ungrouped)
            .collect();
        let artists = if loose.is_empty() { folds::group_count(&examples) } else { examples.len() };
        if artists < protocol.folds {
            let needed = if loose.is_empty() {
                format!("songs by {} or more artists", protocol.folds)
            } else {
                "as many songs".into()
            };
            return Err(TrainError::Data(format!(
                "{0} folds need {needed}, and there are {artists}; add songs or use fewer folds",
                protocol.folds
            )));
        }
        let role = |fold| {
            if fold > 0 && protocol.split == SplitKind::Holdout {
                Role::Train
            } else {
                Role::Fold(fold)
            }
        };
        let seeds = (0..protocol.repeats as u64).map(|repeat| seed.wrapping_add(repeat));
        let roles = seeds.map(|seed| {
            folds::assign_splitting(&examples, &loose, protocol.folds, seed)
                .into_iter()
                .map(role)
                .collect()
        });
        Ok(Self { protocol, roles: roles.collect(), limited: None })
    }

    /// Makes each run train on at most this many songs of each label, drawn at random. The test songs stay.
    pub fn limit(&mut self, corpus: &Corpus, songs_per_label: usize, seed: u64) {
        self.protocol.songs_per_label = Some(songs_per_label);
        self.limited =
            Some((corpus.examples.iter().map(|song| song.classes().next()).collect(), seed));
    }

    fn apply_limit(&self, run: &mut Run, fold: usize) {
        let Some(((labels, seed), most)) = self.limited.as_ref().zip(self.protocol.songs_per_label)
        else {
            return;
        };
        let (mut random, mut counts) = (ChaCha8Rng::seed_from_u64(*seed), BTreeMap::new());
        random.set_stream((run.repeat as u64) << 32 | fold as u64);
        run.train.append(&mut run.validation);
        run.train.shuffle(&mut random);
        run.train.retain(|&song| {
            *counts.entry(labels[song]).and_modify(|count| *count += 1).or_insert(1) <= most
        });
        run.train.sort_unstable();
    }

    /// `None` if nothing is scored, or a run has nothing to train on.
    pub(crate) fn of_roles(split: SplitKind, roles: Vec<Vec<Role>>) -> Option<Self> {
        let folds =
            roles.iter().map(|roles| fold_numbers(roles).len()).max().filter(|folds| *folds > 0)?;
        let splits =
            Self { protocol: Protocol::new(split, folds, roles.len()), roles, limited: None };
        let is_sound = splits.runs().all(|run| !run.train.is_empty());
        is_sound.then_some(splits)
    }

    /// Each repeat's runs in turn.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Run> {
        self.roles.iter().enumerate().flat_map(move |(repeat, roles)| {
            fold_numbers(roles).into_iter().map(move |scored| {
                let mut run = Run { repeat, ..Run::default() };
                for (song, role) in roles.iter().enumerate() {
                    match role {
                        Role::Fold(fold) if *fold == scored => run.test.push(song),
                        Role::Fold(_) | Role::Train => run.train.push(song),
                        Role::Validation => run.validation.push(song),
                        Role::Unused => {}
                    }
                }
                self.apply_limit(&mut run, scored);
                run
            })
        })
    }

    /// Whether each repeat scores one part of the songs, and not several folds.
    pub(crate) fn holds_out(&self) -> bool {
        self.roles.iter().all(|roles| fold_numbers(roles).len() == 1)
    }

    /// The run whose model is kept: the first if a part is held out, or else one on all the folds.
    pub(crate) fn final_run(&self) -> Run {
        let first = self.runs().next().unwrap_or_default();
        if self.holds_out() {
            return first;
        }
        let mut train = [first.train, first.test].concat();
        train.sort_unstable();
        Run { train, validation: first.validation, ..Run::default() }
    }

    /// What to know when reading scores from this split.
    pub(crate) fn notes(&self, corpus: &Corpus) -> Vec<String> {
        let (songs, mut notes) = (corpus.examples.len(), Vec::new());
        let nameless = corpus.examples.iter().filter(|example| example.artist.is_none()).count();
        if nameless * 100 > songs {
            notes.push(format!("{nameless} of {songs} songs name no artist, so an artist may be on both sides of a split"));
        }
        let (mut leaked, mut tested) = (BTreeSet::new(), BTreeSet::new());
        for run in self.runs() {
            let seen: BTreeSet<usize> =
                corpus.songs(&run.seen()).iter().map(|example| example.group).collect();
            leaked.extend(
                run.test
                    .iter()
                    .copied()
                    .filter(|&song| seen.contains(&corpus.examples[song].group)),
            );
            tested.extend(run.test);
        }
        if !leaked.is_empty() {
            let (leaked, tested) = (leaked.len(), tested.len());
            notes.push(format!("{leaked} of {tested} test songs share an artist, audio or lyrics with training songs, which flatters the scores"));
        }
        if let unused @ 1.. = self.roles[0].iter().filter(|role| **role == Role::Unused).count() {
            notes.push(format!(
                "{unused} of {songs} songs are left out: the split gives them no fold, and not train, validation or test"
            ));
        }
        if matches!(self.protocol.split, SplitKind::Folds | SplitKind::Holdout) {
            notes.extend(one_artist_labels(corpus));
        }
        notes
    }
}

fn fold_numbers(roles: &[Role]) -> BTreeSet<usize> {
    roles
        .iter()
        .filter_map(|role| if let Role::Fold(fold) = role { Some(*fold) } else { None })
        .collect()
}

/// A note on each label whose songs are all in one group, and so are never in training when tested.
fn one_artist_labels(corpus: &Corpus) -> Vec<String> {
    let mut groups: BTreeMap<(usize, usize), BTreeSet<usize>> = BTreeMap::new();
    for example in &corpus.examples {
        for label in example.classes() {
            groups.entry(label).or_default().insert(example.group);
        }
    }
    let note = |&(set, class): &(usize, usize)| {
        format!(
            "every `{}` song is by one artist, so that label cannot score on unseen artists",
            corpus.label_sets[set].classes[class]
        )
    };
    groups.iter().filter(|(_, groups)| groups.len() == 1).map(|(label, _)| note(label)).collect()
}
