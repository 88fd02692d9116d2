//! The `audio` and `lyrics` arguments.

use std::path::{Path, PathBuf};

use moodnet::model::Modality;
use moodnet::{Analysis, Audio, Error, Hub, LyricsChoice, Song, is_lyrics_file};
use moodnet_train::Observer;
use numpy::{PyArrayDescrMethods, PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyMemoryView, PyString};

use crate::convert::{UserPath, is_path};
use crate::errors::Failure;
use crate::job::Link;

const BYTES_NAME: &str = "<bytes>";
const MAX_CHANNELS: usize = 32;

/// Where an array has its channels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Flat,
    ChannelsFirst,
    ChannelsLast,
}

/// Deletes a [`Sound::Bytes`] file. The caller keeps it, since work that is left behind may never end.
pub type Scratch = Option<tempfile::TempDir>;

pub enum Sound {
    File(PathBuf),
    /// A temporary file of the bytes, which is what ffmpeg and the readers of tags take.
    Bytes(PathBuf),
    Samples {
        channels: Vec<Vec<f32>>,
        rate_hz: u32,
        layout: Layout,
    },
}

impl Sound {
    pub fn new(audio: &Bound<'_, PyAny>, sample_rate: Option<f64>) -> PyResult<(Self, Scratch)> {
        let is_bytes = audio.is_instance_of::<PyBytes>()
            || audio.is_instance_of::<PyByteArray>()
            || audio.is_instance_of::<PyMemoryView>();
        match (is_bytes || is_path(audio)?, sample_rate) {
            (true, Some(_)) => {
                Err(PyValueError::new_err("sample_rate goes with an array; a file has its own"))
            }
            (true, None) if is_bytes => {
                let bytes = audio.py().get_type::<PyBytes>().call1((audio,))?;
                let (bytes, folder): (&[u8], _) = (bytes.extract()?, tempfile::tempdir()?);
                let file = folder.path().join("audio");
                audio.py().detach(|| std::fs::write(&file, bytes))?;
                Ok((Self::Bytes(file), Some(folder)))
            }
            (true, None) => Ok((Self::File(audio.extract::<UserPath>()?.0), None)),
            (false, Some(rate_hz)) => Ok((Self::of_array(audio, rate_hz.round() as u32)?, None)),
            (false, None) => Err(PyTypeError::new_err(
                "audio must be a path, the bytes of a file, or an array with its sample_rate",
            )),
        }
    }

    fn of_array(audio: &Bound<'_, PyAny>, rate_hz: u32) -> PyResult<Self> {
        let numpy = audio.py().import("numpy")?;
        let array = numpy.call_method1("asarray", (audio,))?.cast_into::<PyUntypedArray>()?;
        let (zero, full_scale) = match (array.dtype().kind(), array.dtype().itemsize()) {
            (b'f', _) => (0.0, 1.0),
            (b'i', bytes @ (2 | 4)) => (0.0, (1_u64 << (8 * bytes - 1)) as f32),
            (b'u', 1) => (128.0, 128.0),
            _ => {
                let found = array.dtype();
                return Err(PyTypeError::new_err(format!(
                    "samples must be floats, int16, int32 or uint8, not {found}"
                )));
            }
        };
        let layout = match *array.shape() {
            [_] => Layout::Flat,
            [first, last] if first <= last.min(MAX_CHANNELS) => Layout::ChannelsFirst,
            [_, ..=MAX_CHANNELS] => Layout::ChannelsLast,
            ref shape => {
                return Err(PyValueError::new_err(format!(
                    "samples must have one axis, or a second for up to {MAX_CHANNELS} channels, not the shape {shape:?}"
                )));
            }
        };
        // Aligned, and in this machine's byte order.
        let floats = numpy.call_method1("require", (array, "float32", "A"))?;
        let floats: PyReadonlyArray2<'_, f32> =
            numpy.call_method1("atleast_2d", (floats,))?.extract()?;
        let view = if layout == Layout::ChannelsLast {
            floats.as_array().reversed_axes()
        } else {
            floats.as_array()
        };
        let channels = view
            .outer_iter()
            .map(|channel| channel.iter().map(|sample| (sample - zero) / full_scale).collect());
        Ok(Self::Samples { channels: channels.collect(), rate_hz, layout })
    }

    pub fn read<T>(&self, read: impl FnOnce(Audio<'_>) -> Result<T, Error>) -> Result<T, Failure> {
        let outcome = match self {
            Self::File(path) => read(path.into()),
            Self::Samples { channels, rate_hz, .. } => {
                read(Audio::Samples { channels, rate_hz: *rate_hz })
            }
            Self::Bytes(file) => {
                read(file.into()).map_err(|error| error.renamed(file, Path::new(BYTES_NAME)))
            }
        };
        Ok(outcome?)
    }
}

/// The arguments that make a [`Song`].
pub struct SongInput {
    sound: Option<Sound>,
    lyrics: LyricsChoice,
}

impl SongInput {
    pub fn new(
        audio: Option<Bound<'_, PyAny>>,
        lyrics: Option<Bound<'_, PyAny>>,
        sample_rate: Option<f64>,
    ) -> PyResult<(Self, Scratch)> {
        let (sound, scratch) =
            audio.map(|audio| Sound::new(&audio, sample_rate)).transpose()?.unzip();
        let lyrics = match lyrics {
            None => LyricsChoice::Find,
            Some(flag) if flag.is_instance_of::<PyBool>() => find_lyrics(flag.extract()?),
            Some(text) if text.is_instance_of::<PyString>() => LyricsChoice::Text(text.extract()?),
            Some(path) if is_path(&path)? => LyricsChoice::File(path.extract::<UserPath>()?.0),
            Some(other) => {
                return Err(PyTypeError::new_err(format!(
                    "lyrics must be a str, a Path, False or None, not {other:?}"
                )));
            }
        };
        let mistake = match (sound, lyrics) {
            (_, LyricsChoice::Text(text))
                if !text.contains('\n') && is_lyrics_file(Path::new(&text)) =>
            {
                "a str is taken for the lyrics themselves; give their file as a pathlib.Path"
            }
            (Some(Sound::File(path)), LyricsChoice::Text(_) | LyricsChoice::File(_))
                if is_lyrics_file(&path) =>
            {
                "lyrics go with audio, and not with another lyrics file"
            }
            (None, LyricsChoice::Find | LyricsChoice::None) => "give audio, lyrics or both",
            (sound, lyrics) => return Ok((Self { sound, lyrics }, scratch.flatten())),
        };
        Err(PyValueError::new_err(mistake))
    }

    /// Reads the song, and fetches the encoders for the sides that it has.
    pub fn read(&self, model: &moodnet::Model, link: &Link) -> Result<Song, Failure> {
        let mut song = match (&self.sound, &self.lyrics) {
            (Some(sound), lyrics) => sound.read(|audio| Song::read_for(model, audio, lyrics))?,
            (None, lyrics) => Song::of_lyrics(lyrics)?,
        };
        if let Some(Sound::Bytes(_)) = self.sound {
            song.path = BYTES_NAME.into();
        }
        let sides =
            [(song.audio.is_some(), Modality::Audio), (song.lyrics.is_some(), Modality::Lyrics)];
        let sides: Vec<Modality> =
            sides.into_iter().filter_map(|(has, side)| has.then_some(side)).collect();
        model.fetch_encoders(&sides, &Hub::from_env(), &link.downloads())?;
        Ok(song)
    }
}

pub fn find_lyrics(is_wanted: bool) -> LyricsChoice {
    if is_wanted { LyricsChoice::Find } else { LyricsChoice::None }
}

/// One song's failure is an exception, where in a batch it is a row.
pub fn succeeded(analysis: Analysis) -> Result<Analysis, Failure> {
    match analysis.error {
        Some(message) => Err(Failure(PyValueError::new_err(message))),
        None => Ok(analysis),
    }
}
