//! Fits stacked linear classifiers, on the songs given and on nothing else.

mod algebra;
mod grading;
mod hints;
mod inputs;
pub(crate) mod layer;
mod lbfgs;
mod logistic;
mod matrix;
mod ridge;
mod sides;
mod softmax;
mod stacking;
mod targets;

use std::collections::BTreeSet;

use moodnet::Model;
use moodnet::model::{
    Classifier, Features, Head, Languages, Linear, Modality, Sides, Stack, Stacked,
};
use moodnet::recipe::StackingRecipe;
use ndarray::{Array1, ArrayRef2};
use rayon::prelude::*;

use crate::predict::{Fitted, OwnScaler};
use crate::{Corpus, Example, LabelSet, OwnFeatures, TrainError, Trainer, folds};
use hints::Hints;
use ridge::Ridge;
use sides::SideSongs;
use stacking::Task;
pub(crate) use targets::MIN_SONGS as MIN_GRADED_SONGS;
use targets::{Attempt, Targets};

/// A modality is learned for a label set if it has this many songs, and some of every label.
const MIN_SONGS: usize = 6;

pub(crate) struct StackingTrainer<'a> {
    pub trainer: &'a Trainer,
    pub recipe: &'a StackingRecipe,
    /// Whether to drop independent labels and quantities that do not beat their base rate. To be
    /// scored, each must be answered in every fold.
    pub prunes: bool,
}

/// One label set's targets, and their regression on each modality.
type Regressions = (Targets, Sides<Attempt>);

impl StackingTrainer<'_> {
    pub fn fit(&self, corpus: &Corpus, examples: &[&Example]) -> Result<Fitted, TrainError> {
        let own = OwnFeatures::of(&self.trainer.recipe)
            .map(|source| OwnScaler::fit(corpus, &source, examples));
        let languages = Languages::fit(examples.iter().filter_map(|example| example.language));
        let mut stacked = self.fit_encoders(examples, &languages, &own);
        let features: Vec<Sides<Features>> = examples
            .par_iter()
            .map(|example| example.features(&stacked, &languages, &own))
            .collect();
        let sides = self.side_songs(&stacked, &features);
        drop(features);

        let regressions = self.regress(corpus, examples, &sides);
        let single = corpus.label_sets.par_iter().enumerate();
        let single = single
            .filter_map(|(index, set)| self.fit_head(set, index, examples, &sides, &regressions));
        let graded = corpus
            .graded_sets
            .par_iter()
            .zip(regressions.get(corpus.label_sets.len()..).unwrap_or_default());
        let graded = graded.filter_map(|(set, (targets, attempts))| {
            let sides = sides.as_ref().map(|side| &side.inputs).zip(attempts.as_ref());
            grading::fit_head(set, targets, sides, &self.recipe.fusion, self.prunes)
        });
        let (heads, stacks): (Vec<Head>, Vec<Stack>) = single.chain(graded).unzip();
        if heads.is_empty() {
            let (name, modalities) = (&self.trainer.recipe.name, self.trainer.modality_names());
            let needs = if corpus.label_sets.is_empty() {
                format!(
                    "from their {modalities}, no label could be told better than by its base rate, which takes {MIN_GRADED_SONGS} or more songs"
                )
            } else {
                format!("it needs {MIN_SONGS} or more songs, with {modalities} for every label")
            };
            return Err(TrainError::Data(format!(
                "recipe {name} has too little to learn from: {needs}"
            )));
        }
        if stacks.iter().all(|stack| stack.sides.audio.is_none()) {
            (stacked.audio, stacked.embedded.audio) = (None, None);
        }
        if stacks.iter().all(|stack| stack.sides.lyrics.is_none()) {
            (stacked.lyrics, stacked.embedded.lyrics) = (None, None);
        }
        let languages = if stacked.lyrics.is_some() { languages } else { Languages::default() };
        let model = self.trainer.model(
            heads,
            Classifier::Stacked(Stacked { stacks, ..stacked }),
            languages,
        );
        Ok(Fitted { own, notes: self.unlearned(corpus, &model), ..Fitted::new(model) })
    }

    /// Those of the label sets and then the graded sets. Empty if no head has a use for any.
    fn regress(
        &self,
        corpus: &Corpus,
        examples: &[&Example],
        sides: &Sides<SideSongs<'_>>,
    ) -> Vec<Regressions> {
        let takes_hints = corpus.label_sets.len() > 1 && self.recipe.ridge.hint_weight > 0.0;
        if corpus.graded_sets.is_empty() && !takes_hints {
            return Vec::new();
        }
        let (folds, seed) = (self.recipe.fusion.folds, self.trainer.seed);
        let single = corpus.label_sets.iter().enumerate().map(|(index, set)| {
            let count = set.classes.len();
            let one_hot =
                |class: usize| (0..count).map(|other| f32::from(other == class)).collect();
            Targets::new(examples, count, folds, seed, |song| {
                song.labels[index].map(one_hot).unwrap_or_default()
            })
        });
        let graded = corpus.graded_sets.iter().enumerate().map(|(index, set)| {
            Targets::new(examples, set.labels.len(), folds, seed, |song| song.grades[index].clone())
        });
        let ridges = sides
            .as_ref()
            .map(|side| (Ridge::new(&side.inputs.matrix, &self.recipe.ridge), &side.rows));
        let regress = |targets: Targets| {
            let attempts = ridges.as_ref().filter_map(|(ridge, rows)| targets.attempt(ridge, rows));
            (targets, attempts)
        };
        single.chain(graded).collect::<Vec<_>>().into_par_iter().map(regress).collect()
    }

    /// `None` if neither modality has enough songs.
    fn fit_head(
        &self,
        set: &LabelSet,
        index: usize,
        examples: &[&Example],
        sides: &Sides<SideSongs<'_>>,
        regressions: &[Regressions],
    ) -> Option<(Head, Stack)> {
        let labelled = examples
            .iter()
            .enumerate()
            .filter_map(|(song, example)| Some((song, example.labels[index]?)));
        let (songs, targets): (Vec<usize>, Vec<usize>) = labelled.unzip();
        let members: Vec<&Example> = songs.iter().map(|&song| examples[song]).collect();
        let dominant = folds::dominant_groups(&members, &targets);
        let folds = folds::assign_splitting(
            &members,
            &dominant,
            self.recipe.fusion.folds,
            self.trainer.seed,
        );
        let task = |pick: usize| {
            let side = sides.as_ref().both()[pick]?;
            let having =
                songs.iter().enumerate().filter_map(|(own, &song)| Some((own, side.rows[song]?)));
            let (songs, rows): (Vec<usize>, Vec<usize>) = having.unzip();
            let distinct = |values: &[usize]| {
                songs.iter().map(|&song| values[song]).collect::<BTreeSet<_>>().len()
            };
            let has_every_label =
                distinct(&targets) == targets.iter().collect::<BTreeSet<_>>().len();
            if songs.len() < MIN_SONGS || !has_every_label || distinct(&folds) < 2 {
                return None;
            }
            let others = regressions.iter().enumerate().filter(|(other, _)| *other != index);
            let attempts = others.filter_map(|(_, (_, attempts))| attempts.as_ref().both()[pick]);
            let telling: Vec<_> = attempts
                .filter(|attempt| attempt.is_evident.contains(&true))
                .map(|attempt| &attempt.regression)
                .collect();
            let hints = Hints::new(&side.inputs.matrix, &telling, self.recipe.ridge.hint_weight);
            Some(Task {
                matrix: hints.extend(&side.inputs.matrix, &rows),
                hints,
                side,
                songs,
                classes: set.classes.len(),
            })
        };
        let tasks = Sides { audio: task(0), lyrics: task(1) };
        (tasks.audio.is_some() || tasks.lyrics.is_some())
            .then(|| stacking::fit_head(set, &tasks, &targets, &folds, self.recipe))
    }

    /// A sentence on each label set, or modality of one, that the songs had and the model lacks.
    fn unlearned(&self, corpus: &Corpus, model: &Model) -> Vec<String> {
        let Classifier::Stacked(stacked) = &model.classifier else { return Vec::new() };
        let mut notes = Vec::new();
        for (index, set) in corpus.label_sets.iter().enumerate() {
            let sides = model
                .heads
                .iter()
                .position(|head| head.name == set.name)
                .map(|head| &stacked.stacks[head].sides);
            let songs = || corpus.examples.iter().filter(|example| example.labels[index].is_some());
            let lost_audio = sides.is_none_or(|sides| sides.audio.is_none())
                && songs().any(|song| song.descriptors.is_some());
            let lost_lyrics = sides.is_none_or(|sides| sides.lyrics.is_none())
                && songs().any(|song| song.words.is_some());
            for (modality, name, is_lost) in
                [(Modality::Audio, "audio", lost_audio), (Modality::Lyrics, "lyrics", lost_lyrics)]
            {
                if is_lost && self.trainer.recipe.uses(modality) {
                    notes.push(format!(
                        "`{}` is not learned from {name}: that takes {MIN_SONGS} or more songs with {name}, and some for every label",
                        set.name
                    ));
                }
            }
        }
        notes
    }
}

fn to_linear(weights: &ArrayRef2<f64>, bias: &Array1<f64>) -> Linear {
    Linear {
        weights: weights.iter().map(|&weight| weight as f32).collect(),
        bias: bias.iter().map(|&bias| bias as f32).collect(),
    }
}
