//! `moodnet.Model`.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use moodnet::{DeviceChoice, Error};
use moodnet_train::Observer;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDict};

use crate::convert::{Json, UserPath, variant};
use crate::errors::Failure;
use crate::job::{Job, Link};

/// A loaded model: "builtin", "large", or the path of a model file. It can be pickled.
#[pyclass(frozen, module = "moodnet")]
#[derive(Clone)]
pub struct Model {
    loaded: Arc<Cow<'static, moodnet::Model>>,
    device: DeviceChoice,
}

impl std::ops::Deref for Model {
    type Target = moodnet::Model;

    fn deref(&self) -> &moodnet::Model {
        &self.loaded
    }
}

impl Model {
    pub fn placed(
        model: Cow<'static, moodnet::Model>,
        device: DeviceChoice,
        link: &Link,
    ) -> Result<Self, Error> {
        let loaded = device.place(model, &|notice| link.notice(notice))?;
        Ok(Self { loaded: Arc::new(loaded), device })
    }

    fn load(py: Python<'_>, name: PathBuf, device: DeviceChoice) -> PyResult<Self> {
        Job::SINGLE
            .run(py, move |link| Ok(Self::placed(moodnet::Model::named(&name)?, device, link)?))
    }

    /// The `model` argument of a function: a `Model`, a name, or else the default.
    pub fn given(py: Python<'_>, model: Option<Bound<'_, PyAny>>, default: &str) -> PyResult<Self> {
        let name = match &model {
            Some(model) if model.is_instance_of::<Self>() => {
                return Ok(model.cast::<Self>()?.get().clone());
            }
            Some(name) => name.extract::<UserPath>()?.0,
            None => default.into(),
        };
        Self::load(py, name, DeviceChoice::Auto)
    }

    pub fn job_for_one_song(&self, jobs: Option<usize>) -> Job<'static> {
        Job { is_serial: !self.classifier.has_network(), ..Job::serial(jobs) }
    }
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (name = UserPath("builtin".into()), *, device = "auto"))]
    fn new(py: Python<'_>, name: UserPath, device: &str) -> PyResult<Self> {
        Self::load(py, name.0, variant("device", device)?)
    }

    /// What results call it.
    #[getter]
    fn name(&self) -> &str {
        &self.loaded.name
    }

    /// The labels of each label set.
    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.heads.iter().map(|head| (&head.name, &head.classes)).into_py_dict(py)
    }

    /// The kind of each label set: "one", "many" or "number".
    #[getter]
    fn kinds<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.heads.iter().map(|head| (&head.name, head.kind.name())).into_py_dict(py)
    }

    /// Its recipe, seed and data and, under "evaluation", its measured scores.
    #[getter]
    fn provenance(&self) -> Json {
        Json::of(&self.loaded.provenance)
    }

    /// Writes the model file. It replaces an earlier model, and no other kind of file.
    fn save(&self, py: Python<'_>, path: UserPath) -> PyResult<()> {
        let save =
            || moodnet::Model::check_destination(&path.0).and_then(|()| self.loaded.save(&path.0));
        Ok(py.detach(save).map_err(Failure::from)?)
    }

    fn __repr__(&self) -> String {
        format!("moodnet.Model({:?})", self.loaded.name)
    }

    /// A pickle holds the model file, so that it needs no other, and opens in later versions.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<impl IntoPyObject<'py> + use<'py>> {
        let file = py.detach(|| self.to_bytes()).map_err(Failure::from)?;
        let state = (PyBytes::new(py, &file), self.loaded.name.clone(), Json::of(&self.device));
        Ok((py.get_type::<Self>().getattr("_restore")?, state))
    }

    #[classmethod]
    #[pyo3(name = "_restore")]
    fn restore(
        class: &Bound<'_, pyo3::types::PyType>,
        file: &[u8],
        name: String,
        device: &str,
    ) -> PyResult<Self> {
        let (file, device) = (file.to_vec(), variant("device", device)?);
        Job::SINGLE.run(class.py(), move |link| {
            Ok(Self::placed(Cow::Owned(moodnet::Model::from_bytes(&file, &name)?), device, link)?)
        })
    }
}
