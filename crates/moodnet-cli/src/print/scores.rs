//! An evaluation, for people.

use moodnet_train::{Estimate, Evaluation, Protocol, Row, View};

use super::{BOLD, DIM, Page, inert};

/// A line for each data set, label set and input.
pub fn summary(evaluation: &Evaluation) -> String {
    let mut page = Page::default();
    let name = inert(&evaluation.name);
    page.line(match evaluation.protocol {
        Some(Protocol { folds, repeats }) => {
            let repeats = if repeats > 1 { format!(", {repeats} repeats") } else { String::new() };
            format!(
                "{BOLD}Recipe {name}{BOLD:#}: {folds} folds grouped by artist{repeats}, seed {}",
                evaluation.seed
            )
        }
        None => format!("{BOLD}Model {name}{BOLD:#}"),
    });
    let header = [
        "data set",
        "labels",
        "input",
        "songs",
        "macro-F1 (95%)",
        "accuracy (95%)",
        "calibration error",
    ];
    let mut rows = vec![header.map(String::from).to_vec()];
    rows.extend(evaluation.results.iter().map(|Row { dataset, labels, input, score }| {
        let figures = [
            score.songs.to_string(),
            percent(score.macro_f1),
            percent(score.accuracy),
            format!("{:.3}", score.calibration_error),
        ];
        [dataset.clone(), labels.clone(), input_name(*input).into()]
            .into_iter()
            .chain(figures)
            .collect()
    }));
    page.table(&rows, 3);
    for row in evaluation
        .results
        .iter()
        .filter(|row| row.input == View::Lyrics && row.score.unanswered > 0)
    {
        page.line(format!(
            "  {DIM}note{DIM:#}  {}: lyrics that were set aside count as mistakes ({} of {})",
            inert(&row.dataset),
            row.score.unanswered,
            row.score.songs
        ));
    }
    for note in &evaluation.notes {
        page.line(format!("  {DIM}note{DIM:#}  {}", inert(note)));
    }
    page.line("");
    page.0
}

/// The summary, then each label's figures and the confusion matrix.
pub fn details(evaluation: &Evaluation) -> String {
    let mut page = Page(summary(evaluation));
    let shown = evaluation
        .results
        .iter()
        .filter(|row| !matches!(row.input, View::PairedAudio | View::PairedLyrics));
    for Row { dataset, labels, input, score } in shown {
        page.line(format!(
            "{BOLD}{}: {} from {}{BOLD:#}",
            inert(dataset),
            inert(labels),
            input_name(*input)
        ));
        let mut figures =
            vec![["label", "songs", "precision", "recall", "F1"].map(String::from).to_vec()];
        let names = score.classes.iter().map(|class| class.label.clone());
        let mut confusion =
            vec![std::iter::once("true \\ predicted".into()).chain(names).collect()];
        for (class, counts) in score.classes.iter().zip(&score.confusion) {
            let estimates = [class.precision, class.recall, class.f1].map(percent);
            figures.push(
                [class.label.clone(), class.songs.to_string()]
                    .into_iter()
                    .chain(estimates)
                    .collect(),
            );
            confusion.push(
                std::iter::once(class.label.clone())
                    .chain(counts.iter().map(usize::to_string))
                    .collect(),
            );
        }
        for table in [figures, confusion] {
            page.table(&table, 1);
            page.line("");
        }
    }
    page.0
}

fn input_name(view: View) -> &'static str {
    match view {
        View::All => "what each song has",
        View::Audio => "audio",
        View::Lyrics => "lyrics",
        View::Both => "both",
        View::PairedAudio => "audio of those songs",
        View::PairedLyrics => "lyrics of those songs",
    }
}

fn percent(estimate: Estimate) -> String {
    format!(
        "{:.1} ({:.0}-{:.0})",
        100.0 * estimate.value,
        100.0 * estimate.low,
        100.0 * estimate.high
    )
}
