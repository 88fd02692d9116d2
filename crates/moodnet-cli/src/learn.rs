//! `moodnet train` and `moodnet evaluate`.

use std::ffi::OsString;
use std::io::{self, Write};

use moodnet::model::Modality;
use moodnet::recipe::Method;
use moodnet::{Error, Hub, Recipe, write_whole};
use moodnet_train::{
    Corpus, Dataset, DatasetOptions, Evaluation, FeatureCache, Needs, OwnFeatures, Part, Protocol,
    SplitKind, Splits, TrainError, Trainer, compare, report, score_model, score_predictions,
};

use crate::arguments::{Evaluate, Learning, ScoreFormat, Split, Train};
use crate::destination::Destination;
use crate::device::DeviceChoice;
use crate::print::{self, scores};
use crate::{Completion, UsageError, models, progress};

/// After training, a set with more independent labels than this gets only its mean.
const MAX_LISTED_LABELS: usize = 12;

pub fn train(arguments: &Train, device: DeviceChoice) -> anyhow::Result<Completion> {
    let Train { out, recipe, learning } = arguments;
    let recipe = Recipe::load(recipe, &learning.overrides())?;
    Destination::Model.check(out)?;
    let trainers = learning.trainers(vec![recipe], device)?;
    let trainer = &trainers[0];
    trainer.check_trainable()?;
    let (corpus, mut completion) = learning.read_for(&trainers)?;
    // Scoring a network on every fold would take five times as long as making it.
    let usual = if trainer.recipe.is_network() { Split::Holdout } else { Split::Folds };
    let splits = match learning.splits(&corpus, usual, &mut completion) {
        Err(reason @ TrainError::Data(_)) if learning.split.is_none() => {
            print::warning(&format!("the model could not be scored: {reason}"));
            None
        }
        splits => splits?,
    };
    let result = trainer.train(&corpus, splits.as_ref(), &progress::reporter())?;
    result.save(out)?;

    print::warnings(&result.notes);
    if let Some(evaluation) = &result.evaluation {
        anstream::stdout()
            .write_all(scores::of_model(evaluation, &result.model, MAX_LISTED_LABELS).as_bytes())?;
    }
    print::message(&format!(
        "Wrote {0}. Use it with: moodnet analyze --model {0} SONG",
        out.display()
    ));
    Ok(completion)
}

/// `words` is the command line, for the report.
pub fn evaluate(
    arguments: &Evaluate,
    device: DeviceChoice,
    words: &[OsString],
) -> anyhow::Result<Completion> {
    let learning = &arguments.learning;
    arguments.report.iter().try_for_each(|path| Destination::Report.check(path))?;
    let (corpus, evaluations, completion) = match &arguments.model {
        Some(name) => {
            let model = models::placed(moodnet::Model::named(name)?, device)?;
            let (corpus, completion) = learning.read(&Needs::of_model(&model))?;
            let evaluation = score_model(&model, &corpus, learning.seed, &progress::reporter())?;
            (corpus, vec![evaluation], completion)
        }
        None => score_methods(arguments, device)?,
    };
    let shown = show(&evaluations, arguments.format);
    if let Some(path) = arguments.report.as_ref().filter(|_| !evaluations.is_empty()) {
        let words: Vec<_> = words.iter().skip(1).map(|word| word.to_string_lossy()).collect();
        let command = format!("moodnet {}", shlex::try_join(words.iter().map(AsRef::as_ref))?);
        write_whole(path, |file| {
            file.write_all(report(&evaluations, &corpus, &command).as_bytes())
        })
        .map_err(|error| Error::file(path, format!("cannot write the report: {error}")))?;
        print::message(&format!("Wrote {}.", path.display()));
    }
    Ok(shown.map(|()| completion)?)
}

/// Scores the recipes and then the files of predictions. One that fails is reported, and the rest go on.
fn score_methods(
    arguments: &Evaluate,
    device: DeviceChoice,
) -> anyhow::Result<(Corpus, Vec<Evaluation>, Completion)> {
    let learning = &arguments.learning;
    if learning.split == Some(Split::None) {
        return Err(UsageError(
            "--split none leaves nothing to score; it is for `moodnet train`".into(),
        )
        .into());
    }
    let trainers =
        learning.trainers(Recipe::load_all(&arguments.recipe, &learning.overrides())?, device)?;
    let (corpus, mut completion) = learning.read_for(&trainers)?;
    let Some(mut splits) = learning.splits(&corpus, Split::Folds, &mut completion)? else {
        return Ok((corpus, Vec::new(), completion));
    };
    if let Some(songs) = arguments.songs_per_label {
        anyhow::ensure!(
            !corpus.label_sets.is_empty(),
            "--songs-per-label needs a set of one label a song"
        );
        splits.limit(&corpus, songs as usize, learning.seed);
    }
    if let Some(path) = &arguments.export_folds {
        splits.export(&corpus, path)?;
        print::message(&format!("Wrote {}.", path.display()));
    }
    let mut succeeded = |result: Result<(Evaluation, Vec<String>), TrainError>| {
        if let (Err(TrainError::Unsuited(reason)), 2..) = (&result, trainers.len()) {
            print::warning(&format!("{reason}, and is left out"));
            return None;
        }
        if result.as_ref().map_or(true, |(_, problems)| !problems.is_empty()) {
            completion = Completion::SomeFailed;
        }
        let (evaluation, problems) =
            result.map_err(|error| print::error(&error.to_string())).ok()?;
        print::warnings(&problems);
        Some(evaluation)
    };
    // Files are read first, so that a mistake in one shows before hours of training.
    let files = arguments
        .predictions
        .iter()
        .map(|path| score_predictions(path, &corpus, &splits, learning.seed));
    let files: Vec<Evaluation> = files.filter_map(&mut succeeded).collect();
    let recipes = trainers.iter().map(|trainer| {
        Ok((trainer.evaluate(&corpus, &splits, &progress::reporter())?, Vec::new()))
    });
    let mut evaluations: Vec<Evaluation> = recipes.filter_map(succeeded).chain(files).collect();
    if evaluations.is_empty() {
        completion = Completion::SomeFailed;
    }
    if evaluations.len() > 1 {
        compare(&mut evaluations, &corpus, learning.seed);
    }
    Ok((corpus, evaluations, completion))
}

fn show(evaluations: &[Evaluation], format: ScoreFormat) -> io::Result<()> {
    let is_compared = evaluations.iter().any(|evaluation| !evaluation.comparison.is_empty());
    if is_compared && matches!(format, ScoreFormat::Text) {
        return anstream::stdout().write_all(scores::comparison(evaluations).as_bytes());
    }
    evaluations.iter().try_for_each(|evaluation| match format {
        ScoreFormat::Text => anstream::stdout().write_all(scores::details(evaluation).as_bytes()),
        ScoreFormat::Json => writeln!(io::stdout(), "{}", serde_json::to_string(evaluation)?),
    })
}

impl Learning {
    fn overrides(&self) -> Vec<String> {
        self.set
            .iter()
            .cloned()
            .chain(self.epochs.map(|epochs| format!("training.epochs={epochs}")))
            .collect()
    }

    fn trainers(
        &self,
        recipes: Vec<Recipe>,
        device: DeviceChoice,
    ) -> Result<Vec<Trainer>, TrainError> {
        let has_network = |recipe: &Recipe| recipe.is_network() || !recipe.encoders().is_empty();
        let (device, hub) = (
            device.open(recipes.iter().flat_map(Recipe::parts).any(has_network))?,
            Hub::from_env(),
        );
        let trainer = |recipe| {
            Trainer::with_hub(
                recipe,
                self.word_vectors.as_deref(),
                self.seed,
                &hub,
                &progress::downloads(),
            )
        };
        recipes.into_iter().map(|recipe| Ok(trainer(recipe)?.on(device))).collect()
    }

    /// `None` for `--split none`.
    fn splits(
        &self,
        corpus: &Corpus,
        usual: Split,
        completion: &mut Completion,
    ) -> Result<Option<Splits>, TrainError> {
        if let Some(path) = &self.import_folds {
            let (splits, problems) = Splits::import(corpus, path)?;
            print::warnings(&problems);
            if !problems.is_empty() {
                *completion = Completion::SomeFailed;
            }
            return Ok(Some(splits));
        }
        if self.split.is_none() && corpus.examples.iter().any(|song| song.part == Some(Part::Test))
        {
            print::message(
                "The split is grouped by artist; --split own would use the data set's own.",
            );
        }
        let split = match self.split.unwrap_or(usual) {
            Split::Folds => SplitKind::Folds,
            Split::Holdout => SplitKind::Holdout,
            Split::Ungrouped => SplitKind::Ungrouped,
            Split::Own => SplitKind::Own,
            Split::None => return Ok(None),
        };
        Splits::new(corpus, Protocol::new(split, self.folds.into(), self.repeats.into()), self.seed)
            .map(Some)
    }

    fn read_for(&self, trainers: &[Trainer]) -> anyhow::Result<(Corpus, Completion)> {
        let recipes = || trainers.iter().map(|trainer| &trainer.recipe);
        let (mut corpus, completion) = self.read(&Needs::of_trainers(trainers))?;
        let notes = corpus.drop_rare_labels();
        // A network does not go on without a rare label, and says so itself.
        if corpus.rare_labels.is_empty() || !recipes().all(Recipe::is_network) {
            print::warnings(&notes);
        }
        if corpus.label_sets.is_empty() {
            let Some(graded) = corpus.graded_sets.first() else {
                anyhow::bail!("there are no labelled songs to learn from")
            };
            if let Some(recipe) =
                recipes().find(|recipe| !matches!(recipe.method, Method::Stacking(_)))
            {
                anyhow::bail!(
                    "recipe {} takes only sets of one label a song, and `{}` is of the kind {}; use the recipe builtin or large",
                    recipe.name,
                    graded.name,
                    graded.kind.name()
                );
            }
        }
        let reads_words = recipes().flat_map(Recipe::parts).any(|recipe| {
            !matches!(recipe.method, Method::Shallow(_))
                && recipe.uses(Modality::Lyrics)
                && OwnFeatures::of(recipe).lyrics.is_none()
        });
        if !reads_words && self.word_vectors.is_some() {
            print::warning("--word-vectors is not used: no recipe here reads word vectors");
        }
        if reads_words
            && self.word_vectors.is_none()
            && recipes().flat_map(Recipe::parts).all(|recipe| recipe.encoders().lyrics.is_none())
            && corpus.examples.iter().any(moodnet_train::Example::has_lyrics)
        {
            print::message(
                "Lyrics are learned from their own words only; --recipe large or --word-vectors would add general knowledge.",
            );
        }
        Ok((corpus, completion))
    }

    /// Reads every data set that opens, and reports the rest.
    fn read(&self, needs: &Needs) -> anyhow::Result<(Corpus, Completion)> {
        if (self.media.is_some() || self.top_tags.is_some())
            && !self.datasets.iter().any(|path| Dataset::is_last_fm(path))
        {
            return Err(UsageError(
                "--media and --top-tags are for Last.fm tags, and no data set has any".into(),
            )
            .into());
        }
        let options = DatasetOptions {
            label_sets: self.label.iter().map(|(name, _)| name.clone()).collect(),
            kinds: self
                .label
                .iter()
                .filter_map(|(name, kind)| Some((name.clone(), (*kind)?)))
                .collect(),
            media: self.media.clone(),
            top_tags: self.top_tags,
        };
        let mut datasets = Vec::new();
        for path in &self.datasets {
            match Dataset::open(path, &options) {
                Ok(dataset) => datasets.push(dataset),
                Err(error) if self.datasets.len() == 1 => return Err(error.into()),
                Err(error) => print::error(&error.to_string()),
            }
        }
        for Dataset { name, entries, absent, undecided, notes, .. } in &datasets {
            let more = [(absent, "are listed but not there"), (undecided, "have no clear label")];
            let more = more
                .iter()
                .filter(|(count, _)| **count > 0)
                .map(|(count, why)| format!(" ({count} more {why})"));
            print::message(&format!("{name}: {} songs{}", entries.len(), more.collect::<String>()));
            for note in notes {
                print::message(&format!("{name}: {note}"));
            }
        }
        if let Some(unknown) = options
            .label_sets
            .iter()
            .find(|name| !datasets.iter().any(|dataset| dataset.has_label_set(name)))
        {
            anyhow::bail!("no data set has the label column `{unknown}`");
        }
        needs.fetch_encoders(&datasets, &Hub::from_env(), &progress::downloads())?;
        let cache = self
            .cache
            .clone()
            .or_else(moodnet_encoders::cache_folder)
            .map_or(FeatureCache::default(), |folder| FeatureCache::new(&folder));
        let corpus = Corpus::read(&datasets, needs, &cache, &progress::reporter())?;
        print::warnings(&corpus.problems);
        let is_whole = corpus.problems.is_empty() && datasets.len() == self.datasets.len();
        Ok((corpus, if is_whole { Completion::Whole } else { Completion::SomeFailed }))
    }
}
