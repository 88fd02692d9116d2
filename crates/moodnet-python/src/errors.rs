//! The library's errors as Python's own exceptions.

use std::io;
use std::path::Path;

use moodnet::Error;
use moodnet_audio::AudioError;
use moodnet_train::TrainError;
use pyo3::PyErr;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};

/// `?` makes one of any error that a job can have.
pub struct Failure(pub PyErr);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match &error {
            Error::Audio { cause: AudioError::Io(cause), .. } => {
                io::Error::new(cause.kind(), message).into()
            }
            Error::File { path, .. } => match unreadable(path) {
                Some(kind) => io::Error::new(kind, message).into(),
                None => PyValueError::new_err(message),
            },
            Error::Audio { .. } | Error::Recipe(_) | Error::Lyrics(_) => {
                PyValueError::new_err(message)
            }
            Error::Encoder(_) => PyOSError::new_err(message),
            Error::Network(_) | Error::Device(_) => PyRuntimeError::new_err(message),
        })
    }
}

impl From<TrainError> for Failure {
    fn from(error: TrainError) -> Self {
        match error {
            TrainError::Input(error) => error.into(),
            TrainError::Diverged(_) | TrainError::Cancelled => {
                Self(PyRuntimeError::new_err(error.to_string()))
            }
            _ => Self(PyValueError::new_err(error.to_string())),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(error.into())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// Why the system cannot give this file, if it is one and not a name such as `<bytes>`.
fn unreadable(path: &Path) -> Option<io::ErrorKind> {
    if path.as_os_str().as_encoded_bytes().starts_with(b"<") {
        return None;
    }
    // Opening a named pipe would block.
    let opened = path
        .metadata()
        .and_then(|found| found.is_file().then(|| std::fs::File::open(path)).transpose());
    opened.err().map(|error| error.kind())
}
