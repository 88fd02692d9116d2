//! Audio for moodnet: files to samples as a stream, spectrograms, and descriptors.
//!
//! ```no_run
//! use moodnet_audio::{AudioFeatures, AudioProfile, Sound, mean_descriptors};
//!
//! let profile = AudioProfile::read("song.mp3", AudioFeatures::Descriptors)?;
//! if let Sound::Segments(segments) = profile.sound {
//!     println!("{:?}", mean_descriptors(&segments));
//! }
//! # Ok::<(), moodnet_audio::AudioError>(())
//! ```

mod chroma;
mod clip;
mod decode;
mod descriptors;
mod error;
mod image;
mod mel;
mod parts;
mod profile;
mod silence;
mod spectral;
mod spectrogram;
mod statistics;
mod stft;
mod watchdog;

pub use chroma::ChromaFilters;
pub use clip::{
    CLIP_DESCRIPTORS, CLIP_FLOOR_DB, CLIP_STEP_DB, CLIP_VERSION, Clips, Source, TILE_SIDE,
    clip_level, clip_steps, describe_clip,
};
pub use decode::{
    Audio, Decoded, Fingerprint, MAX_HOURS, SampleSink, WHOLE, decode, decode_channels,
    decode_stereo, fingerprint, has_ffmpeg, identify, with_decoder_threads,
};
pub use descriptors::{DESCRIPTOR_COUNT, DESCRIPTOR_VERSION, SAMPLE_RATE_HZ, descriptor_names};
pub use error::AudioError;
pub use image::{IMAGE_RANGE_DB, SpectrogramImage};
pub use mel::{MelFilters, MfccFilters, power_to_db};
pub use parts::Reading;
pub use profile::{AudioFeatures, AudioProfile, MIN_SECONDS, Segment, Sound, mean_descriptors};
pub use realfft::num_complex::Complex;
pub use spectral::{SpectralShape, zero_crossing_rate};
pub use spectrogram::{
    MEL_BANDS, MEL_HOP, MEL_RATE_HZ, MEL_STEP_DB, MEL_VERSION, MEL_WINDOW_FRAMES, Spectrogram,
};
pub use stft::{Spectra, Stft};
pub use watchdog::{DEPUTY_THREAD, watched};
