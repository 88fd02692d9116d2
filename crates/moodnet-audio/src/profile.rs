//! A whole song as a list of described segments.

use crate::descriptors::{DESCRIPTOR_COUNT, Describer, SAMPLE_RATE_HZ};
use crate::silence::{BLOCK, SilenceGate};
use crate::statistics::deviation;
use crate::{
    Audio, AudioError, Clips, MEL_HOP, MEL_RATE_HZ, MEL_WINDOW_FRAMES, Reading, SampleSink,
    Spectrogram, describe_clip,
};

/// The least sound that has a mood.
pub const MIN_SECONDS: f64 = 3.0;
/// Less sound than this is a click, such as the edges of a constant offset.
const CLICK_SECONDS: f64 = 0.05;
/// Past this many spectrograms, clips or segments with their sound, every second one is dropped. That bounds memory.
const MAX_SPECTROGRAMS: usize = 32;
/// A file that never gets over -70 dBFS holds only noise.
const AUDIBLE_LEVEL: f32 = 3.2e-4;
/// Segments 36 dB under the loudest are room noise or the tail of a fade.
const QUIETEST_SEGMENT_RATIO: f32 = 0.016;

/// What a file's segments are reduced to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AudioFeatures {
    /// [`DESCRIPTOR_COUNT`] descriptors for every 10 s.
    Descriptors,
    /// A [`Spectrogram`], frame after frame, for every 29 s. A long file keeps 16 to 32, evenly spread.
    Spectrogram,
    /// What [`describe_clip`] gives for each clip. A long file keeps 16 to 32, evenly spread.
    Clips(Clips),
}

impl AudioFeatures {
    pub(crate) fn rate_hz(self) -> u32 {
        match self {
            Self::Descriptors | Self::Clips(_) => SAMPLE_RATE_HZ,
            Self::Spectrogram => MEL_RATE_HZ,
        }
    }

    /// The last segment takes what is left, from half to one and a half times this.
    fn segment_samples(self) -> usize {
        match self {
            Self::Descriptors => 10 * SAMPLE_RATE_HZ as usize,
            Self::Spectrogram => (MEL_WINDOW_FRAMES - 1) * MEL_HOP,
            Self::Clips(clips) => {
                (clips.seconds.max(1) as usize * SAMPLE_RATE_HZ as usize).next_multiple_of(BLOCK)
            }
        }
    }
}

/// A stretch of sound.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Where it starts in the file, in seconds.
    pub start: f64,
    /// Where it ends. Silence inside it was left out.
    pub end: f64,
    /// Its [`AudioFeatures`].
    pub values: Vec<f32>,
    /// Its samples, if they were asked for. A long file keeps those of 16 to 32 segments, evenly spread.
    pub sound: Vec<f32>,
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

/// A file's audio, reduced to features.
#[derive(Clone, Debug)]
pub struct AudioProfile {
    /// What its segments hold.
    pub features: AudioFeatures,
    /// The file's length in seconds, silence included.
    pub duration: f64,
    /// Its segments, if it has any.
    pub sound: Sound,
    /// What the decoder skipped or changed.
    pub notes: Vec<String>,
}

impl AudioProfile {
    /// Decodes and describes a file, holding the samples of at most one segment at a time.
    pub fn read<'a>(
        audio: impl Into<Audio<'a>>,
        features: AudioFeatures,
    ) -> Result<Self, AudioError> {
        let reading = Reading { features, keeps_sound: false, isolate: &|_| () };
        Ok(reading.parts(audio.into(), (&[0.0], f64::INFINITY), &|_, profile| profile)?.remove(0))
    }

    /// Its duration and then its [`mean_descriptors`]: all that a linear model needs of it.
    pub fn summary(&self) -> Option<Vec<f32>> {
        let (AudioFeatures::Descriptors, Sound::Segments(segments)) = (self.features, &self.sound)
        else {
            return None;
        };
        Some([vec![self.duration as f32], mean_descriptors(segments)].concat())
    }

    /// One segment with that summary.
    pub fn from_summary(summary: &[f32]) -> Option<Self> {
        let (&duration, values) =
            summary.split_first().filter(|(_, values)| values.len() == DESCRIPTOR_COUNT)?;
        let duration = f64::from(duration);
        let segment = Segment {
            start: 0.0,
            end: duration,
            values: values.into(),
            sound: Vec::new(),
            samples: 1,
            level: 1.0,
        };
        Some(Self {
            features: AudioFeatures::Descriptors,
            duration,
            sound: Sound::Segments(vec![segment]),
            notes: Vec::new(),
        })
    }
}

/// The segments' descriptors, averaged by length.
pub fn mean_descriptors<'a>(segments: impl IntoIterator<Item = &'a Segment>) -> Vec<f32> {
    let (mut sums, mut samples) = (vec![0.0; DESCRIPTOR_COUNT], 0.0);
    for segment in segments {
        samples += segment.samples as f64;
        for (sum, &value) in sums.iter_mut().zip(&segment.values) {
            *sum += f64::from(value) * segment.samples as f64;
        }
    }
    sums.iter().map(|sum| (sum / samples) as f32).collect()
}

pub(crate) struct Segmenter<'a> {
    features: AudioFeatures,
    keeps_sound: bool,
    isolate: &'a dyn Fn(&mut [f32]),
    gate: SilenceGate,
    describer: Option<Describer>,
    source_hz: Option<u32>,
    samples: Vec<f32>,
    /// Where each block of `samples` starts in the file.
    positions: Vec<u64>,
    segments: Vec<Segment>,
    /// How many segments have passed, of which one in `stride` keeps what takes much memory.
    passed: usize,
    stride: usize,
}

impl SampleSink for Segmenter<'_> {
    fn set_source_rate(&mut self, rate_hz: u32) {
        self.source_hz = Some(rate_hz);
    }

    fn push(&mut self, samples: &[f32]) {
        self.gate.push(samples, |block, position| {
            self.samples.extend_from_slice(block);
            self.positions.push(position);
        });
        self.discard_first(self.gate.leading_silence(&self.samples));
        let length = self.features.segment_samples();
        while self.samples.len() >= length * 3 / 2 {
            self.describe_first(length);
        }
    }
}

impl<'a> Segmenter<'a> {
    pub fn new(Reading { features, keeps_sound, isolate }: Reading<'a>) -> Self {
        Self {
            features,
            keeps_sound,
            isolate,
            gate: SilenceGate::new(features.rate_hz()),
            describer: None,
            source_hz: None,
            samples: Vec::new(),
            positions: Vec::new(),
            segments: Vec::new(),
            passed: 0,
            stride: 1,
        }
    }

    fn seconds(&self, samples: u64) -> f64 {
        samples as f64 / f64::from(self.features.rate_hz())
    }

    fn describe_first(&mut self, length: usize) {
        let (is_kept, is_small) =
            (self.passed.is_multiple_of(self.stride), self.features == AudioFeatures::Descriptors);
        if is_kept || is_small {
            let segment = Segment {
                start: self.seconds(self.positions[0]),
                end: self.seconds(self.positions[length / BLOCK - 1] + BLOCK as u64),
                values: self.values_of_first(length),
                sound: if is_kept && self.keeps_sound {
                    self.samples[..length].to_vec()
                } else {
                    Vec::new()
                },
                samples: length,
                level: deviation(&self.samples[..length]),
            };
            self.segments.push(segment);
        }
        if self.passed == MAX_SPECTROGRAMS * self.stride {
            if is_small {
                let dropped = self.segments.iter_mut().skip(self.stride).step_by(2 * self.stride);
                dropped.for_each(|segment| segment.sound = Vec::new());
            } else {
                self.segments = self.segments.drain(..).step_by(2).collect();
            }
            self.stride *= 2;
        }
        self.passed += 1;
        self.discard_first(length);
    }

    fn values_of_first(&mut self, length: usize) -> Vec<f32> {
        let samples = &self.samples[..length];
        match self.features {
            AudioFeatures::Descriptors => {
                let describer = self.describer.get_or_insert_with(Describer::new);
                describer.describe(samples, self.source_hz.unwrap_or(SAMPLE_RATE_HZ))
            }
            AudioFeatures::Spectrogram => {
                let mut spectrogram = Spectrogram::default();
                spectrogram.push(samples);
                spectrogram.finish().t().iter().copied().collect()
            }
            AudioFeatures::Clips(_) => {
                // Scaled before it is parted, so that a clip without singing has a quiet voice.
                let scale = deviation(samples).max(f32::EPSILON).recip();
                let mut clip: Vec<f32> = samples.iter().map(|sample| sample * scale).collect();
                (self.isolate)(&mut clip);
                describe_clip(&clip)
            }
        }
    }

    fn discard_first(&mut self, length: usize) {
        self.samples.drain(..length);
        self.positions.drain(..length / BLOCK);
    }

    pub fn finish(mut self, duration: f64) -> Sound {
        if duration < CLICK_SECONDS {
            return Sound::TooShort;
        }
        let levels = self.segments.iter().map(|segment| segment.level);
        let loudest = levels.fold(deviation(&self.samples), f32::max);
        let is_click =
            self.segments.is_empty() && self.seconds(self.samples.len() as u64) < CLICK_SECONDS;
        if loudest < AUDIBLE_LEVEL || is_click {
            return Sound::Silent;
        }
        // The gate may hold back a block, which must not make a 3 s clip too short.
        if self.seconds((self.samples.len() + BLOCK) as u64) >= MIN_SECONDS {
            self.describe_first(self.samples.len());
        }
        self.segments.retain(|segment| segment.level >= loudest * QUIETEST_SEGMENT_RATIO);
        if self.segments.is_empty() { Sound::TooShort } else { Sound::Segments(self.segments) }
    }
}
