/// Why training or scoring stopped.
#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    /// A file or recipe is wrong.
    #[error(transparent)]
    Input(#[from] moodnet::Error),
    /// A study's settings are out of range, or do not go together.
    #[error("{0}")]
    Usage(String),
    /// The songs are too few, or do not suit the recipe or model.
    #[error("{0}")]
    Data(String),
    /// The recipe is for other labels. A comparison goes on without it.
    #[error("{0}")]
    Unsuited(String),
    /// A network's loss or weights are no longer ordinary numbers.
    #[error("{0}")]
    Diverged(String),
    /// The progress callback asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl From<moodnet_ops::Error> for TrainError {
    fn from(error: moodnet_ops::Error) -> Self {
        Self::Input(error.into())
    }
}
