//! The `moodnet` command: arguments and printing.

mod analyze;
mod arguments;
mod destination;
mod features;
mod learn;
mod library;
mod manuals;
mod models;
mod outputs;
mod print;
mod progress;
mod separate;

use std::ffi::OsString;
use std::io;

use clap::Parser;
use moodnet::Error;
use moodnet_train::TrainError;

use arguments::{Cli, Command};

/// Whether every input could be used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Completion {
    Whole,
    SomeFailed,
}

/// A mistake in the command line that only shows once its values are looked at.
#[derive(Debug)]
struct UsageError(String);

impl std::fmt::Display for UsageError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for UsageError {}

/// Sets mimalloc up, for a program that has it as its global allocator.
///
/// A training step frees and takes hundreds of megabytes, which the system's allocator would hand
/// back and fault in again each time.
pub fn tune_allocator() {
    const KEEP_FREED_MILLISECONDS: std::ffi::c_long = 10_000;
    // Memory that is only reserved must not count against a limit such as `ulimit -d`.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_eager_commit, 0);
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, KEEP_FREED_MILLISECONDS);
}

/// Runs the command, with the program's name first, and returns its exit status: 0 if all is
/// done, 1 if some input failed, and 2 for wrong usage.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => {
            error.print().ok();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let error = match dispatch(&cli, &arguments) {
        Ok(completion) => return u8::from(completion == Completion::SomeFailed),
        Err(error) => error,
    };
    // The reader has all that it wants, as with `| head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return 0;
    }
    print::error(&error.to_string());
    let is_usage = error.is::<UsageError>()
        || matches!(error.downcast_ref(), Some(Error::Recipe(_)))
        || matches!(
            error.downcast_ref(),
            Some(TrainError::Usage(_) | TrainError::Input(Error::Recipe(_)))
        );
    if is_usage { 2 } else { 1 }
}

fn dispatch(cli: &Cli, words: &[OsString]) -> anyhow::Result<Completion> {
    let device = cli.device;
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, usize::from)).build()?;
    threads.install(|| match &cli.command {
        Command::Analyze(arguments) => analyze::run(arguments, device),
        Command::Library(command) => library::run(command, device),
        Command::Completions { shell } => manuals::completions(*shell),
        Command::Man { out } => manuals::man(out.as_deref()),
        Command::Train(arguments) => learn::train(arguments, device),
        Command::Evaluate(arguments) => learn::evaluate(arguments, device, words),
        Command::Models(arguments) => models::run(arguments),
        Command::Features(arguments) => features::run(arguments),
        Command::Separate(arguments) => separate::run(arguments, device),
        Command::TrainSeparator(arguments) => separate::train(arguments, device),
    })
}
