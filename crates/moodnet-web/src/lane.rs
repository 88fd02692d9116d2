//! Limits how much work of one kind runs, and how much waits.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::refusal::{Answer, Refusal};

pub struct Lane {
    /// What its jobs are called.
    jobs: &'static str,
    running: Arc<Semaphore>,
    /// For those that run and those that wait.
    admitted: Arc<Semaphore>,
}

/// The right to run, until it is dropped.
pub struct Turn {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Lane {
    pub fn new(jobs: &'static str, running: usize, waiting: usize) -> Self {
        let [running, admitted] =
            [running, running + waiting].map(|room| Semaphore::new(room).into());
        Self { jobs, running, admitted }
    }

    /// First come, first served. A client that leaves while it waits costs nothing more.
    pub async fn turn(&self) -> Answer<Turn> {
        let admitted = self.admitted.clone().try_acquire_owned().map_err(|_| {
            let cause =
                format!("the server is busy with other {}; try again in a moment", self.jobs);
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, cause)
        })?;
        let running = self.running.clone().acquire_owned().await.map_err(Refusal::fault)?;
        Ok(Turn { _permits: [admitted, running] })
    }

    /// Runs a job that blocks, on a thread of its own.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let turn = self.turn().await?;
        let work = move || {
            let _turn = turn;
            job()
        };
        tokio::task::spawn_blocking(work).await.map_err(Refusal::fault)?
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    #[tokio::test]
    async fn it_refuses_past_its_queue_and_recovers_from_a_panic() {
        let lane = Lane::new("songs", 1, 1);
        let (first, mut second) = (lane.turn().await.unwrap(), pin!(lane.turn()));
        assert!(second.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        assert_eq!(lane.run(|| Ok(())).await.unwrap_err().status, StatusCode::SERVICE_UNAVAILABLE);
        drop(first);
        drop(second.await.unwrap());
        assert!(lane.run::<()>(|| panic!("a bug")).await.is_err());
        assert_eq!(lane.run(|| Ok(3)).await.unwrap(), 3);
    }
}
