//! The `moodnet` command.

fn main() -> std::process::ExitCode {
    moodnet_cli::run(std::env::args_os()).into()
}
