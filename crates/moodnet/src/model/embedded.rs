//! A pretrained encoder's part of a classifier's input.

use std::sync::Arc;

use moodnet_encoders::Embedder;
use moodnet_lyrics::Language;

use super::Scaler;
use crate::Error;

/// An encoder, and what standardises its embeddings.
#[derive(Clone, Debug)]
pub struct Embedded {
    /// Turns sound or lyrics into an embedding.
    pub embedder: Arc<Embedder>,
    /// Was fitted to the training songs' embeddings.
    pub scaler: Scaler,
}

impl Embedded {
    /// The number of inputs.
    pub fn width(&self) -> usize {
        self.scaler.mean.len()
    }

    /// Whether it reads these words as it reads its other languages. A doubt between two of those does
    /// no harm, but Korean or Hindi in Latin letters is guessed to be one, and would get a wrong mood.
    pub fn translates(&self, words: &[String], language: Language) -> bool {
        let is_read = |code: &str| self.embedder.translates(code);
        !words.is_empty() && is_read(language.code) && language.stands_out(words, is_read)
    }

    /// The embedding as inputs from `first` on. An empty one gives none, and so counts as average.
    pub fn encode(&self, embedding: &[f32], first: usize) -> impl Iterator<Item = (u32, f32)> {
        (first as u32..).zip(self.scaler.deviations(embedding))
    }

    /// The embedding of some segments' sound.
    pub(crate) fn hear(&self, segments: &[moodnet_audio::Segment]) -> Result<Vec<f32>, Error> {
        self.checked(self.embedder.hear(segments.iter().map(|segment| &segment.sound[..]))?)
    }

    /// That of some lines.
    pub(crate) fn read(&self, lines: &[moodnet_lyrics::Line]) -> Result<Vec<f32>, Error> {
        self.checked(self.embedder.read(lines.iter().map(moodnet_lyrics::Line::plain_text))?)
    }

    fn checked(&self, embedding: Vec<f32>) -> Result<Vec<f32>, Error> {
        if embedding.is_empty() || embedding.len() == self.width() {
            return Ok(embedding);
        }
        let source = self.embedder.embedding().pin.source.as_ref();
        Err(Error::file(source, "the model is damaged: it does not fit this encoder"))
    }
}
