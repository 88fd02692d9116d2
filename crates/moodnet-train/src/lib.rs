//! Training and scoring for moodnet: data sets, splits, stacking, networks, metrics and reports.
//!
//! A [`Study`] does what `moodnet train` and `moodnet evaluate` do. Its steps are public too.
//!
//! ```
//! use moodnet::Song;
//! use moodnet_train::Study;
//!
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().join("songs");
//! # for (label, line) in [("bright", "We dance in the sun"), ("dark", "I cry in the cold rain")] {
//! #     std::fs::create_dir_all(folder.join(label))?;
//! #     for time in "morning evening night summer winter autumn weekend holiday".split(' ') {
//! #         let text = format!("{line}, all through the {time}, and the {time} is ours");
//! #         std::fs::write(folder.join(label).join(format!("{time}.txt")), text)?;
//! #     }
//! # }
//! // The folder holds a folder of songs for each label.
//! let study = Study { cache: Some(scratch.path().join("cache")), ..Study::new([folder]) };
//! let model = study.train("builtin", &())?.model;
//! let analysis = model.analyze(&Song::from_lyrics("Cold rain is falling, and I cry")?, false);
//! assert_eq!(analysis.labels[0].best, "dark");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod compare;
mod corpus;
mod dataset;
mod embedding;
mod encoder;
mod error;
mod evaluate;
mod example;
mod exchange;
mod folds;
mod fusion;
mod graded;
mod graded_metrics;
mod groups;
mod learn;
mod lesson;
mod metrics;
mod network;
mod own_features;
mod predict;
mod progress;
mod report;
mod separator;
mod shallow;
mod song;
mod splits;
mod study;
mod trainer;
mod validation;
mod vectors;

pub use cache::FeatureCache;
pub use compare::{Comparison, Difference, compare, table as comparison_table};
pub use corpus::{Corpus, LabelSet};
pub use dataset::table::{Table, TableRow};
pub use dataset::{Dataset, DatasetOptions, Entry, LyricsSource, Part};
pub use error::TrainError;
pub use evaluate::{Evaluation, GradedRow, Row, View, score_model};
pub use example::{Example, Needs};
pub use exchange::score_predictions;
pub use graded::{Grade, GradedSet};
pub use graded_metrics::{GradedScore, LabelScore, Measure};
pub use metrics::{ClassScore, Estimate, Score};
pub use network::Learner;
pub use own_features::OwnFeatures;
pub use progress::{OnProgress, Progress};
pub use report::{REPORT_START, report};
pub use separator::{SeparationScore, TrainedSeparator, train_separator};
pub use splits::{Protocol, SplitKind, Splits};
pub use study::{Methods, Observer, Split, Study};
pub use trainer::{Trained, Trainer};
pub use validation::Epoch;
