//! Clips and words to the voters' inputs, in training and in analysis alike.

use std::sync::Arc;

use moodnet_audio::{CLIP_DESCRIPTORS, CLIP_FLOOR_DB, Clips, TILE_SIDE};
use moodnet_lyrics::{Vocabulary, WordVectors};

use super::TextSize;
use crate::model::{Embedded, Features, Scaler, Sides};
use crate::network::input::{coverage, line_vectors};

/// A tile has the levels, their change from frame to frame, and the change of that.
pub(super) const TILE_CHANNELS: usize = 3;
/// The two pools leave one of this many rows, and of this many columns.
pub(super) const SHRINKAGE: usize = 4;
/// A tile's values are in these units, which gives them a spread of about 1.
const TILE_UNITS_DB: [f32; TILE_CHANNELS] = [15.0, 5.0, 10.0];
/// Brings a row of length 1 to values of about 1, which suit a dense layer.
const DENSE_GAIN: f32 = 10.0;
/// More lines than a song has would only take time.
const MAX_VOTING_LINES: usize = 1000;

/// What has been fitted to the training songs, but for the voter.
#[derive(Clone, Debug)]
pub struct Encoder {
    /// Its clips, and what standardises their descriptors. `None` if it does not listen.
    pub audio: Option<(Clips, Scaler)>,
    /// The words that it counts. `None` if it does not read.
    pub terms: Option<Vocabulary>,
    /// Whether each line of the lyrics is judged alone.
    pub by_line: bool,
    /// The vectors of a network that reads.
    pub vectors: Option<Arc<WordVectors>>,
    /// The pretrained encoders of a machine or a forest.
    pub embedded: Sides<Embedded>,
    /// About how long the audio's embedding is in a row, and the lyrics'.
    pub embedding_sizes: [f32; 2],
}

impl Encoder {
    /// The number of columns in a row.
    pub fn width(&self) -> usize {
        self.first_embedded() + self.embedded.iter().map(Embedded::width).sum::<usize>()
    }

    /// The words of each text that is judged: all the lines as one, or each alone.
    pub fn texts(&self, lines: &[Vec<String>]) -> Vec<Vec<String>> {
        let Some(terms) = &self.terms else { return Vec::new() };
        // A line without a known word has nothing to say.
        let telling = lines.iter().filter(|words| self.by_line && terms.coverage(words) > 0.0);
        let telling: Vec<_> = telling.take(MAX_VOTING_LINES).cloned().collect();
        if telling.is_empty() { vec![lines.concat()] } else { telling }
    }

    /// The 1D features: a clip's descriptors and then a text's terms, each part of length about 1.
    pub fn row(&self, clip: Option<&[f32]>, words: Option<&[String]>) -> Features {
        let scale = (CLIP_DESCRIPTORS as f32).sqrt().recip();
        let descriptors =
            self.audio.iter().zip(clip).flat_map(|((_, scaler), clip)| scaler.deviations(clip));
        let terms = self.terms.iter().zip(words).flat_map(|(terms, words)| terms.tf_idf(words));
        let terms = terms.map(|(term, weight)| (self.first_term() as u32 + term, weight));
        (0..).zip(descriptors.map(|value| value * scale)).chain(terms).collect()
    }

    /// The same, and then the embedding of the whole song for each side that is given.
    pub fn full_row(
        &self,
        clip: Option<&[f32]>,
        words: Option<&[String]>,
        embeddings: [&[f32]; 2],
    ) -> Features {
        let (mut row, mut first) = (self.row(clip, words), self.first_embedded());
        for (side, is_given) in [clip.is_some(), words.is_some()].into_iter().enumerate() {
            let Some(embedded) = self.embedded.as_ref().both()[side] else { continue };
            let scale = self.embedding_sizes[side] / (embedded.width() as f32).sqrt();
            let inputs = embedded.encode(embeddings[side], first).filter(|_| is_given);
            row.extend(inputs.map(|(column, value)| (column, scale * value)));
            first += embedded.width();
        }
        row
    }

    /// A network's input for a clip: its 1D features, and then `[tiles, frames, bands, 3]`.
    pub fn clip_input(&self, clip: &[f32]) -> Vec<f32> {
        let mut input: Vec<f32> =
            self.row(Some(clip), None).iter().map(|(_, value)| DENSE_GAIN * value).collect();
        let frames = clip[CLIP_DESCRIPTORS..].as_chunks::<TILE_SIDE>().0;
        let tiles = ((frames.len() + TILE_SIDE / 2) / TILE_SIDE).max(1);
        let frame = |index: usize| frames.get(index).unwrap_or(&[CLIP_FLOOR_DB; TILE_SIDE]);
        let [level, slope, bend] = TILE_UNITS_DB.map(f32::recip);
        input.reserve(tiles * TILE_SIDE * TILE_SIDE * TILE_CHANNELS);
        for index in 0..tiles * TILE_SIDE {
            let bands = frame(index)
                .iter()
                .zip(frame(index.saturating_sub(1)))
                .zip(frame(index.saturating_sub(2)));
            input.extend(bands.flat_map(|((now, last), earlier)| {
                [level * now, slope * (now - last), bend * (now - 2.0 * last + earlier)]
            }));
        }
        input
    }

    /// A network's input for lyrics: their 1D features, and then `[words, columns]` for the first
    /// words that have a vector. Zeros fill the rows up to a multiple of four.
    pub fn text_input(&self, words: &[String], size: TextSize) -> Vec<f32> {
        let mut input = vec![0.0; size.terms];
        for (column, weight) in self.row(None, Some(words)) {
            input[column as usize - self.first_term()] = DENSE_GAIN * weight;
        }
        for vector in self
            .vectors
            .iter()
            .flat_map(|vectors| line_vectors(words, vectors))
            .flatten()
            .take(size.words)
        {
            input.extend(vector);
            input.resize(input.len() + size.columns() - vector.len(), 0.0);
        }
        input.resize(
            size.terms
                + (input.len() - size.terms).max(1).next_multiple_of(SHRINKAGE * size.columns()),
            0.0,
        );
        input
    }

    /// The share of the words that it knows.
    pub fn coverage(&self, words: &[String]) -> f32 {
        let of_terms = || self.terms.as_ref().map_or(0.0, |terms| terms.coverage(words));
        self.vectors.as_ref().map_or_else(of_terms, |vectors| coverage(words, vectors))
    }

    fn first_embedded(&self) -> usize {
        self.first_term() + self.terms.as_ref().map_or(0, |terms| terms.words().len())
    }

    fn first_term(&self) -> usize {
        self.audio.as_ref().map_or(0, |_| CLIP_DESCRIPTORS)
    }
}
