//! From a method's answers to its scores.

use std::collections::BTreeMap;

use moodnet::model::{Prediction, Sides, argmax};
use moodnet::{LabelKind, Model, Recipe};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::graded_metrics::GradedOutcome;
use crate::metrics::Outcome;
use crate::predict::{Answers, answer, head_for};
use crate::progress::Stage;
use crate::{
    Comparison, Corpus, Epoch, Example, GradedScore, OnProgress, Protocol, Score, TrainError,
};

/// Which songs a row covers, and what the model was given of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum View {
    /// Every song, with whatever it has. Left out where another row says the same.
    All,
    /// The audio of songs that have audio.
    Audio,
    /// The lyrics of songs that have lyrics.
    Lyrics,
    /// Audio and lyrics fused, on songs that have both.
    Both,
    /// Only the audio of those same songs.
    PairedAudio,
    /// Only the lyrics of those same songs.
    PairedLyrics,
}

impl View {
    /// Its name for people.
    pub fn name(self) -> &'static str {
        match self {
            Self::All => "what each song has",
            Self::Audio => "audio",
            Self::Lyrics => "lyrics",
            Self::Both => "both",
            Self::PairedAudio => "audio of those songs",
            Self::PairedLyrics => "lyrics of those songs",
        }
    }
}

/// The score of one label set on one data set.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Row {
    /// The data set's name.
    pub dataset: String,
    /// The label set's name.
    pub labels: String,
    /// What the model was given.
    pub input: View,
    /// How it did.
    #[serde(flatten)]
    pub score: Score,
}

/// The score of one set of independent labels or quantities on one data set.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct GradedRow {
    /// The data set's name.
    pub dataset: String,
    /// The label set's name.
    pub labels: String,
    /// Its kind.
    pub kind: LabelKind,
    /// What the model was given.
    pub input: View,
    /// How it did.
    #[serde(flatten)]
    pub score: GradedScore,
}

/// The scores of one recipe, model or file of predictions.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Evaluation {
    /// Its name.
    pub name: String,
    /// `None` if a trained model was scored.
    pub protocol: Option<Protocol>,
    /// The seed of the folds and intervals.
    pub seed: u64,
    /// The scores.
    pub results: Vec<Row>,
    /// Those of independent labels and quantities.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub graded: Vec<GradedRow>,
    /// What to know when reading them.
    pub notes: Vec<String>,
    /// For a network, each run's epochs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<Vec<Epoch>>,
    /// Its scores beside other methods', once [`compare`](crate::compare) has been called.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub comparison: Vec<Comparison>,
    #[serde(skip)]
    pub(crate) recipe: Option<Recipe>,
    #[serde(skip)]
    pub(crate) outcomes: Outcomes,
}

/// A data set, a label set and a view.
type Key = (usize, usize, View);

/// What became of every scored song.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcomes {
    pub by_key: BTreeMap<Key, Vec<Outcome>>,
    /// For each label set, the labels that the outcomes number.
    pub classes: BTreeMap<usize, Vec<String>>,
    /// By graded set.
    graded: BTreeMap<Key, Vec<GradedOutcome>>,
    runs: usize,
}

/// Scores a trained model. Each label set goes to the head that has most of its labels.
pub fn score_model(
    model: &Model,
    corpus: &Corpus,
    seed: u64,
    progress: &OnProgress<'_>,
) -> Result<Evaluation, TrainError> {
    let mut heads: Vec<Option<usize>> =
        corpus.label_sets.iter().map(|set| head_for(model, set)).collect();
    let mut notes = Vec::new();
    for (set, head) in corpus.label_sets.iter().zip(&heads) {
        let head = head.map(|head| &model.heads[head]);
        let is_unknown = |class: &&String| head.is_none_or(|head| !head.classes.contains(class));
        let unknown: Vec<&str> =
            set.classes.iter().filter(is_unknown).map(String::as_str).take(12).collect();
        if !unknown.is_empty() {
            let known: Vec<String> = model
                .heads
                .iter()
                .filter(|head| head.kind == LabelKind::One)
                .map(|head| head.classes.join(", "))
                .collect();
            notes.push(format!(
                "songs with the labels {} of `{}` are left out: the model knows only {}",
                unknown.join(", "),
                set.name,
                known.join("; ")
            ));
        }
    }
    for set in &corpus.graded_sets {
        if let Some(head) =
            model.heads.iter().find(|head| head.name == set.name && head.kind != set.kind)
        {
            let (name, [found, wanted]) = (&set.name, [set.kind, head.kind].map(LabelKind::name));
            notes.push(format!("`{name}` is of the kind {found} here and {wanted} in the model; try --label {name}={wanted}"));
        }
    }
    heads.extend(corpus.graded_heads(model));
    let songs: Vec<usize> = (0..corpus.examples.len()).collect();
    let stage = Stage::start("Scoring", songs.len(), progress)?;

    let answers = answer(model, &Sides::default(), &heads, corpus, &songs, &|| stage.step())?;
    let mut outcomes = Outcomes::default();
    outcomes.add(corpus, &songs, 0, &answers);
    if outcomes.is_empty() {
        let reason =
            notes.first().map_or("no song has a modality that the model uses", String::as_str);
        return Err(TrainError::Data(format!("nothing can be scored: {reason}")));
    }
    let is_seen = |example: &&Example| {
        example.fingerprints.iter().any(|print| model.trained_on.binary_search(print).is_ok())
    };
    if let familiar @ 1.. = corpus.examples.iter().filter(is_seen).count() {
        notes.push(format!("the model was trained on {familiar} of these {} songs, so its scores here are too high", songs.len()));
    }
    Ok(Evaluation { notes, ..Evaluation::new(&model.name, corpus, outcomes, None, seed) })
}

impl Evaluation {
    pub(crate) fn new(
        name: &str,
        corpus: &Corpus,
        outcomes: Outcomes,
        protocol: Option<Protocol>,
        seed: u64,
    ) -> Self {
        let repeats = protocol.map_or(1, |protocol| protocol.repeats);
        let (results, graded) =
            (outcomes.rows(corpus, repeats, seed), outcomes.graded_rows(corpus, repeats, seed));
        Self { name: name.to_owned(), protocol, seed, results, graded, outcomes, ..Self::default() }
    }
}

impl Outcomes {
    /// Adds one model's answers for the songs at these positions.
    pub fn add(&mut self, corpus: &Corpus, songs: &[usize], repeat: usize, answers: &Answers) {
        self.runs += 1;
        for (index, (set, answers)) in corpus.label_sets.iter().zip(answers).enumerate() {
            let Some(answers) = answers else { continue };
            self.classes.insert(index, answers.classes.clone());
            for (&song, prediction) in songs.iter().zip(&answers.songs) {
                let example = &corpus.examples[song];
                let known = |class: usize| {
                    answers.classes.iter().position(|name| *name == set.classes[class])
                };
                let Some(truth) = example.labels[index].and_then(known) else { continue };
                let mut add = |view: View, scores: Option<&Vec<f32>>| {
                    let answer = scores.map(|scores| (argmax(scores), scores[argmax(scores)]));
                    let outcome =
                        Outcome { song: (song, repeat), group: example.group, truth, answer };
                    self.by_key.entry((example.dataset, index, view)).or_default().push(outcome);
                };
                let Some(prediction) = prediction else {
                    // Lyrics that the model sets aside must not quietly leave the test.
                    if example.has_lyrics() && answers.reads_lyrics {
                        add(View::All, None);
                        add(View::Lyrics, None);
                    }
                    continue;
                };
                views(prediction).for_each(|(view, scores)| add(view, Some(scores)));
            }
        }
        let graded = corpus.graded_sets.iter().zip(answers.iter().skip(corpus.label_sets.len()));
        for (index, (set, answers)) in graded.enumerate() {
            let Some(answers) = answers else { continue };
            let places: Vec<Option<usize>> = set
                .labels
                .iter()
                .map(|label| answers.classes.iter().position(|class| class == label))
                .collect();
            for (example, prediction) in corpus.songs(songs).into_iter().zip(&answers.songs) {
                let truth = &example.grades[index];
                for (view, scores) in
                    prediction.iter().filter(|_| !truth.is_empty()).flat_map(views)
                {
                    let scores =
                        places.iter().map(|place| place.map_or(f32::NAN, |place| scores[place]));
                    let outcome = GradedOutcome {
                        group: example.group,
                        run: self.runs,
                        labels: truth.iter().copied().zip(scores).collect(),
                    };
                    self.graded.entry((example.dataset, index, view)).or_default().push(outcome);
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty() && self.graded.is_empty()
    }

    /// Each data set and label set with the outcomes of all its songs.
    pub fn whole(&self) -> impl Iterator<Item = ((usize, usize), &[Outcome])> {
        let whole = self.by_key.iter().filter(|((.., view), _)| *view == View::All);
        whole.map(|(&(dataset, set, _), outcomes)| ((dataset, set), &outcomes[..]))
    }

    fn rows(&self, corpus: &Corpus, repeats: usize, seed: u64) -> Vec<Row> {
        let row = |(&(dataset, set, input), outcomes): (&Key, &Vec<Outcome>)| Row {
            dataset: corpus.datasets[dataset].clone(),
            labels: corpus.label_sets[set].name.clone(),
            input,
            score: Score::of(outcomes, &self.classes[&set], repeats, seed),
        };
        distinct_views(&self.by_key).into_par_iter().map(row).collect()
    }

    fn graded_rows(&self, corpus: &Corpus, repeats: usize, seed: u64) -> Vec<GradedRow> {
        let row = |(&(dataset, set, input), outcomes): (&Key, &Vec<GradedOutcome>)| {
            let set = &corpus.graded_sets[set];
            let score = GradedScore::of(outcomes, set.kind, &set.labels, repeats, seed)?;
            Some(GradedRow {
                dataset: corpus.datasets[dataset].clone(),
                labels: set.name.clone(),
                kind: set.kind,
                input,
                score,
            })
        };
        let is_shown =
            |((.., view), _): &(&Key, _)| !matches!(view, View::PairedAudio | View::PairedLyrics);
        distinct_views(&self.graded).into_iter().filter(is_shown).filter_map(row).collect()
    }
}

/// Each view that a song is in, and its scores there.
fn views(prediction: &Prediction) -> impl Iterator<Item = (View, &Vec<f32>)> {
    let (Sides { audio, lyrics }, fused) = (prediction.sides.as_ref(), Some(&prediction.fused));
    let paired = [(View::Both, fused), (View::PairedAudio, audio), (View::PairedLyrics, lyrics)];
    let alone = [(View::All, fused), (View::Audio, audio), (View::Lyrics, lyrics)];
    let all = alone
        .into_iter()
        .chain(paired.into_iter().filter(move |_| audio.is_some() && lyrics.is_some()));
    all.filter_map(|(view, scores)| Some((view, scores?)))
}

/// The views that do not repeat another.
fn distinct_views<T>(by_key: &BTreeMap<Key, Vec<T>>) -> Vec<(&Key, &Vec<T>)> {
    let is_repetition = |&(dataset, set, view): &Key| {
        let count = |view| by_key.get(&(dataset, set, view)).map_or(0, Vec::len);
        let equals = |other| count(view) == count(other);
        match view {
            View::All if count(View::Both) == 0 => equals(View::Audio) || equals(View::Lyrics),
            View::All => equals(View::Both),
            View::PairedAudio => equals(View::Audio),
            View::PairedLyrics => equals(View::Lyrics),
            View::Audio | View::Lyrics | View::Both => false,
        }
    };
    by_key.iter().filter(|(key, _)| !is_repetition(key)).collect()
}
