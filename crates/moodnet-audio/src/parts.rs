//! One pass over a file, to a profile of the whole or of each of its tracks.

use std::ops::Range;

use crate::profile::Segmenter;
use crate::{Audio, AudioError, AudioFeatures, AudioProfile, Decoded, SampleSink, decode};

/// How a file is reduced.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// What its segments hold.
    pub features: AudioFeatures,
    /// Whether they get their [`Segment::sound`](crate::Segment::sound).
    pub keeps_sound: bool,
    /// Reduces each clip's samples to its [`Source`](crate::Source). This crate cannot do that itself.
    pub isolate: &'a dyn Fn(&mut [f32]),
}

impl Reading<'_> {
    /// What `take` makes of each part, given its place and its profile. A part lasts from its start, in
    /// seconds, to the next or to `end`. Only one is held at a time, and the last has the decoder's notes.
    pub fn parts<T>(
        self,
        audio: Audio<'_>,
        (starts, end): (&[f64], f64),
        take: &dyn Fn(usize, AudioProfile) -> T,
    ) -> Result<Vec<T>, AudioError> {
        let new_sink = || Cutter {
            reading: self,
            starts,
            end,
            take,
            segmenter: Segmenter::new(self),
            source_hz: None,
            position: 0,
            done: Vec::new(),
        };
        let Decoded { mut sink, duration, mut notes } =
            decode(audio, self.features.rate_hz(), new_sink)?;
        while sink.done.len() < starts.len() {
            sink.end_part(duration.min(end), std::mem::take(&mut notes));
        }
        Ok(sink.done)
    }
}

struct Cutter<'a, T> {
    reading: Reading<'a>,
    starts: &'a [f64],
    end: f64,
    take: &'a dyn Fn(usize, AudioProfile) -> T,
    segmenter: Segmenter<'a>,
    source_hz: Option<u32>,
    /// The samples so far.
    position: u64,
    done: Vec<T>,
}

impl<T> Cutter<'_, T> {
    /// The samples from here to the start of this part, if there is such a part.
    fn samples_to(&self, part: usize) -> Option<usize> {
        let start = self.starts.get(part)? * f64::from(self.reading.features.rate_hz());
        Some((start as u64).saturating_sub(self.position) as usize)
    }

    fn end_part(&mut self, end: f64, notes: Vec<String>) {
        let (part, features) = (self.done.len(), self.reading.features);
        let duration = (end - self.starts[part]).max(0.0);
        let sound =
            std::mem::replace(&mut self.segmenter, Segmenter::new(self.reading)).finish(duration);
        self.source_hz.into_iter().for_each(|rate_hz| self.segmenter.set_source_rate(rate_hz));
        self.done.push((self.take)(part, AudioProfile { features, duration, sound, notes }));
    }
}

impl<T> SampleSink for Cutter<'_, T> {
    fn seconds(&self) -> Range<f64> {
        0.0..self.end
    }

    fn set_source_rate(&mut self, rate_hz: u32) {
        self.source_hz = Some(rate_hz);
        self.segmenter.set_source_rate(rate_hz);
    }

    fn push(&mut self, mut samples: &[f32]) {
        let skipped = self.samples_to(0).unwrap_or(usize::MAX).min(samples.len());
        (samples, self.position) = (&samples[skipped..], self.position + skipped as u64);
        while let Some(left) =
            self.samples_to(self.done.len() + 1).filter(|left| *left < samples.len())
        {
            self.segmenter.push(&samples[..left]);
            (samples, self.position) = (&samples[left..], self.position + left as u64);
            self.end_part(self.starts[self.done.len() + 1], Vec::new());
        }
        self.segmenter.push(samples);
        self.position += samples.len() as u64;
    }
}
