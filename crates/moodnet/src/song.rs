use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use moodnet_audio::{
    Audio, AudioFeatures, AudioProfile, Clips, Reading, SAMPLE_RATE_HZ, Sound, Source,
    mean_descriptors,
};
use moodnet_lyrics::{Found, Lyrics, LyricsFinder, is_lyrics_file};

use crate::model::Sides;
use crate::separator::Separator;
use crate::{Error, Model, contain_panic, read_tags};

const NO_LYRICS: &str = "no lyrics were found";

/// Where a song's lyrics come from.
#[derive(Clone, Debug, Default)]
pub enum LyricsChoice {
    /// A file named like the song, or its tags.
    #[default]
    Find,
    /// The same, where these are all the files beside it. That spares listing its folder.
    FindAmong(Vec<PathBuf>),
    /// This file.
    File(PathBuf),
    /// This plain text, LRC or SRT.
    Text(String),
    /// Nowhere: only the audio counts.
    None,
}

impl LyricsChoice {
    pub(crate) fn finder(&self) -> LyricsFinder {
        match self {
            Self::FindAmong(files) => LyricsFinder::among(files.iter().cloned()),
            _ => LyricsFinder::default(),
        }
    }
}

/// A song's audio, reduced to features, and its lyrics.
#[derive(Clone, Debug, Default)]
pub struct Song {
    /// The file that it was read from, or a name such as `<lyrics>`.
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
    /// Reads audio with its lyrics, or a lyrics file alone, for the built-in model or another that
    /// takes descriptors.
    ///
    /// ```
    /// use moodnet::{Audio, LyricsChoice, Model, Song, Status};
    ///
    /// let hum = (0..80_000).map(|sample| (0.1 * sample as f32).sin()).collect();
    /// let samples = Audio::Samples { channels: &[hum], rate_hz: 16_000 };
    /// let song = Song::read(samples, &LyricsChoice::None)?;
    /// let analysis = Model::builtin().analyze(&song, false);
    /// assert_eq!((analysis.status, analysis.duration), (Status::Ok, Some(5.0)));
    /// # Ok::<(), moodnet::Error>(())
    /// ```
    pub fn read<'a>(audio: impl Into<Audio<'a>>, lyrics: &LyricsChoice) -> Result<Self, Error> {
        Self::read_with(audio.into(), (AudioFeatures::Descriptors, false), lyrics, &lyrics.finder())
    }

    /// The same, with the audio features that `model` takes.
    pub fn read_for<'a>(
        model: &Model,
        audio: impl Into<Audio<'a>>,
        lyrics: &LyricsChoice,
    ) -> Result<Self, Error> {
        Self::read_with(audio.into(), model.hearing(), lyrics, &lyrics.finder())
    }

    /// The audio of a stretch of a file, in seconds, without lyrics.
    pub fn read_part(model: &Model, path: &Path, seconds: Range<f64>) -> Result<Self, Error> {
        let ((features, has_sound), times) = (model.hearing(), (&[seconds.start][..], seconds.end));
        let audio = read_audio_parts(path, features, has_sound, times, &|_, audio| audio)?.pop();
        Ok(Self { path: path.to_owned(), audio, has_sound, ..Self::default() })
    }

    /// A song that is only these lyrics: plain text, LRC or SRT.
    pub fn from_lyrics(text: &str) -> Result<Self, Error> {
        Ok(Self {
            path: "<lyrics>".into(),
            lyrics: Some(Lyrics::parse(text, "text")?),
            ..Self::default()
        })
    }

    /// A song that is only the lyrics of this file or text. Any other choice gives an empty song.
    pub fn of_lyrics(choice: &LyricsChoice) -> Result<Self, Error> {
        match choice {
            LyricsChoice::Text(text) => Self::from_lyrics(text),
            LyricsChoice::File(path) => {
                let lyrics = Lyrics::read(path).map_err(|error| Error::file(path, error))?;
                Ok(Self { path: path.clone(), lyrics: Some(lyrics), ..Self::default() })
            }
            _ => Ok(Self::default()),
        }
    }

    pub(crate) fn read_with(
        audio: Audio<'_>,
        (features, has_sound): (AudioFeatures, bool),
        choice: &LyricsChoice,
        finder: &LyricsFinder,
    ) -> Result<Self, Error> {
        let path = audio.name();
        let mut song = Self { path: path.to_owned(), has_sound, ..Self::default() };
        if is_lyrics_file(path) {
            if matches!(choice, LyricsChoice::None) {
                return Err(Error::file(path, "this is a lyrics file, and lyrics are turned off"));
            }
            return Self::of_lyrics(&LyricsChoice::File(song.path));
        }
        song.audio = Some(read_audio(audio, features, has_sound)?);
        match choice {
            LyricsChoice::File(_) | LyricsChoice::Text(_) => {
                song.lyrics = Self::of_lyrics(choice)?.lyrics;
            }
            LyricsChoice::None => song.notes.push("lyrics are turned off".into()),
            _ if matches!(audio, Audio::Samples { .. }) => song.notes.push(NO_LYRICS.into()),
            LyricsChoice::Find | LyricsChoice::FindAmong(_) => song.find_lyrics(finder),
        }
        Ok(song)
    }

    /// Takes the lyrics that lie beside its file or in its tags.
    pub fn find_lyrics(&mut self, finder: &LyricsFinder) {
        let finder = finder.clone();
        let found = read_tags(&self.path, move |path| finder.find(path));
        let unreadable =
            |_| Found { lyrics: None, notes: vec!["the tags could not be read".into()] };
        Found { lyrics: self.lyrics, notes: self.notes } = found.unwrap_or_else(unreadable);
        if self.lyrics.is_none() && self.notes.is_empty() {
            self.notes.push(NO_LYRICS.into());
        }
    }
}

/// Decodes a file and reduces it to these features, separating its voice where they ask for that.
/// With `keeps_sound`, segments keep their samples too.
pub fn read_audio<'a>(
    audio: impl Into<Audio<'a>>,
    features: AudioFeatures,
    keeps_sound: bool,
) -> Result<AudioProfile, Error> {
    Ok(read_audio_parts(audio, features, keeps_sound, (&[0.0], f64::INFINITY), &|_, profile| {
        profile
    })?
    .remove(0))
}

/// The same for each part of the file, as [`Reading::parts`] gives them.
pub fn read_audio_parts<'a, T>(
    audio: impl Into<Audio<'a>>,
    features: AudioFeatures,
    keeps_sound: bool,
    times: (&[f64], f64),
    take: &dyn Fn(usize, AudioProfile) -> T,
) -> Result<Vec<T>, Error> {
    let audio = audio.into();
    let path = audio.name();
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
            .parts(audio, times, take)
            .map_err(|cause| Error::audio(path, cause))?;
        failure.into_inner().map_or(Ok(parts), |error| Err(Error::file(path, error)))
    })
}

/// The mean of the audio's descriptors, in the order of [`moodnet_audio::descriptor_names`].
pub fn read_descriptors<'a>(audio: impl Into<Audio<'a>>) -> Result<Vec<f32>, Error> {
    let audio = audio.into();
    match read_audio(audio, AudioFeatures::Descriptors, false)?.sound {
        Sound::Segments(segments) => Ok(mean_descriptors(&segments)),
        _ => Err(Error::file(
            audio.name(),
            "it is silent or under 3 s long, so it has no descriptors",
        )),
    }
}
