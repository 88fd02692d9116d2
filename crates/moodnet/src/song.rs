use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use moodnet_audio::{AudioFeatures, AudioProfile, Clips, Reading, SAMPLE_RATE_HZ, Source};
use moodnet_lyrics::{Found, Lyrics, LyricsFinder, is_lyrics_file};

use crate::model::Sides;
use crate::separator::Separator;
use crate::{Error, Model, contain_panic};

/// Where a song's lyrics come from.
#[derive(Clone, Debug, Default)]
pub enum LyricsChoice {
    /// A file named like the song, or its tags.
    #[default]
    Find,
    /// This file.
    File(PathBuf),
    /// Nowhere: only the audio counts.
    None,
}

/// A song's audio, reduced to features, and its lyrics.
#[derive(Clone, Debug, Default)]
pub struct Song {
    /// The file that it was read from, if any.
    pub path: PathBuf,
    /// Its audio, unless it is lyrics alone.
    pub audio: Option<AudioProfile>,
    /// Its lyrics, if it has any.
    pub lyrics: Option<Lyrics>,
    /// Why lyrics are missing or were passed over.
    pub notes: Vec<String>,
    /// Whether its segments kept their samples, for a pretrained encoder.
    pub has_sound: bool,
    /// Its embeddings by the encoders of the model that will analyse it, if they are known already.
    pub embeddings: Sides<Vec<f32>>,
}

impl Song {
    /// Reads an audio file with its lyrics, or a lyrics file alone, for the built-in model or
    /// another that takes descriptors.
    pub fn read(path: &Path, lyrics: &LyricsChoice) -> Result<Self, Error> {
        Self::read_with(path, (AudioFeatures::Descriptors, false), lyrics, &LyricsFinder::default())
    }

    /// The same, with the audio features that `model` takes.
    pub fn read_for(model: &Model, path: &Path, lyrics: &LyricsChoice) -> Result<Self, Error> {
        Self::read_with(path, model.hearing(), lyrics, &LyricsFinder::default())
    }

    /// The audio of a stretch of a file, in seconds, without lyrics.
    pub fn read_part(model: &Model, path: &Path, seconds: Range<f64>) -> Result<Self, Error> {
        let ((features, has_sound), times) = (model.hearing(), (&[seconds.start][..], seconds.end));
        let audio = read_audio_parts(path, features, has_sound, times, &|_, audio| audio)?.pop();
        Ok(Self { path: path.to_owned(), audio, has_sound, ..Self::default() })
    }

    /// A song that is only these lyrics: plain text, LRC or SRT.
    pub fn from_lyrics(text: &str) -> Result<Self, Error> {
        Ok(Self { lyrics: Some(Lyrics::parse(text, "text")?), ..Self::default() })
    }

    pub(crate) fn read_with(
        path: &Path,
        (features, has_sound): (AudioFeatures, bool),
        choice: &LyricsChoice,
        finder: &LyricsFinder,
    ) -> Result<Self, Error> {
        let read_lyrics =
            |path: &Path| Lyrics::read(path).map_err(|error| Error::file(path, error));
        let mut song = Self { path: path.to_owned(), has_sound, ..Self::default() };
        if is_lyrics_file(path) {
            if matches!(choice, LyricsChoice::None) {
                return Err(Error::file(path, "this is a lyrics file, and lyrics are turned off"));
            }
            song.lyrics = Some(read_lyrics(path)?);
            return Ok(song);
        }
        song.audio = Some(read_audio(path, features, has_sound)?);
        match choice {
            LyricsChoice::File(file) => song.lyrics = Some(read_lyrics(file)?),
            LyricsChoice::None => song.notes.push("lyrics are turned off".into()),
            LyricsChoice::Find => song.find_lyrics(finder),
        }
        Ok(song)
    }

    /// Takes the lyrics that lie beside its file or in its tags.
    pub fn find_lyrics(&mut self, finder: &LyricsFinder) {
        let found = contain_panic(&self.path, || Ok(finder.find(&self.path)));
        let unreadable =
            |_| Found { lyrics: None, notes: vec!["the tags could not be read".into()] };
        Found { lyrics: self.lyrics, notes: self.notes } = found.unwrap_or_else(unreadable);
        if self.lyrics.is_none() && self.notes.is_empty() {
            self.notes.push("no lyrics were found".into());
        }
    }
}

/// Decodes a file and reduces it to these features, separating its voice where they ask for that.
/// With `keeps_sound`, segments keep their samples too.
pub fn read_audio(
    path: &Path,
    features: AudioFeatures,
    keeps_sound: bool,
) -> Result<AudioProfile, Error> {
    Ok(read_audio_parts(path, features, keeps_sound, (&[0.0], f64::INFINITY), &|_, profile| {
        profile
    })?
    .remove(0))
}

/// The same for each part of the file, as [`Reading::parts`] gives them.
pub fn read_audio_parts<T>(
    path: &Path,
    features: AudioFeatures,
    keeps_sound: bool,
    times: (&[f64], f64),
    take: &dyn Fn(usize, AudioProfile) -> T,
) -> Result<Vec<T>, Error> {
    contain_panic(path, || {
        let failure = OnceCell::new();
        let isolate = |clip: &mut [f32]| {
            let AudioFeatures::Clips(Clips {
                source: source @ (Source::Voice | Source::Backing),
                ..
            }) = features
            else {
                return;
            };
            match Separator::builtin().voice(&[clip], SAMPLE_RATE_HZ) {
                Ok(voice) if source == Source::Voice => clip.copy_from_slice(&voice[0]),
                Ok(voice) => {
                    clip.iter_mut().zip(&voice[0]).for_each(|(sample, voice)| *sample -= voice);
                }
                Err(error) => _ = failure.set(error),
            }
        };
        let parts = Reading { features, keeps_sound, isolate: &isolate }
            .parts(path, times, take)
            .map_err(|cause| Error::audio(path, cause))?;
        failure.into_inner().map_or(Ok(parts), |error| Err(Error::file(path, error)))
    })
}
