//! An evaluation, for people.

use std::collections::BTreeSet;

use moodnet::Model;
use moodnet_train::{Comparison, Difference, Evaluation, GradedRow, Row, View, comparison_table};

use super::{BOLD, DIM, Page, inert};

/// A line for each data set, label set and input.
fn summary(evaluation: &Evaluation) -> String {
    let mut page = Page::default();
    let name = inert(&evaluation.name);
    page.line(match evaluation.protocol {
        Some(protocol) => {
            format!("{BOLD}Recipe {name}{BOLD:#}: {protocol}, seed {}", evaluation.seed)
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
            score.macro_f1.to_string(),
            score.accuracy.to_string(),
            format!("{:.3}", score.calibration_error),
        ];
        [dataset.clone(), labels.clone(), input.name().into()].into_iter().chain(figures).collect()
    }));
    if !evaluation.results.is_empty() {
        page.table(&rows, 3);
    }
    page.graded_means(evaluation);
    for row in evaluation
        .results
        .iter()
        .filter(|row| row.input == View::Lyrics && row.score.unanswered > 0)
    {
        page.note(&format!(
            "{}: lyrics that were set aside count as mistakes ({} of {})",
            row.dataset, row.score.unanswered, row.score.songs
        ));
    }
    for note in &evaluation.notes {
        page.note(note);
    }
    page.line("");
    page.0
}

/// The summary, then the figures of each independent label or quantity that the model kept, in
/// sets of up to `most` of them.
pub fn of_model(evaluation: &Evaluation, model: &Model, most: usize) -> String {
    let mut page = Page(summary(evaluation));
    for row in &evaluation.graded {
        if let Some(head) =
            model.heads.iter().find(|head| head.name == row.labels && head.classes.len() <= most)
        {
            page.graded_labels(row, |label| head.classes.contains(label));
        }
    }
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
            input.name()
        ));
        let mut figures =
            vec![["label", "songs", "precision", "recall", "F1"].map(String::from).to_vec()];
        let names = score.classes.iter().map(|class| class.label.clone());
        let mut confusion =
            vec![std::iter::once("true \\ predicted".into()).chain(names).collect()];
        for (class, counts) in score.classes.iter().zip(&score.confusion) {
            let estimates =
                [class.precision, class.recall, class.f1].map(|estimate| estimate.to_string());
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
    evaluation.graded.iter().for_each(|row| page.graded_labels(row, |_| true));
    page.0
}

/// Every method on the songs that they share, and each one's notes once.
pub fn comparison(evaluations: &[Evaluation]) -> String {
    let mut page = Page::default();
    if let Some(Evaluation { protocol: Some(protocol), seed, .. }) = evaluations.first() {
        page.line(format!("{BOLD}Comparison{BOLD:#}: {protocol}, seed {seed}"));
    }
    let header = [
        "data set",
        "labels",
        "method",
        "songs",
        "macro-F1 (95%)",
        "accuracy (95%)",
        "difference (95%)",
        "p",
    ];
    let mut rows = vec![header.map(String::from).to_vec()];
    let methods = comparison_table(evaluations);
    for &(name, row) in &methods {
        let cells = [
            row.dataset.clone(),
            row.labels.clone(),
            name.into(),
            row.songs.to_string(),
            row.macro_f1.to_string(),
            row.accuracy.to_string(),
        ];
        rows.push(
            cells.into_iter().chain(row.difference.iter().flat_map(Difference::cells)).collect(),
        );
    }
    page.table(&rows, 3);
    page.note("scores are on the songs that all methods were scored on; differences in macro-F1 are against the first");
    for note in evaluations.iter().flat_map(|evaluation| &evaluation.notes).collect::<BTreeSet<_>>()
    {
        page.note(note);
    }
    page.label_accuracies(&methods);
    for evaluation in evaluations.iter().filter(|evaluation| !evaluation.graded.is_empty()) {
        page.line(format!(
            "\n{BOLD}{}: independent labels and numbers{BOLD:#}",
            inert(&evaluation.name)
        ));
        page.graded_means(evaluation);
    }
    page.0
}

impl Page {
    fn graded_means(&mut self, evaluation: &Evaluation) {
        let header =
            ["data set", "labels", "input", "measure", "songs", "mean (95%)", "calibration error"];
        let row = |GradedRow { dataset, labels, input, score, .. }: &GradedRow| {
            let error =
                score.calibration_error.map(|error| format!("{error:.3}")).unwrap_or_default();
            let names = [dataset, labels, input.name(), score.measure.name()].map(String::from);
            names
                .into_iter()
                .chain([score.songs.to_string(), score.mean.decimal(), error])
                .collect()
        };
        if !evaluation.graded.is_empty() {
            let rows = std::iter::once(header.map(String::from).to_vec())
                .chain(evaluation.graded.iter().map(row));
            self.table(&rows.collect::<Vec<_>>(), 4);
        }
    }

    fn graded_labels(&mut self, row: &GradedRow, is_shown: impl Fn(&String) -> bool) {
        self.line(format!(
            "{BOLD}{}: {} from {}{BOLD:#}",
            inert(&row.dataset),
            inert(&row.labels),
            row.input.name()
        ));
        let mut rows = vec![
            ["label", "songs", &format!("{} (95%)", row.score.measure.name()), "mean error"]
                .map(String::from)
                .to_vec(),
        ];
        for class in row.score.classes.iter().filter(|class| is_shown(&class.label)) {
            rows.push(vec![
                class.label.clone(),
                class.songs.to_string(),
                class.score.decimal(),
                format!("{:.3}", class.mean_error),
            ]);
        }
        self.table(&rows, 1);
        self.line("");
    }

    fn label_accuracies(&mut self, methods: &[(&str, &Comparison)]) {
        for methods in
            methods.chunk_by(|(_, a), (_, b)| (&a.dataset, &a.labels) == (&b.dataset, &b.labels))
        {
            let Comparison { dataset, labels, label_accuracy, .. } = methods[0].1;
            self.line(format!(
                "\n{BOLD}{}: accuracy for each label of {}{BOLD:#}",
                inert(dataset),
                inert(labels)
            ));
            let header = std::iter::once("method")
                .chain(label_accuracy.iter().map(|(label, _)| label.as_str()));
            let mut rows = vec![header.map(String::from).collect()];
            for (name, row) in methods {
                let shares =
                    row.label_accuracy.iter().map(|(_, share)| format!("{:.1}", 100.0 * share));
                rows.push(std::iter::once((*name).to_owned()).chain(shares).collect());
            }
            self.table(&rows, 1);
        }
    }

    fn note(&mut self, note: &str) {
        self.line(format!("  {DIM}note{DIM:#}  {}", inert(note)));
    }
}
