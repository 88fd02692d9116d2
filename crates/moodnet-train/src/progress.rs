use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::TrainError;

/// How far a long call has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What it is doing, such as "Reading songs".
    pub stage: &'static str,
    /// Steps finished in this stage.
    pub done: usize,
    /// Steps in all.
    pub total: usize,
}

/// Called from any thread after each step. Breaking cancels the call.
pub type OnProgress<'a> = dyn Fn(Progress) -> ControlFlow<()> + Sync + 'a;

pub(crate) struct Stage<'a> {
    name: &'static str,
    done: AtomicUsize,
    total: usize,
    report: &'a OnProgress<'a>,
}

impl<'a> Stage<'a> {
    pub fn start(
        name: &'static str,
        total: usize,
        report: &'a OnProgress<'a>,
    ) -> Result<Self, TrainError> {
        let stage = Self { name, done: AtomicUsize::new(0), total, report };
        stage.send(0).map(|()| stage)
    }

    pub fn step(&self) -> Result<(), TrainError> {
        self.send(self.done.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn send(&self, done: usize) -> Result<(), TrainError> {
        let flow = (self.report)(Progress { stage: self.name, done, total: self.total });
        flow.continue_value().ok_or(TrainError::Cancelled)
    }
}
