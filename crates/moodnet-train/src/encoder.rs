//! Fits what turns clips and words into 1D features.

use std::collections::BTreeMap;

use moodnet::model::{Scaler, Sides};
use moodnet::recipe::{WordFeatures, WordRecipe};
use moodnet::voting::Encoder;
use moodnet_audio::{AudioFeatures, CLIP_DESCRIPTORS};
use moodnet_lyrics::{Vocabulary, chi_squared};
use rayon::prelude::*;

use crate::TrainError;
use crate::lesson::Lesson;
use crate::song::Song;

/// A song with what its 1D features are made of.
pub(crate) struct Material<'a> {
    pub song: Song<'a>,
    /// Each clip's descriptors.
    pub clips: Vec<Vec<f32>>,
    /// Its words, if its lyrics are read.
    pub words: Option<Vec<String>>,
}

impl<'a> Lesson<'a> {
    pub fn materials(&self) -> Result<Vec<Material<'a>>, TrainError> {
        let read = |&song: &Song<'a>| {
            let clips = song
                .segments(&self.corpus.cache)?
                .iter()
                .map(|clip| clip[..CLIP_DESCRIPTORS].to_vec())
                .collect();
            Ok(Material {
                song,
                clips,
                words: song.words(&self.corpus.cache)?.map(|lines| lines.concat()),
            })
        };
        self.training.par_iter().map(read).collect()
    }

    /// An encoder without word vectors or embeddings, which knows only these songs.
    pub fn encoder(
        &self,
        songs: &[&Material<'_>],
        recipe: WordRecipe,
    ) -> Result<Encoder, TrainError> {
        let clips: Vec<&[f32]> =
            songs.iter().flat_map(|song| &song.clips).map(Vec::as_slice).collect();
        let audio = match self.trainer.recipe.audio_features() {
            Some(AudioFeatures::Clips(kind)) if !clips.is_empty() => {
                Some((kind, Scaler::fit(&clips, CLIP_DESCRIPTORS)))
            }
            _ => None,
        };
        let reads = songs.iter().any(|song| song.words.is_some());
        let terms = reads.then(|| self.terms(songs, recipe)).transpose()?;
        Ok(Encoder {
            audio,
            terms,
            by_line: false,
            vectors: None,
            embedded: Sides::default(),
            embedding_sizes: [0.0; 2],
        })
    }

    fn terms(&self, songs: &[&Material<'_>], recipe: WordRecipe) -> Result<Vocabulary, TrainError> {
        let documents: Vec<&[String]> =
            songs.iter().filter_map(|song| song.words.as_deref()).collect();
        let common = Vocabulary::fit(&documents, recipe.min_songs, []);
        if common.words().is_empty() {
            let (name, songs) = (&self.trainer.recipe.name, recipe.min_songs);
            return Err(TrainError::Data(format!(
                "recipe {name}: no word is in {songs} training songs; add songs, or lower words.min_songs"
            )));
        }
        let mut telling: BTreeMap<&str, f64> = BTreeMap::new();
        for target in self.targets.iter().filter(|_| recipe.features == WordFeatures::ChiSquared) {
            let labelled = songs
                .iter()
                .filter_map(|song| song.words.as_deref().zip(song.song.example.labels[target.set]));
            for (word, score) in chi_squared(&labelled.collect::<Vec<_>>()) {
                *telling.entry(word).or_default() += score;
            }
        }
        let ranked =
            common.words().iter().zip(common.idf()).map(|(word, &idf)| match recipe.features {
                WordFeatures::ChiSquared => {
                    (telling.get(word.as_str()).copied().unwrap_or(0.0), (word.clone(), 1.0))
                }
                WordFeatures::TfIdf => (-f64::from(idf), (word.clone(), idf)),
            });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (words, weights) = ranked.into_iter().take(recipe.count).map(|(_, term)| term).unzip();
        Ok(Vocabulary::new(words, weights))
    }
}
