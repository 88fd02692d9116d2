//! Files to mono samples, as a stream.

mod builtin;
mod container;
mod damage;
mod downmix;
mod ffmpeg;
mod mpeg;
mod opus;
mod reader;
mod resample;

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use crate::AudioError;
use container::AudioFile;
use downmix::Downmixer;
use resample::Resampler;

/// The longest audio that is decoded.
pub const MAX_HOURS: u32 = 48;
const SAMPLE_RATES_HZ: std::ops::RangeInclusive<u32> = 1_000..=768_000;

/// Receives a file's samples in order.
pub trait SampleSink {
    /// Takes the next samples.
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
    /// Seconds of audio decoded.
    pub duration: f64,
    /// What was skipped or changed along the way, as sentences.
    pub notes: Vec<String>,
}

/// Decodes the file, whatever its extension, to mono at `rate_hz`, in constant memory.
///
/// `new_sink` is called again if a built-in decoder gives up and `ffmpeg` starts over.
///
/// ```no_run
/// let decoded = moodnet_audio::decode("song.flac".as_ref(), 16_000, Vec::new)?;
/// println!("{} samples", decoded.sink.len());
/// # Ok::<(), moodnet_audio::AudioError>(())
/// ```
pub fn decode<S: SampleSink>(
    path: &Path,
    rate_hz: u32,
    new_sink: impl Fn() -> S,
) -> Result<Decoded<S>, AudioError> {
    let file = AudioFile::open(path)?;
    let through_ffmpeg = |otherwise: AudioError| {
        let mut output = MonoOutput::new(rate_hz, new_sink());
        ffmpeg::decode(path, &mut output, otherwise).map(|()| output.finish())
    };
    if let Some(format) = file.foreign_format() {
        return through_ffmpeg(AudioError::NeedsFfmpeg(format.into()));
    }
    let mut output = MonoOutput::new(rate_hz, new_sink());
    let track = match builtin::Track::open(&file) {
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
    let outcome = match track.decode(&mut output) {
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
    let mut file = AudioFile::open(path)?;
    let mut hash = Xxh3::new();
    if file.foreign_format().is_none()
        && let Ok(track) = builtin::Track::open(&file)
        && track.hash_packets(&mut hash)
    {
        return Ok(hash.digest());
    }
    file.handle.seek(SeekFrom::Start(file.body.start))?;
    let mut body = file.handle.take(file.body.end - file.body.start);
    let mut block = vec![0; 1 << 16];
    loop {
        match body.read(&mut block)? {
            0 => return Ok(hash.digest()),
            length => hash.update(&block[..length]),
        }
    }
}

/// What every decoder writes to: it mixes down, resamples and feeds the sink.
struct MonoOutput<S> {
    sink: S,
    rate_hz: u32,
    downmixer: Downmixer,
    resampler: Option<Resampler>,
    duration: f64,
    notes: Vec<String>,
}

impl<S: SampleSink> MonoOutput<S> {
    fn new(rate_hz: u32, sink: S) -> Self {
        let downmixer = Downmixer::default();
        Self { sink, rate_hz, downmixer, resampler: None, duration: 0.0, notes: Vec::new() }
    }

    /// Takes one plane a channel. `positions` is their WAVE speaker mask, or 0 if unknown.
    fn push(
        &mut self,
        planes: &[Vec<f32>],
        positions: u64,
        rate_hz: u32,
    ) -> Result<(), AudioError> {
        let resampler = match &mut self.resampler {
            Some(resampler) if resampler.source_hz == rate_hz => resampler,
            _ => self.switch_rate(rate_hz).map(|resampler| self.resampler.insert(resampler))?,
        };
        let mono = self.downmixer.mix(planes, positions, rate_hz);
        resampler.push(mono, &mut self.sink);
        self.duration += mono.len() as f64 / f64::from(rate_hz);
        if self.duration > f64::from(MAX_HOURS) * 3600.0 {
            let message = format!("the audio is longer than the limit of {MAX_HOURS} hours");
            return Err(AudioError::OverLimit(message));
        }
        Ok(())
    }

    fn switch_rate(&mut self, rate_hz: u32) -> Result<Resampler, AudioError> {
        if !SAMPLE_RATES_HZ.contains(&rate_hz) {
            return Err(AudioError::OverLimit(format!(
                "its sample rate of {rate_hz} Hz is outside the limits of {} to {} Hz",
                SAMPLE_RATES_HZ.start(),
                SAMPLE_RATES_HZ.end()
            )));
        }
        if let Some(previous) = self.resampler.take() {
            previous.finish(&mut self.sink);
            self.note(FORMAT_CHANGE_NOTE);
        }
        if rate_hz < self.rate_hz {
            self.note("the low sample rate cuts off the treble, so the scores are less certain");
        }
        self.sink.set_source_rate(rate_hz);
        Ok(Resampler::new(rate_hz, self.rate_hz))
    }

    fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    fn finish(mut self) -> Decoded<S> {
        if let Some(resampler) = self.resampler {
            resampler.finish(&mut self.sink);
        }
        Decoded { sink: self.sink, duration: self.duration, notes: self.notes }
    }
}

const FORMAT_CHANGE_NOTE: &str = "the audio's format changes part-way; every part was decoded";
