//! Runs work beside Python, which stays free for other threads and for Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use moodnet::{Notice, OnDownload};
use moodnet_audio::with_decoder_threads;
use moodnet_train::{Observer, OnProgress};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::errors::Failure;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_JOBS: usize = 1024;

/// How a piece of work is run.
#[derive(Default)]
pub struct Job<'py> {
    /// `None` for one a core.
    pub threads: Option<usize>,
    /// Whether only decoding can use more than one, so that no others need to start.
    pub is_serial: bool,
    /// Is called with the stage, the steps done and the steps in all.
    pub progress: Option<Bound<'py, PyAny>>,
}

enum Event {
    Info(String),
    Warning(String),
    Progress(String, u64, u64),
}

/// The work's way back to Python.
pub struct Link {
    events: mpsc::Sender<Event>,
    wants_progress: bool,
    is_cancelled: Arc<AtomicBool>,
}

impl Job<'_> {
    pub const SINGLE: Self = Self::serial(Some(1));

    pub const fn serial(threads: Option<usize>) -> Self {
        Self { threads, is_serial: true, progress: None }
    }

    /// After an exception, such as that of Ctrl-C, this returns at once, and the work ends at its next step.
    pub fn run<T: Send + 'static>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Link) -> Result<T, Failure> + Send + 'static,
    ) -> PyResult<T> {
        if self.threads.is_some_and(|threads| !(1..=MAX_JOBS).contains(&threads)) {
            return Err(PyValueError::new_err(format!("jobs must be from 1 to {MAX_JOBS}")));
        }
        let threads = self
            .threads
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        // A pool of its own, because a shared one would have no threads after a fork.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(if self.is_serial { 1 } else { threads })
            .panic_handler(drop)
            .build()
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        let ((events, heard), (finish, outcome)) = (mpsc::channel(), mpsc::channel());
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let link = Link {
            events,
            wants_progress: self.progress.is_some(),
            is_cancelled: is_cancelled.clone(),
        };
        pool.spawn(move || drop(finish.send(with_decoder_threads(threads, || work(&link)))));
        self.listen(py, heard).inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))?;
        let outcome =
            outcome.try_recv().map_err(|_| PyRuntimeError::new_err("moodnet failed; report this"));
        Ok(outcome??)
    }

    /// Passes events on until the work lets go of its link.
    fn listen(&self, py: Python<'_>, mut events: mpsc::Receiver<Event>) -> PyResult<()> {
        loop {
            let events = &mut events;
            match py.detach(move || events.recv_timeout(SIGNAL_INTERVAL)) {
                Ok(Event::Info(text)) => {
                    let logger = py.import("logging")?.call_method1("getLogger", ("moodnet",))?;
                    logger.call_method1("info", (text,))?;
                }
                Ok(Event::Warning(text)) => {
                    py.import("warnings")?.call_method1("warn", (text,))?;
                }
                Ok(Event::Progress(stage, done, total)) => {
                    self.progress
                        .as_ref()
                        .map(|call| call.call1((stage, done, total)))
                        .transpose()?;
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
            }
            py.check_signals()?;
        }
    }
}

impl Link {
    /// Reports a step, and breaks once Python has stopped waiting.
    pub fn step(&self, stage: &str, done: u64, total: u64) -> ControlFlow<()> {
        if self.wants_progress {
            self.send(Event::Progress(stage.into(), done, total));
        }
        if self.is_cancelled.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn send(&self, event: Event) {
        // Nobody listens after an exception.
        self.events.send(event).ok();
    }
}

impl Observer for Link {
    fn notice(&self, notice: Notice<'_>) {
        self.send(match notice {
            Notice::Info(text) => Event::Info(text.into()),
            Notice::Warning(text) | Notice::Skipped(text) | Notice::Failed(text) => {
                Event::Warning(text.into())
            }
        });
    }

    fn progress(&self) -> Box<OnProgress<'_>> {
        Box::new(|progress| {
            if let Some(news) = progress.news {
                self.send(Event::Info(format!("{}: {news}", progress.stage)));
            }
            self.step(progress.stage, progress.done as u64, progress.total as u64)
        })
    }

    fn downloads(&self) -> Box<OnDownload<'_>> {
        let is_announced = AtomicBool::new(false);
        Box::new(move |download| {
            let stage = format!("Downloading {}", download.repository);
            // A warning, since minutes of silence would look like a hang.
            if !is_announced.swap(true, Ordering::Relaxed) {
                self.send(Event::Warning(format!("{stage}, which is needed only once")));
            }
            self.step(&stage, download.done, download.total.unwrap_or(download.done))
        })
    }
}
