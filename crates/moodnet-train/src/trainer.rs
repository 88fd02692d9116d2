//! Runs a recipe: to score it, or to make a model.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use moodnet::model::{Classifier, Head, Languages, Modality};
use moodnet::recipe::Method;
use moodnet::{Error, Model, Recipe};
use moodnet_lyrics::WordVectors;
use rayon::prelude::*;

use crate::evaluate::Outcomes;
use crate::fusion::FusionTrainer;
use crate::learn::StackingTrainer;
use crate::lesson::Lesson;
use crate::network::{Checkpoint, Design, NetworkTrainer};
use crate::predict::{Fitted, Scored};
use crate::progress::Stage;
use crate::splits::Run;
use crate::{Corpus, Evaluation, OnProgress, OwnFeatures, Splits, TrainError, shallow, vectors};

/// A recipe, ready to run.
#[derive(Debug)]
pub struct Trainer {
    /// The recipe.
    pub recipe: Recipe,
    /// Decides a network's start and its batches, and the splits inside the training songs.
    pub seed: u64,
    pub(crate) vectors: Option<Arc<WordVectors>>,
    /// For a fusion, those of its audio and its lyrics.
    pub(crate) members: Vec<Self>,
}

/// What [`Trainer::train`] gives.
pub struct Trained {
    /// The model, which records its scores.
    pub model: Model,
    /// The scores, if there was a split to measure them on.
    pub evaluation: Option<Evaluation>,
    /// What could not be learned or scored.
    pub notes: Vec<String>,
    checkpoints: Vec<Checkpoint>,
}

impl Trained {
    /// Writes the model file, and only then deletes the run's checkpoints.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        self.model.save(path).inspect(|()| self.checkpoints.iter().for_each(Checkpoint::delete))
    }
}

impl Trainer {
    /// Reads the word vectors, if there are any and the recipe takes them. `MoodNet` needs them for lyrics.
    pub fn new(recipe: Recipe, word_vectors: Option<&Path>, seed: u64) -> Result<Self, TrainError> {
        let members =
            recipe.parts().into_iter().filter(|_| matches!(recipe.method, Method::Fused(_)));
        let members = members
            .map(|member| Self::new(member.clone(), word_vectors, seed))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            vectors: vectors::read_for(&recipe, word_vectors)?.map(Arc::new),
            recipe,
            seed,
            members,
        })
    }

    /// Scores each test song with a model that was trained without it.
    pub fn evaluate(
        &self,
        corpus: &Corpus,
        splits: &Splits,
        progress: &OnProgress<'_>,
    ) -> Result<Evaluation, TrainError> {
        let (runs, name): (Vec<Run>, _) = (splits.runs().collect(), &self.recipe.name);
        // One network keeps every thread busy.
        let results: Result<Vec<Scored>, TrainError> = if self.recipe.is_network() {
            let title = |number: usize| format!("{name}, run {number} of {}", runs.len());
            (1..)
                .zip(&runs)
                .map(|(number, run)| self.score(corpus, run, &title(number), progress))
                .collect()
        } else {
            let stage = Stage::start("Cross-validating", runs.len(), progress)?;
            runs.par_iter()
                .map(|run| {
                    self.score(corpus, run, name, progress)
                        .and_then(|scored| stage.step().and(Ok(scored)))
                })
                .collect()
        };
        let results = results?;
        let notes: BTreeSet<String> = results
            .iter()
            .flat_map(|scored| &scored.notes)
            .map(|note| format!("{name}: {note}"))
            .collect();
        let mut evaluation = self.evaluation(corpus, splits, runs.iter().zip(results))?;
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
        let fitted = self.fit(corpus, &run, &self.recipe.name, progress)?;
        let mut notes = fitted.notes.clone();
        let evaluation = splits.map(|splits| match splits.runs().count() {
            1 => self.evaluation(corpus, splits, [(&run, fitted.score(corpus, &run.test)?)]),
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
            "word_vectors": self.members.iter().chain([self]).any(|trainer| trainer.vectors.is_some()),
            "data": corpus.datasets,
            "songs": songs.len(),
            "evaluation": evaluation,
        });
        let model =
            Model { trained_on: fingerprints.into_iter().collect(), provenance, ..fitted.model };
        Ok(Trained { model, evaluation, notes, checkpoints: fitted.checkpoints })
    }

    /// Fails if the recipe can be scored but makes no model that could analyse a song.
    pub fn check_trainable(&self) -> Result<(), Error> {
        match self
            .recipe
            .parts()
            .into_iter()
            .flat_map(|part| OwnFeatures::of(part).both())
            .flatten()
            .next()
        {
            Some(_) => Err(Error::Recipe(format!(
                "recipe {} takes .npy features, which moodnet cannot compute for a new song; score it with `moodnet evaluate`",
                self.recipe.name
            ))),
            None => Ok(()),
        }
    }

    /// A model of the run's songs. `title` names it in the progress.
    pub(crate) fn fit(
        &self,
        corpus: &Corpus,
        run: &Run,
        title: &str,
        progress: &OnProgress<'_>,
    ) -> Result<Fitted, TrainError> {
        let network = |design| NetworkTrainer::new(self, design, corpus, run)?.fit(title, progress);
        match &self.recipe.method {
            Method::Stacking(recipe) => {
                StackingTrainer { trainer: self, recipe }.fit(corpus, &corpus.songs(&run.seen()))
            }
            Method::Shallow(recipe) => {
                shallow::fit(&Lesson::new(self, corpus, run, 0.0, true)?, recipe)
            }
            Method::Network(recipe) => network(Design::MoodNet(recipe.clone())),
            Method::Combined(recipe) => network(Design::ChenLi(recipe.clone())),
            Method::Fused(recipe) => {
                FusionTrainer { trainer: self, recipe: recipe.fusion, corpus, title, progress }
                    .fit(run)
            }
        }
    }

    /// That model's answers for the run's test songs, which the cache may have.
    pub(crate) fn score(
        &self,
        corpus: &Corpus,
        run: &Run,
        title: &str,
        progress: &OnProgress<'_>,
    ) -> Result<Scored, TrainError> {
        let network = |design| {
            NetworkTrainer::new(self, design, corpus, run)?.score(&run.test, title, progress)
        };
        match &self.recipe.method {
            Method::Stacking(_) | Method::Shallow(_) => {
                self.fit(corpus, run, title, progress)?.score(corpus, &run.test)
            }
            Method::Network(recipe) => network(Design::MoodNet(recipe.clone())),
            Method::Combined(recipe) => network(Design::ChenLi(recipe.clone())),
            Method::Fused(recipe) => {
                FusionTrainer { trainer: self, recipe: recipe.fusion, corpus, title, progress }
                    .score(run)
            }
        }
    }

    fn evaluation<'a>(
        &self,
        corpus: &Corpus,
        splits: &Splits,
        results: impl IntoIterator<Item = (&'a Run, Scored)>,
    ) -> Result<Evaluation, TrainError> {
        let (mut outcomes, mut curves) = (Outcomes::default(), Vec::new());
        for (run, Scored { answers, curve, .. }) in results {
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
