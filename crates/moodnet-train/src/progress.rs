use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::TrainError;

/// How far a long call has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// What it is doing, such as "Reading songs".
    pub stage: &'a str,
    /// Steps finished in this stage.
    pub done: usize,
    /// Steps in all.
    pub total: usize,
    /// Something worth a line of its own, such as an epoch's figures.
    pub news: Option<&'a str>,
}

/// Called from any thread after each step. Breaking cancels the call.
pub type OnProgress<'a> = dyn Fn(Progress<'_>) -> ControlFlow<()> + Sync + 'a;

pub(crate) struct Stage<'a> {
    name: &'a str,
    done: AtomicUsize,
    total: usize,
    report: &'a OnProgress<'a>,
}

impl<'a> Stage<'a> {
    pub fn start(
        name: &'a str,
        total: usize,
        report: &'a OnProgress<'a>,
    ) -> Result<Self, TrainError> {
        let stage = Self { name, done: AtomicUsize::new(0), total, report };
        stage.send(0, None).map(|()| stage)
    }

    pub fn step(&self) -> Result<(), TrainError> {
        self.send(self.done.fetch_add(1, Ordering::Relaxed) + 1, None)
    }

    pub fn send(&self, done: usize, news: Option<&str>) -> Result<(), TrainError> {
        let flow = (self.report)(Progress { stage: self.name, done, total: self.total, news });
        flow.continue_value().ok_or(TrainError::Cancelled)
    }
}
