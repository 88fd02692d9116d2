use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use moodnet_audio::{AudioFeatures, AudioProfile, Clips, SAMPLE_RATE_HZ, Source};
use moodnet_lyrics::{Found, Lyrics, LyricsFinder, is_lyrics_file};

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
            LyricsChoice::Find => {
                let found = contain_panic(path, || Ok(finder.find(path)));
                let unreadable =
                    |_| Found { lyrics: None, notes: vec!["the tags could not be read".into()] };
                Found { lyrics: song.lyrics, notes: song.notes } = found.unwrap_or_else(unreadable);
                if song.lyrics.is_none() && song.notes.is_empty() {
                    song.notes.push("no lyrics were found".into());
                }
            }
        }
        Ok(song)
    }
}

/// Decodes a file and reduces it to these features, separating its voice where they ask for that.
/// With `keeps_sound`, segments keep their samples too.
pub fn read_audio(
    path: &Path,
    features: AudioFeatures,
    keeps_sound: bool,
) -> Result<AudioProfile, Error> {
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
        let profile = AudioProfile::read_through(path, features, keeps_sound, &isolate)
            .map_err(|error| Error::file(path, error))?;
        failure.into_inner().map_or(Ok(profile), |error| Err(Error::file(path, error)))
    })
}
