//! `moodnet._native`: conversions between Python and the library. `_native.pyi` has the types.
#![expect(clippy::needless_pass_by_value, reason = "PyO3 hands arguments over by value")]

mod analyze;
mod arrays;
mod cluster;
mod convert;
mod errors;
mod job;
mod model;
mod sound;
mod study;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command, with the program's name first, and returns its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| moodnet_cli::run(arguments));
    // Python flushes only its own buffers when it ends.
    std::io::stdout().flush().map_or(status.max(1), |()| status)
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        analyze::{analyze, analyze_files, analyze_table},
        arrays::{descriptors, embeddings, separate, spectrogram},
        cluster::{Part, lyrics_beside, songs_in},
        model::Model,
        run_command,
        study::{evaluate, train},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        moodnet_cli::tune_allocator();
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("DESCRIPTOR_NAMES", moodnet_audio::descriptor_names().collect::<Vec<_>>())
    }
}
