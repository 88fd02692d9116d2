//! From a method's answers to its scores.

use std::collections::BTreeMap;

use moodnet::model::{Sides, argmax};
use moodnet::{Model, Recipe};
use rayon::prelude::*;
use serde::Serialize;

use crate::metrics::Outcome;
use crate::predict::{Answers, answer, head_for};
use crate::progress::Stage;
use crate::{Comparison, Corpus, Epoch, Example, OnProgress, Protocol, Score, TrainError};

/// Which songs a row covers, and what the model was given of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
#[derive(Clone, Debug, Serialize)]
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

/// The scores of one recipe, model or file of predictions.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Evaluation {
    /// Its name.
    pub name: String,
    /// `None` if a trained model was scored.
    pub protocol: Option<Protocol>,
    /// The seed of the folds and intervals.
    pub seed: u64,
    /// The scores.
    pub results: Vec<Row>,
    /// What to know when reading them.
    pub notes: Vec<String>,
    /// For a network, each run's epochs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<Vec<Epoch>>,
    /// Its scores beside other methods', once [`compare`](crate::compare) has been called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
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
}

/// Scores a trained model. Each label set goes to the head that has most of its labels.
pub fn score_model(
    model: &Model,
    corpus: &Corpus,
    seed: u64,
    progress: &OnProgress<'_>,
) -> Result<Evaluation, TrainError> {
    let heads: Vec<Option<usize>> =
        corpus.label_sets.iter().map(|set| head_for(model, set)).collect();
    let mut notes = Vec::new();
    for (set, head) in corpus.label_sets.iter().zip(&heads) {
        let head = head.map(|head| &model.heads[head]);
        let is_unknown = |class: &&String| head.is_none_or(|head| !head.classes.contains(class));
        let unknown: Vec<&str> =
            set.classes.iter().filter(is_unknown).map(String::as_str).take(12).collect();
        if !unknown.is_empty() {
            let known: Vec<String> =
                model.heads.iter().map(|head| head.classes.join(", ")).collect();
            notes.push(format!(
                "songs with the labels {} of `{}` are left out: the model knows only {}",
                unknown.join(", "),
                set.name,
                known.join("; ")
            ));
        }
    }
    let songs: Vec<usize> = (0..corpus.examples.len()).collect();
    let stage = Stage::start("Scoring", songs.len(), progress)?;

    let answers = answer(model, &Sides::default(), &heads, corpus, &songs, &|| stage.step())?;
    let mut outcomes = Outcomes::default();
    outcomes.add(corpus, &songs, 0, &answers);
    if outcomes.by_key.is_empty() {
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
        let results = outcomes.rows(corpus, protocol.map_or(1, |protocol| protocol.repeats), seed);
        Self { name: name.to_owned(), protocol, seed, results, outcomes, ..Self::default() }
    }
}

impl Outcomes {
    /// Adds one model's answers for the songs at these positions.
    pub fn add(&mut self, corpus: &Corpus, songs: &[usize], repeat: usize, answers: &Answers) {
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
                let Sides { audio, lyrics } = prediction.sides.as_ref();
                add(View::All, Some(&prediction.fused));
                for (view, scores) in [(View::Audio, audio), (View::Lyrics, lyrics)] {
                    if scores.is_some() {
                        add(view, scores);
                    }
                }
                if audio.is_some() && lyrics.is_some() {
                    add(View::Both, Some(&prediction.fused));
                    add(View::PairedAudio, audio);
                    add(View::PairedLyrics, lyrics);
                }
            }
        }
    }

    /// Each data set and label set with the outcomes of all its songs.
    pub fn whole(&self) -> impl Iterator<Item = ((usize, usize), &[Outcome])> {
        let whole = self.by_key.iter().filter(|((.., view), _)| *view == View::All);
        whole.map(|(&(dataset, set, _), outcomes)| ((dataset, set), &outcomes[..]))
    }

    fn rows(&self, corpus: &Corpus, repeats: usize, seed: u64) -> Vec<Row> {
        let by_key = &self.by_key;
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
        let kept: Vec<_> = by_key.iter().filter(|(key, _)| !is_repetition(key)).collect();
        let row = |(&(dataset, set, input), outcomes): (&Key, &Vec<Outcome>)| Row {
            dataset: corpus.datasets[dataset].clone(),
            labels: corpus.label_sets[set].name.clone(),
            input,
            score: Score::of(outcomes, &self.classes[&set], repeats, seed),
        };
        kept.into_par_iter().map(row).collect()
    }
}
