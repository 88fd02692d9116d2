/// Why a file gave no audio. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum AudioError {
    /// The file could not be opened or read.
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// No decoder recognises the file.
    #[error("not an audio file in any known format")]
    NotAudio,
    /// The file is a container without sound, such as a mute video.
    #[error("the file has no audio track")]
    NoAudioTrack,
    /// The format is known, but most of the file cannot be decoded.
    #[error("the audio is damaged: {0}")]
    Damaged(String),
    /// Only `ffmpeg` decodes this format, and it is not on `PATH`.
    #[error("{0} is decoded through ffmpeg, which is not on PATH; install ffmpeg and try again")]
    NeedsFfmpeg(String),
    /// The file is past a stated limit.
    #[error("{0}")]
    OverLimit(String),
}
