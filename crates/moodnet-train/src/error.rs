/// Why training or scoring stopped.
#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    /// A file or recipe is wrong.
    #[error(transparent)]
    Input(#[from] moodnet::Error),
    /// The songs are too few, or do not suit the recipe or model.
    #[error("{0}")]
    Data(String),
    /// The progress callback asked to stop.
    #[error("cancelled")]
    Cancelled,
}
