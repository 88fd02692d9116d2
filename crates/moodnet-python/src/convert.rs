//! Paths, names and JSON, to and from Python.

use std::path::PathBuf;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use serde::de::{DeserializeOwned, IntoDeserializer};

/// A `str` or a path object, in which `~` is the home folder.
pub struct UserPath(pub PathBuf);

impl FromPyObject<'_, '_> for UserPath {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        value.py().import("os.path")?.call_method1("expanduser", (value,))?.extract().map(Self)
    }
}

/// One path, or any iterable of them.
#[derive(Default)]
pub struct Paths(pub Vec<PathBuf>);

impl FromPyObject<'_, '_> for Paths {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err("a path must be a str or a Path, not bytes"));
        }
        if value.hasattr("columns")? || value.is_instance_of::<PyDict>() {
            let advice =
                "give paths, not a table; take one column, or for training write it with to_csv";
            return Err(PyTypeError::new_err(advice));
        }
        if is_path(&value)? {
            return Ok(Self(vec![value.extract::<UserPath>()?.0]));
        }
        value
            .try_iter()?
            .map(|path| Ok(path?.extract::<UserPath>()?.0))
            .collect::<PyResult<_>>()
            .map(Self)
    }
}

pub fn is_path(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(value.is_instance_of::<PyString>() || value.hasattr("__fspath__")?)
}

/// The variant of an enum that has this name.
pub fn variant<T: DeserializeOwned>(argument: &str, name: &str) -> PyResult<T> {
    T::deserialize(name.into_deserializer()).map_err(|error: serde::de::value::Error| {
        PyValueError::new_err(format!("{argument}: {error}"))
    })
}

/// JSON text, so that numbers have the very digits that the command prints.
pub struct Json(String);

impl Json {
    pub fn of(value: &impl serde::Serialize) -> Self {
        Self(serde_json::to_string(value).expect("the library's results have only text for keys"))
    }
}

impl<'py> IntoPyObject<'py> for Json {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        py.import("json")?.call_method1("loads", (self.0,))
    }
}
