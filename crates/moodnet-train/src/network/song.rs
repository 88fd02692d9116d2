//! A song as a network meets it: keys into the feature cache, read when they are needed.

use moodnet::model::{Languages, Prediction};
use moodnet::network::{NetworkClassifier, input};
use moodnet_lyrics::WordVectors;

use crate::{Example, FeatureCache, TrainError};

#[derive(Clone, Copy)]
pub(crate) struct Song<'a> {
    pub example: &'a Example,
    /// Each is `None` if the network does not use that side, or sets it aside.
    pub spectrograms: Option<u64>,
    pub lines: Option<u64>,
    /// The words of its longest line.
    pub longest_line: usize,
    /// The share of its words that have a vector.
    pub coverage: f32,
}

impl<'a> Song<'a> {
    pub fn new(
        example: &'a Example,
        listens: bool,
        vectors: Option<&WordVectors>,
        languages: &Languages,
        cache: &FeatureCache,
    ) -> Result<Self, TrainError> {
        let mut song = Self {
            example,
            spectrograms: example.spectrograms.filter(|_| listens),
            lines: None,
            longest_line: 0,
            coverage: 0.0,
        };
        if let Some((key, vectors)) = example.lines.zip(vectors) {
            let lines = cache.lines(key)?;
            let words = lines.concat();
            let coverage = input::coverage(&words, vectors);
            if languages.admit(&words, example.language, || coverage) {
                song.coverage = coverage;
                song.lines = Some(key);
                song.longest_line = lines
                    .iter()
                    .map(|words| input::line_vectors(words, vectors).count())
                    .max()
                    .unwrap_or(0);
            }
        }
        Ok(song)
    }

    pub fn is_usable(&self) -> bool {
        self.spectrograms.is_some() || self.lines.is_some()
    }

    pub fn segments(&self, cache: &FeatureCache) -> Result<Vec<Vec<f32>>, TrainError> {
        self.spectrograms.map_or(Ok(Vec::new()), |key| cache.spectrograms(key))
    }

    pub fn grid(
        &self,
        classifier: &NetworkClassifier,
        cache: &FeatureCache,
    ) -> Result<Option<Vec<f32>>, TrainError> {
        Ok(self
            .lines
            .map(|key| cache.lines(key))
            .transpose()?
            .and_then(|lines| classifier.grid(&lines)))
    }

    /// A prediction for each head, as analysis makes it. Empty if the song is not usable.
    pub fn predict(
        &self,
        classifier: &NetworkClassifier,
        cache: &FeatureCache,
    ) -> Result<Vec<Prediction>, TrainError> {
        let windows = classifier.windows(self.segments(cache)?.iter().map(Vec::as_slice));
        Ok(classifier.predict_song(&windows, self.grid(classifier, cache)?.as_deref())?)
    }
}
