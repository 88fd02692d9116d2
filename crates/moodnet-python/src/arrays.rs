//! Spectrograms, descriptors, embeddings and stems, as arrays.

use moodnet::separator::{Separator, Stems};
use moodnet::{DeviceChoice, Error, Notice, contain_panic, read_descriptors};
use moodnet_audio::Spectrogram;
use moodnet_train::Observer;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::convert::{UserPath, variant};
use crate::job::Job;
use crate::model::Model;
use crate::sound::{Layout, SongInput, Sound, succeeded};

/// The log-mel spectrogram in decibels: 96 bands by frames, 256 samples apart at 12 kHz.
#[pyfunction]
#[pyo3(signature = (audio, *, sample_rate = None, jobs = None))]
pub fn spectrogram(
    audio: Bound<'_, PyAny>,
    sample_rate: Option<f64>,
    jobs: Option<usize>,
) -> PyResult<Bound<'_, PyArray2<f32>>> {
    let (sound, _scratch) = Sound::new(&audio, sample_rate)?;
    let levels = Job::serial(jobs).run(audio.py(), move |_| {
        sound.read(|audio| {
            let name = audio.name();
            contain_panic(name, || {
                Spectrogram::read(audio).map_err(|cause| Error::audio(name, cause))
            })
        })
    })?;
    Ok(levels.into_pyarray(audio.py()))
}

/// The song's descriptors, in the order of `DESCRIPTOR_NAMES`.
#[pyfunction]
#[pyo3(signature = (audio, *, sample_rate = None, jobs = None))]
pub fn descriptors(
    audio: Bound<'_, PyAny>,
    sample_rate: Option<f64>,
    jobs: Option<usize>,
) -> PyResult<Bound<'_, PyArray1<f32>>> {
    let (sound, _scratch) = Sound::new(&audio, sample_rate)?;
    let values =
        Job::serial(jobs).run(audio.py(), move |_| sound.read(|audio| read_descriptors(audio)))?;
    Ok(values.into_pyarray(audio.py()))
}

/// The song's embeddings by a model's encoders, under "audio" and "lyrics". A missing side is None.
///
/// The default model is "large", whose encoders are downloaded on first use.
#[pyfunction]
#[pyo3(signature = (audio = None, *, lyrics = None, sample_rate = None, model = None, jobs = None))]
pub fn embeddings<'py>(
    py: Python<'py>,
    audio: Option<Bound<'_, PyAny>>,
    lyrics: Option<Bound<'_, PyAny>>,
    sample_rate: Option<f64>,
    model: Option<Bound<'_, PyAny>>,
    jobs: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let ((input, _scratch), model) =
        (SongInput::new(audio, lyrics, sample_rate)?, Model::given(py, model, "large")?);
    if model.embedders().is_empty() {
        return Err(PyValueError::new_err(format!(
            "{} has no pretrained encoder; use the model large",
            model.name
        )));
    }
    let sides = model.job_for_one_song(jobs).run(py, move |link| {
        let mut song = input.read(&model, link)?;
        succeeded(model.analyze_and_embed(&mut song))?;
        Ok(song.embeddings)
    })?;
    let arrays = sides.filter_map(|values| (!values.is_empty()).then(|| values.into_pyarray(py)));
    ["audio", "lyrics"].into_iter().zip(arrays.both()).into_py_dict(py)
}

/// Parts a song into `(voice, backing, sample_rate)`. The two add up to the song.
///
/// They are laid out like an array that was given; from a file, as (samples,) or (2, samples).
#[pyfunction]
#[pyo3(signature = (audio, *, sample_rate = None, separator = None, device = "auto", jobs = None))]
pub fn separate<'py>(
    audio: Bound<'py, PyAny>,
    sample_rate: Option<f64>,
    separator: Option<UserPath>,
    device: &str,
    jobs: Option<usize>,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>, u32)> {
    let (py, (sound, _scratch)) = (audio.py(), Sound::new(&audio, sample_rate)?);
    let device: DeviceChoice = variant("device", device)?;
    let given = if let Sound::Samples { layout, .. } = sound { Some(layout) } else { None };
    let Stems { rate_hz, channels, voice, backing, .. } = Job { threads: jobs, ..Job::default() }
        .run(py, move |link| {
        let own = separator.map(|path| Separator::load(&path.0)).transpose()?;
        let separator = own.as_ref().unwrap_or_else(|| Separator::builtin());
        let separator = separator.on(device.open(true, &|notice| link.notice(notice))?)?;
        let stems = sound.read(|audio| separator.stems(audio))?;
        stems.notes.iter().for_each(|note| link.notice(Notice::Warning(note)));
        Ok(stems)
    })?;
    let shaped = |samples: Vec<f32>| -> PyResult<Bound<'py, PyAny>> {
        let (frames, flat) = (samples.len() / channels, samples.into_pyarray(py));
        match given.unwrap_or(if channels == 1 { Layout::Flat } else { Layout::ChannelsFirst }) {
            Layout::Flat => Ok(flat.into_any()),
            Layout::ChannelsFirst => Ok(flat.reshape([frames, channels])?.transpose()?.into_any()),
            Layout::ChannelsLast => Ok(flat.reshape([frames, channels])?.into_any()),
        }
    };
    Ok((shaped(voice)?, shaped(backing)?, rate_hz))
}
