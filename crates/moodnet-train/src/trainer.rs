//! Runs a recipe: to score it, or to make a model.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use moodnet::model::{Classifier, Head, Languages, Modality, Sides};
use moodnet::recipe::{EncoderChoice, Method};
use moodnet::{Device, Error, Hub, Model, OnDownload, Recipe};
use moodnet_encoders::{Embedder, Embedding};
use moodnet_lyrics::WordVectors;
use rayon::prelude::*;

use crate::evaluate::Outcomes;
use crate::fusion::FusionTrainer;
use crate::learn::{MIN_GRADED_SONGS, StackingTrainer};
use crate::lesson::Lesson;
use crate::network::{Checkpoint, Design, NetworkTrainer};
use crate::predict::{Fitted, Scored};
use crate::progress::Stage;
use crate::splits::Run;
use crate::{
    Corpus, Evaluation, GradedSet, OnProgress, OwnFeatures, Splits, TrainError, shallow, vectors,
};

const MAX_NAMED_LABELS: usize = 8;

/// A recipe, ready to run.
#[derive(Debug)]
pub struct Trainer {
    /// The recipe.
    pub recipe: Recipe,
    /// Decides a network's start and its batches, and the splits inside the training songs.
    pub seed: u64,
    pub(crate) device: Device,
    pub(crate) vectors: Option<Arc<WordVectors>>,
    pub(crate) embedders: Sides<Arc<Embedder>>,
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
        self.model.save(path).inspect(|()| self.delete_checkpoints())
    }

    /// Gives up what would let the run resume.
    pub fn delete_checkpoints(&self) {
        self.checkpoints.iter().for_each(Checkpoint::delete);
    }
}

impl Trainer {
    /// Reads the word vectors, if there are any and the recipe takes them. `MoodNet` needs them for
    /// lyrics. Any pretrained encoders come from [`Hub::from_env`], on first use.
    pub fn new(recipe: Recipe, word_vectors: Option<&Path>, seed: u64) -> Result<Self, TrainError> {
        Self::with_hub(recipe, word_vectors, seed, &Hub::from_env(), &|_| ControlFlow::Continue(()))
    }

    /// The same, where this hub says which files an encoder has. See also [`Needs::fetch_encoders`](crate::Needs::fetch_encoders).
    pub fn with_hub(
        recipe: Recipe,
        word_vectors: Option<&Path>,
        seed: u64,
        hub: &Hub,
        progress: &OnDownload<'_>,
    ) -> Result<Self, TrainError> {
        let members =
            recipe.parts().into_iter().filter(|_| matches!(recipe.method, Method::Fused(_)));
        let members = members
            .map(|member| Self::with_hub(member.clone(), word_vectors, seed, hub, progress))
            .collect::<Result<_, _>>()?;
        let vectors = vectors::read_for(&recipe, word_vectors)?.map(Arc::new);
        let embedders =
            recipe.encoders().try_map(|EncoderChoice { name, input, depth, layers, amount }| {
                let pin = hub.pin(name, input, progress)?;
                Ok::<_, Error>(Arc::new(Embedder::new(Embedding { pin, depth, layers, amount })))
            })?;
        Ok(Self { recipe, seed, device: Device::CPU, vectors, embedders, members })
    }

    /// Runs its networks and encoders on this device, and not on the CPU.
    #[must_use]
    pub fn on(self, device: Device) -> Self {
        let members = self.members.into_iter().map(|member| member.on(device)).collect();
        let embedders = self.embedders.map(|embedder| embedder.on(device).into());
        Self { device, embedders, members, ..self }
    }

    /// Those that train a classifier: its members, or else itself.
    pub(crate) fn parts(&self) -> &[Self] {
        if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members }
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
        notes.extend(self.dropped_labels(corpus, &fitted.model));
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

    /// A sentence on each graded set of which the model lacks some labels.
    fn dropped_labels(&self, corpus: &Corpus, model: &Model) -> Vec<String> {
        let note = |(set, head): (&GradedSet, Option<usize>)| {
            let (name, kept) = (&set.name, head.map_or(&[][..], |head| &model.heads[head].classes));
            let lost: Vec<&str> = set
                .labels
                .iter()
                .filter(|label| !kept.contains(label))
                .map(String::as_str)
                .collect();
            let named = lost[..lost.len().min(MAX_NAMED_LABELS)].join(", ")
                + if lost.len() > MAX_NAMED_LABELS { ", ..." } else { "" };
            if !matches!(self.recipe.method, Method::Stacking(_)) {
                return Some(format!(
                    "`{name}` is not learned: recipe {} takes only sets of one label a song",
                    self.recipe.name
                ));
            }
            match (kept.len(), lost.len()) {
                (0, _) => Some(format!(
                    "`{name}` is not learned: with these songs it could not be told better than by its base rate, which takes {MIN_GRADED_SONGS} or more"
                )),
                (_, 0) => None,
                (kept, lost) => Some(format!(
                    "`{name}` keeps {kept} of its labels, and leaves out {lost} that did not beat their base rate: {named}"
                )),
            }
        };
        corpus.graded_sets.iter().zip(corpus.graded_heads(model)).filter_map(note).collect()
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
        let network =
            |design| NetworkTrainer::new(self, design, corpus, run)?.fit(true, title, progress);
        match &self.recipe.method {
            Method::Stacking(recipe) => StackingTrainer { trainer: self, recipe, prunes: true }
                .fit(corpus, &corpus.songs(&run.seen())),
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
            Method::Stacking(recipe) => StackingTrainer { trainer: self, recipe, prunes: false }
                .fit(corpus, &corpus.songs(&run.seen()))?
                .score(corpus, &run.test),
            Method::Shallow(_) => self.fit(corpus, run, title, progress)?.score(corpus, &run.test),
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
        if outcomes.is_empty() {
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
