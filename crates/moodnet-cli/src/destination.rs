//! Checks a file that the user named for output.

use std::path::Path;

use moodnet::{Error, check_destination};
use moodnet_train::REPORT_START;

#[derive(Clone, Copy)]
pub enum Destination {
    Separator,
    Report,
    Playlist,
    SmartPlaylist,
    Corrections,
    Parquet,
}

impl Destination {
    pub fn check(self, path: &Path) -> Result<(), Error> {
        let (name, start, skipped) = match self {
            // A safetensors file starts with its header's length in 64 bits.
            Self::Separator => ("separator", r#"{"__metadata__":{"moodnet-separator":"#, 8),
            Self::Report => ("report", REPORT_START, 0),
            Self::Playlist => ("playlist", "#EXTM3U", 0),
            Self::SmartPlaylist => ("smart playlist", "{", 0),
            Self::Parquet => ("Parquet file", "PAR1", 0),
            Self::Corrections => ("list of corrections", "audio,artist,title,id", 0),
        };
        check_destination(path, name, (skipped, start))
    }
}
