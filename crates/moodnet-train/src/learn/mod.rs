//! Fits stacked linear classifiers, on the songs given and on nothing else.

mod inputs;
pub(crate) mod layer;
mod lbfgs;
mod logistic;
mod softmax;
mod stacking;

use std::collections::BTreeSet;

use moodnet::Model;
use moodnet::model::{
    Classifier, Features, Head, Languages, Linear, LyricsEncoder, Modality, Scaler, Sides, Stack,
    Stacked,
};
use moodnet::recipe::StackingRecipe;
use moodnet_audio::DESCRIPTOR_COUNT;
use moodnet_lyrics::{SHAPE_COUNT, Vocabulary, WordVectors, shape};
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::predict::{Fitted, OwnScaler};
use crate::{Corpus, Example, LabelSet, OwnFeatures, TrainError, Trainer, folds};
use inputs::Inputs;
use stacking::Task;

/// A modality is learned for a label set if it has this many songs, and some of every label.
const MIN_SONGS: usize = 6;

pub(crate) struct StackingTrainer<'a> {
    pub trainer: &'a Trainer,
    pub recipe: &'a StackingRecipe,
}

impl StackingTrainer<'_> {
    pub fn fit(&self, corpus: &Corpus, examples: &[&Example]) -> Result<Fitted, TrainError> {
        let recipe = &self.trainer.recipe;
        let own = OwnFeatures::of(recipe).map(|source| OwnScaler::fit(corpus, &source, examples));
        let (listens, reads) = (
            recipe.uses(Modality::Audio) && own.audio.is_none(),
            recipe.uses(Modality::Lyrics) && own.lyrics.is_none(),
        );
        let descriptors: Vec<&[f32]> =
            examples.iter().filter_map(|example| example.descriptors.as_deref()).collect();
        let languages = Languages::fit(examples.iter().filter_map(|example| example.language));
        let mut stacked = Stacked {
            audio: listens.then(|| Scaler::fit(&descriptors, DESCRIPTOR_COUNT)),
            lyrics: reads.then(|| self.fit_lyrics_encoder(examples, &languages)),
            stacks: Vec::new(),
        };
        let features: Vec<Sides<Features>> = examples
            .par_iter()
            .map(|example| example.features(&stacked, &languages, &own))
            .collect();
        let heads = corpus.label_sets.par_iter().enumerate().filter_map(|(index, set)| {
            let songs = examples.iter().zip(&features);
            let songs = songs.filter_map(|(&example, features)| {
                Some((example, features, example.labels[index]?))
            });
            self.fit_head(set, &songs.collect::<Vec<_>>(), stacked.lyrics.as_ref())
        });
        let (heads, stacks): (Vec<Head>, Vec<Stack>) = heads.unzip();
        if heads.is_empty() {
            return Err(TrainError::Data(format!(
                "recipe {} has too little to learn from: it needs {MIN_SONGS} or more songs, with {} for every label",
                recipe.name,
                self.trainer.modality_names()
            )));
        }
        stacked.audio.take_if(|_| stacks.iter().all(|stack| stack.sides.audio.is_none()));
        stacked.lyrics.take_if(|_| stacks.iter().all(|stack| stack.sides.lyrics.is_none()));
        let languages = if stacked.lyrics.is_some() { languages } else { Languages::default() };
        let model = self.trainer.model(
            heads,
            Classifier::Stacked(Stacked { stacks, ..stacked }),
            languages,
        );
        Ok(Fitted { own, notes: self.unlearned(corpus, &model), ..Fitted::new(model) })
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

    fn fit_lyrics_encoder(&self, examples: &[&Example], languages: &Languages) -> LyricsEncoder {
        let in_language = |example: &&&Example| {
            example.language.is_some_and(|language| languages.contains(language))
        };
        let documents: Vec<&[String]> = examples
            .iter()
            .filter(in_language)
            .filter_map(|example| example.words.as_deref())
            .collect();
        let shapes: Vec<[f32; SHAPE_COUNT]> = documents.iter().map(|words| shape(words)).collect();
        LyricsEncoder {
            vocabulary: Vocabulary::fit(
                &documents,
                self.recipe.lyrics.min_songs,
                self.trainer.vectors.as_deref().into_iter().flat_map(WordVectors::words),
            ),
            shape: Scaler::fit(
                &shapes.iter().map(|shape| &shape[..]).collect::<Vec<_>>(),
                SHAPE_COUNT,
            ),
        }
    }

    /// `None` if neither modality has enough songs.
    fn fit_head(
        &self,
        set: &LabelSet,
        songs: &[(&Example, &Sides<Features>, usize)],
        encoder: Option<&LyricsEncoder>,
    ) -> Option<(Head, Stack)> {
        let examples: Vec<&Example> = songs.iter().map(|song| song.0).collect();
        let targets: Vec<usize> = songs.iter().map(|song| song.2).collect();
        let dominant = folds::dominant_groups(&examples, &targets);
        let folds = folds::assign_splitting(
            &examples,
            &dominant,
            self.recipe.fusion.folds,
            self.trainer.seed,
        );
        let having = |side: fn(&Sides<Features>) -> Option<&Features>| {
            let rows =
                songs.iter().enumerate().filter_map(|(index, song)| Some((index, side(song.1)?)));
            let (rows, features): (Vec<usize>, Vec<&Features>) = rows.unzip();
            let distinct = |values: &[usize]| {
                rows.iter().map(|&row| values[row]).collect::<BTreeSet<_>>().len()
            };
            let has_every_label =
                distinct(&targets) == targets.iter().collect::<BTreeSet<_>>().len();
            (rows.len() >= MIN_SONGS && has_every_label && distinct(&folds) >= 2)
                .then_some((rows, features))
        };
        let (recipe, classes, vectors) =
            (self.recipe, set.classes.len(), self.trainer.vectors.as_deref());
        let tasks = Sides {
            audio: having(|sides| sides.audio.as_ref()).map(|(songs, features)| Task {
                inputs: Inputs::numbers(&features, classes, recipe.audio.distance_weight),
                songs,
                penalties: &recipe.audio.penalties,
            }),
            lyrics: having(|sides| sides.lyrics.as_ref()).map(|(songs, features)| {
                let (inputs, penalties) = match encoder {
                    Some(encoder) => (
                        Inputs::lyrics(&features, classes, encoder, vectors, &recipe.lyrics),
                        &recipe.lyrics.penalties,
                    ),
                    // Standardised numbers need the settings that suit descriptors, not those for TF-IDF.
                    None => (
                        Inputs::numbers(&features, classes, recipe.audio.distance_weight),
                        &recipe.audio.penalties,
                    ),
                };
                Task { inputs, songs, penalties }
            }),
        };
        (tasks.audio.is_some() || tasks.lyrics.is_some())
            .then(|| stacking::fit_head(set, &tasks, &targets, &folds, recipe))
    }
}

fn to_linear(weights: &Array2<f64>, bias: &Array1<f64>) -> Linear {
    Linear {
        weights: weights.iter().map(|&weight| weight as f32).collect(),
        bias: bias.iter().map(|&bias| bias as f32).collect(),
    }
}
