//! Training and scoring for moodnet: data sets, artist-grouped folds, stacking and metrics.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//! use moodnet_train::{Corpus, Dataset, FeatureCache, Trainer};
//!
//! let recipe = moodnet::Recipe::load("builtin", &[])?;
//! let dataset = Dataset::open("songs.csv".as_ref(), &[])?;
//! let quiet = |_| ControlFlow::Continue(());
//! let corpus = Corpus::read(&[dataset], true, &FeatureCache::disabled(), &quiet)?;
//! let model = Trainer::new(recipe, None, 0)?.train(&corpus, None)?;
//! model.save("mine.safetensors".as_ref())?;
//! # Ok::<(), moodnet_train::TrainError>(())
//! ```

mod cache;
mod corpus;
mod dataset;
mod error;
mod evaluate;
mod folds;
mod groups;
mod learn;
mod metrics;
mod progress;

pub use cache::FeatureCache;
pub use corpus::{Corpus, Example, LabelSet};
pub use dataset::{Dataset, Entry, LyricsSource};
pub use error::TrainError;
pub use evaluate::{Evaluation, Protocol, Row, View, cross_validate, score_model};
pub use learn::Trainer;
pub use metrics::{ClassScore, Estimate, Score};
pub use progress::{OnProgress, Progress};
