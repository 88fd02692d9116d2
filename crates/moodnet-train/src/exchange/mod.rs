//! Folds and predictions as CSV files, for comparing with a method that runs elsewhere.

mod folds;
mod predictions;
mod song_table;

pub use predictions::score_predictions;
