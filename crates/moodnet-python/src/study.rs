//! `train` and `evaluate`.

use std::borrow::Cow;

use moodnet::{LabelKind, Notice};
use moodnet_train::{DatasetOptions, Evaluation, Methods, Observer, Study};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::convert::{Json, Paths, UserPath, variant};
use crate::job::{Job, Link};
use crate::model::Model;

/// The options that mean something when a trained model is scored.
const MODEL_OPTIONS: [&str; 7] =
    ["labels", "seed", "media", "top_tags", "cache", "jobs", "progress"];

/// Trains a model on CSV files or folders of labelled songs. Its scores are in its `provenance`.
///
/// The options are the command's: labels, word_vectors, settings, epochs, seed, split, import_folds,
/// folds, repeats, media, top_tags, cache, device and jobs; and progress.
#[pyfunction]
#[pyo3(signature = (datasets, *, recipe = UserPath("builtin".into()), **options))]
#[expect(clippy::doc_markdown, reason = "Python's help shows this text")]
pub fn train(
    py: Python<'_>,
    datasets: Paths,
    recipe: UserPath,
    options: Option<Bound<'_, PyDict>>,
) -> PyResult<Model> {
    let (study, job) = study(datasets, options.as_ref())?;
    let recipe = recipe.0.to_string_lossy().into_owned();
    job.run(py, move |link| {
        let trained = study.train(&recipe, link)?;
        // A file holds some weights in fewer bits, and saving must not change the answers.
        let model = moodnet::Model::from_bytes(&trained.model.to_bytes()?, "trained")?;
        trained.delete_checkpoints();
        Ok(Model::placed(Cow::Owned(model), study.device, link)?)
    })
}

/// Scores recipes by artist-grouped cross-validation, or a trained model.
///
/// Gives a dict for each recipe and file of predictions, as the command prints it in JSON. The
/// options are those of `train`.
#[pyfunction]
#[pyo3(signature = (datasets, *, recipe = None, model = None, predictions = None, songs_per_label = None, export_folds = None, **options))]
pub fn evaluate<'py>(
    datasets: Bound<'py, PyAny>,
    recipe: Option<Paths>,
    model: Option<Bound<'py, PyAny>>,
    predictions: Option<Paths>,
    songs_per_label: Option<usize>,
    export_folds: Option<UserPath>,
    options: Option<Bound<'py, PyDict>>,
) -> PyResult<Vec<Json>> {
    let py = datasets.py();
    let (study, job) = study(datasets.extract()?, options.as_ref())?;
    if model.is_some() {
        let has_methods = recipe.is_some()
            || predictions.is_some()
            || songs_per_label.is_some()
            || export_folds.is_some();
        let mut given = options.iter().flatten().filter(|(_, value)| !value.is_none());
        if has_methods || given.any(|(name, _)| !MODEL_OPTIONS.contains(&name.to_string().as_str()))
        {
            let known = MODEL_OPTIONS.join(", ");
            return Err(PyValueError::new_err(format!(
                "a trained model is scored as it is, and goes only with {known}"
            )));
        }
        let model = Model::given(py, model, "builtin")?;
        return job.run(py, move |link| Ok(results(&[study.score(&model, link)?.1], link)));
    }
    let recipes = recipe.map_or_else(|| vec!["builtin".into()], |paths| paths.0);
    let methods = Methods {
        recipes: recipes.iter().map(|name| name.to_string_lossy().into_owned()).collect(),
        predictions: predictions.unwrap_or_default().0,
        songs_per_label,
        export_folds: export_folds.map(|path| path.0),
    };
    let evaluations =
        job.run(py, move |link| Ok(results(&study.evaluate(&methods, link)?.1, link)))?;
    if evaluations.is_empty() {
        return Err(PyRuntimeError::new_err("nothing could be scored; the warnings say why"));
    }
    Ok(evaluations)
}

/// Their notes are warnings too, since a data frame of the scores would hide them.
fn results(evaluations: &[Evaluation], link: &Link) -> Vec<Json> {
    for note in evaluations.iter().flat_map(|evaluation| &evaluation.notes) {
        link.notice(Notice::Warning(note));
    }
    evaluations.iter().map(Json::of).collect()
}

fn study<'py>(
    datasets: Paths,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<(Study, Job<'py>)> {
    let (mut study, mut job) = (Study::new(datasets.0), Job::default());
    for (name, value) in options.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        let path = || value.extract().map(|UserPath(path)| Some(path));
        match name.extract::<String>()?.as_str() {
            "labels" => {
                let DatasetOptions { label_sets, kinds, .. } =
                    DatasetOptions::of_labels(&labels(&value)?);
                (study.options.label_sets, study.options.kinds) = (label_sets, kinds);
            }
            "word_vectors" => study.word_vectors = path()?,
            "settings" => study.settings = settings(value.cast()?)?,
            "epochs" => study.epochs = value.extract()?,
            "seed" => study.seed = value.extract()?,
            "split" => study.split = Some(variant("split", &value.extract::<String>()?)?),
            "import_folds" => study.import_folds = path()?,
            "folds" => study.folds = value.extract()?,
            "repeats" => study.repeats = value.extract()?,
            "media" => study.options.media = path()?,
            "top_tags" => study.options.top_tags = value.extract()?,
            "cache" => study.cache = path()?,
            "device" => study.device = variant("device", &value.extract::<String>()?)?,
            "jobs" => job.threads = value.extract()?,
            "progress" => job.progress = Some(value),
            other => {
                return Err(PyTypeError::new_err(format!("unexpected keyword argument '{other}'")));
            }
        }
    }
    Ok((study, job))
}

/// A name, a list of names, or a dict of names and kinds.
fn labels(value: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Option<LabelKind>)>> {
    if value.is_instance_of::<PyString>() {
        return Ok(vec![(value.extract()?, None)]);
    }
    let label = |name: PyResult<Bound<'_, PyAny>>| {
        let name: String = name?.extract()?;
        let kind: Option<String> =
            if value.is_instance_of::<PyDict>() { value.get_item(&name)?.extract()? } else { None };
        Ok((name, kind.map(|kind| variant("labels", &kind)).transpose()?))
    };
    value.try_iter()?.map(label).collect()
}

/// TOML spells numbers, booleans, text and lists as JSON does.
fn settings(values: &Bound<'_, PyDict>) -> PyResult<Vec<String>> {
    let py = values.py();
    let keywords = PyDict::new(py);
    keywords.set_item("ensure_ascii", false)?;
    keywords.set_item("default", py.import("os")?.getattr("fspath")?)?;
    let spell = py.import("json")?.getattr("dumps")?;
    let setting = |(key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let is_numpy = value.hasattr("tolist")?;
        let value = if is_numpy { value.call_method0("tolist")? } else { value };
        Ok(format!("{key}={}", spell.call((value,), Some(&keywords))?))
    };
    values.iter().map(setting).collect()
}
