//! From the paths of data sets to a model or to scores, as the command and Python do it.

mod reading;
mod splitting;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use moodnet::{DeviceChoice, Hub, Model, Notice, OnDownload, Recipe};

use crate::{
    Corpus, DatasetOptions, Evaluation, Needs, OnProgress, TrainError, Trained, Trainer, compare,
    score_model, score_predictions,
};
pub use splitting::Split;

/// Hears from a [`Study`] while it runs. `()` ignores everything.
pub trait Observer {
    /// Takes what it has to say.
    fn notice(&self, _notice: Notice<'_>) {}

    /// A callback for one long step, which may cancel the study.
    fn progress(&self) -> Box<OnProgress<'_>> {
        Box::new(|_| std::ops::ControlFlow::Continue(()))
    }

    /// The same for downloads of encoders.
    fn downloads(&self) -> Box<OnDownload<'_>> {
        Box::new(|_| std::ops::ControlFlow::Continue(()))
    }
}

impl Observer for () {}

/// Labelled songs, and how to learn from them. `docs/training.md` describes each setting.
#[derive(Clone, Debug)]
pub struct Study {
    /// CSV files, or folders in any known layout.
    pub datasets: Vec<PathBuf>,
    /// How they are opened.
    pub options: DatasetOptions,
    /// `GloVe` or word2vec vectors.
    pub word_vectors: Option<PathBuf>,
    /// Changes to the recipes, as `KEY=VALUE`.
    pub settings: Vec<String>,
    /// Short for the setting `training.epochs`.
    pub epochs: Option<u32>,
    /// Decides the folds, and everything random in a network's training.
    pub seed: u64,
    /// Which songs are scored. The default is folds or, to train a network, one of them.
    pub split: Option<Split>,
    /// A CSV file of folds, in place of the split.
    pub import_folds: Option<PathBuf>,
    /// How many folds, within [`Self::FOLDS`].
    pub folds: usize,
    /// How many times to score, within [`Self::REPEATS`].
    pub repeats: usize,
    /// Where features and checkpoints are kept, if not in the user's cache folder.
    pub cache: Option<PathBuf>,
    /// Where networks run.
    pub device: DeviceChoice,
}

/// What [`Study::evaluate`] scores.
#[derive(Clone, Debug, Default)]
pub struct Methods {
    /// Names or files of recipes.
    pub recipes: Vec<String>,
    /// CSV files of other methods' predictions.
    pub predictions: Vec<PathBuf>,
    /// Trains on only this many songs of each label, from [`Study::MIN_SONGS_PER_LABEL`] on.
    pub songs_per_label: Option<usize>,
    /// Where to write each song's fold.
    pub export_folds: Option<PathBuf>,
}

impl Study {
    /// The default of `folds`.
    pub const USUAL_FOLDS: usize = 5;
    /// The limits of `folds`.
    pub const FOLDS: RangeInclusive<usize> = 2..=100;
    /// The limits of `repeats`.
    pub const REPEATS: RangeInclusive<usize> = 1..=100;
    /// The least `songs_per_label`.
    pub const MIN_SONGS_PER_LABEL: usize = 3;

    /// With five folds and every other default.
    pub fn new(datasets: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            datasets: datasets.into_iter().map(Into::into).collect(),
            options: DatasetOptions::default(),
            word_vectors: None,
            settings: Vec::new(),
            epochs: None,
            seed: 0,
            split: None,
            import_folds: None,
            folds: Self::USUAL_FOLDS,
            repeats: 1,
            cache: None,
            device: DeviceChoice::Auto,
        }
    }

    /// Trains the recipe of this name or file, and scores it.
    pub fn train(&self, recipe: &str, observer: &dyn Observer) -> Result<Trained, TrainError> {
        self.check_split()?;
        let trainers = self.trainers(vec![Recipe::load(recipe, &self.overrides())?], observer)?;
        let trainer = &trainers[0];
        trainer.check_trainable()?;
        let corpus = self.read_for(&trainers, observer)?;
        // Scoring a network on every fold would take five times as long as making it.
        let usual = if trainer.recipe.is_network() { Split::Holdout } else { Split::Folds };
        let splits = match self.splits(&corpus, usual, observer) {
            Err(reason @ TrainError::Data(_)) if self.split.is_none() => {
                observer
                    .notice(Notice::Warning(&format!("the model could not be scored: {reason}")));
                None
            }
            splits => splits?,
        };
        let result = trainer.train(&corpus, splits.as_ref(), &observer.progress())?;
        result.notes.iter().for_each(|note| observer.notice(Notice::Warning(note)));
        Ok(result)
    }

    /// Scores a trained model, on the device where it is. The notes say if it was trained on any of the songs.
    pub fn score(
        &self,
        model: &Model,
        observer: &dyn Observer,
    ) -> Result<(Corpus, Evaluation), TrainError> {
        let corpus = self.read(&Needs::of_model(model), observer)?;
        let evaluation = score_model(model, &corpus, self.seed, &observer.progress())?;
        Ok((corpus, evaluation))
    }

    /// Scores the recipes and then the files of predictions, and compares them. One that fails is
    /// reported, and the rest go on.
    pub fn evaluate(
        &self,
        methods: &Methods,
        observer: &dyn Observer,
    ) -> Result<(Corpus, Vec<Evaluation>), TrainError> {
        self.check_split()?;
        self.check_for(methods)?;
        let trainers =
            self.trainers(Recipe::load_all(&methods.recipes, &self.overrides())?, observer)?;
        let corpus = self.read_for(&trainers, observer)?;
        let splits = self.splits_for(methods, &corpus, observer)?;
        let settle = |result: Result<Evaluation, TrainError>| match result {
            Err(TrainError::Unsuited(reason)) if trainers.len() > 1 => {
                observer.notice(Notice::Warning(&format!("{reason}, and is left out")));
                None
            }
            Ok(_) | Err(TrainError::Cancelled) => Some(result),
            Err(error) => {
                observer.notice(Notice::Failed(&error.to_string()));
                None
            }
        };
        // Files are read first, so that a mistake in one shows before hours of training.
        let files = methods.predictions.iter().map(|path| {
            let (evaluation, problems) = score_predictions(path, &corpus, &splits, self.seed)?;
            for problem in &problems {
                observer.notice(Notice::Skipped(problem));
            }
            Ok(evaluation)
        });
        let files: Vec<_> = files.filter_map(settle).collect();
        let recipes =
            trainers.iter().map(|trainer| trainer.evaluate(&corpus, &splits, &observer.progress()));
        let mut evaluations =
            recipes.filter_map(settle).chain(files).collect::<Result<Vec<_>, _>>()?;
        if evaluations.len() > 1 {
            compare(&mut evaluations, &corpus, self.seed);
        }
        Ok((corpus, evaluations))
    }

    fn overrides(&self) -> Vec<String> {
        let epochs = self.epochs.map(|epochs| format!("training.epochs={epochs}"));
        self.settings.iter().cloned().chain(epochs).collect()
    }

    fn trainers(
        &self,
        recipes: Vec<Recipe>,
        observer: &dyn Observer,
    ) -> Result<Vec<Trainer>, TrainError> {
        let has_network = |recipe: &Recipe| recipe.is_network() || !recipe.encoders().is_empty();
        let has_network = recipes.iter().flat_map(Recipe::parts).any(has_network);
        let device = self.device.open(has_network, &|notice| observer.notice(notice))?;
        let (hub, vectors) = (Hub::from_env(), self.word_vectors.as_deref());
        let trainer =
            |recipe| Trainer::with_hub(recipe, vectors, self.seed, &hub, &observer.downloads());
        recipes.into_iter().map(|recipe| Ok(trainer(recipe)?.on(device))).collect()
    }
}
