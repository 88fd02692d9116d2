//! One song of a corpus, and how it is read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use moodnet::model::{Classifier, Modality, Sides};
use moodnet::recipe::Method;
use moodnet::{Error, Hub, Model, OnDownload, contain_panic, read_tags};
use moodnet_audio::AudioFeatures;
use moodnet_encoders::Embedder;
use moodnet_lyrics::{Details, Language, Lyrics, LyricsFinder};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Dataset, Entry, FeatureCache, LyricsSource, OwnFeatures, Part, TrainError, Trainer};

/// One song.
#[derive(Clone, Debug, Default)]
pub struct Example {
    /// Which data set it is from.
    pub dataset: usize,
    /// Its name there.
    pub id: String,
    /// Its audio file, or else that of its lyrics.
    pub file: Option<PathBuf>,
    /// Its place in the data set's own split.
    pub part: Option<Part>,
    /// Songs that share an artist, audio or lyrics have the same group, and never part in a split.
    pub group: usize,
    /// Its artist, if known.
    pub artist: Option<String>,
    /// Its class in each label set.
    pub labels: Vec<Option<usize>>,
    /// Its values in each graded set: empty outside the set, and NaN where one is unknown.
    pub grades: Vec<Vec<f32>>,
    /// Its embeddings, each with its encoder's key.
    pub embeddings: Vec<(u64, Vec<f32>)>,
    /// Its audio descriptors.
    pub descriptors: Option<Vec<f32>>,
    /// Its lyrics' words: empty if it came with a text that is not lyrics.
    pub words: Option<Vec<String>>,
    /// The cache's key for each kind of its spectrograms and clips.
    pub segments: Vec<(AudioFeatures, u64)>,
    /// The key of the same words by line.
    pub lines: Option<u64>,
    /// The user's own features of it, from each of the corpus's sources.
    pub own: Vec<Option<Vec<f32>>>,
    /// Its lyrics' language.
    pub language: Option<Language>,
    /// Hashes of its audio and of its words.
    pub fingerprints: Vec<u64>,
}

impl Example {
    /// Its entry in `segments` for a classifier that takes these features, or does not listen.
    pub(crate) fn segments_for(
        &self,
        features: Option<AudioFeatures>,
    ) -> Option<(AudioFeatures, u64)> {
        self.segments.iter().copied().find(|(kind, _)| Some(*kind) == features)
    }

    /// Each label set that the song is in, and its class there.
    pub(crate) fn classes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.labels.iter().enumerate().filter_map(|(set, class)| Some((set, (*class)?)))
    }

    pub(crate) fn is_labelled(&self) -> bool {
        self.classes().next().is_some() || self.grades.iter().any(|values| !values.is_empty())
    }

    pub(crate) fn has_audio(&self) -> bool {
        self.descriptors.is_some() || !self.segments.is_empty()
    }

    /// Whether it came with a text, even one that is not lyrics.
    pub fn has_lyrics(&self) -> bool {
        self.words.is_some() || self.lines.is_some()
    }
}

/// Which of an [`Example`]'s features are read.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub(crate) descriptors: bool,
    pub(crate) words: bool,
    pub(crate) segments: Vec<AudioFeatures>,
    pub(crate) lines: bool,
    pub(crate) own_features: Vec<OwnFeatures>,
    /// The encoders of audio, and those of lyrics.
    embedders: [Vec<Arc<Embedder>>; 2],
}

impl Needs {
    /// What these train on.
    pub fn of_trainers<'a>(trainers: impl IntoIterator<Item = &'a Trainer>) -> Self {
        let mut needs = Self::default();
        for Trainer { recipe, embedders, .. } in trainers.into_iter().flat_map(Trainer::parts) {
            needs.add_embedders(embedders.as_ref());
            let own = OwnFeatures::of(recipe);
            needs.add(
                matches!(recipe.method, Method::Stacking(_)),
                recipe.audio_features().filter(|_| own.audio.is_none()),
            );
            for source in own.audio.into_iter().chain(own.lyrics) {
                if !needs.own_features.contains(&source) {
                    needs.own_features.push(source);
                }
            }
        }
        needs
    }

    /// What this model scores.
    pub fn of_model(model: &Model) -> Self {
        let mut needs = Self::default();
        needs.add_embedders(model.classifier.embedded().map(|embedded| &embedded.embedder));
        let parts = match &model.classifier {
            Classifier::Fused(fused) => fused.audio.iter().chain(&fused.lyrics).collect(),
            _ => vec![model],
        };
        for part in parts {
            needs.add(
                matches!(part.classifier, Classifier::Stacked(_)),
                part.uses(Modality::Audio).then(|| part.audio_features()),
            );
        }
        needs
    }

    /// Checks or downloads now the encoders of the sides that these data sets have.
    pub fn fetch_encoders(
        &self,
        datasets: &[Dataset],
        hub: &Hub,
        progress: &OnDownload<'_>,
    ) -> Result<(), Error> {
        let (entries, finder) =
            (|| datasets.iter().flat_map(|dataset| &dataset.entries), LyricsFinder::default());
        let has_side: [&dyn Fn(&Entry) -> bool; 2] = [&|entry| entry.audio.is_some(), &|entry| {
            matches!(lyrics_of(entry, &finder), Ok(Some(_)))
        }];
        for (embedders, has_side) in self.embedders.iter().zip(has_side) {
            for embedder in embedders.iter().filter(|_| entries().any(has_side)) {
                embedder.fetch(hub, progress)?;
            }
        }
        Ok(())
    }

    fn add_embedders(&mut self, embedders: Sides<&Arc<Embedder>>) {
        for (known, new) in self.embedders.iter_mut().zip(embedders.both()) {
            let new = new.filter(|new| known.iter().all(|known| known.key() != new.key()));
            known.extend(new.cloned());
        }
    }

    /// Lyrics are always read, since they also group the songs.
    fn add(&mut self, is_linear: bool, audio: Option<AudioFeatures>) {
        *(if is_linear { &mut self.words } else { &mut self.lines }) = true;
        match audio {
            Some(AudioFeatures::Descriptors) => self.descriptors = true,
            Some(kind) if !self.segments.contains(&kind) => self.segments.push(kind),
            _ => {}
        }
    }
}

pub(crate) struct SongReader<'a> {
    pub needs: &'a Needs,
    pub cache: &'a FeatureCache,
    pub finder: LyricsFinder,
}

impl SongReader<'_> {
    /// The song without its labels, and what was wrong with its files.
    pub fn read(&self, entry: &Entry, dataset: &str) -> Result<(Example, Vec<Error>), TrainError> {
        let mut example = Example {
            id: entry.id.clone(),
            file: entry.file().map(Path::to_owned),
            part: entry.part,
            artist: artist_of(entry),
            ..Example::default()
        };
        let mut errors = Vec::new();
        if let Some(path) = entry
            .audio
            .as_deref()
            .filter(|_| self.needs.descriptors || !self.needs.segments.is_empty())
        {
            errors.extend(self.add_audio(&mut example, path)?.err());
        } else if let Some(path) =
            entry.audio.as_deref().filter(|_| !self.needs.own_features.is_empty())
        {
            // The audio is not needed, and may not be there, but it still shows which songs are the same.
            example.fingerprints.extend(
                contain_panic(path, || Ok(moodnet_audio::fingerprint(path).ok())).ok().flatten(),
            );
        }
        match lyrics_of(entry, &self.finder) {
            Ok(Some(lyrics)) => self.add_lyrics(&mut example, &lyrics)?,
            Ok(None) => {}
            Err(error) => errors.push(error),
        }
        for source in &self.needs.own_features {
            example.own.push(source.read(entry, dataset).unwrap_or_else(|error| {
                errors.push(error);
                None
            }));
        }
        example
            .fingerprints
            .extend(example.own.iter().flatten().map(|row| xxh3_64(bytemuck::cast_slice(row))));
        Ok((example, errors))
    }

    /// The inner error is the song's own, and the outer one stops the run.
    fn add_audio(
        &self,
        example: &mut Example,
        path: &Path,
    ) -> Result<Result<(), Error>, TrainError> {
        let describe = || {
            let fingerprint =
                moodnet_audio::fingerprint(path).map_err(|error| Error::file(path, error))?;
            let embed = |embedder: &Arc<Embedder>| {
                Ok((embedder.key(), self.cache.heard(path, fingerprint, embedder)?))
            };
            let embeddings =
                self.needs.embedders[0].iter().map(embed).collect::<Result<_, Error>>()?;
            let descriptors =
                self.needs.descriptors.then(|| self.cache.descriptors(path, fingerprint));
            Ok((fingerprint, embeddings, descriptors.transpose()?))
        };
        let fingerprint;
        (fingerprint, example.embeddings, example.descriptors) = match contain_panic(path, describe)
        {
            Ok(found) => found,
            Err(error @ Error::Encoder(_)) => return Err(error.into()),
            Err(error) => return Ok(Err(error)),
        };
        example.fingerprints.push(fingerprint);
        for &kind in &self.needs.segments {
            match self.cache.keep_segments(path, fingerprint, kind)? {
                Ok(key) => example.segments.push((kind, key)),
                Err(error) => return Ok(Err(error)),
            }
        }
        Ok(Ok(()))
    }

    fn add_lyrics(&self, example: &mut Example, lyrics: &Lyrics) -> Result<(), TrainError> {
        let lines = if lyrics.unusable.is_none() { lyrics.words_by_line() } else { Vec::new() };
        let words = lines.concat();
        if lyrics.unusable.is_none() {
            example.fingerprints.push(xxh3_64(words.join(" ").as_bytes()));
            example.language = lyrics.language();
            for embedder in &self.needs.embedders[1] {
                example.embeddings.push((embedder.key(), self.cache.read(lyrics, embedder)?));
            }
        }
        example.lines = self.needs.lines.then(|| self.cache.keep_lines(&lines)).transpose()?;
        example.words = self.needs.words.then_some(words);
        Ok(())
    }
}

fn lyrics_of(entry: &Entry, finder: &LyricsFinder) -> Result<Option<Lyrics>, Error> {
    match (&entry.lyrics, &entry.audio) {
        (LyricsSource::File(path), _) if !OwnFeatures::is_file(path) => {
            Lyrics::read(path).map(Some).map_err(|error| Error::file(path, error))
        }
        (LyricsSource::Text(text), _) => Ok(Some(Lyrics::parse(text, "")?)),
        (LyricsSource::Find, Some(song)) => {
            let finder = finder.clone();
            read_tags(song, move |song| finder.find(song).lyrics)
        }
        _ => Ok(None),
    }
}

/// The listed artist, or the tagged one, or the first part of a name like "Artist - Title".
fn artist_of(entry: &Entry) -> Option<String> {
    let tagged = || read_tags(entry.audio.as_ref()?, Details::read).ok()?.artist;
    let named = || {
        let name = entry.file()?.file_stem()?.to_str()?;
        let mut parts = name.rsplit_once(" - ")?.0.split(" - ");
        parts.find(|part| part.contains(char::is_alphabetic)).map(String::from)
    };
    entry.artist.clone().or_else(tagged).or_else(named)
}
