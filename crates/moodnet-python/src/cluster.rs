//! What `moodnet.ray` needs: the songs of a listing, and a Parquet file that is filled song by song.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use moodnet::model::Modality;
use moodnet::table::ParquetWriter;
use moodnet::{
    Analysis, AnalyzeOptions, Error, Hub, LyricsChoice, Song, expand_inputs, expand_listing,
};
use moodnet_lyrics::LyricsFinder;
use moodnet_train::Observer;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::job::Job;
use crate::model::Model;
use crate::sound::find_lyrics;

/// Each song of some files and folders, with the cause if it could not be listed. With `listing`,
/// the paths are folders that hold those files, and no disk is read.
#[pyfunction]
pub fn songs_in(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    listing: Option<Vec<PathBuf>>,
) -> PyResult<Vec<(OsString, Option<String>)>> {
    Job::SINGLE.run(py, move |_| {
        let inputs = match listing {
            Some(files) => paths.iter().flat_map(|folder| expand_listing(folder, &files)).collect(),
            None => expand_inputs(&paths),
        };
        let pair = |input| match input {
            Ok(song) => (PathBuf::into_os_string(song), None),
            Err((path, Error::File { cause, .. })) => (PathBuf::into_os_string(path), Some(cause)),
            Err((path, error)) => (path.into(), Some(error.to_string())),
        };
        Ok(inputs.into_iter().map(pair).collect())
    })
}

/// For each song, the files that may hold its lyrics: those of `listing`, or else those on the disk.
#[pyfunction]
pub fn lyrics_beside(
    py: Python<'_>,
    songs: Vec<PathBuf>,
    listing: Option<Vec<PathBuf>>,
) -> PyResult<Vec<Vec<OsString>>> {
    Job::SINGLE.run(py, move |_| {
        let finder = listing.map(LyricsFinder::among).unwrap_or_default();
        let beside =
            |song: &PathBuf| finder.beside(song).into_iter().flatten().map(Into::into).collect();
        Ok(songs.iter().map(beside).collect())
    })
}

/// The results of some songs, which any thread may add to.
#[pyclass(frozen, module = "moodnet._native")]
pub struct Part {
    model: Model,
    options: AnalyzeOptions,
    results: Mutex<Vec<Analysis>>,
}

#[pymethods]
impl Part {
    #[new]
    fn new(model: &Model, lyrics: bool, timeline: bool) -> Self {
        let options = AnalyzeOptions { lyrics: find_lyrics(lyrics), timeline };
        Self { model: model.clone(), options, results: Mutex::default() }
    }

    /// Raises if an encoder cannot be had, which would otherwise cost every song.
    fn fetch_encoders(&self, py: Python<'_>) -> PyResult<()> {
        let sides: &[Modality] = if self.reads_lyrics() {
            &[Modality::Audio, Modality::Lyrics]
        } else {
            &[Modality::Audio]
        };
        let model = self.model.clone();
        Job::SINGLE.run(py, move |link| {
            Ok(model.fetch_encoders(sides, &Hub::from_env(), &link.downloads())?)
        })
    }

    /// Analyses the file at `path`, which its row calls `name`.
    fn add_song(
        &self,
        py: Python<'_>,
        name: PathBuf,
        path: PathBuf,
        beside: Vec<PathBuf>,
    ) -> PyResult<()> {
        let lyrics =
            if self.reads_lyrics() { LyricsChoice::FindAmong(beside) } else { LyricsChoice::None };
        let (model, timeline) = (self.model.clone(), self.options.timeline);
        self.add(Job::SINGLE.run(py, move |_| {
            Ok(match Song::read_for(&model, &path, &lyrics) {
                Ok(song) => model.analyze(&Song { path: name, ..song }, timeline),
                Err(error) => model.failure(&name, &error.renamed(&path, &name)),
            })
        })?);
        Ok(())
    }

    fn add_failure(&self, name: PathBuf, cause: &str) {
        self.add(self.model.failure(&name, &Error::file(&name, cause)));
    }

    /// Takes the results so far, as a Parquet file in the order of their names, with the number of errors.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, usize)> {
        let mut results =
            std::mem::take(&mut *self.results.lock().unwrap_or_else(PoisonError::into_inner));
        let mut file = Vec::new();
        py.detach(|| {
            results.sort_by(|one, other| one.path.cmp(&other.path));
            let mut writer = ParquetWriter::new(&self.model, &self.options, &mut file)?;
            results.iter().try_for_each(|analysis| writer.write(analysis))?;
            writer.finish()
        })?;
        Ok((
            PyBytes::new(py, &file),
            results.iter().filter(|analysis| analysis.error.is_some()).count(),
        ))
    }
}

impl Part {
    fn reads_lyrics(&self) -> bool {
        !matches!(self.options.lyrics, LyricsChoice::None)
    }

    fn add(&self, analysis: Analysis) {
        self.results.lock().unwrap_or_else(PoisonError::into_inner).push(analysis);
    }
}
