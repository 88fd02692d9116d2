//! The `moodnet` command.

/// A training step frees and takes hundreds of megabytes, which the system's allocator would hand
/// back and fault in again each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const KEEP_FREED_MILLISECONDS: std::ffi::c_long = 10_000;

fn main() -> std::process::ExitCode {
    // Memory that is only reserved must not count against a limit such as `ulimit -d`.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_eager_commit, 0);
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, KEEP_FREED_MILLISECONDS);
    moodnet_cli::run(std::env::args_os()).into()
}
