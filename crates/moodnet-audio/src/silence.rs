//! Cuts silence out of a stream, so that it cannot change a song's descriptors.

use crate::statistics::deviation;

/// About 20 ms: sound and silence are told apart a block at a time.
pub(crate) const BLOCK: usize = 256;
/// -85 dBFS, just above 16-bit dither.
const SILENT_LEVEL: f32 = 5.6e-5;
/// 55 dB under the loudest block so far: the hiss of a gap on tape or vinyl.
const SILENT_RATIO: f32 = 1.8e-3;

#[derive(Default)]
pub(crate) struct SilenceGate {
    /// A second of samples. Shorter silences are rests, and part of the music.
    longest_rest: usize,
    /// Samples that do not fill a block yet.
    partial: Vec<f32>,
    /// The silence since the last sound, while it may still be a rest.
    rest: Vec<f32>,
    in_music: bool,
    loudest: f32,
    position: u64,
}

impl SilenceGate {
    pub fn new(rate_hz: u32) -> Self {
        Self { longest_rest: rate_hz as usize, ..Self::default() }
    }

    fn threshold(&self) -> f32 {
        SILENT_LEVEL.max(self.loudest * SILENT_RATIO)
    }

    /// How many of the first samples that were kept now count as silence. Hiss before a song passes
    /// the gate, because nothing louder has been heard yet.
    pub fn leading_silence(&self, kept: &[f32]) -> usize {
        let blocks = kept.chunks(BLOCK).take_while(|block| deviation(block) <= self.threshold());
        Some(blocks.count() * BLOCK).filter(|length| *length > self.longest_rest).unwrap_or(0)
    }

    /// Calls `keep` with each block to keep, and the position of its first sample in the stream.
    pub fn push(&mut self, samples: &[f32], mut keep: impl FnMut(&[f32], u64)) {
        self.partial.extend_from_slice(samples);
        for block in self.partial.chunks_exact(BLOCK) {
            let level = deviation(block);
            self.loudest = self.loudest.max(level);
            if level > self.threshold() {
                let rest_start = self.position - self.rest.len() as u64;
                for (rest, start) in self.rest.chunks(BLOCK).zip((rest_start..).step_by(BLOCK)) {
                    keep(rest, start);
                }
                keep(block, self.position);
                self.rest.clear();
                self.in_music = true;
            } else if self.in_music && self.rest.len() < self.longest_rest {
                self.rest.extend_from_slice(block);
            } else {
                self.rest.clear();
                self.in_music = false;
            }
            self.position += BLOCK as u64;
        }
        self.partial.drain(..self.partial.len() / BLOCK * BLOCK);
    }
}
