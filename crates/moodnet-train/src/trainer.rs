//! Runs a recipe: to score it, or to make a model.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use moodnet::model::{Classifier, Head, Languages, Modality};
use moodnet::recipe::Method;
use moodnet::{Error, Model, Recipe};
use moodnet_lyrics::{WordVectors, tokenize};
use rayon::prelude::*;

use crate::evaluate::Outcomes;
use crate::learn::StackingTrainer;
use crate::network::{Checkpoint, NetworkTrainer};
use crate::predict::{Answers, Fitted};
use crate::progress::Stage;
use crate::splits::Run;
use crate::{Corpus, Epoch, Evaluation, OnProgress, OwnFeatures, Splits, TrainError};

/// A recipe, ready to run.
#[derive(Debug)]
pub struct Trainer {
    /// The recipe.
    pub recipe: Recipe,
    /// Decides a network's start and its batches, and the splits inside the training songs.
    pub seed: u64,
    pub(crate) vectors: Option<Arc<WordVectors>>,
}

/// What [`Trainer::train`] gives.
pub struct Trained {
    /// The model, which records its scores.
    pub model: Model,
    /// The scores, if there was a split to measure them on.
    pub evaluation: Option<Evaluation>,
    /// What could not be learned or scored.
    pub notes: Vec<String>,
    checkpoint: Option<Checkpoint>,
}

impl Trained {
    /// Writes the model file, and only then deletes the run's checkpoint.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        self.model.save(path).inspect(|()| self.checkpoint.iter().for_each(Checkpoint::delete))
    }
}

impl Trainer {
    /// Reads the word vectors, if any. A network that reads lyrics needs them.
    pub fn new(recipe: Recipe, word_vectors: Option<&Path>, seed: u64) -> Result<Self, TrainError> {
        let (count, is_network) = match &recipe.method {
            Method::Stacking(method) => (method.lyrics.vector_words, false),
            Method::Network(method) => (method.lyrics.vector_words, true),
        };
        let is_ending = |word: &str| {
            is_network && word.strip_prefix('\'').is_some_and(|rest| tokenize(rest) == [rest])
        };
        let is_wanted = |position: usize, word: &str| {
            position < count && (tokenize(word) == [word] || is_ending(word))
        };
        let advice =
            "name a GloVe or word2vec file, such as glove.6B.100d.txt, with --word-vectors";
        let vectors = match word_vectors.filter(|_| recipe.uses(Modality::Lyrics)) {
            Some(path) => Some(
                WordVectors::read(path, is_wanted)
                    .map_err(|error| Error::file(path, format!("{error}; {advice}")))?
                    .into(),
            ),
            None if is_network && recipe.uses(Modality::Lyrics) => {
                let name = &recipe.name;
                return Err(Error::Recipe(format!("recipe {name} reads lyrics as word vectors; {advice}, or use a recipe without lyrics, such as moodnet-4-audio")).into());
            }
            None => None,
        };
        Ok(Self { recipe, seed, vectors })
    }

    /// Scores each test song with a model that was trained without it.
    pub fn evaluate(
        &self,
        corpus: &Corpus,
        splits: &Splits,
        progress: &OnProgress<'_>,
    ) -> Result<Evaluation, TrainError> {
        let (runs, mut notes): (Vec<Run>, _) = (splits.runs().collect(), BTreeSet::new());
        let results: Result<Vec<_>, TrainError> = match &self.recipe.method {
            Method::Stacking(recipe) => {
                let stage = Stage::start("Cross-validating", runs.len(), progress)?;
                let score = |run: &Run| {
                    let fitted = StackingTrainer { trainer: self, recipe }
                        .fit(corpus, &corpus.songs(&run.seen()))?;
                    stage.step().and(Ok((fitted.answer(corpus, &run.test)?, fitted.curve)))
                };
                runs.par_iter().map(score).collect()
            }
            // One network keeps every thread busy.
            Method::Network(recipe) => {
                let score = |(number, run): (usize, &Run)| {
                    let title = format!("{}, run {number} of {}", self.recipe.name, runs.len());
                    let trainer = NetworkTrainer::new(self, recipe, corpus, run)?;
                    notes.extend(
                        trainer
                            .unlearned()
                            .iter()
                            .map(|note| format!("{}: {note}", self.recipe.name)),
                    );
                    trainer.score(&title, progress)
                };
                (1..).zip(&runs).map(score).collect()
            }
        };
        let mut evaluation = self.evaluation(corpus, splits, runs.iter().zip(results?))?;
        evaluation.notes.extend(notes);
        Ok(evaluation)
    }

    /// Makes a model, and scores it on `splits`.
    ///
    /// Where one part of the songs is held out, the model never sees that part. With folds, it is
    /// trained on all of them.
    pub fn train(
        &self,
        corpus: &Corpus,
        splits: Option<&Splits>,
        progress: &OnProgress<'_>,
    ) -> Result<Trained, TrainError> {
        self.check_trainable()?;
        let run = splits.map_or_else(
            || Run { train: (0..corpus.examples.len()).collect(), ..Run::default() },
            Splits::final_run,
        );
        let (fitted, checkpoint, mut notes) = self.fit(corpus, &run, progress)?;
        let evaluation = splits.map(|splits| match splits.runs().count() {
            1 => self.evaluation(
                corpus,
                splits,
                [(&run, (fitted.answer(corpus, &run.test)?, fitted.curve.clone()))],
            ),
            _ => self.evaluate(corpus, splits, progress),
        });
        let evaluation = match evaluation.transpose() {
            Err(reason @ TrainError::Data(_)) => {
                notes.push(format!("the model could not be scored: {reason}"));
                None
            }
            evaluation => evaluation?,
        };
        let songs = corpus.songs(&run.seen());
        let fingerprints: BTreeSet<u64> =
            songs.iter().flat_map(|example| example.fingerprints.clone()).collect();
        let provenance = serde_json::json!({
            "recipe": self.recipe,
            "seed": self.seed,
            "word_vectors": self.vectors.is_some(),
            "data": corpus.datasets,
            "songs": songs.len(),
            "evaluation": evaluation,
        });
        let model =
            Model { trained_on: fingerprints.into_iter().collect(), provenance, ..fitted.model };
        Ok(Trained { model, evaluation, notes, checkpoint })
    }

    /// Fails if the recipe can be scored but makes no model that could analyse a song.
    pub fn check_trainable(&self) -> Result<(), Error> {
        let own = OwnFeatures::of(&self.recipe);
        match own.audio.or(own.lyrics) {
            Some(_) => Err(Error::Recipe(format!(
                "recipe {} takes .npy features, which moodnet cannot compute for a new song; score it with `moodnet evaluate`",
                self.recipe.name
            ))),
            None => Ok(()),
        }
    }

    fn fit(
        &self,
        corpus: &Corpus,
        run: &Run,
        progress: &OnProgress<'_>,
    ) -> Result<(Fitted, Option<Checkpoint>, Vec<String>), TrainError> {
        match &self.recipe.method {
            Method::Stacking(recipe) => {
                let trainer = StackingTrainer { trainer: self, recipe };
                let fitted = trainer.fit(corpus, &corpus.songs(&run.seen()))?;
                let notes = trainer.unlearned(corpus, &fitted.model);
                Ok((fitted, None, notes))
            }
            Method::Network(recipe) => {
                let trainer = NetworkTrainer::new(self, recipe, corpus, run)?;
                Ok((
                    trainer.fit(&self.recipe.name, progress)?,
                    Some(trainer.checkpoint()),
                    trainer.unlearned(),
                ))
            }
        }
    }

    fn evaluation<'a>(
        &self,
        corpus: &Corpus,
        splits: &Splits,
        results: impl IntoIterator<Item = (&'a Run, (Answers, Vec<Epoch>))>,
    ) -> Result<Evaluation, TrainError> {
        let (mut outcomes, mut curves) = (Outcomes::default(), Vec::new());
        for (run, (answers, curve)) in results {
            outcomes.add(corpus, &run.test, run.repeat, &answers);
            curves.extend(Some(curve).filter(|curve| !curve.is_empty()));
        }
        if outcomes.by_key.is_empty() {
            return Err(TrainError::Data(format!(
                "recipe {} has nothing to score: no test song has {}",
                self.recipe.name,
                self.modality_names()
            )));
        }
        let scores =
            Evaluation::new(&self.recipe.name, corpus, outcomes, Some(splits.protocol), self.seed);
        Ok(Evaluation {
            notes: splits.notes(corpus),
            curves,
            recipe: Some(self.recipe.clone()),
            ..scores
        })
    }

    /// A model that records nothing of its training yet.
    pub(crate) fn model(
        &self,
        heads: Vec<Head>,
        classifier: Classifier,
        languages: Languages,
    ) -> Model {
        let name = self.recipe.name.clone();
        Model {
            name,
            heads,
            classifier,
            languages,
            trained_on: Vec::new(),
            provenance: serde_json::Value::Null,
        }
    }

    pub(crate) fn modality_names(&self) -> &'static str {
        match [Modality::Audio, Modality::Lyrics].map(|modality| self.recipe.uses(modality)) {
            [true, false] => "audio",
            [false, true] => "lyrics",
            _ => "audio or lyrics",
        }
    }
}
