//! `moodnet train` and `moodnet evaluate`.

use std::cell::Cell;
use std::ffi::OsString;
use std::io::{self, Write};

use moodnet::{DeviceChoice, Error, Model, Notice, OnDownload, write_whole};
use moodnet_train::{DatasetOptions, Evaluation, Methods, Observer, OnProgress, Study, report};

use crate::arguments::{Evaluate, Learning, ScoreFormat, Train};
use crate::destination::Destination;
use crate::print::{self, scores};
use crate::{Completion, progress};

/// After training, a set with more independent labels than this gets only its mean.
const MAX_LISTED_LABELS: usize = 12;

pub fn train(arguments: &Train, device: DeviceChoice) -> anyhow::Result<Completion> {
    let Train { out, recipe, learning } = arguments;
    Model::check_destination(out)?;
    let terminal = Terminal(Cell::new(Completion::Whole));
    let result = learning.study(device).train(recipe, &terminal)?;
    result.save(out)?;
    if let Some(evaluation) = &result.evaluation {
        anstream::stdout()
            .write_all(scores::of_model(evaluation, &result.model, MAX_LISTED_LABELS).as_bytes())?;
    }
    print::message(&format!(
        "Wrote {0}. Use it with: moodnet analyze --model {0} SONG",
        out.display()
    ));
    Ok(terminal.0.get())
}

/// `words` is the command line, for the report.
pub fn evaluate(
    arguments: &Evaluate,
    device: DeviceChoice,
    words: &[OsString],
) -> anyhow::Result<Completion> {
    arguments.report.iter().try_for_each(|path| Destination::Report.check(path))?;
    let (study, terminal) =
        (arguments.learning.study(device), Terminal(Cell::new(Completion::Whole)));
    let (corpus, evaluations) = if let Some(name) = &arguments.model {
        let model = device.place(Model::named(name)?, &print::notice)?;
        let (corpus, evaluation) = study.score(&model, &terminal)?;
        (corpus, vec![evaluation])
    } else {
        let methods = Methods {
            recipes: arguments.recipe.clone(),
            predictions: arguments.predictions.clone(),
            songs_per_label: arguments.songs_per_label,
            export_folds: arguments.export_folds.clone(),
        };
        study.evaluate(&methods, &terminal)?
    };
    if evaluations.is_empty() {
        return Ok(Completion::SomeFailed);
    }
    let shown = show(&evaluations, arguments.format);
    if let Some(path) = &arguments.report {
        let words: Vec<_> = words.iter().skip(1).map(|word| word.to_string_lossy()).collect();
        let command = format!("moodnet {}", shlex::try_join(words.iter().map(AsRef::as_ref))?);
        write_whole(path, |file| {
            file.write_all(report(&evaluations, &corpus, &command).as_bytes())
        })
        .map_err(|error| Error::file(path, format!("cannot write the report: {error}")))?;
        print::message(&format!("Wrote {}.", path.display()));
    }
    Ok(shown.map(|()| terminal.0.get())?)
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

/// Prints what a study says, and keeps whether it left anything out.
struct Terminal(Cell<Completion>);

impl Observer for Terminal {
    fn notice(&self, notice: Notice<'_>) {
        if matches!(notice, Notice::Skipped(_) | Notice::Failed(_)) {
            self.0.set(Completion::SomeFailed);
        }
        print::notice(notice);
    }

    fn progress(&self) -> Box<OnProgress<'_>> {
        Box::new(progress::reporter())
    }

    fn downloads(&self) -> Box<OnDownload<'_>> {
        Box::new(progress::downloads())
    }
}

impl Learning {
    fn study(&self, device: DeviceChoice) -> Study {
        Study {
            datasets: self.datasets.clone(),
            options: DatasetOptions {
                media: self.media.clone(),
                top_tags: self.top_tags,
                ..DatasetOptions::of_labels(&self.label)
            },
            word_vectors: self.word_vectors.clone(),
            settings: self.set.clone(),
            epochs: self.epochs,
            seed: self.seed,
            split: self.split,
            import_folds: self.import_folds.clone(),
            folds: self.folds,
            repeats: self.repeats,
            cache: self.cache.clone(),
            device,
        }
    }
}
