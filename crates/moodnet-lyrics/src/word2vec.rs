//! Word vectors learned from lyrics: skip-gram with negative sampling (Mikolov et al. 2013).

use std::cmp::Reverse;
use std::collections::HashMap;

use ndarray::{Array1, Array2, Axis};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::WordVectors;

/// These three are the original program's defaults.
const NEGATIVES: usize = 5;
const LEARNING_RATE: f32 = 0.025;
const COMMON_SHARE: f64 = 1e-3;
/// Wrong words are drawn from a list that is this long for each word, on average.
const NOISE_SLOTS_PER_WORD: f64 = 100.0;
/// The deviation of the finished numbers, about that of `GloVe`'s.
const SPREAD: f32 = 0.5;

/// The settings of word2vec.
#[derive(Clone, Copy, Debug)]
pub struct SkipGram {
    /// The length of a vector.
    pub dimensions: usize,
    /// How many words on each side of a word are predicted, at most.
    pub window: usize,
    /// The passes over the documents.
    pub epochs: usize,
    /// A word gets a vector if it comes this often,
    pub min_count: usize,
    /// and is among this many of the commonest.
    pub max_words: usize,
}

impl SkipGram {
    /// Learns vectors, and centres and scales them. `None` if no word is common enough.
    pub fn train(&self, documents: &[&[String]], seed: u64) -> Option<WordVectors> {
        let words = self.counted_words(documents);
        let indices: HashMap<&str, usize> = words.iter().map(|(word, _)| *word).zip(0..).collect();
        let numbered = |document: &&[String]| {
            document.iter().filter_map(|word| indices.get(word.as_str()).copied()).collect()
        };
        let mut documents: Vec<Vec<usize>> = documents.iter().map(numbered).collect();
        let total: f64 = words.iter().map(|(_, count)| count).sum();
        let kept_share = |word: usize| {
            let rarity = COMMON_SHARE * total / words[word].1;
            rarity.sqrt() + rarity
        };

        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let shape = (words.len(), self.dimensions);
        let mut model = Model {
            vectors: Array2::from_shape_simple_fn(shape, || {
                (random.random::<f32>() - 0.5) / shape.1 as f32
            }),
            contexts: Array2::zeros(shape),
            noise: noise_list(&words),
            change: Array1::zeros(shape.1),
        };
        let visits = self.epochs * documents.len();
        for epoch in 0..self.epochs {
            documents.shuffle(&mut random);
            for (visit, document) in (epoch * documents.len()..).zip(&documents) {
                let rate = LEARNING_RATE * (1.0 - visit as f32 / visits as f32);
                let kept: Vec<usize> = document
                    .iter()
                    .copied()
                    .filter(|&word| random.random::<f64>() < kept_share(word))
                    .collect();
                for (place, &word) in kept.iter().enumerate() {
                    let reach = random.random_range(1..=self.window);
                    let near = place.saturating_sub(reach)..kept.len().min(place + reach + 1);
                    near.filter(|other| *other != place)
                        .for_each(|other| model.learn(word, kept[other], rate, &mut random));
                }
            }
        }
        // From little text, every vector gets the same large part.
        let centred = &model.vectors - &model.vectors.mean_axis(Axis(0))?;
        let scale = SPREAD / centred.std(0.0).max(1e-6);
        let names: Vec<&str> = words.iter().map(|(word, _)| *word).collect();
        WordVectors::from_table(
            &names,
            self.dimensions,
            centred.iter().map(|value| value * scale).collect(),
        )
    }

    /// The words that get a vector, commonest first.
    fn counted_words<'a>(&self, documents: &[&'a [String]]) -> Vec<(&'a str, f64)> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for word in documents.iter().copied().flatten() {
            *counts.entry(word).or_default() += 1;
        }
        let mut words: Vec<_> =
            counts.into_iter().filter(|(_, count)| *count >= self.min_count).collect();
        words.sort_by_key(|&(word, count)| (Reverse(count), word));
        words.into_iter().take(self.max_words).map(|(word, count)| (word, count as f64)).collect()
    }
}

/// Each word in proportion to its count to the power of 3/4.
fn noise_list(words: &[(&str, f64)]) -> Vec<u32> {
    let weights = || words.iter().map(|(_, count)| count.powf(0.75));
    let scale = NOISE_SLOTS_PER_WORD * words.len() as f64 / weights().sum::<f64>();
    (0..)
        .zip(weights())
        .flat_map(|(word, weight)| std::iter::repeat_n(word, (scale * weight).ceil() as usize))
        .collect()
}

struct Model {
    vectors: Array2<f32>,
    contexts: Array2<f32>,
    noise: Vec<u32>,
    change: Array1<f32>,
}

impl Model {
    /// One step towards telling the word's true neighbour from some random words.
    fn learn(&mut self, word: usize, neighbour: usize, rate: f32, random: &mut ChaCha8Rng) {
        let mut vector = self.vectors.row_mut(word);
        let wrong =
            (0..NEGATIVES).map(|_| self.noise[random.random_range(0..self.noise.len())] as usize);
        self.change.fill(0.0);
        for other in std::iter::once(neighbour).chain(wrong.filter(|other| *other != neighbour)) {
            let mut context = self.contexts.row_mut(other);
            let step = rate
                * (f32::from(other == neighbour) - 1.0 / (1.0 + (-vector.dot(&context)).exp()));
            self.change.scaled_add(step, &context);
            context.scaled_add(step, &vector);
        }
        vector += &self.change;
    }
}
