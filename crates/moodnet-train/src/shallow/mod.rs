//! Trains support vector machines and random forests on the 1D features of clips and lyrics.

mod forest;
mod svm;

use std::collections::BTreeSet;

use moodnet::model::{Classifier, Features};
use moodnet::recipe::{ShallowKind, ShallowRecipe};
use moodnet::voting::{Encoder, Voter, Voting};
use rayon::prelude::*;

use crate::TrainError;
use crate::encoder::Material;
use crate::folds::without_part;
use crate::lesson::{Lesson, Target, balanced_weights, inner_folds};
use crate::predict::Fitted;
use crate::validation::Validation;

/// A machine's training time grows with the square of its rows, and a forest's size with their number.
const MAX_ROWS: usize = 200_000;

/// Clips or lines with their classes.
struct Rows<'a> {
    features: Vec<&'a Features>,
    classes: Vec<usize>,
    /// How much a row of each class counts.
    weights: Vec<f32>,
    width: usize,
}

impl<'a> Rows<'a> {
    fn new(
        rows: impl Iterator<Item = (&'a Features, usize)>,
        class_count: usize,
        width: usize,
    ) -> Self {
        let (features, classes): (_, Vec<usize>) = rows.unzip();
        let mut counts = vec![0; class_count];
        for &class in &classes {
            counts[class] += 1;
        }
        Self { features, classes, weights: balanced_weights(&counts), width }
    }
}

/// Trains on all the lesson's songs, and calibrates on the answers of models that each lacked a fold.
pub(crate) fn fit(lesson: &Lesson<'_>, recipe: &ShallowRecipe) -> Result<Fitted, TrainError> {
    let materials = lesson.materials()?;
    let songs: Vec<&Material<'_>> = materials.iter().collect();
    let mut classifier = fit_uncalibrated(lesson, recipe, &songs)?;

    let folds = inner_folds(&lesson.training, recipe.classifier.folds, lesson.trainer.seed);
    let mut validations = Validation::empty(&lesson.targets);
    for fold in 0..recipe.classifier.folds {
        let (kept, held) = without_part(&songs, &folds, fold);
        let held: Vec<_> = held.iter().map(|song| song.song).collect();
        match fit_uncalibrated(lesson, recipe, &kept) {
            Ok(classifier) => {
                Validation::add(&mut validations, &held, &classifier, &lesson.corpus.cache)?;
            }
            // Too few songs are left, and the other folds must do.
            Err(TrainError::Data(_)) => {}
            Err(error) => return Err(error),
        }
    }
    let heads = Validation::calibrate(&validations, &mut classifier, lesson.corpus)?;
    let model = lesson.trainer.model(heads, classifier, lesson.languages.clone());
    Ok(Fitted { notes: lesson.unlearned(), ..Fitted::new(model) })
}

fn fit_uncalibrated(
    lesson: &Lesson<'_>,
    recipe: &ShallowRecipe,
    songs: &[&Material<'_>],
) -> Result<Classifier, TrainError> {
    let settings = recipe.classifier;
    let examples: Vec<_> = songs.iter().map(|song| song.song.example).collect();
    let encoder = Encoder {
        by_line: settings.by_line,
        embedded: lesson.trainer.fit_embedded(&examples),
        embedding_sizes: [recipe.encoders.audio_weight, recipe.encoders.lyrics_weight],
        ..lesson.encoder(songs, recipe.words)?
    };
    let features: Vec<Vec<Features>> =
        songs.par_iter().map(|song| rows_of(song, &encoder, lesson)).collect::<Result<_, _>>()?;
    if let count @ MAX_ROWS.. = features.iter().map(Vec::len).sum() {
        return Err(TrainError::Data(format!(
            "recipe {} would learn from {count} clips or lines, and takes fewer than {MAX_ROWS}; use fewer songs, longer clips or a network",
            lesson.trainer.recipe.name
        )));
    }
    let rows = |target: &Target| {
        let labelled = songs
            .iter()
            .zip(&features)
            .filter_map(|(song, rows)| Some((rows, song.song.example.labels[target.set]?)));
        Rows::new(
            labelled.flat_map(|(rows, class)| rows.iter().map(move |row| (row, class))),
            target.weights.len(),
            encoder.width(),
        )
    };
    let sets = lesson.targets.iter().map(rows);
    let voter = match settings.kind {
        ShallowKind::Svm => {
            Voter::Svms(sets.map(|rows| svm::fit(&rows, settings.cost, settings.gamma)).collect())
        }
        ShallowKind::Forest => Voter::Forests(
            sets.map(|rows| forest::fit(&rows, settings.trees, lesson.trainer.seed)).collect(),
        ),
    };
    Ok(Classifier::Voting(Voting {
        encoder,
        voter,
        vote: recipe.clips.vote,
        sharpness: vec![1.0; lesson.targets.len()],
    }))
}

/// A row for each clip, beside the song's words; or for each different line.
fn rows_of(
    song: &Material<'_>,
    encoder: &Encoder,
    lesson: &Lesson<'_>,
) -> Result<Vec<Features>, TrainError> {
    let (words, embeddings) =
        (song.words.as_deref(), song.song.example.embeddings_for(encoder.embedded.as_ref()));
    Ok(if encoder.by_line {
        let lines = song.song.words(&lesson.corpus.cache)?.unwrap_or_default();
        encoder
            .texts(&lines)
            .iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|line| encoder.row(None, Some(line)))
            .collect()
    } else if song.clips.is_empty() {
        vec![encoder.full_row(None, words, embeddings)]
    } else {
        song.clips.iter().map(|clip| encoder.full_row(Some(clip), words, embeddings)).collect()
    })
}

#[cfg(test)]
mod tests {
    use moodnet::model::argmax;
    use serde::Deserialize;

    use super::*;

    /// `scripts/sklearn_reference.py` writes it. The first half of the rows is for training.
    #[derive(Deserialize)]
    struct Case {
        rows: Vec<Vec<f32>>,
        classes: Vec<usize>,
        svm_decisions: Vec<Vec<f32>>,
        svm_accuracy: f64,
        forest_accuracy: f64,
    }

    fn check(
        test: impl Fn(&Case, &Rows<'_>, &dyn Fn(&dyn Fn(&Features) -> Vec<f32>) -> (Vec<Vec<f32>>, f64)),
    ) {
        let reference: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/reference/sklearn.json")).unwrap();
        let case: Case = serde_json::from_value(reference["shallow"].clone()).unwrap();
        let sparse = |row: &Vec<f32>| {
            (0..).zip(row.iter().copied()).filter(|(_, value)| *value != 0.0).collect()
        };
        let (features, half): (Vec<Features>, _) =
            (case.rows.iter().map(sparse).collect(), case.rows.len() / 2);
        let training = Rows::new(
            features.iter().zip(case.classes.iter().copied()).take(half),
            4,
            case.rows[0].len(),
        );
        test(&case, &training, &|score| {
            let scores: Vec<Vec<f32>> = features[half..].iter().map(score).collect();
            let right = scores
                .iter()
                .zip(&case.classes[half..])
                .filter(|(scores, class)| argmax(scores) == **class);
            let accuracy = right.count() as f64 / scores.len() as f64;
            (scores, accuracy)
        });
    }

    #[test]
    fn the_machine_agrees_with_scikit_learn() {
        check(|case, rows, score| {
            let svm = svm::fit(rows, 2.0, 1.0);
            let (decisions, accuracy) = score(&|row| svm.decisions(row, rows.width));
            assert!((accuracy - case.svm_accuracy).abs() < 0.005, "{accuracy}");
            for (found, expected) in
                decisions.iter().flatten().zip(case.svm_decisions.iter().flatten())
            {
                assert!((found - expected).abs() < 2e-3, "{found} for {expected}");
            }
        });
    }

    #[test]
    fn the_forest_scores_like_scikit_learns() {
        check(|case, rows, score| {
            let forest = forest::fit(rows, 300, 0);
            let (_, accuracy) = score(&|row| forest.scores(row));
            assert!(
                (accuracy - case.forest_accuracy).abs() < 0.03,
                "{accuracy} for {}",
                case.forest_accuracy
            );
        });
    }
}
