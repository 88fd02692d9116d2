//! Training and cross-validation on made-up songs whose signal is known.

use std::ops::ControlFlow;

use moodnet::model::Classifier;
use moodnet::{Model, Recipe, Song};
use moodnet_audio::DESCRIPTOR_COUNT;
use moodnet_lyrics::Language;
use moodnet_train::{
    Corpus, Evaluation, Example, LabelSet, Progress, Protocol, SplitKind, Splits, TrainError,
    Trainer, View,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const PROTOCOL: Protocol = Protocol::new(SplitKind::Folds, 4, 1);
const WORDS: [&str; 12] = [
    "sun", "smile", "dance", "fire", "blood", "fight", "rain", "grave", "tears", "sleep", "breeze",
    "calm",
];

/// Songs of four classes. Each modality shows its song's class with the strength `signal`.
fn corpus(songs: usize, signal: f32) -> Corpus {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let example = |song: usize| {
        let class = song % 4;
        let descriptor = |index: usize| {
            random.random::<f32>() + 0.35 * signal * f32::from(index < 32 && index % 4 == class)
        };
        let descriptors = (0..DESCRIPTOR_COUNT).map(descriptor).collect();
        let word = |_| {
            let is_telling = random.random::<f32>() < 0.25 * signal;
            WORDS[if is_telling {
                3 * class + random.random_range(0..3)
            } else {
                random.random_range(0..12)
            }]
            .to_owned()
        };
        Example {
            group: song,
            labels: vec![Some(class)],
            descriptors: Some(descriptors),
            words: Some((0..12).map(word).collect()),
            language: Some(Language { code: "eng", name: "English", is_certain: true }),
            ..Example::default()
        }
    };
    let classes = moodnet::model::QUADRANTS.map(String::from).to_vec();
    Corpus {
        datasets: vec!["made up".into()],
        label_sets: vec![LabelSet { name: "mood".into(), classes }],
        examples: (0..songs).map(example).collect(),
        ..Corpus::default()
    }
}

fn trainer(settings: &[&str]) -> Trainer {
    let settings: Vec<String> = settings.iter().map(|&setting| setting.into()).collect();
    Trainer::new(Recipe::load("builtin", &settings).unwrap(), None, 0).unwrap()
}

fn evaluate(corpus: &Corpus, settings: &[&str]) -> Evaluation {
    trainer(settings).evaluate(corpus, &Splits::new(corpus, PROTOCOL, 0).unwrap(), &quiet).unwrap()
}

fn quiet(_: Progress<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn accuracy(evaluation: &Evaluation, view: View) -> f64 {
    evaluation.results.iter().find(|row| row.input == view).unwrap().score.accuracy.value
}

#[test]
fn stacking_beats_either_modality_whatever_the_classifiers_pass_on() {
    for input in ["logits", "probabilities", "labels"] {
        let evaluation = evaluate(&corpus(400, 0.8), &[&format!("fusion.input={input}")]);
        let [audio, lyrics, both] =
            [View::Audio, View::Lyrics, View::Both].map(|view| accuracy(&evaluation, view));
        assert!(
            audio > 0.4 && lyrics > 0.4 && both > audio.max(lyrics),
            "{input}: {audio} {lyrics} {both}"
        );
    }
}

/// The audio classifier can fit any training labels, so a leak would show as accuracy or confidence.
#[test]
fn without_a_signal_scores_are_at_chance_and_say_so() {
    let evaluation = evaluate(&corpus(400, 0.0), &["audio.penalties=1"]);
    for row in &evaluation.results {
        assert!(row.score.accuracy.value < 0.31 && row.score.calibration_error < 0.1, "{row:?}");
    }
}

#[test]
fn an_artist_is_never_on_both_sides() {
    let mut copies = corpus(80, 0.0);
    copies.examples = copies.examples.iter().flat_map(|song| vec![song.clone(); 3]).collect();
    assert!(accuracy(&evaluate(&copies, &[]), View::Audio) < 0.4);
    // The same songs do leak once their artists are hidden.
    for (index, song) in copies.examples.iter_mut().enumerate() {
        song.group = index;
    }
    assert!(accuracy(&evaluate(&copies, &[]), View::Audio) > 0.8);
}

#[test]
fn modalities_learned_from_different_songs_are_fused_with_the_recipes_weights() {
    let mut unpaired = corpus(200, 2.0);
    for (index, song) in unpaired.examples.iter_mut().enumerate() {
        if index < 100 { song.words = None } else { song.descriptors = None }
    }
    let model =
        trainer(&["fusion.lyrics_weight=0.25"]).train(&unpaired, None, &quiet).unwrap().model;
    let Classifier::Stacked(stacked) = &model.classifier else { panic!() };
    let fusion = &stacked.stacks[0].fusion;
    assert_eq!([fusion.row(0), fusion.row(5)], [[0.8, 0.0, 0.0, 0.0], [0.0, 0.25, 0.0, 0.0]]);
    assert!(accuracy(&evaluate(&unpaired, &[]), View::All) > 0.8);
}

#[test]
fn word_vectors_teach_unseen_words_and_are_not_needed_afterwards() {
    let folder = tempfile::tempdir().unwrap();
    let (vectors, saved) = (folder.path().join("vectors.txt"), folder.path().join("model"));
    let line = |class: usize, word: &str| {
        format!("{word} {}", ["1 0 0 0", "0 1 0 0", "0 0 1 0", "0 0 0 1"][class])
    };
    let known = WORDS.iter().enumerate().map(|(index, word)| line(index / 3, word));
    let unseen = ["joy", "rage", "sorrow", "peace"];
    let lines: Vec<String> =
        known.chain(unseen.iter().enumerate().map(|(class, word)| line(class, word))).collect();
    std::fs::write(&vectors, lines.join("\n")).unwrap();
    let trainer =
        Trainer::new(Recipe::load("lyrics-only", &[]).unwrap(), Some(&vectors), 0).unwrap();
    trainer.train(&corpus(200, 2.0), None, &quiet).unwrap().save(&saved).unwrap();
    std::fs::remove_file(vectors).unwrap();

    let model = Model::load(&saved).unwrap();
    for (word, mood) in unseen.iter().zip(moodnet::model::QUADRANTS) {
        let analysis =
            model.analyze(&Song::from_lyrics(&format!("you and the {word}")).unwrap(), false);
        assert_eq!(analysis.labels["mood"].best, mood);
    }
}

#[test]
fn a_label_by_one_artist_is_still_learned_and_its_score_explained() {
    let mut corpus = corpus(120, 2.0);
    for song in corpus.examples.iter_mut().step_by(4) {
        song.group = 0;
    }
    let model = trainer(&[]).train(&corpus, None, &quiet).unwrap().model;
    let on_own_songs = moodnet_train::score_model(&model, &corpus, 0, &quiet).unwrap();
    assert!(accuracy(&on_own_songs, View::Audio) > 0.95);
    assert!(
        evaluate(&corpus, &[])
            .notes
            .iter()
            .any(|note| note.contains("every `happy` song is by one artist"))
    );
}

#[test]
fn too_few_artists_and_cancelling_are_errors() {
    let few = Splits::new(&corpus(3, 1.0), PROTOCOL, 0);
    assert!(few.unwrap_err().to_string().contains("4 or more artists"));
    let corpus = corpus(40, 1.0);
    let cancelled =
        trainer(&[]).evaluate(&corpus, &Splits::new(&corpus, PROTOCOL, 0).unwrap(), &|_| {
            ControlFlow::Break(())
        });
    assert!(matches!(cancelled, Err(TrainError::Cancelled)));
}

#[test]
fn rare_labels_are_left_out_and_named() {
    let mut corpus = corpus(10, 1.0);
    let notes = corpus.drop_rare_labels();
    assert_eq!(
        (corpus.examples.len(), corpus.label_sets[0].classes.join(" ")),
        (6, "happy angry".into())
    );
    assert!(notes[0].ends_with("sad, relaxed"), "{notes:?}");
}
