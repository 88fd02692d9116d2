//! `scripts/chen_li_reference.py` writes the expected values.

use moodnet::model::Sides;
use moodnet::network::{Forward, Pass};
use moodnet::voting::{Combined, CombinedArchitecture};
use moodnet_train::Learner;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use crate::{error, fill, largest_gap, noise, values};

#[derive(Deserialize)]
struct Case {
    architecture: CombinedArchitecture,
    logits: Vec<f32>,
    gradients: Vec<Vec<f64>>,
}

#[test]
fn the_combined_network_and_its_parts_agree_on_songs_of_different_lengths() {
    let reference: serde_json::Value =
        serde_json::from_str(include_str!("../reference/chen-li.json")).unwrap();
    let cases: Vec<Case> = serde_json::from_value(reference["cases"].clone()).unwrap();
    assert_eq!(cases.len(), 6);
    for Case { architecture, logits, gradients } in cases {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut learner =
            Learner::new(|source| Combined::new(&architecture, &[4], source), &mut random).unwrap();
        for tensor in learner.network.tensors().values() {
            tensor.zero_set().unwrap();
        }
        fill(learner.network.tensors());
        let input = |song: usize, length: usize| noise(1000 + song, length).collect::<Vec<f32>>();
        let reads =
            |song: usize| architecture.text.is_some() && !(architecture.listens && song == 1);
        let songs = [(0, 384, 256), (1, 128, 4), (2, 256, 92)].map(|(song, frames, words)| Sides {
            audio: architecture.listens.then(|| input(song, 111 + frames * 128 * 3)),
            lyrics: reads(song).then(|| input(song, 1000 + words * 100)),
        });
        let songs = songs.each_ref().map(|song| song.as_ref().map(Vec::as_slice));

        let found = learner.network.forward(&songs, &mut Pass::Predicting).unwrap();
        let (gap, mut errors) = (largest_gap(&values(&found[0]), &logits), Vec::new());
        let targets = (0..12).map(|index| f32::from(index / 4 == index % 4)).collect();
        learner
            .step(&songs, &[targets], 1e-5, &mut random, |name, gradient| {
                errors.push((error(gradient, &gradients[errors.len()]), name.to_owned()));
            })
            .unwrap();
        assert_eq!(errors.len(), gradients.len());
        let (error, name) = errors.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("logits {gap:.1e}, worst gradient {error:.1e} in {name}");
        assert!(gap < 1e-5 && error < 1e-4);
    }
}
