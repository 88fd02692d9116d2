use std::path::{Path, PathBuf};

/// What went wrong, as a sentence that names the file or setting.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written, or is not what it should be.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file gave no audio.
    #[error("{}: {cause}", path.display())]
    Audio {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: moodnet_audio::AudioError,
    },
    /// A recipe's name or one of its settings is wrong.
    #[error("{0}")]
    Recipe(String),
    /// A network could not be run.
    #[error("the network failed: {0}")]
    Network(String),
    /// The GPU is not there, is full or does not work.
    #[error(transparent)]
    Device(moodnet_ops::Error),
    /// A pretrained encoder could not be fetched or run.
    #[error(transparent)]
    Encoder(#[from] moodnet_encoders::EncoderError),
    /// Lyrics given as text are too large.
    #[error(transparent)]
    Lyrics(#[from] moodnet_lyrics::LyricsError),
}

impl From<moodnet_ops::Error> for Error {
    fn from(error: moodnet_ops::Error) -> Self {
        match error {
            moodnet_ops::Error::Invalid(cause) => Self::Network(cause),
            error => Self::Device(error),
        }
    }
}

impl Error {
    /// The file at `path` gave no audio.
    pub fn audio(path: &Path, cause: moodnet_audio::AudioError) -> Self {
        Self::Audio { path: path.to_owned(), cause }
    }

    /// The same error, with `name` in place of the file `copy`, which only stood in for it.
    #[must_use]
    pub fn renamed(mut self, copy: &Path, name: &Path) -> Self {
        if let Self::File { path, .. } | Self::Audio { path, .. } = &mut self
            && path == copy
        {
            name.clone_into(path);
        }
        self
    }

    /// An error about the file at `path`.
    pub fn file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
