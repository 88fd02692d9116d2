//! A song as a classifier of clips or windows meets it: keys into the feature cache, read when they are needed.

use moodnet::model::{Classifier, Languages, Modality, Prediction};
use moodnet_audio::AudioFeatures;

use crate::{Example, FeatureCache, TrainError};

/// Gives the share of some words that a classifier knows.
pub(crate) type Coverage<'a> = &'a (dyn Fn(&[String]) -> f32 + Sync);

#[derive(Clone, Copy)]
pub(crate) struct Song<'a> {
    pub example: &'a Example,
    /// Each is `None` if the classifier does not use that side, or sets it aside.
    pub audio: Option<(AudioFeatures, u64)>,
    pub lines: Option<u64>,
    /// The share of its words that are known.
    pub coverage: f32,
}

impl<'a> Song<'a> {
    /// `features` is `None` for a classifier that does not listen, and `coverage` for one that does not read.
    pub fn new(
        example: &'a Example,
        features: Option<AudioFeatures>,
        coverage: Option<Coverage<'_>>,
        languages: &Languages,
        cache: &FeatureCache,
    ) -> Result<Self, TrainError> {
        let audio = example.segments_for(features);
        let mut song = Self { example, audio, lines: None, coverage: 0.0 };
        if let Some((key, coverage)) = example.lines.zip(coverage) {
            let words = cache.lines(key)?.concat();
            song.coverage = coverage(&words);
            song.lines = languages.admit(&words, example.language, || song.coverage).then_some(key);
        }
        Ok(song)
    }

    /// The song as a trained classifier takes it.
    pub fn for_classifier(
        example: &'a Example,
        classifier: &Classifier,
        languages: &Languages,
        cache: &FeatureCache,
    ) -> Result<Self, TrainError> {
        let features = classifier.uses(Modality::Audio).then(|| classifier.audio_features());
        let coverage: Coverage<'_> = &|words| classifier.coverage(words);
        Self::new(
            example,
            features,
            classifier.uses(Modality::Lyrics).then_some(coverage),
            languages,
            cache,
        )
    }

    pub fn is_usable(&self) -> bool {
        self.audio.is_some() || self.lines.is_some()
    }

    pub fn segments(&self, cache: &FeatureCache) -> Result<Vec<Vec<f32>>, TrainError> {
        self.audio.map_or(Ok(Vec::new()), |(features, key)| cache.segments(features, key))
    }

    pub fn words(&self, cache: &FeatureCache) -> Result<Option<Vec<Vec<String>>>, TrainError> {
        self.lines.map(|key| cache.lines(key)).transpose()
    }

    /// A prediction for each head, as analysis makes it. Empty if the song is not usable.
    pub fn predict(
        &self,
        classifier: &Classifier,
        cache: &FeatureCache,
    ) -> Result<Vec<Prediction>, TrainError> {
        let (segments, mut lines) = (self.segments(cache)?, self.words(cache)?);
        let segments = segments.iter().map(Vec::as_slice);
        Ok(match classifier {
            Classifier::Network(network) => {
                let grid = lines.and_then(|lines| network.grid(&lines));
                network.predict_song(&network.windows(segments), grid.as_deref())?
            }
            Classifier::Voting(voting) => {
                let embedded = voting.encoder.embedded.as_ref();
                // Lyrics in a language that only the encoder reads count without their words.
                if let (None, Some(embedded), Some((key, language))) =
                    (&lines, embedded.lyrics, self.example.lines.zip(self.example.language))
                {
                    lines =
                        embedded.translates(&cache.lines(key)?.concat(), language).then(Vec::new);
                }
                voting.predict_song(
                    &segments.collect::<Vec<_>>(),
                    lines.as_deref(),
                    self.example.embeddings_for(embedded),
                )?
            }
            Classifier::Stacked(_) | Classifier::Fused(_) => Vec::new(),
        })
    }
}
