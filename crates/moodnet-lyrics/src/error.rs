/// Why a text file could not be used. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum LyricsError {
    /// The file could not be opened or read.
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file holds zero bytes, which text does not.
    #[error("not a text file (UTF-16 text needs a byte order mark)")]
    NotText,
    /// The text is past a stated limit, in bytes.
    #[error("the text is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// A word-vector file breaks its format.
    #[error("not a GloVe or word2vec file: {0}")]
    BadVectors(String),
}
