//! A whole song as a list of described segments.

use std::path::Path;

use crate::descriptors::{DESCRIPTOR_COUNT, Describer, SAMPLE_RATE_HZ};
use crate::silence::{BLOCK, SilenceGate};
use crate::statistics::deviation;
use crate::{AudioError, Decoded, SampleSink, decode};

/// The least sound that has a mood.
pub const MIN_SECONDS: f64 = 3.0;
/// Less sound than this is a click, such as the edges of a constant offset.
const CLICK_SECONDS: f64 = 0.05;
/// 10 s. The last segment takes what is left, from 5 to 15 s.
const SEGMENT_SAMPLES: usize = 10 * SAMPLE_RATE_HZ as usize;
/// A file that never gets over -70 dBFS holds only noise.
const AUDIBLE_LEVEL: f32 = 3.2e-4;
/// Segments 36 dB under the loudest are room noise or the tail of a fade.
const QUIETEST_SEGMENT_RATIO: f32 = 0.016;

/// About ten seconds of sound.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Where it starts in the file, in seconds.
    pub start: f64,
    /// Where it ends. Silence inside it was left out.
    pub end: f64,
    /// Its [`DESCRIPTOR_COUNT`] descriptors.
    pub descriptors: Vec<f32>,
    samples: usize,
    level: f32,
}

/// What there is to hear in a file.
#[derive(Clone, Debug)]
pub enum Sound {
    /// At least one segment.
    Segments(Vec<Segment>),
    /// Nothing audible.
    Silent,
    /// Less than [`MIN_SECONDS`] of sound.
    TooShort,
}

/// A file's audio, reduced to descriptors.
#[derive(Clone, Debug)]
pub struct AudioProfile {
    /// The file's length in seconds, silence included.
    pub duration: f64,
    /// Its segments, if it has any.
    pub sound: Sound,
    /// What the decoder skipped or changed.
    pub notes: Vec<String>,
}

impl AudioProfile {
    /// Decodes and describes a file, holding at most 15 s of its samples at a time.
    pub fn read(path: &Path) -> Result<Self, AudioError> {
        let Decoded { sink, duration, notes } = decode(path, SAMPLE_RATE_HZ, Segmenter::default)?;
        Ok(Self { duration, sound: sink.finish(duration), notes })
    }

    /// Describes mono samples at [`SAMPLE_RATE_HZ`].
    pub fn from_samples(samples: &[f32]) -> Self {
        let mut segmenter = Segmenter::default();
        samples.chunks(SEGMENT_SAMPLES).for_each(|chunk| segmenter.push(chunk));
        let duration = seconds(samples.len() as u64);
        Self { duration, sound: segmenter.finish(duration), notes: Vec::new() }
    }
}

/// The segments' descriptors, averaged by length.
pub fn mean_descriptors<'a>(segments: impl IntoIterator<Item = &'a Segment>) -> Vec<f32> {
    let (mut sums, mut samples) = (vec![0.0; DESCRIPTOR_COUNT], 0.0);
    for segment in segments {
        samples += segment.samples as f64;
        for (sum, &value) in sums.iter_mut().zip(&segment.descriptors) {
            *sum += f64::from(value) * segment.samples as f64;
        }
    }
    sums.iter().map(|sum| (sum / samples) as f32).collect()
}

#[derive(Default)]
struct Segmenter {
    gate: SilenceGate,
    describer: Option<Describer>,
    source_hz: Option<u32>,
    samples: Vec<f32>,
    /// Where each block of `samples` starts in the file.
    positions: Vec<u64>,
    segments: Vec<Segment>,
}

impl SampleSink for Segmenter {
    fn set_source_rate(&mut self, rate_hz: u32) {
        self.source_hz = Some(rate_hz);
    }

    fn push(&mut self, samples: &[f32]) {
        self.gate.push(samples, |block, position| {
            self.samples.extend_from_slice(block);
            self.positions.push(position);
        });
        self.discard_first(self.gate.leading_silence(&self.samples));
        while self.samples.len() >= SEGMENT_SAMPLES * 3 / 2 {
            self.describe_first(SEGMENT_SAMPLES);
        }
    }
}

impl Segmenter {
    fn describe_first(&mut self, length: usize) {
        let (samples, blocks) = (&self.samples[..length], length / BLOCK);
        self.segments.push(Segment {
            start: seconds(self.positions[0]),
            end: seconds(self.positions[blocks - 1] + BLOCK as u64),
            descriptors: self
                .describer
                .get_or_insert_with(Describer::new)
                .describe(samples, self.source_hz.unwrap_or(SAMPLE_RATE_HZ)),
            samples: length,
            level: deviation(samples),
        });
        self.discard_first(length);
    }

    fn discard_first(&mut self, length: usize) {
        self.samples.drain(..length);
        self.positions.drain(..length / BLOCK);
    }

    fn finish(mut self, duration: f64) -> Sound {
        if duration < CLICK_SECONDS {
            return Sound::TooShort;
        }
        let levels = self.segments.iter().map(|segment| segment.level);
        let loudest = levels.fold(deviation(&self.samples), f32::max);
        let is_click =
            self.segments.is_empty() && seconds(self.samples.len() as u64) < CLICK_SECONDS;
        if loudest < AUDIBLE_LEVEL || is_click {
            return Sound::Silent;
        }
        // The gate may hold back a block, which must not make a 3 s clip too short.
        if seconds((self.samples.len() + BLOCK) as u64) >= MIN_SECONDS {
            self.describe_first(self.samples.len());
        }
        self.segments.retain(|segment| segment.level >= loudest * QUIETEST_SEGMENT_RATIO);
        if self.segments.is_empty() { Sound::TooShort } else { Sound::Segments(self.segments) }
    }
}

fn seconds(samples: u64) -> f64 {
    samples as f64 / f64::from(SAMPLE_RATE_HZ)
}
