//! Evaluations as one HTML page that needs no other file and runs no script.

mod charts;

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::metrics::Outcome;
use crate::{Corpus, Estimate, Evaluation, GradedRow, Row, Score, View};

/// How a report starts.
pub const REPORT_START: &str = r#"<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="generator" content="moodnet">"#;
const MAX_OPEN_LABELS: usize = 12;
const WORST_MISTAKES: usize = 10;
/// A larger confusion matrix cannot be read.
const MAX_MATRIX_LABELS: usize = 40;

/// The page for these evaluations of `corpus`, which `command` ran.
pub fn report(evaluations: &[Evaluation], corpus: &Corpus, command: &str) -> String {
    let notes: BTreeSet<&String> =
        evaluations.iter().flat_map(|evaluation| &evaluation.notes).collect();
    let title = format!("moodnet on {}", corpus.datasets.join(", "));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="generator" content="moodnet";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (title) }
                p {
                    @if let Some(Evaluation { protocol: Some(protocol), seed, .. }) = evaluations.first() {
                        "Scored on " (protocol) ", with seed " (seed) ". "
                    }
                    "F1 and accuracy are in percent, and scores come with 95% intervals from resampling the artists."
                }
                ul { @for note in notes { li { "Note: " (note) "." } } }
                (comparison(evaluations))
                h2 { "Songs by label" }
                (distribution(corpus))
                @for evaluation in evaluations { (method(evaluation, corpus)) }
                h2 { "How to rerun this" }
                p { "With moodnet " (env!("CARGO_PKG_VERSION")) ", in the same folder:" }
                pre { (command) }
                @for recipe in evaluations.iter().filter_map(|evaluation| evaluation.recipe.as_ref()) {
                    details { summary { "Every setting of " (recipe.name) } pre { (recipe.to_toml()) } }
                }
            }
        }
    };
    page.into_string()
}

/// A table whose columns from `first_number` on hold numbers.
fn table(header: &[&str], first_number: usize, body: &Markup) -> Markup {
    html! {
        .scroll { table {
            thead { tr { @for (column, name) in header.iter().enumerate() { th.number[column >= first_number] { (name) } } } }
            tbody { (body) }
        } }
    }
}

fn score_cells(songs: usize, macro_f1: Estimate, accuracy: Estimate) -> Markup {
    html! { td.number { (songs) } td.number { (macro_f1) } td { (charts::interval(macro_f1)) } td.number { (accuracy) } }
}

fn comparison(evaluations: &[Evaluation]) -> Markup {
    let rows = crate::compare::table(evaluations);
    let body = html! {
        @for (name, row) in &rows {
            tr {
                td { (row.dataset) } td { (row.labels) } td { (name) }
                (score_cells(row.songs, row.macro_f1, row.accuracy))
                @for cell in row.difference.as_ref().map(crate::Difference::cells).unwrap_or_default() { td.number { (cell) } }
            }
        }
    };
    html! {
        @if !rows.is_empty() {
            h2 { "Comparison" }
            p { "On the songs that every method was scored on. The difference in macro-F1 is against the first method, and p is from a paired permutation test over the artists." }
            (table(&["data set", "labels", "method", "songs", "macro-F1", "", "accuracy", "difference", "p"], 3, &body))
        }
    }
}

fn distribution(corpus: &Corpus) -> Markup {
    html! {
        .row { @for (dataset, name) in corpus.datasets.iter().enumerate() {
            @for (index, set) in corpus.label_sets.iter().enumerate() {
                @let counts = corpus.class_counts(index, corpus.examples.iter().filter(|song| song.dataset == dataset));
                @if let Some(most @ 1..) = counts.iter().copied().max() {
                    (table(&[&format!("{name}: {}", set.name), "songs", ""], 1, &html! {
                        @for (label, &count) in set.classes.iter().zip(&counts) {
                            tr { td { (label) } td.number { (count) } td { (charts::bar(count as f64 / most as f64)) } }
                        }
                    }))
                }
            }
        } }
    }
}

fn method(evaluation: &Evaluation, corpus: &Corpus) -> Markup {
    let scores = html! {
        @for Row { dataset, labels, input, score } in &evaluation.results {
            tr {
                td { (dataset) } td { (labels) } td { (input.name()) }
                (score_cells(score.songs, score.macro_f1, score.accuracy))
                td.number { (format!("{:.3}", score.calibration_error)) }
            }
        }
    };
    html! {
        h2 { (evaluation.name) }
                @if !evaluation.results.is_empty() {
            (table(&["data set", "labels", "input", "songs", "macro-F1", "", "accuracy", "calibration error"], 3, &scores))
        }
        @if !evaluation.curves.is_empty() {
            h3 { "Learning curves" }
            p { "A line for each run. A dot marks the epoch that was kept." }
            .row {
                (charts::curves(&evaluation.curves, [("training loss", |epoch| Some(epoch.training_loss)), ("validation loss", |epoch| epoch.validation_loss)]))
                (charts::curves(&evaluation.curves, [
                    ("training accuracy", |epoch| Some(100.0 * epoch.training_accuracy)),
                    ("validation macro-F1", |epoch| Some(100.0 * epoch.validation_macro_f1?)),
                ]))
            }
        }
        @for ((dataset, set), outcomes) in evaluation.outcomes.whole() {
            @let (dataset, classes, set) = (&corpus.datasets[dataset], &evaluation.outcomes.classes[&set], &corpus.label_sets[set].name);
            h3 { (dataset) ": " (set) }
            @let rows = evaluation.results.iter().filter(|row| row.dataset == *dataset && row.labels == *set);
            @if let Some(row) = rows.max_by_key(|row| (row.score.songs, matches!(row.input, View::All | View::Both))) { (labels(&row.score)) }
                        (worst_mistakes(outcomes, classes, corpus))
        }
        @for row in &evaluation.graded { (graded(row)) }

    }
}

fn graded(GradedRow { dataset, labels, input, score, .. }: &GradedRow) -> Markup {
    let (measure, body) = (
        score.measure.name(),
        html! {
            @for class in &score.classes {
                tr { td { (class.label) } td.number { (class.songs) } td.number { (class.score.decimal()) } td.number { (format!("{:.3}", class.mean_error)) } }
            }
        },
    );
    html! {
        h3 { (dataset) ": " (labels) " from " (input.name()) }
        details open[score.classes.len() <= MAX_OPEN_LABELS] {
            summary { "Mean " (measure) " " (score.mean.decimal()) " on " (score.songs) " songs" }
            (table(&["label", "songs", measure, "mean error"], 1, &body))
        }
    }
}

fn labels(score: &Score) -> Markup {
    let figures = html! {
        @for class in &score.classes {
            tr { td { (class.label) } td.number { (class.songs) } @for estimate in [class.precision, class.recall, class.f1] { td.number { (estimate) } } }
        }
    };
    html! {
        .row {
            (table(&["label", "songs", "precision", "recall", "F1"], 1, &figures))
            @if score.classes.len() <= MAX_MATRIX_LABELS {
                .scroll { table.matrix {
                    thead { tr { th { "true ↓ predicted →" } @for class in &score.classes { th { (class.label) } } } }
                    tbody { @for (truth, counts) in score.confusion.iter().enumerate() {
                        tr {
                            th { (score.classes[truth].label) }
                            @for (predicted, &count) in counts.iter().enumerate() {
                                @let share = count as f64 / counts.iter().sum::<usize>().max(1) as f64;
                                td.right[predicted == truth] style=(format!("background: rgb(31 99 181 / {:.2})", 0.6 * share)) { (count) }
                            }
                        }
                    } }
                } }
            }
        }
    }
}

/// The wrong answers that the method was surest of, each song once.
fn worst_mistakes(outcomes: &[Outcome], classes: &[String], corpus: &Corpus) -> Markup {
    let wrong = outcomes.iter().filter_map(|outcome| {
        Some((outcome, outcome.answer.filter(|(best, _)| *best != outcome.truth)?))
    });
    let (mut mistakes, mut seen): (Vec<_>, _) = (wrong.collect(), BTreeSet::new());
    mistakes.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));
    mistakes.retain(|(outcome, _)| seen.insert(outcome.song.0));
    let body = html! {
        @for (outcome, (best, score)) in mistakes.iter().take(WORST_MISTAKES) {
            @let song = &corpus.examples[outcome.song.0];
            tr {
                td.long { (song.id) } td.long { (song.artist.as_deref().unwrap_or_default()) }
                td { (classes[outcome.truth]) } td { (classes[*best]) } td.number { (format!("{:.0}", 100.0 * score)) }
            }
        }
    };
    html! {
        @if !mistakes.is_empty() {
            h4 { "The worst mistakes" }
            (table(&["song", "artist", "true", "predicted", "score"], 4, &body))
        }
    }
}
