//! Turns a panic or a hang inside a third-party parser into an error for that one file.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use moodnet_audio::{DEPUTY_THREAD, watched};

use crate::Error;

thread_local! {
    static CONTAINING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `read`, and reports a panic in it as an error about `path` instead of printing it.
pub fn contain_panic<T>(path: &Path, read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CONTAINING.get() && std::thread::current().name() != Some(DEPUTY_THREAD) {
                previous(info);
            }
        }));
    });
    let outer = CONTAINING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    CONTAINING.set(outer);
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let detail = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no detail");
        Err(Error::file(
            path,
            format!("the file is damaged in a way that stops its decoder ({detail})"),
        ))
    })
}

/// The same for a reader of tags, which may also hang. Decoders watch for that themselves.
pub fn read_tags<T: Send + 'static>(
    path: &Path,
    read: impl FnOnce(&Path) -> T + Send + 'static,
) -> Result<T, Error> {
    let owned = path.to_owned();
    contain_panic(path, || {
        watched(move || read(&owned)).map_err(|cause| Error::audio(path, cause.into()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_names_the_file() {
        let outcome: Result<(), _> = contain_panic(Path::new("odd.ogg"), || panic!("bad index"));
        let message = outcome.unwrap_err().to_string();
        assert!(message.starts_with("odd.ogg: ") && message.contains("bad index"), "{message}");
    }
}
