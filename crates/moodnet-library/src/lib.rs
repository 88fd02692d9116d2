//! A music library's index of moods: scanning, queries, playlists, corrections and tags.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//! use moodnet::Model;
//! use moodnet_library::{Criterion, Filter, Index, Page, ScanOptions};
//!
//! let mut index = Index::open_to_change("library.db".as_ref(), true, &|| ())?;
//! let options = ScanOptions { folders: vec!["Music".into()], ..ScanOptions::default() };
//! index.scan(Model::builtin(), &options, &mut |_| ControlFlow::Continue(()))?;
//!
//! let mut filter = Filter::default();
//! filter.require(&index, Criterion::Mood, &["happy".into()], false)?;
//! for track in index.tracks(&filter, &Page::default())? {
//!     println!("{}", track.path().display());
//! }
//! # Ok::<(), moodnet_library::LibraryError>(())
//! ```

mod catalog;
mod column;
mod corrections;
mod error;
mod example;
mod formats;
#[cfg(fuzzing)]
pub mod fuzzing;
mod index;
mod labels;
mod paths;
mod playlist;
mod query;
mod scan;
mod scores;
mod shapes;
mod shortlist;
mod similar;
mod stamp;
mod tagging;
mod tags;
mod track;

pub use catalog::{LiveIndex, Snapshot};
pub use corrections::Import;
pub use error::{LibraryError, Result};
pub use example::Example;
pub use formats::{PathStyle, TrackJson, m3u_entry, m3u_header, smart_playlist};
pub use index::Index;
pub use labels::{Label, LabelSet, Labels};
pub use playlist::{Length, MAX_PLAYLIST_TRACKS, Theme};
pub use query::{Candidate, Criterion, Filter, Matches, Page, Sort, Summary};
pub use scan::{ScanEvent, ScanOptions, ScanSummary};
pub use shapes::{MAX_SHAPE_POINTS, Route};
pub use tagging::{Axis, Change, Outcome, TagJob, TagOptions};
pub use tags::Field;
pub use track::{SoundId, Track, TrackStatus};
