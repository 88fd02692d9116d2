//! `analyze`, `analyze_files` and `analyze_table`.

use moodnet::table::{Cell, ColumnKind, Table};
use moodnet::{Analysis, AnalyzeOptions, expand_inputs};
use moodnet_train::Observer;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{Json, Paths};
use crate::errors::Failure;
use crate::job::{Job, Link};
use crate::model::Model;
use crate::sound::{SongInput, find_lyrics, succeeded};

/// Tells one song's mood, as the dict that the command prints as JSON.
///
/// `audio` is a path, the bytes of a file, or an array with its `sample_rate`. `lyrics` is their
/// text, a Path, or False for none; by default they are found beside the file or in its tags.
#[pyfunction]
#[pyo3(signature = (audio = None, *, lyrics = None, sample_rate = None, model = None, timeline = false, jobs = None))]
pub fn analyze(
    py: Python<'_>,
    audio: Option<Bound<'_, PyAny>>,
    lyrics: Option<Bound<'_, PyAny>>,
    sample_rate: Option<f64>,
    model: Option<Bound<'_, PyAny>>,
    timeline: bool,
    jobs: Option<usize>,
) -> PyResult<Json> {
    let ((input, _scratch), model) =
        (SongInput::new(audio, lyrics, sample_rate)?, Model::given(py, model, "builtin")?);
    model.job_for_one_song(jobs).run(py, move |link| {
        Ok(Json::of(&succeeded(model.analyze(&input.read(&model, link)?, timeline))?))
    })
}

/// Analyses files and folders in parallel, and gives a dict like that of `analyze` for each song.
///
/// A bad file gets the status "error". `progress` is called with a stage, the steps done and all steps.
#[pyfunction]
#[pyo3(signature = (paths, *, lyrics = true, model = None, timeline = false, jobs = None, progress = None))]
pub fn analyze_files(
    py: Python<'_>,
    paths: Paths,
    lyrics: bool,
    model: Option<Bound<'_, PyAny>>,
    timeline: bool,
    jobs: Option<usize>,
    progress: Option<Bound<'_, PyAny>>,
) -> PyResult<Vec<Json>> {
    let model = Model::given(py, model, "builtin")?;
    let options = AnalyzeOptions { lyrics: find_lyrics(lyrics), timeline };
    Job { threads: jobs, progress, is_serial: false }.run(py, move |link| {
        let mut results = Vec::new();
        for_each(&model, &paths, &options, link, |analysis| results.push(Json::of(analysis)))?;
        Ok(results)
    })
}

/// The same as a dict of columns, for `pandas.DataFrame`. They are those of the command's Parquet.
#[pyfunction]
#[pyo3(signature = (paths, *, lyrics = true, model = None, timeline = false, jobs = None, progress = None))]
pub fn analyze_table<'py>(
    py: Python<'py>,
    paths: Paths,
    lyrics: bool,
    model: Option<Bound<'_, PyAny>>,
    timeline: bool,
    jobs: Option<usize>,
    progress: Option<Bound<'_, PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let model = Model::given(py, model, "builtin")?;
    let options = AnalyzeOptions { lyrics: find_lyrics(lyrics), timeline };
    let columns = Job { threads: jobs, progress, is_serial: false }.run(py, move |link| {
        let table = Table::new(&model, timeline);
        let mut columns: Vec<(String, Column)> =
            table.columns().iter().map(|(name, kind)| (name.clone(), Column::new(*kind))).collect();
        for_each(&model, &paths, &options, link, |analysis| {
            for row in table.rows(analysis) {
                columns.iter_mut().zip(row).for_each(|((_, column), cell)| column.push(cell));
            }
        })?;
        Ok(columns)
    })?;
    let table = PyDict::new(py);
    for (name, column) in columns {
        match column {
            Column::Text(cells) => table.set_item(name, cells),
            Column::Double(cells) => table.set_item(name, cells.into_pyarray(py)),
            Column::Single(cells) => table.set_item(name, cells.into_pyarray(py)),
        }?;
    }
    Ok(table)
}

fn for_each(
    model: &Model,
    paths: &Paths,
    options: &AnalyzeOptions,
    link: &Link,
    mut take: impl FnMut(&Analysis),
) -> Result<(), Failure> {
    let (inputs, mut done) = (expand_inputs(&paths.0), 0);
    model.fetch_encoders_for(&inputs, &options.lyrics, &link.downloads())?;
    _ = model.analyze_files(&inputs, options, |analysis| {
        take(&analysis);
        done += 1;
        link.step("Analysing", done, inputs.len() as u64)
    });
    Ok(())
}

enum Column {
    Text(Vec<Option<String>>),
    Double(Vec<f64>),
    Single(Vec<f32>),
}

impl Column {
    fn new(kind: ColumnKind) -> Self {
        match kind {
            ColumnKind::Text => Self::Text(Vec::new()),
            ColumnKind::Seconds => Self::Double(Vec::new()),
            ColumnKind::Score | ColumnKind::Quantity => Self::Single(Vec::new()),
        }
    }

    fn push(&mut self, cell: Cell) {
        match self {
            Self::Text(cells) => cells.push(cell.into_text()),
            Self::Double(cells) => cells.push(cell.into_number().unwrap_or(f64::NAN)),
            Self::Single(cells) => cells.push(cell.into_number().unwrap_or(f64::NAN) as f32),
        }
    }
}
