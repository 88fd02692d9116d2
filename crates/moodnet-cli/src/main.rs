//! The `moodnet` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    moodnet_cli::tune_allocator();
    moodnet_cli::run(std::env::args_os()).into()
}
