//! The commands that use the library index.

mod arguments;
mod correct;
mod filter;
mod list;
mod playlist;
mod scan;
mod serve;
mod tag;

use std::path::{Path, PathBuf};

use moodnet::{DeviceChoice, Error};
use moodnet_library::{Index, LibraryError};

use crate::{Completion, UsageError, print};
pub use arguments::{LibraryCommand, TrackFormat, TrackOutput};

pub fn run(command: &LibraryCommand, device: DeviceChoice) -> anyhow::Result<Completion> {
    let file = match command {
        LibraryCommand::Scan(arguments) => &arguments.file,
        LibraryCommand::List(arguments) => &arguments.file,
        LibraryCommand::Similar(arguments) => &arguments.file,
        LibraryCommand::Playlist(arguments) => &arguments.file,
        LibraryCommand::Tag(arguments) => &arguments.file,
        LibraryCommand::Correct(arguments) => &arguments.file,
        LibraryCommand::Serve(arguments) => &arguments.file,
    };
    let path = &file
        .index
        .clone()
        .or_else(Index::default_path)
        .ok_or(UsageError("there is no home folder; name an index with --index".into()))?;
    let outcome = match command {
        LibraryCommand::Scan(arguments) => scan::run(arguments, path, device),
        LibraryCommand::List(arguments) => list::run(arguments, path),
        LibraryCommand::Similar(arguments) => list::similar(arguments, path, device),
        LibraryCommand::Playlist(arguments) => playlist::run(arguments, path, device),
        LibraryCommand::Tag(arguments) => tag::run(arguments, path),
        LibraryCommand::Correct(arguments) => correct::run(arguments, path),
        LibraryCommand::Serve(arguments) => serve::run(arguments, path, device),
    };
    outcome.map_err(|error| match error.downcast() {
        Ok(LibraryError::Index(cause)) => {
            Error::file(path, format!("the index cannot be used: {cause}")).into()
        }
        Ok(LibraryError::Request(cause)) => UsageError(cause).into(),
        Ok(error) => error.into(),
        Err(error) => error,
    })
}

fn open_to_change(path: &Path, creates: bool) -> Result<Index, LibraryError> {
    Index::open_to_change(path, creates, &|| {
        print::message("Waiting for another moodnet to finish with this index.");
    })
}

/// The model that scored the index.
fn model_name(index: &Index) -> Result<PathBuf, LibraryError> {
    Ok(index.model_name()?.unwrap_or("builtin".into()).into())
}
