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
//! | For | See |
//! |---|---|
//! | A file, or samples | [`Song::read`] |
//! | Many files in parallel | [`Model::analyze_files`] |
//! | Another model | [`Model::large`] or [`Model::load`], with [`Song::read_for`] |
//! | Flat rows, and Parquet with the feature `parquet` | [`table`] |
//! | A song's voice and backing | [`separator::Separator`] |
//! | Training and scoring | The crate `moodnet-train` |

mod analysis;
mod analyze;
mod batch;
mod device;
mod error;
mod lines;
pub mod model;
pub mod network;
mod notice;
mod output;
mod panics;
mod reading;
pub mod recipe;
pub mod separator;
mod song;
pub mod table;
mod timeline;
pub mod voting;
mod walk;

pub use analysis::{Analysis, Label, LabelKind, LyricsReport, Moment, Position, Scores, Status};
pub use batch::AnalyzeOptions;
pub use device::DeviceChoice;
pub use error::Error;
pub use lines::LineMood;
pub use model::Model;
pub use moodnet_audio::Audio;
pub use moodnet_encoders::{Download, EMBEDDING_VERSION, Hub, OnDownload};
pub use moodnet_lyrics::is_lyrics_file;
pub use moodnet_ops::{Device, Error as OpsError};
pub use notice::Notice;
pub use output::{check_destination, csv_record, spreadsheet_text, write_slowly, write_whole};
pub use panics::{contain_panic, read_tags};
pub use recipe::Recipe;
pub use song::{LyricsChoice, Song, read_audio, read_audio_parts, read_descriptors};
pub use walk::{
    Input, expand_inputs, expand_listing, is_audio_file, is_passed_over, walk_files, walk_matching,
};
