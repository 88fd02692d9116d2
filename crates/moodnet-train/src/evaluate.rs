//! Scores a recipe by cross-validation, or a trained model on given songs.

use std::collections::{BTreeMap, BTreeSet};

use moodnet::Model;
use moodnet::model::{Head, argmax};
use rayon::prelude::*;
use serde::Serialize;

use crate::metrics::Outcome;
use crate::progress::Stage;
use crate::{Corpus, Example, LabelSet, OnProgress, Score, TrainError, Trainer, folds};

/// How a recipe is cross-validated.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Protocol {
    /// How many folds, at least 2.
    pub folds: usize,
    /// How many times, with other folds each time.
    pub repeats: usize,
}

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

/// The scores of one recipe or model.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The recipe's or model's name.
    pub name: String,
    /// `None` if a trained model was scored.
    pub protocol: Option<Protocol>,
    /// The seed of the folds and intervals.
    pub seed: u64,
    /// The scores.
    pub results: Vec<Row>,
    /// What to know when reading them.
    pub notes: Vec<String>,
}

/// A data set, a label set and a view.
type Key = (usize, usize, View);

/// Scores each song with a model that was trained without its artist.
pub fn cross_validate(
    trainer: &Trainer,
    corpus: &Corpus,
    protocol: Protocol,
    progress: &OnProgress<'_>,
) -> Result<Evaluation, TrainError> {
    let examples: Vec<&Example> = corpus.examples.iter().collect();
    let artists = folds::group_count(&examples);
    if artists < protocol.folds {
        return Err(TrainError::Data(format!(
            "{0} folds need songs by {0} or more artists, and there are {artists}; add songs or use fewer folds",
            protocol.folds
        )));
    }
    let seeds = (0..protocol.repeats as u64).map(|repeat| trainer.seed.wrapping_add(repeat));
    let splits: Vec<Vec<usize>> =
        seeds.map(|seed| folds::assign(&examples, protocol.folds, seed)).collect();
    let runs = protocol.folds * protocol.repeats;
    let stage = Stage::start("Cross-validating", runs, progress)?;
    let outcomes = (0..runs).into_par_iter().map(|run| {
        let part = |is_test: bool| -> Vec<&Example> {
            let songs = examples.iter().zip(&splits[run / protocol.folds]);
            songs
                .filter(|(_, fold)| (**fold == run % protocol.folds) == is_test)
                .map(|(example, _)| *example)
                .collect()
        };
        let model = trainer.fit(&corpus.label_sets, &part(false))?;
        let heads: Vec<_> = corpus
            .label_sets
            .iter()
            .map(|set| model.heads.iter().find(|head| head.name == set.name))
            .collect();
        let outcomes = predict(&model, &heads, &corpus.label_sets, &part(true));
        stage.step().map(|()| outcomes)
    });
    let outcomes = outcomes.collect::<Result<Vec<_>, _>>()?.concat();
    let classes: Vec<&[String]> = corpus.label_sets.iter().map(|set| &set.classes[..]).collect();
    let nameless = examples.iter().filter(|example| example.artist.is_none()).count();
    let note = format!(
        "{nameless} of {} songs name no artist, so an artist may be on both sides of a split",
        examples.len()
    );
    Ok(Evaluation {
        name: trainer.recipe.name.clone(),
        protocol: Some(protocol),
        seed: trainer.seed,
        results: rows(corpus, &classes, outcomes, protocol.repeats, trainer.seed),
        notes: (nameless * 100 > examples.len())
            .then_some(note)
            .into_iter()
            .chain(one_artist_labels(corpus))
            .collect(),
    })
}

/// A note on each label whose songs are all in one group, and so are never in training when tested.
fn one_artist_labels(corpus: &Corpus) -> Vec<String> {
    let mut groups: BTreeMap<(usize, usize), BTreeSet<usize>> = BTreeMap::new();
    for example in &corpus.examples {
        for label in example.classes() {
            groups.entry(label).or_default().insert(example.group);
        }
    }
    let note = |&(set, class): &(usize, usize)| {
        format!(
            "every `{}` song is by one artist, so that label cannot score on unseen artists",
            corpus.label_sets[set].classes[class]
        )
    };
    groups.iter().filter(|(_, groups)| groups.len() == 1).map(|(label, _)| note(label)).collect()
}

/// Scores a trained model. Each label set goes to the head that has most of its labels.
pub fn score_model(model: &Model, corpus: &Corpus, seed: u64) -> Result<Evaluation, TrainError> {
    let heads: Vec<Option<&Head>> =
        corpus.label_sets.iter().map(|set| head_for(model, set)).collect();
    let mut notes = Vec::new();
    for (set, head) in corpus.label_sets.iter().zip(&heads) {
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
    let examples: Vec<&Example> = corpus.examples.iter().collect();
    let classes: Vec<&[String]> =
        heads.iter().map(|head| head.map_or(&[][..], |head| &head.classes)).collect();
    let results =
        rows(corpus, &classes, predict(model, &heads, &corpus.label_sets, &examples), 1, seed);
    if results.is_empty() {
        let reason =
            notes.first().map_or("no song has a modality that the model uses", String::as_str);
        return Err(TrainError::Data(format!("nothing can be scored: {reason}")));
    }
    let is_seen = |example: &&&Example| {
        example.fingerprints.iter().any(|print| model.trained_on.binary_search(print).is_ok())
    };
    let familiar = examples.iter().filter(is_seen).count();
    if familiar > 0 {
        notes.push(format!(
            "the model was trained on {familiar} of these {} songs, so its scores here are too high",
            examples.len()
        ));
    }
    Ok(Evaluation { name: model.name.clone(), protocol: None, seed, results, notes })
}

fn head_for<'a>(model: &'a Model, set: &LabelSet) -> Option<&'a Head> {
    let shared =
        |head: &Head| set.classes.iter().filter(|class| head.classes.contains(class)).count();
    let able = model.heads.iter().filter(|head| shared(head) > 0);
    able.max_by_key(|head| (shared(head), head.name == set.name))
}

fn predict(
    model: &Model,
    heads: &[Option<&Head>],
    sets: &[LabelSet],
    examples: &[&Example],
) -> Vec<(Key, Outcome)> {
    let mut outcomes = Vec::new();
    for example in examples {
        let features = example.features(model);
        for (index, (set, head)) in sets.iter().zip(heads).enumerate() {
            let (Some(class), Some(head)) = (example.labels[index], head) else { continue };
            let Some(truth) = head.classes.iter().position(|name| *name == set.classes[class])
            else {
                continue;
            };
            let mut add = |view: View, scores: Option<&Vec<f32>>| {
                let answer = scores.map(|scores| (argmax(scores), scores[argmax(scores)]));
                outcomes.push((
                    (example.dataset, index, view),
                    Outcome { group: example.group, truth, answer },
                ));
            };
            let Some(prediction) = head.predict(&features) else {
                // Lyrics that the model sets aside must not quietly leave the test.
                if example.words.is_some() && head.sides.lyrics.is_some() {
                    add(View::All, None);
                    add(View::Lyrics, None);
                }
                continue;
            };
            let (audio, lyrics) =
                (prediction.sides.audio.as_ref(), prediction.sides.lyrics.as_ref());
            add(View::All, Some(&prediction.fused));
            for (view, scores) in [(View::Audio, audio), (View::Lyrics, lyrics)]
                .into_iter()
                .filter(|side| side.1.is_some())
            {
                add(view, scores);
            }
            if audio.is_some() && lyrics.is_some() {
                add(View::Both, Some(&prediction.fused));
                add(View::PairedAudio, audio);
                add(View::PairedLyrics, lyrics);
            }
        }
    }
    outcomes
}

fn rows(
    corpus: &Corpus,
    classes: &[&[String]],
    outcomes: Vec<(Key, Outcome)>,
    repeats: usize,
    seed: u64,
) -> Vec<Row> {
    let mut by_key: BTreeMap<Key, Vec<Outcome>> = BTreeMap::new();
    for (key, outcome) in outcomes {
        by_key.entry(key).or_default().push(outcome);
    }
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
        score: Score::of(outcomes, classes[set], repeats, seed),
    };
    kept.into_par_iter().map(row).collect()
}
