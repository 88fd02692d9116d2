//! Fits what turns songs into the classifiers' inputs, and makes each modality's training matrix.

use moodnet::model::{
    Embedded, Features, Languages, LyricsEncoder, Modality, Scaler, Sides, Stacked,
};
use moodnet_audio::DESCRIPTOR_COUNT;
use moodnet_lyrics::{SHAPE_COUNT, Vocabulary, WordVectors, shape};

use super::StackingTrainer;
use super::inputs::Inputs;
use crate::Example;
use crate::predict::OwnScaler;

/// One modality of the training songs.
pub(super) struct SideSongs<'a> {
    pub inputs: Inputs,
    /// Each training song's row in the inputs, if it has this modality.
    pub rows: Vec<Option<usize>>,
    /// The L2 strengths that suit its classifiers.
    pub penalties: &'a [f64],
}

impl<'a> StackingTrainer<'a> {
    /// The encoders, without any classifier yet.
    pub(super) fn fit_encoders(
        &self,
        examples: &[&Example],
        languages: &Languages,
        own: &Sides<OwnScaler>,
    ) -> Stacked {
        let recipe = &self.trainer.recipe;
        let listens = recipe.uses(Modality::Audio) && own.audio.is_none();
        let reads = recipe.uses(Modality::Lyrics) && own.lyrics.is_none();
        let descriptors: Vec<&[f32]> =
            examples.iter().filter_map(|example| example.descriptors.as_deref()).collect();
        Stacked {
            audio: listens.then(|| Scaler::fit(&descriptors, DESCRIPTOR_COUNT)),
            lyrics: reads.then(|| self.fit_lyrics_encoder(examples, languages)),
            embedded: self.trainer.fit_embedded(examples),
            stacks: Vec::new(),
        }
    }

    fn fit_lyrics_encoder(&self, examples: &[&Example], languages: &Languages) -> LyricsEncoder {
        let in_language = |example: &&&Example| {
            example.language.is_some_and(|language| languages.contains(language))
        };
        let documents: Vec<&[String]> = examples
            .iter()
            .filter(in_language)
            .filter_map(|example| example.words.as_deref())
            .collect();
        let shapes: Vec<[f32; SHAPE_COUNT]> = documents.iter().map(|words| shape(words)).collect();
        LyricsEncoder {
            vocabulary: Vocabulary::fit(
                &documents,
                self.recipe.lyrics.min_songs,
                self.trainer.vectors.as_deref().into_iter().flat_map(WordVectors::words),
            ),
            shape: Scaler::fit(
                &shapes.iter().map(|shape| &shape[..]).collect::<Vec<_>>(),
                SHAPE_COUNT,
            ),
        }
    }

    /// The modalities that any of the songs have.
    pub(super) fn side_songs(
        &self,
        stacked: &Stacked,
        features: &[Sides<Features>],
    ) -> Sides<SideSongs<'a>> {
        let recipe = self.recipe;
        let side = |pick: fn(&Sides<Features>) -> Option<&Features>,
                    words: Option<&LyricsEncoder>,
                    embedded: Option<&Embedded>,
                    weight: f32| {
            let songs: Vec<&Features> = features.iter().filter_map(pick).collect();
            let embedding_width = embedded.map_or(0, Embedded::width);
            let split = |song: &&'_ Features| song.len() - embedding_width;
            let own: Vec<&[(u32, f32)]> = songs.iter().map(|song| &song[..split(song)]).collect();
            own.first()?;
            // Standardised numbers need the settings that suit descriptors, not those for TF-IDF.
            let (inputs, penalties) = match words {
                Some(words) => (
                    Inputs::lyrics(&own, words, self.trainer.vectors.as_deref(), &recipe.lyrics),
                    &recipe.lyrics.penalties,
                ),
                None => {
                    (Inputs::numbers(&own, recipe.audio.distance_weight), &recipe.audio.penalties)
                }
            };
            let size = f64::from(weight) * if words.is_some() { 1.0 } else { inputs.matrix.size() };
            let embeddings: Vec<&[(u32, f32)]> =
                songs.iter().map(|song| &song[split(song)..]).collect();
            let mut next = 0..;
            let rows = features.iter().map(|song| pick(song).and_then(|_| next.next())).collect();
            Some(SideSongs { inputs: inputs.with_embeddings(&embeddings, size), rows, penalties })
        };
        let (embedded, encoders) = (stacked.embedded.as_ref(), &recipe.encoders);
        let (audio, lyrics) = rayon::join(
            || side(|song| song.audio.as_ref(), None, embedded.audio, encoders.audio_weight),
            || {
                side(
                    |song| song.lyrics.as_ref(),
                    stacked.lyrics.as_ref(),
                    embedded.lyrics,
                    encoders.lyrics_weight,
                )
            },
        );
        Sides { audio, lyrics }
    }
}
