//! Tells the mood of a song from its audio and its lyrics.
//!
//! ```
//! use moodnet::{Model, Song};
//!
//! let song = Song::from_lyrics("Cold rain on the grave, and I cry alone with my sorrow")?;
//! let analysis = Model::builtin().analyze(&song, false);
//! assert_eq!(analysis.labels["mood"].best, "sad");
//! # Ok::<(), moodnet::Error>(())
//! ```
//!
//! [`Song::read`] takes a file, and [`Model::analyze_files`] many of them in parallel.

mod analysis;
mod analyze;
mod batch;
mod error;
mod lines;
pub mod model;
pub mod network;
mod output;
mod panics;
mod reading;
pub mod recipe;
pub mod separator;
mod song;
mod timeline;
pub mod voting;
mod walk;

pub use analysis::{Analysis, Label, LabelKind, LyricsReport, Moment, Position, Scores, Status};
pub use batch::AnalyzeOptions;
pub use error::Error;
pub use lines::LineMood;
pub use model::Model;
pub use moodnet_encoders::{Download, EMBEDDING_VERSION, Hub, OnDownload};
pub use moodnet_lyrics::is_lyrics_file;
pub use moodnet_ops::{Device, Error as OpsError};
pub use output::{csv_record, spreadsheet_text, write_whole};
pub use panics::contain_panic;
pub use recipe::Recipe;
pub use song::{LyricsChoice, Song, read_audio, read_audio_parts};
pub use walk::{Input, expand_inputs, is_audio_file, is_passed_over, walk_files, walk_matching};
