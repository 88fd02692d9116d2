//! A recipe and songs to a model. Everything is fitted on the songs given, and on nothing else.

mod inputs;
mod layer;
mod lbfgs;
mod logistic;
mod softmax;
mod stacking;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use moodnet::model::{Features, Head, Linear, LyricsEncoder, Modality, Scaler, Sides};
use moodnet::{Error, Model, Recipe};
use moodnet_audio::DESCRIPTOR_COUNT;
use moodnet_lyrics::{SHAPE_COUNT, Vocabulary, WordVectors, shape, tokenize};
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::{Corpus, Evaluation, Example, LabelSet, TrainError, folds};
use inputs::Inputs;
use stacking::Task;

/// A modality is learned for a label set if it has this many songs, and some of every label.
const MIN_SONGS: usize = 6;
/// A model reads the languages that make up this share of its lyrics.
const MIN_LANGUAGE_SHARE: f64 = 0.1;

/// A recipe, ready to run.
#[derive(Debug)]
pub struct Trainer {
    /// The recipe.
    pub recipe: Recipe,
    /// Decides every split.
    pub seed: u64,
    vectors: Option<WordVectors>,
}

impl Trainer {
    /// Reads the word vectors, if any. Without them, lyrics are learned from their own words only.
    pub fn new(recipe: Recipe, word_vectors: Option<&Path>, seed: u64) -> Result<Self, TrainError> {
        let is_wanted = |position: usize, word: &str| {
            position < recipe.lyrics.vector_words && tokenize(word) == [word]
        };
        let read =
            |path| WordVectors::read(path, is_wanted).map_err(|error| Error::file(path, error));
        let vectors = word_vectors
            .filter(|_| recipe.modalities.contains(&Modality::Lyrics))
            .map(read)
            .transpose()?;
        Ok(Self { recipe, seed, vectors })
    }

    /// Trains on every song, and records `evaluation` in the model as its measured scores.
    pub fn train(
        &self,
        corpus: &Corpus,
        evaluation: Option<&Evaluation>,
    ) -> Result<Model, TrainError> {
        let mut model =
            self.fit(&corpus.label_sets, &corpus.examples.iter().collect::<Vec<_>>())?;
        let fingerprints: BTreeSet<u64> =
            corpus.examples.iter().flat_map(|example| example.fingerprints.clone()).collect();
        model.trained_on = fingerprints.into_iter().collect();
        model.provenance = serde_json::json!({
            "recipe": self.recipe,
            "seed": self.seed,
            "word_vectors": self.vectors.is_some(),
            "data": corpus.datasets,
            "songs": corpus.examples.len(),
            "evaluation": evaluation,
        });
        Ok(model)
    }

    /// A sentence on each label set, or modality of one, that the songs had and the model lacks.
    pub fn unlearned(&self, corpus: &Corpus, model: &Model) -> Vec<String> {
        let mut notes = Vec::new();
        for (index, set) in corpus.label_sets.iter().enumerate() {
            let sides =
                model.heads.iter().find(|head| head.name == set.name).map(|head| &head.sides);
            let songs = || corpus.examples.iter().filter(|example| example.labels[index].is_some());
            let lost_audio = sides.is_none_or(|sides| sides.audio.is_none())
                && songs().any(|song| song.descriptors.is_some());
            let lost_lyrics = sides.is_none_or(|sides| sides.lyrics.is_none())
                && songs().any(|song| song.words.is_some());
            for (modality, name, is_lost) in
                [(Modality::Audio, "audio", lost_audio), (Modality::Lyrics, "lyrics", lost_lyrics)]
            {
                if is_lost && self.recipe.modalities.contains(&modality) {
                    notes.push(format!(
                        "`{}` is not learned from {name}: that takes {MIN_SONGS} or more songs with {name}, and some for every label",
                        set.name
                    ));
                }
            }
        }
        notes
    }

    pub(crate) fn fit(
        &self,
        label_sets: &[LabelSet],
        examples: &[&Example],
    ) -> Result<Model, TrainError> {
        let uses = |modality| self.recipe.modalities.contains(&modality);
        let descriptors: Vec<&[f32]> =
            examples.iter().filter_map(|example| example.descriptors.as_deref()).collect();
        let mut model = Model {
            name: self.recipe.name.clone(),
            audio: uses(Modality::Audio).then(|| Scaler::fit(&descriptors, DESCRIPTOR_COUNT)),
            lyrics: uses(Modality::Lyrics).then(|| self.fit_lyrics_encoder(examples)),
            heads: Vec::new(),
            trained_on: Vec::new(),
            provenance: serde_json::Value::Null,
        };
        let features: Vec<Sides<Features>> =
            examples.par_iter().map(|example| example.features(&model)).collect();
        let heads = label_sets.par_iter().enumerate().filter_map(|(index, set)| {
            let songs = examples.iter().zip(&features);
            let songs = songs.filter_map(|(&example, features)| {
                Some((example, features, example.labels[index]?))
            });
            self.fit_head(set, &songs.collect::<Vec<_>>(), model.lyrics.as_ref())
        });
        model.heads = heads.collect();
        if model.heads.is_empty() {
            return Err(TrainError::Data(format!(
                "recipe {} has too little to learn from: it needs {MIN_SONGS} or more songs, with {} for every label",
                self.recipe.name,
                match self.recipe.modalities[..] {
                    [Modality::Audio] => "audio",
                    [Modality::Lyrics] => "lyrics",
                    _ => "audio or lyrics",
                }
            )));
        }
        model.audio.take_if(|_| model.heads.iter().all(|head| head.sides.audio.is_none()));
        model.lyrics.take_if(|_| model.heads.iter().all(|head| head.sides.lyrics.is_none()));
        Ok(model)
    }

    fn fit_lyrics_encoder(&self, examples: &[&Example]) -> LyricsEncoder {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for language in examples.iter().filter_map(|example| example.language) {
            *counts.entry(language.code).or_default() += 1;
        }
        let least = MIN_LANGUAGE_SHARE * counts.values().sum::<usize>() as f64;
        let mut languages: Vec<&str> =
            counts.keys().copied().filter(|code| counts[code] as f64 >= least).collect();
        languages.sort_by_key(|code| std::cmp::Reverse(counts[code]));

        let in_language = |example: &&&Example| {
            example.language.is_some_and(|language| languages.contains(&language.code))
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
                self.vectors.iter().flat_map(WordVectors::words),
            ),
            shape: Scaler::fit(
                &shapes.iter().map(|shape| &shape[..]).collect::<Vec<_>>(),
                SHAPE_COUNT,
            ),
            languages: languages.into_iter().map(String::from).collect(),
        }
    }

    /// `None` if neither modality has enough songs.
    fn fit_head(
        &self,
        set: &LabelSet,
        songs: &[(&Example, &Sides<Features>, usize)],
        encoder: Option<&LyricsEncoder>,
    ) -> Option<Head> {
        let examples: Vec<&Example> = songs.iter().map(|song| song.0).collect();
        let targets: Vec<usize> = songs.iter().map(|song| song.2).collect();
        let dominant = folds::dominant_groups(&examples, &targets);
        let folds =
            folds::assign_splitting(&examples, &dominant, self.recipe.fusion.folds, self.seed);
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
        let (recipe, classes) = (&self.recipe, set.classes.len());
        let tasks = Sides {
            audio: having(|sides| sides.audio.as_ref()).map(|(songs, features)| Task {
                inputs: Inputs::audio(&features, classes, &recipe.audio),
                songs,
                penalties: &recipe.audio.penalties,
            }),
            lyrics: having(|sides| sides.lyrics.as_ref()).zip(encoder).map(
                |((songs, features), encoder)| {
                    let inputs = Inputs::lyrics(
                        &features,
                        classes,
                        encoder,
                        self.vectors.as_ref(),
                        &recipe.lyrics,
                    );
                    Task { inputs, songs, penalties: &recipe.lyrics.penalties }
                },
            ),
        };
        (tasks.audio.is_some() || tasks.lyrics.is_some())
            .then(|| stacking::fit_head(set, &tasks, &targets, &folds, recipe))
    }
}

impl Example {
    /// The song as the model's classifiers see it, without any side that the model sets aside.
    pub(crate) fn features(&self, model: &Model) -> Sides<Features> {
        let readable = |(encoder, words): &(&LyricsEncoder, &Vec<String>)| {
            !words.is_empty() && encoder.can_read(words, self.language)
        };
        Sides {
            audio: model
                .audio
                .as_ref()
                .zip(self.descriptors.as_ref())
                .map(|(scaler, row)| scaler.encode_with_sizes(row)),
            lyrics: model
                .lyrics
                .as_ref()
                .zip(self.words.as_ref())
                .filter(readable)
                .map(|(encoder, words)| encoder.encode(words)),
        }
    }
}

fn to_linear(weights: &Array2<f64>, bias: &Array1<f64>) -> Linear {
    Linear {
        weights: weights.iter().map(|&weight| weight as f32).collect(),
        bias: bias.iter().map(|&bias| bias as f32).collect(),
    }
}
