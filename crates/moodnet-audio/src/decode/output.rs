//! What every decoder writes to: it mixes down, resamples and feeds the sink.

use super::downmix::Downmixer;
use super::resample::Resampler;
use super::{Decoded, FORMAT_CHANGE_NOTE, MAX_HOURS, SampleSink};
use crate::AudioError;

const SAMPLE_RATES_HZ: std::ops::RangeInclusive<u32> = 1_000..=768_000;

/// What the sink gets.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Mono {
        rate_hz: u32,
    },
    Stereo {
        rate_hz: u32,
    },
    /// The rate of the file's start, and one or two channels.
    AsStored,
}

pub(super) struct Output<S> {
    sink: S,
    form: Form,
    downmixer: Downmixer,
    /// One for each channel of the output, once the first samples have come.
    resamplers: Vec<Resampler>,
    pub duration: f64,
    pub notes: Vec<String>,
}

impl<S: SampleSink> Output<S> {
    pub fn new(form: Form, sink: S) -> Self {
        let downmixer = Downmixer::default();
        Self { sink, form, downmixer, resamplers: Vec::new(), duration: 0.0, notes: Vec::new() }
    }

    /// Takes one plane a channel. `positions` is their WAVE speaker mask, or 0 if unknown.
    pub fn push(
        &mut self,
        planes: &[Vec<f32>],
        positions: u64,
        rate_hz: u32,
    ) -> Result<(), AudioError> {
        if self.resamplers.first().is_none_or(|resampler| resampler.source_hz != rate_hz) {
            self.switch_rate(rate_hz, planes.len())?;
        }
        let (length, seconds) = (planes.first().map_or(0, Vec::len), self.sink.seconds());
        let [start, end] = [seconds.start, seconds.end].map(|time| {
            (((time - self.duration) * f64::from(rate_hz)).round() as usize).min(length)
        });
        if (start, end) == (0, length) {
            self.convert(planes, positions, rate_hz);
        } else if start < end {
            let wanted: Vec<Vec<f32>> =
                planes.iter().map(|plane| plane[start..end].into()).collect();
            self.convert(&wanted, positions, rate_hz);
        }
        self.duration += length as f64 / f64::from(rate_hz);
        if self.duration > f64::from(MAX_HOURS) * 3600.0 {
            let message = format!("the audio is longer than the limit of {MAX_HOURS} hours");
            return Err(AudioError::OverLimit(message));
        }
        Ok(())
    }

    /// Whether the sink wants no more.
    pub fn is_done(&self) -> bool {
        self.duration >= self.sink.seconds().end
    }

    fn convert(&mut self, planes: &[Vec<f32>], positions: u64, rate_hz: u32) {
        if let [only] = &mut self.resamplers[..] {
            only.push(self.downmixer.mix(planes, positions, rate_hz), &mut self.sink);
        } else {
            let convert = |(resampler, samples): (&mut Resampler, Vec<f32>)| {
                let mut converted = Vec::new();
                resampler.push(&samples, &mut converted);
                converted
            };
            let sides = self.resamplers.iter_mut().zip(self.downmixer.stereo(planes, positions));
            self.sink.push(&interleaved(&sides.map(convert).collect::<Vec<_>>()));
        }
    }

    fn switch_rate(&mut self, source_hz: u32, planes: usize) -> Result<(), AudioError> {
        if !SAMPLE_RATES_HZ.contains(&source_hz) {
            return Err(AudioError::OverLimit(format!(
                "its sample rate of {source_hz} Hz is outside the limits of {} to {} Hz",
                SAMPLE_RATES_HZ.start(),
                SAMPLE_RATES_HZ.end()
            )));
        }
        let (rate_hz, channels) = match (self.resamplers.first(), self.form) {
            (Some(earlier), _) => (earlier.target_hz, self.resamplers.len()),
            (None, Form::Mono { rate_hz }) => (rate_hz, 1),
            (None, Form::Stereo { rate_hz }) => (rate_hz, 2),
            (None, Form::AsStored) => (source_hz, planes.clamp(1, 2)),
        };
        if self.resamplers.is_empty() {
            self.sink.start(rate_hz, channels);
        } else {
            self.flush();
            self.note(FORMAT_CHANGE_NOTE);
        }
        if matches!(self.form, Form::Mono { .. }) && source_hz < rate_hz {
            self.note("the low sample rate cuts off the treble, so the scores are less certain");
        }
        self.sink.set_source_rate(source_hz);
        self.resamplers = (0..channels).map(|_| Resampler::new(source_hz, rate_hz)).collect();
        Ok(())
    }

    fn flush(&mut self) {
        let rest = |resampler: Resampler| {
            let mut rest = Vec::new();
            resampler.finish(&mut rest);
            rest
        };
        let rests = interleaved(&self.resamplers.drain(..).map(rest).collect::<Vec<_>>());
        if !rests.is_empty() {
            self.sink.push(&rests);
        }
    }

    pub fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    pub fn finish(mut self) -> Decoded<S> {
        self.flush();
        Decoded { sink: self.sink, duration: self.duration, notes: self.notes }
    }
}

fn interleaved(channels: &[Vec<f32>]) -> Vec<f32> {
    let frames = 0..channels.first().map_or(0, Vec::len);
    frames.flat_map(|frame| channels.iter().map(move |channel| channel[frame])).collect()
}
