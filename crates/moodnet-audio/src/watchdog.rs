//! Gives up on a parser that hangs, or a drive that does not answer.
//!
//! A thread cannot be stopped, so such work runs on a deputy that can be left behind. Its caller
//! waits meanwhile, and the two together use one core.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

/// The name of the threads that run watched work. Their panics go on in their callers.
pub const DEPUTY_THREAD: &str = "moodnet-reader";

static PATIENCE_SECONDS: LazyLock<u32> = LazyLock::new(|| {
    let given = std::env::var("MOODNET_TIMEOUT").ok().and_then(|text| text.trim().parse().ok());
    given.filter(|seconds| *seconds > 0).unwrap_or(120)
});

type Work = Box<dyn FnOnce() + Send>;

thread_local! {
    /// With the process that started it, since a fork has none of its parent's threads.
    static DEPUTY: Cell<Option<(u32, Sender<Work>)>> = const { Cell::new(None) };
}

/// What `work` gives, or an error if it takes two minutes, or as many seconds as `MOODNET_TIMEOUT` says.
pub fn watched<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    watched_for(*PATIENCE_SECONDS, work)
}

fn watched_for<T: Send + 'static>(
    seconds: u32,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let process = std::process::id();
    let deputy = match DEPUTY.take() {
        Some((parent, deputy)) if parent == process => deputy,
        inherited => {
            std::mem::forget(inherited);
            start_deputy()?
        }
    };
    let (reply, answer) = mpsc::sync_channel(1);
    let work = move || drop(reply.send(panic::catch_unwind(AssertUnwindSafe(work))));
    deputy.send(Box::new(work)).map_err(|_| io::Error::other("its reader has ended"))?;
    // A second at a time, so that the time of a program stopped with Ctrl-Z does not count.
    for _ in 0..seconds {
        match answer.recv_timeout(Duration::from_secs(1)) {
            Ok(outcome) => {
                DEPUTY.set(Some((process, deputy)));
                return Ok(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let cause = format!(
        "nothing came of it for {seconds} s; it is damaged, or its drive needs a longer MOODNET_TIMEOUT"
    );
    Err(io::Error::new(io::ErrorKind::TimedOut, cause))
}

fn start_deputy() -> io::Result<Sender<Work>> {
    let (deputy, orders) = mpsc::channel::<Work>();
    let serve = move || orders.into_iter().for_each(|work| work());
    std::thread::Builder::new().name(DEPUTY_THREAD.into()).spawn(serve).map(|_| deputy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_never_ends_or_that_panics_costs_only_itself() {
        let hang = || loop {
            std::thread::park();
        };
        assert_eq!(watched_for::<()>(1, hang).unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert_eq!(watched(|| 1).unwrap(), 1);
        let payload = panic::catch_unwind(|| watched::<()>(|| panic!("bad index"))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"bad index"));
        assert_eq!(watched(|| 2).unwrap(), 2);
    }
}
