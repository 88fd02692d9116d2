//! `moodnet train` and `moodnet evaluate`.

use std::io::{self, Read, Write};
use std::path::Path;

use etcetera::BaseStrategy;
use moodnet::model::Modality;
use moodnet::{Error, Recipe};
use moodnet_train::{
    Corpus, Dataset, Evaluation, FeatureCache, Protocol, TrainError, Trainer, cross_validate,
    score_model,
};

use crate::arguments::{Evaluate, Learning, ScoreFormat, Train, load_model};
use crate::print::{self, scores};
use crate::{Completion, progress};

pub fn train(arguments: &Train) -> anyhow::Result<Completion> {
    let Train { out, recipe, learning } = arguments;
    let trainer = learning.trainer(recipe)?;
    check_destination(out)?;
    let (corpus, completion) = learning.read_for(&[&trainer])?;
    let evaluation = cross_validate(&trainer, &corpus, learning.protocol(), &progress::reporter());
    let model = trainer.train(&corpus, evaluation.as_ref().ok())?;
    model.save(out)?;

    print::warnings(&trainer.unlearned(&corpus, &model));
    match evaluation {
        Ok(evaluation) => anstream::stdout().write_all(scores::summary(&evaluation).as_bytes())?,
        Err(reason @ TrainError::Data(_)) => {
            print::warning(&format!("the model could not be scored: {reason}"));
        }
        Err(error) => return Err(error.into()),
    }
    print::message(&format!(
        "Wrote {0}. Use it with: moodnet analyze --model {0} SONG",
        out.display()
    ));
    Ok(completion)
}

pub fn evaluate(arguments: &Evaluate) -> anyhow::Result<Completion> {
    let learning = &arguments.learning;
    let show = |evaluation: &Evaluation| match arguments.format {
        ScoreFormat::Text => anstream::stdout().write_all(scores::details(evaluation).as_bytes()),
        ScoreFormat::Json => writeln!(io::stdout(), "{}", serde_json::to_string(evaluation)?),
    };
    if let Some(name) = &arguments.model {
        let model = load_model(name)?;
        let (corpus, completion) = learning.read(model.audio.is_some())?;
        show(&score_model(&model, &corpus, learning.seed)?)?;
        return Ok(completion);
    }
    let trainers = arguments.recipe.iter().map(|recipe| learning.trainer(recipe));
    let trainers = trainers.collect::<anyhow::Result<Vec<_>>>()?;
    let (corpus, mut completion) = learning.read_for(&trainers.iter().collect::<Vec<_>>())?;
    for trainer in &trainers {
        let evaluation =
            cross_validate(trainer, &corpus, learning.protocol(), &progress::reporter());
        match evaluation {
            Ok(evaluation) => show(&evaluation)?,
            Err(error) => {
                print::error(&error.to_string());
                completion = Completion::SomeFailed;
            }
        }
    }
    Ok(completion)
}

/// Fails before the work is done, and never lets a slip of the hand replace a song or a data set.
fn check_destination(out: &Path) -> Result<(), Error> {
    if !std::path::absolute(out).is_ok_and(|out| out.with_file_name("").is_dir()) {
        return Err(Error::file(out, "cannot write the model: its folder does not exist"));
    }
    let Ok(metadata) = out.metadata() else { return Ok(()) };
    let mut head = Vec::new();
    let is_model = metadata.is_file()
        && std::fs::File::open(out).and_then(|file| file.take(10).read_to_end(&mut head)).is_ok()
        && (head.is_empty() || head.get(4..) == Some(b"\0\0\0\0{\""));
    if is_model {
        Ok(())
    } else {
        Err(Error::file(out, "this exists and is not a model, so it is not replaced"))
    }
}

impl Learning {
    fn trainer(&self, recipe: &str) -> anyhow::Result<Trainer> {
        let epochs = self.epochs.map(|epochs| format!("training.epochs={epochs}"));
        let overrides: Vec<String> = self.set.iter().cloned().chain(epochs).collect();
        Ok(Trainer::new(
            Recipe::load(recipe, &overrides)?,
            self.word_vectors.as_deref(),
            self.seed,
        )?)
    }

    fn protocol(&self) -> Protocol {
        Protocol { folds: self.folds.into(), repeats: self.repeats.into() }
    }

    fn read_for(&self, trainers: &[&Trainer]) -> anyhow::Result<(Corpus, Completion)> {
        let uses =
            |modality| trainers.iter().any(|trainer| trainer.recipe.modalities.contains(&modality));
        let (mut corpus, completion) = self.read(uses(Modality::Audio))?;
        print::warnings(&corpus.drop_rare_labels());
        anyhow::ensure!(!corpus.label_sets.is_empty(), "there are no labelled songs to learn from");
        let has_lyrics = corpus.examples.iter().any(|example| example.words.is_some());
        if has_lyrics && uses(Modality::Lyrics) && self.word_vectors.is_none() {
            print::message(
                "Lyrics are learned from their own words only; --word-vectors would add general ones.",
            );
        }
        Ok((corpus, completion))
    }

    /// Reads every data set that opens, and reports the rest.
    fn read(&self, with_audio: bool) -> anyhow::Result<(Corpus, Completion)> {
        let mut datasets = Vec::new();
        for path in &self.datasets {
            match Dataset::open(path, &self.label) {
                Ok(dataset) => datasets.push(dataset),
                Err(error) if self.datasets.len() == 1 => return Err(error.into()),
                Err(error) => print::error(&error.to_string()),
            }
        }
        for Dataset { name, entries, absent, .. } in &datasets {
            let absent = if *absent > 0 {
                format!(" ({absent} more are listed but not there)")
            } else {
                String::new()
            };
            print::message(&format!("{name}: {} songs{absent}", entries.len()));
        }
        if let Some(unknown) = self
            .label
            .iter()
            .find(|name| !datasets.iter().any(|dataset| dataset.has_label_set(name)))
        {
            anyhow::bail!("no data set has the label column `{unknown}`");
        }
        let standard = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("moodnet"));
        let cache = self
            .cache
            .clone()
            .or_else(standard)
            .map_or(FeatureCache::disabled(), |folder| FeatureCache::new(&folder));
        let corpus = Corpus::read(&datasets, with_audio, &cache, &progress::reporter())?;
        print::warnings(&corpus.problems);
        let is_whole = corpus.problems.is_empty() && datasets.len() == self.datasets.len();
        Ok((corpus, if is_whole { Completion::Whole } else { Completion::SomeFailed }))
    }
}
