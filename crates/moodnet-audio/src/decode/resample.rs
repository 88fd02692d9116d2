//! A mono stream from one sample rate to another, without delay or added length.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

use super::SampleSink;

/// Blocks of 40 ms keep the filter flat to within 5% of the lower Nyquist frequency.
const BLOCKS_PER_SECOND: usize = 25;

pub(super) struct Resampler {
    pub source_hz: u32,
    pub target_hz: u32,
    /// `None` when the rates are equal.
    filter: Option<Fft<f32>>,
    pending: Vec<f32>,
    block: Vec<f32>,
    delay_left: usize,
    received: u64,
    sent: u64,
}

impl Resampler {
    pub fn new(source_hz: u32, target_hz: u32) -> Self {
        let filter = (source_hz != target_hz).then(|| {
            let (from, to) = (source_hz as usize, target_hz as usize);
            let window = WindowFunction::BlackmanHarris2;
            Fft::new_custom(from, to, from / BLOCKS_PER_SECOND, 1, 1, window, FixedSync::Both)
                .expect("both rates are above zero")
        });
        Self {
            source_hz,
            target_hz,
            pending: Vec::new(),
            block: vec![0.0; filter.as_ref().map_or(0, Fft::output_frames_max)],
            delay_left: filter.as_ref().map_or(0, Fft::output_delay),
            filter,
            received: 0,
            sent: 0,
        }
    }

    pub fn push(&mut self, samples: &[f32], sink: &mut impl SampleSink) {
        if self.filter.is_none() {
            return sink.push(samples);
        }
        self.received += samples.len() as u64;
        self.pending.extend_from_slice(samples);
        self.convert_pending(sink);
    }

    /// Sends what the filter still holds.
    pub fn finish(mut self, sink: &mut impl SampleSink) {
        if let Some(filter) = &self.filter {
            self.pending.resize(2 * filter.input_frames_next(), 0.0);
            self.convert_pending(sink);
        }
    }

    fn convert_pending(&mut self, sink: &mut impl SampleSink) {
        let Some(filter) = &mut self.filter else { return };
        let due = (self.received * u64::from(self.target_hz)).div_ceil(u64::from(self.source_hz));
        let (frames_in, frames_out) = (filter.input_frames_next(), self.block.len());
        for chunk in self.pending.chunks_exact(frames_in) {
            let input = InterleavedSlice::new(chunk, 1, frames_in).expect("the chunk is whole");
            let mut output =
                InterleavedSlice::new_mut(&mut self.block, 1, frames_out).expect("it is as long");
            filter.process_into_buffer(&input, &mut output, None).expect("the sizes are fixed");
            let skipped = self.delay_left.min(frames_out);
            self.delay_left -= skipped;
            let length = (frames_out - skipped).min((due - self.sent) as usize);
            sink.push(&self.block[skipped..skipped + length]);
            self.sent += length as u64;
        }
        self.pending.drain(..self.pending.len() / frames_in * frames_in);
    }
}
