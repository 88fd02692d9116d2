//! Files to samples, as a stream.

mod audio;
mod blocks;
mod codec;
mod container;
mod damage;
mod downmix;
mod ffmpeg;
mod mp3;
mod mpeg;
mod opus;
mod output;
mod reader;
mod resample;
mod track;

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use crate::AudioError;
pub use audio::Audio;
pub use blocks::with_decoder_threads;
use container::AudioFile;
pub use ffmpeg::has_ffmpeg;
use output::{Form, Output};
use track::Track;

/// The longest audio that is decoded.
pub const MAX_HOURS: u32 = 48;

/// The seconds of a whole file.
pub const WHOLE: Range<f64> = 0.0..f64::INFINITY;

/// Receives a file's samples in order.
pub trait SampleSink {
    /// The stretch of the file that it takes. Decoding stops at its end, which may come nearer at any time.
    fn seconds(&self) -> Range<f64> {
        WHOLE
    }

    /// Gives the rate and the channels of all the samples, before the first.
    fn start(&mut self, _rate_hz: u32, _channels: usize) {}

    /// Takes the next samples. Those of two channels take turns.
    fn push(&mut self, samples: &[f32]);

    /// Says which rate the next samples have in the file, which limits their bandwidth.
    fn set_source_rate(&mut self, _rate_hz: u32) {}
}

impl SampleSink for Vec<f32> {
    fn push(&mut self, samples: &[f32]) {
        self.extend_from_slice(samples);
    }
}

/// A decoded file.
#[derive(Debug)]
pub struct Decoded<S> {
    /// The sink that received every sample.
    pub sink: S,
    /// Seconds of audio decoded, from the start of the file.
    pub duration: f64,
    /// What was skipped or changed along the way, as sentences.
    pub notes: Vec<String>,
}

/// Decodes the file, whatever its extension, to mono at `rate_hz`, in constant memory.
///
/// `new_sink` is called again if a built-in decoder gives up and `ffmpeg` starts over.
///
/// ```no_run
/// let decoded = moodnet_audio::decode("song.flac", 16_000, Vec::new)?;
/// println!("{} samples", decoded.sink.len());
/// # Ok::<(), moodnet_audio::AudioError>(())
/// ```
pub fn decode<'a, S: SampleSink>(
    audio: impl Into<Audio<'a>>,
    rate_hz: u32,
    new_sink: impl Fn() -> S,
) -> Result<Decoded<S>, AudioError> {
    decode_as(audio.into(), Form::Mono { rate_hz }, new_sink)
}

/// The same at the file's own sample rate, in mono if it is mono and else in stereo. What `ffmpeg`
/// decodes is stereo at 48 kHz.
pub fn decode_channels<'a, S: SampleSink>(
    audio: impl Into<Audio<'a>>,
    new_sink: impl Fn() -> S,
) -> Result<Decoded<S>, AudioError> {
    decode_as(audio.into(), Form::AsStored, new_sink)
}

/// The same in stereo at `rate_hz`.
pub fn decode_stereo<'a, S: SampleSink>(
    audio: impl Into<Audio<'a>>,
    rate_hz: u32,
    new_sink: impl Fn() -> S,
) -> Result<Decoded<S>, AudioError> {
    decode_as(audio.into(), Form::Stereo { rate_hz }, new_sink)
}

fn decode_as<S: SampleSink>(
    audio: Audio<'_>,
    form: Form,
    new_sink: impl Fn() -> S,
) -> Result<Decoded<S>, AudioError> {
    let path = match audio {
        Audio::File(path) => path,
        Audio::Samples { channels, rate_hz } => {
            let mut output = Output::new(form, new_sink());
            return audio::push_samples(channels, rate_hz, &mut output).map(|()| output.finish());
        }
    };
    let file = AudioFile::open(path)?;
    let through_ffmpeg = |otherwise: AudioError| {
        let mut output = Output::new(form, new_sink());
        ffmpeg::decode(path, &mut output, otherwise).map(|()| output.finish())
    };
    if let Some(format) = file.foreign_format() {
        return through_ffmpeg(AudioError::NeedsFfmpeg(format.into()));
    }
    let mut output = Output::new(form, new_sink());
    let track = match Track::open(&file) {
        Ok(track) => track,
        Err(error @ (AudioError::Io(_) | AudioError::NoAudioTrack)) => return Err(error),
        Err(error) => return through_ffmpeg(error),
    };
    if let Some(shortcoming) = track.shortcoming() {
        match through_ffmpeg(AudioError::NotAudio) {
            Ok(decoded) => return Ok(decoded),
            Err(_) => output.note(shortcoming),
        }
    }
    let declared = track.declared_seconds.unwrap_or(0.0);
    let outcome = match blocks::decode(track, &mut output) {
        Err(error @ (AudioError::NeedsFfmpeg(_) | AudioError::NotAudio)) => {
            return through_ffmpeg(error);
        }
        Err(error @ (AudioError::Io(_) | AudioError::OverLimit(_))) => return Err(error),
        outcome => outcome,
    };
    // ffmpeg finds its way back into more kinds of damaged container.
    let has_lost_much =
        output.duration < 0.9 * declared && (outcome.is_err() || !output.notes.is_empty());
    if has_lost_much
        && !output.is_done()
        && let Ok(decoded) = through_ffmpeg(AudioError::NotAudio)
        && decoded.duration > (output.duration + 1.0).max(declared / 2.0)
    {
        return Ok(decoded);
    }
    outcome.map(|()| output.finish())
}

/// A hash of the file's audio packets, which renaming or retagging does not change.
///
/// For formats that only `ffmpeg` reads, it covers every byte outside ID3 and APE tags.
pub fn fingerprint(path: &Path) -> Result<u64, AudioError> {
    identify(path).map(|found| found.hash)
}

/// A [`fingerprint`], and what it covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// The hash.
    pub hash: u64,
    /// Whether it is of the audio packets alone.
    pub is_of_packets: bool,
}

/// Reads the whole file, without decoding it.
pub fn identify(path: &Path) -> Result<Fingerprint, AudioError> {
    let file = AudioFile::open(path)?;
    let mut hash = Xxh3::new();
    if file.foreign_format().is_none() {
        let is_whole = match Track::open(&file) {
            Ok(track) => track.hash_packets(&mut hash)?,
            Err(error @ AudioError::Io(_)) => return Err(error),
            Err(_) => false,
        };
        if is_whole {
            return Ok(Fingerprint { hash: hash.digest(), is_of_packets: true });
        }
    }
    (&file.handle).seek(SeekFrom::Start(file.body.start))?;
    let mut body = (&file.handle).take(file.body.end - file.body.start);
    let mut block = vec![0; 1 << 16];
    loop {
        match body.read(&mut block)? {
            0 => return Ok(Fingerprint { hash: hash.digest(), is_of_packets: false }),
            length => hash.update(&block[..length]),
        }
    }
}

const FORMAT_CHANGE_NOTE: &str = "the audio's format changes part-way; every part was decoded";
