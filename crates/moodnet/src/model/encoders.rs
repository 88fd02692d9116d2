//! Descriptors and words to a classifier's input, in training and in analysis alike.

use moodnet_lyrics::{SHAPE_COUNT, Vocabulary};

/// A classifier's input as `(index, value)` pairs.
pub type Features = Vec<(u32, f32)>;

/// One input's value, where the pairs are in order.
pub fn value_at(features: &Features, input: u32) -> f32 {
    match features.get(input as usize) {
        Some(&(index, value)) if index == input => value,
        _ => features
            .binary_search_by_key(&input, |(index, _)| *index)
            .map_or(0.0, |place| features[place].1),
    }
}

/// Sound or text unlike any in training must not outvote the other features.
const MAX_DEVIATIONS: f32 = 4.0;

/// Standardises each of a row's values.
#[derive(Clone, Debug)]
pub struct Scaler {
    /// Each value's mean in training.
    pub mean: Vec<f32>,
    /// One over its deviation, or zero if it never varied.
    pub scale: Vec<f32>,
}

impl Scaler {
    /// Measures rows of `width` values.
    pub fn fit(rows: &[&[f32]], width: usize) -> Self {
        fn averages(rows: &[&[f32]], centres: &[f64], term: impl Fn(f64) -> f64) -> Vec<f64> {
            let mut sums = vec![0.0; centres.len()];
            for row in rows {
                for ((sum, value), centre) in
                    sums.iter_mut().zip(&row[..centres.len()]).zip(centres)
                {
                    *sum += term(f64::from(*value) - centre);
                }
            }
            sums.into_iter().map(|sum| sum / rows.len().max(1) as f64).collect()
        }
        let means = averages(rows, &vec![0.0; width], |value| value);
        let deviations = averages(rows, &means, |gap| gap.powi(2)).into_iter().map(f64::sqrt);
        let scale =
            deviations.map(|own| if own > 1e-6 { own.recip() as f32 } else { 0.0 }).collect();
        let mean = means.into_iter().map(|mean| mean as f32).collect();
        Self { mean, scale }
    }

    /// The row in deviations from the mean, and then their sizes. With both, a linear classifier
    /// can weigh a value differently above and below its mean.
    pub fn encode_with_sizes(&self, row: &[f32]) -> Features {
        let sizes = self.deviations(row).map(f32::abs);
        (0..).zip(self.deviations(row).chain(sizes)).collect()
    }

    /// The row in deviations from the mean.
    pub fn deviations(&self, row: &[f32]) -> impl Iterator<Item = f32> {
        let scaled = row
            .iter()
            .zip(&self.mean)
            .zip(&self.scale)
            .map(|((value, mean), scale)| (value - mean) * scale);
        scaled.map(|value| value.clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS))
    }
}

/// Encodes lyrics as a TF-IDF weight for each word, followed by the text's shape.
#[derive(Clone, Debug)]
pub struct LyricsEncoder {
    /// The words that it knows.
    pub vocabulary: Vocabulary,
    /// Standardises the shape.
    pub shape: Scaler,
}

impl LyricsEncoder {
    /// The number of inputs.
    pub fn width(&self) -> usize {
        self.vocabulary.words().len() + SHAPE_COUNT
    }

    /// Encodes some or all of a song's words, with the shape of the whole.
    pub fn encode(&self, words: &[String], shape: &[f32]) -> Features {
        let first = self.vocabulary.words().len() as u32;
        let shape = (first..).zip(self.shape.deviations(shape));
        self.vocabulary.tf_idf(words).into_iter().chain(shape).collect()
    }
}
