//! Gives up on a parser that hangs, or a drive that does not answer.
//!
//! A thread cannot be stopped, so such work runs on a deputy that can be left behind. While
//! its caller waits, the two together use one core.

use std::cell::RefCell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

/// The name of the threads that run watched work. Their panics go on in their callers.
pub const DEPUTY_THREAD: &str = "moodnet-reader";

static PATIENCE_SECONDS: LazyLock<u32> = LazyLock::new(|| {
    let given = std::env::var("MOODNET_TIMEOUT").ok().and_then(|text| text.trim().parse().ok());
    given.filter(|seconds| *seconds > 0).unwrap_or(120)
});

type Work = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The idle ones, with the process that started them, since a fork has none of its parent's threads.
    static DEPUTIES: RefCell<Vec<(u32, Sender<Work>)>> = const { RefCell::new(Vec::new()) };
}

/// What `work` gives, or an error if it takes two minutes, or as many seconds as `MOODNET_TIMEOUT` says.
pub fn watched<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    Watched::start(work)?.wait()
}

/// Work that a deputy has started.
pub(crate) struct Watched<T> {
    deputy: Sender<Work>,
    answer: Receiver<std::thread::Result<T>>,
}

impl<T: Send + 'static> Watched<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let deputy = match DEPUTIES.with_borrow_mut(Vec::pop) {
            Some((parent, deputy)) if parent == std::process::id() => deputy,
            inherited => {
                std::mem::forget(inherited);
                start_deputy()?
            }
        };
        let (reply, answer) = mpsc::sync_channel(1);
        let work = move || drop(reply.send(panic::catch_unwind(AssertUnwindSafe(work))));
        deputy.send(Box::new(work)).map_err(|_| io::Error::other("its reader has ended"))?;
        Ok(Self { deputy, answer })
    }

    pub fn wait(self) -> io::Result<T> {
        self.wait_for(*PATIENCE_SECONDS)
    }

    fn wait_for(self, seconds: u32) -> io::Result<T> {
        // A second at a time, so that the time of a program stopped with Ctrl-Z does not count.
        let answer =
            (0..seconds).find_map(|_| self.answer.recv_timeout(Duration::from_secs(1)).ok());
        let Some(outcome) = answer else {
            let cause = format!(
                "nothing came of it for {seconds} s; it is damaged, or its drive needs a longer MOODNET_TIMEOUT"
            );
            return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
        };
        DEPUTIES.with_borrow_mut(|idle| idle.push((std::process::id(), self.deputy)));
        Ok(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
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
        assert_eq!(
            Watched::<()>::start(hang).unwrap().wait_for(1).unwrap_err().kind(),
            io::ErrorKind::TimedOut
        );
        assert_eq!(watched(|| 1).unwrap(), 1);
        let payload = panic::catch_unwind(|| watched::<()>(|| panic!("bad index"))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"bad index"));
        assert_eq!(watched(|| 2).unwrap(), 2);
    }
}
